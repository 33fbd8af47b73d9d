import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Cursor } from './cursor.ts';

test('a backlog is not held to one batch for each turn of a busy event loop', async () => {
  const body = JSON.stringify('x'.repeat(60_000));
  const records = Array.from({ length: 200 }, (_, offset) => ({ offset, site: 'default', body }));
  let [read, turns] = [0, 0];
  const reader = { read: async (entries) => void (read += entries.length) };
  const feeding = new Cursor(undefined, { holds: () => true }).feed(records, reader);
  for (; read < records.length; turns++) {
    await setImmediate();
    // Stands for a flood of requests.
    for (const until = performance.now() + 30; performance.now() < until;);
  }
  await feeding;
  expect(turns).toBeGreaterThan(0);
  expect(turns).toBeLessThan(records.length / 2);
});
