// Figures that come from the built command alone.
import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { Product } from '../test/support/product.ts';
import { startProduct } from './product.ts';
import type { Size } from './size.ts';
import {
  defined,
  eventually,
  medianSeconds,
  percentile,
  post,
  timed,
  withResources,
} from './support.ts';
import { cpuOf, peakOf, startWorker } from './worker.ts';
import { Workload } from './workload.ts';

/** The first poll of a large source, until it is stored, while heartbeats arrive. */
export const measurePoll = (system: 'maas' | 'nomad', size: number, { heartbeatSeconds }: Size) =>
  withResources(async (keep) => {
    const server = keep(startWorker('largeSource'));
    const { source, replyMb } = await server.call('start', system, size);
    const { product, pid, row } = await startProduct(keep, { sources: [source], tokens: {} });
    const beat = () => timed(() => post(`${product.url}/v1/heartbeats`, '{"hostname":"pine"}'));
    async function waitsDuring(work: () => Promise<unknown>) {
      const beats: ReturnType<typeof beat>[] = [];
      const beating = setInterval(() => beats.push(beat()), 50);
      await work().finally(() => clearInterval(beating));
      return (await Promise.all(beats)).map(({ seconds }) => seconds);
    }
    await beat();
    const atRest = await waitsDuring(() => setTimeout(heartbeatSeconds * 500));
    const before = { cpu: cpuOf(pid), mb: peakOf(pid) };

    const kind = system === 'maas' ? 'machine' : 'allocation';
    const stored = `SELECT count() FROM status WHERE system = '${system}' AND kind = '${kind}'`;
    const waits = await waitsDuring(async () => {
      await server.call('open');
      await eventually(120, async () => assert.deepEqual(await row(stored), [size]));
    });
    return {
      size,
      replyMb,
      cpuSeconds: cpuOf(pid) - before.cpu,
      addedMb: peakOf(pid) - before.mb,
      heartbeatSeconds: {
        medianAtRest: defined(percentile(atRest, 0.5)),
        slowestAtRest: Math.max(...atRest),
        slowest: Math.max(...waits),
      },
    };
  });

export const measureStartUp = ({ startUps }: Size) =>
  withResources(async (keep) => {
    const product = keep(new Product());
    const { maas } = new Workload(10, 1).fleetOf([0, 1, 2]);
    const file = product.write('machines.json', [...maas.machines.values()]);
    const run = async (...args: string[]) => assert.equal((await product.exec(args)).code, 0);
    return medianSeconds(startUps, {
      helpSeconds: () => run('--help'),
      checkSeconds: () => run('check', file),
      runSeconds: () => withResources((own) => startProduct(own, { sources: [] })),
    });
  });
