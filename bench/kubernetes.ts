// The product as a user runs it, watching one large Kubernetes cluster.
import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { startProduct } from './product.ts';
import { TINY, type Size } from './size.ts';
import { eventually, timed, withResources } from './support.ts';
import { cpuOf, peakOf, startWorker } from './worker.ts';

const PODS = "SELECT count(), countIf(health = 'well') FROM status WHERE kind = 'pod'";

const idlePeakMb = ({ interval }: Size) =>
  withResources(async (keep) => {
    const { pid, row } = await startProduct(keep, { sources: [] });
    await setTimeout(interval);
    await row(PODS);
    return peakOf(pid);
  });

export const measureKubernetes = (size: Size) =>
  withResources(async (keep) => {
    const { interval, rounds, seed } = size;
    const nodes = size.machines / 100;
    const cluster = keep(startWorker('kubernetes'));
    const [idleMb, { source, pods, ready }] = await Promise.all([
      idlePeakMb(size),
      cluster.call('start', nodes),
    ]);
    const sources = [{ ...source, interval: `${interval}ms` }];
    const { product, pid, row } = await startProduct(keep, { sources });
    const isStored = (more: number) =>
      eventually(
        120,
        async () => assert.deepEqual(await row(PODS), [pods + more, ready + more]),
        interval / 5,
      );
    await isStored(0);
    const loadCpuSeconds = cpuOf(pid);

    const minute = 4 * interval;
    const churn = await timed(() => cluster.call('churn', { minute, minutes: rounds / 4, seed }));
    const cpuPerMinute = (cpuOf(pid) - loadCpuSeconds) / ((churn.seconds * 1000) / minute);
    const peakMb = peakOf(pid);
    const { replaced, listMb, lists } = churn.result;
    assert.equal(lists, 0, 'a list was read again');
    await isStored(await cluster.call('deploy', 'web'));

    async function secondsOf(exitCodes: number[], ...args: string[]) {
      const { result, seconds } = await timed(() => product.exec(args));
      assert.ok(exitCodes.includes(Number(result.code)), result.stderr);
      return seconds;
    }
    return {
      ...{ nodes, pods, replaced, listMb, listsAfterFirst: lists, loadCpuSeconds },
      ...{ cpuPerMinute, idleMb, peakMb, addedMb: peakMb - idleMb },
      whySeconds: await secondsOf([0], 'why', 'web'),
      statusSeconds: await secondsOf([0, 1], 'status'),
      // It takes five seconds to see that what is up stays so, which a tiny run cannot spare.
      waitSeconds:
        size.machines > TINY.machines ? await secondsOf([0], 'wait', 'name=web') : undefined,
    };
  });
