import { afterAll, beforeAll, expect, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { during, Product } from '../support/product.ts';

let clickhouse;
beforeAll(async () => void (clickhouse = await startFront()));
afterAll(() => clickhouse.stop());

/** Two installations that are given the same database. */
const twoOn = async (database) => {
  const config = { sources: [], clickhouse: { ...clickhouse.config, database } };
  return [
    await during(new Product()).configure(config),
    await during(new Product()).configure(config),
  ];
};
const silence = (product, name) =>
  product.post('/v1/silences', { match: { name }, duration: '1h', author: 'kim' });
const silenced = async (product) =>
  (await product.get('/v1/silences')).items.map(({ match }) => match.name).sort();

test('a second process on a database is refused, and may start once the first has stopped', async () => {
  const [first, second] = await twoOn('refused');
  const run = await first.start();
  expect(await second.command(['run'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`process ${run.child.pid}) is running on this ClickHouse`),
  });
  expect((await silence(first, 'a')).ok).toBe(true);
  await run.stop();
  await second.start();
  await expect.poll(() => silenced(second)).toEqual(['a']);
});

test('of two that start together, one runs', async () => {
  const runs = (await twoOn('together')).map((product) => product.spawn(['run']));
  expect(await Promise.race(runs.map(({ exited }) => exited))).toBe(2);
  await expect
    .poll(() => runs.filter(({ stderr }) => stderr.includes('"Running ')))
    .toHaveLength(1);
});

test('one that was frozen and replaced stops, and acknowledges nothing more', async () => {
  const [first, second] = await twoOn('replaced');
  const run = await first.start();
  expect((await silence(first, 'a')).ok).toBe(true);
  run.child.kill('SIGSTOP');
  const late = silence(first, 'late').catch(() => ({ ok: false }));
  const successor = await second.start();
  for (const name of 'bc') expect((await silence(second, name)).ok).toBe(true);
  run.child.kill('SIGCONT');
  expect([(await late).ok, await run.exited]).toEqual([false, 2]);

  await successor.stop('SIGKILL');
  await second.start();
  await expect.poll(() => silenced(second)).toEqual(expect.arrayContaining([...'abc']));
});
