import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import type { Size } from './size.ts';
import { startProduct, TOKENS } from './product.ts';
import { defined, eventually, timed, withResources } from './support.ts';
import { cpuOf, startWorker } from './worker.ts';

const CONNECTIONS = 4000;

/** Single heartbeats a second, to the product, which answers once each is on disk, and to a bare server. */
export async function measureSingleHeartbeats(size: Size) {
  const ours = await withResources(async (keep) => {
    const { product, pid } = await startProduct(keep, { sources: [] });
    return flood(defined(product.url), pid, size);
  });
  const bare = await withResources(async (keep) => {
    const server = keep(startWorker('bareServer'));
    return flood(await server.call('start'), server.pid, size);
  });
  return { ...ours, bare };
}

const flood = (url: string, pid: number, { machines, heartbeatSeconds }: Size) =>
  withResources(async (keep) => {
    const agents = keep(startWorker('agents'));
    const connections = Math.min(CONNECTIONS, machines);
    await agents.call('flood', { url, token: TOKENS.ingest, machines }, connections);
    // A machine's first heartbeat makes a record, and is not what is measured here.
    let taken = 0;
    await eventually(300, async () =>
      assert.ok((taken += (await agents.call('replies'))[202] ?? 0) >= 2 * machines),
    );
    const before = cpuOf(pid);
    const { result: replies, seconds } = await timed(() =>
      setTimeout(heartbeatSeconds * 1000).then(() => agents.call('replies')),
    );
    assert.deepEqual(Object.keys(replies), ['202']);
    const count = defined(replies[202]);
    return {
      perSecond: count / seconds,
      cpuMicroseconds: ((cpuOf(pid) - before) * 1e6) / count,
      connections,
    };
  });
