// Figures that come from the built command alone.
import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import type { Output } from '@stallwatch/gateway';
import { Pool } from 'undici';
import { Product } from '../test/support/product.ts';
import type { Size } from './size.ts';
import { defined, eventually, medianSeconds, post, timed, withResources } from './support.ts';
import { cpuOf, peakOf, startWorker } from './worker.ts';
import { Workload } from './workload.ts';

const CONNECTIONS = 4000;

/** The first poll of a large source, until it is stored, while heartbeats arrive. */
export const measurePoll = (system: 'maas' | 'nomad', size: number) =>
  withResources(async (keep) => {
    const server = keep(startWorker('largeSource'));
    const { source, replyMb } = await server.call('start', system, size);
    const product = await keep(new Product()).configure({ sources: [source] });
    const pid = defined((await product.start()).child.pid);
    const beat = () => timed(() => post(`${product.url}/v1/heartbeats`, '{"hostname":"pine"}'));
    await beat();
    const before = { cpu: cpuOf(pid), mb: peakOf(pid) };

    const beats: Promise<{ seconds: number }>[] = [];
    const beating = setInterval(() => beats.push(beat()), 200);
    await server.call('open');
    await eventually(120, async () => {
      const { items } = await product.get<Output<'sources'>>('/v1/sources');
      assert.ok(items.find(({ name }) => name === system)?.polls?.lastGoodPollAt);
    }).finally(() => clearInterval(beating));
    const figures = { cpuSeconds: cpuOf(pid) - before.cpu, addedMb: peakOf(pid) - before.mb };

    const waits = (await Promise.all(beats)).map(({ seconds }) => seconds);
    const kind = system === 'maas' ? 'machine' : 'allocation';
    const stored = `SELECT count() AS n FROM status WHERE system = '${system}' AND kind = '${kind}'`;
    assert.deepEqual(await product.json('sql', stored), [{ n: size }]);
    return { size, replyMb, ...figures, slowestHeartbeatSeconds: Math.max(...waits) };
  });

/** Heartbeats a second, one to a request, each answered only once it is on disk. */
export const measureSingleHeartbeats = ({ machines, heartbeatSeconds }: Size) =>
  withResources(async (keep) => {
    const product = await keep(new Product()).configure({ sources: [] });
    await product.start();
    const connections = Math.min(CONNECTIONS, machines);
    const pool = keep(new Pool(defined(product.url), { connections }));
    let [sent, accepted, running] = [0, 0, true];
    const agents = Array.from({ length: connections }, async (_, n) => {
      await setTimeout(n / 4);
      while (running) {
        const reply = await pool.request({
          method: 'POST',
          path: '/v1/heartbeats',
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify({ hostname: `node-${sent++ % machines}` }),
        });
        await reply.body.dump();
        assert.equal(reply.statusCode, 202);
        accepted++;
      }
    });
    await setTimeout(heartbeatSeconds * 500);
    const before = accepted;
    await setTimeout(heartbeatSeconds * 1000);
    const perSecond = (accepted - before) / heartbeatSeconds;
    running = false;
    await Promise.all(agents);
    return { perSecond, connections };
  });

export const measureStartUp = ({ startUps }: Size) =>
  withResources(async (keep) => {
    const product = keep(new Product());
    const { maas } = new Workload(10, 1).fleetOf([0, 1, 2]);
    const file = product.write('machines.json', [...maas.machines.values()]);
    const run = async (...args: string[]) => assert.equal((await product.command(args)).code, 0);
    return medianSeconds(startUps, {
      helpSeconds: () => run('--help'),
      checkSeconds: () => run('check', file),
    });
  });
