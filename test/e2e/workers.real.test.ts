// The built worker, under limits that are low enough to reach.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { DamagedStore, DEFAULT_POLICY, HOUR } from '@stallwatch/core';
import { RemoteError } from '@stallwatch/runtime';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WORKER_LIMITS } from '../../services/gateway/src/workers/limits.ts';
import { RouteWorker } from '../../services/gateway/src/workers/routeWorker.ts';
import { during, ROOT } from '../support/product.ts';

const workerWith = (limits, file = 'dist/worker.js') =>
  during(new RouteWorker(pathToFileURL(join(ROOT, file)), { ...WORKER_LIMITS.check, ...limits }));

function check(worker, ...contents) {
  const files = contents.map((text) => ({ name: 'x', base64: gzipSync(text).toString('base64') }));
  return worker.answer({ route: 'check', input: { files } }, { policyOf: () => DEFAULT_POLICY });
}

const SERVERS = JSON.stringify([{ ID: 's1', Name: 'web', Status: 'ERROR', Networks: {} }]);

test('a request that runs out of time is stopped, and the one behind it has its own time', async () => {
  const timeMs = HOUR;
  const worker = workerWith({ timeMs });
  await check(worker, SERVERS);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const slow = check(worker, ...Array(100).fill('x\n'.repeat(2 ** 20)));
  const next = check(worker, SERVERS);
  await Promise.all([
    expect(slow).rejects.toMatchObject({ status: 422 }),
    vi.advanceTimersByTimeAsync(timeMs),
  ]);
  expect(JSON.parse(await next).result).toBe('trouble');
});

test('a request that runs out of memory ends only itself', async () => {
  const worker = workerWith({ heapMib: 64 });
  const large = check(worker, JSON.stringify({ list: Array(790_000).fill([{}]) }));
  const next = check(worker, SERVERS);
  await expect(large).rejects.toMatchObject({
    status: 422,
    message: expect.stringContaining('64 MiB'),
  });
  expect(JSON.parse(await next).result).toBe('trouble');
});

test('files that together near the limit are refused before one of them can end the process', async () => {
  const padding = Array(200_000).fill([{}]);
  const machines = JSON.stringify([{ system_id: 'a', status: 4, hostname: 'a', padding }]);
  const reply = check(workerWith({ heapMib: 256 }), ...Array(20).fill(machines));
  await expect(reply).rejects.toMatchObject({
    code: 'INVALID',
    message: expect.stringContaining('memory'),
  });
});

test.each([new RemoteError('down', 'Start it.'), new DamagedStore('damaged')])(
  'a $name of the database is still one when it has passed through a worker',
  async (error) => {
    const db = { query: () => Promise.reject(error) };
    const reply = workerWith({}).answer({ route: 'backtest', input: {} }, { db });
    await expect(reply).rejects.toBeInstanceOf(error.constructor);
  },
);

test('a worker that cannot start fails each request, and not the process', async () => {
  const worker = workerWith({}, 'dist/missing.js');
  await expect(check(worker, SERVERS)).rejects.toThrow('missing.js');
  await expect(check(worker, SERVERS)).rejects.toThrow('missing.js');
});
