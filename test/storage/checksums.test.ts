import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { HOUR } from '@stallwatch/core';
import { watchForDamage } from '@stallwatch/projector';
import { Problems } from '@stallwatch/runtime';
import { openStore } from '@stallwatch/store';
import { expect, onTestFinished, test, vi } from 'vitest';
import { during, Product, ROOT, silent } from '../support/product.ts';

// Fake timers do not reach this module, so the test ends each pause itself.
const sleepers = vi.hoisted(() => []);
vi.mock('node:timers/promises', () => ({
  setTimeout: (_ms, _value, { signal }) =>
    new Promise((wake) => {
      if (signal.aborted) wake();
      signal.addEventListener('abort', wake);
      sleepers.push(wake);
    }),
}));

test('a scrambled part that no query has met is found by the daily pass, and no sooner', async () => {
  const product = during(new Product());
  const dataDir = join(product.path, 'data');
  const recording = join(ROOT, 'docs/examples/cedar.ndjson');
  await product.command(['replay', recording, '--data-dir', dataDir]);
  const sql = `SELECT name, path FROM system.parts WHERE table = 'stored_alerts' AND active`;
  const [part] = await product.json('sql', sql, '--data-dir', dataDir);
  const file = resolve(product.path, part.path, 'data.bin');
  writeFileSync(
    file,
    readFileSync(file).map((byte) => byte ^ 0x55),
  );

  const db = during(await openStore({ dataDir }));
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => vi.useRealTimers());
  const [problems, stop] = [new Problems(), new AbortController()];
  const watching = watchForDamage({ db, logger: silent, problems }, stop.signal);
  onTestFinished(() => [stop.abort(), watching][1]);
  const asleep = () => expect.poll(() => sleepers).toHaveLength(1);
  async function problemsAfter(ms) {
    await asleep();
    vi.advanceTimersByTime(ms);
    sleepers.pop()();
    await asleep();
    return problems.list();
  }

  expect(await problemsAfter(23 * HOUR)).toEqual([]);
  const text = `The table stored_alerts has 1 damaged or detached part (${part.name})`;
  const found = [{ kind: 'fault', text: expect.stringContaining(text) }];
  expect(await problemsAfter(HOUR)).toMatchObject(found);
  // Only the checksums show it, so a lighter look would take it for mended.
  expect(await problemsAfter(HOUR)).toMatchObject(found);
});
