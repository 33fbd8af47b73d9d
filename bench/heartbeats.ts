import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import type { Size } from './size.ts';
import { ADDED, startProduct, TOKENS } from './product.ts';
import { defined, eventually, timed, withResources } from './support.ts';
import { cpuOf, startWorker } from './worker.ts';

const CONNECTIONS = 4000;

/** Single heartbeats a second, to the product, which answers once each is on disk, and to a bare server. */
export async function measureSingleHeartbeats(size: Size) {
  const ours = await withResources(async (keep) => {
    const { product, pid, row } = await startProduct(keep, { sources: [] });
    const knowsAll = async () => assert.deepEqual(await row(ADDED), [size.machines]);
    return flood(defined(product.url), pid, size, knowsAll);
  });
  const bare = await withResources(async (keep) => {
    const server = keep(startWorker('bareServer'));
    return flood(await server.call('start'), server.pid, size);
  });
  return { ...ours, bare };
}

const flood = (
  url: string,
  pid: number,
  { machines, heartbeatSeconds }: Size,
  knowsAll = async () => {},
) =>
  withResources(async (keep) => {
    const agents = keep(startWorker('agents'));
    const connections = Math.min(CONNECTIONS, machines);
    await agents.call('flood', { url, token: TOKENS.ingest, machines }, connections);
    // A machine's first heartbeat makes a record, and is not what is measured here.
    let taken = 0;
    await eventually(300, async () =>
      assert.ok((taken += (await agents.call('replies'))[202] ?? 0) >= 2 * machines),
    );
    await eventually(300, knowsAll);
    await setTimeout(2000);
    await agents.call('replies');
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
