import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { DAY, HOUR, iso, MINUTE } from '@stallwatch/core';
import { expect, test } from 'vitest';
import { alertingOn } from '../support/alerting.ts';
import { keepOpen, ROOT } from '../support/product.ts';

const YEAR = 365 * DAY;
const rules = { 'provider-failed': { after: '1s' } };

async function setUp() {
  const { fleet, maas, inbox, product } = await alertingOn([], { rules });
  for (const [n, host] of ['slow', 'alder', 'birch', 'quiet'].entries())
    fleet.deploying(`prod/${n}`, host);
  return { maas, inbox, product, began: Date.now() };
}

/** The earliest and the latest time in any of the views. */
async function datesIn(product) {
  const times = [
    ...['events', 'status', 'status_history', 'polls', 'activity'].map((view) => `at FROM ${view}`),
    'opened_at FROM alerts',
    'since FROM status',
  ];
  const all = times.map((part) => `SELECT ${part}`).join(' UNION ALL ');
  return (await product.json('sql', `SELECT min(at) AS first, max(at) AS last FROM (${all})`))[0];
}

test.each([
  ['back an hour', -HOUR, 'The clock moved back by 1h'],
  ['two years ahead', 2 * YEAR, 'The clock moved ahead by 730d'],
])(
  'when the clock steps %s, failures are announced, nothing else is, and times are true again afterwards',
  async (_, by, line) => {
    const { maas, inbox, product, began } = await setUp();
    const run = await product.start([], product.setClock(0));
    await product.polled(run, 1);
    await product.command(['silence', 'name=quiet', '--for', '30m']);

    product.setClock(by);
    await run.until(() => run.stderr.includes(line));
    for (const host of ['quiet', 'alder']) maas.set(host, 'Failed deployment');
    await run.until(() => inbox.heard.includes('opened alder'));

    product.setClock(0);
    await run.until(() => run.stderr.includes('to where it had been'));
    maas.set('birch', 'Failed deployment');
    await run.until(() => inbox.heard.includes('opened birch'));
    expect(inbox.heard).toEqual(['opened alder', 'opened birch']);
    await run.stop();

    const isTrue = (time) => time >= iso(began - MINUTE) && time <= iso(Date.now());
    async function verify() {
      expect(Object.values(await datesIn(product)).filter((time) => !isTrue(time))).toEqual([]);
      const alerts = await product.json('alerts');
      expect(alerts.map(({ openedAt, since }) => isTrue(openedAt) && isTrue(since))).toEqual([
        true,
        true,
        true,
      ]);
      expect(await product.json('status', '--at', 'now')).toEqual(await product.json('status'));
      const then = alerts.find(({ subject }) => subject.name === 'alder').openedAt;
      const failed = await product.json('status', '--phase', 'failed', '--at', then);
      expect(failed.map(({ name }) => name)).toEqual(['alder', 'quiet']);
      const [{ endsAt }] = await product.json('silence', '--list');
      expect(Math.abs(Date.parse(endsAt) - began - 30 * MINUTE)).toBeLessThan(2 * MINUTE);
    }
    await keepOpen(product);
    await verify();
    await product.command(['rebuild']);
    await verify();
  },
);

test('a silence from a clock that is two years fast begins now, and moves nothing', async () => {
  const { maas, inbox, product } = await setUp();
  let run = await product.serve();
  await product.polled(run, 1);
  await run.stop();
  await product.command(['silence', 'name=quiet'], { env: product.setClock(2 * YEAR) });

  run = await product.serve();
  await product.polled(run, 1);
  for (const host of ['quiet', 'alder']) maas.set(host, 'Failed deployment');
  await run.until(async () => inbox.heard.length > 0 && (await product.alerts()).length === 2);
  expect(inbox.heard).toEqual(['opened alder']);
  expect((await datesIn(product)).last <= iso(Date.now())).toBe(true);
  expect(run.stderr).not.toContain('The clock moved');
});

test('a restart into the future opens no stall', async () => {
  const { maas, inbox, product } = await setUp();
  const first = await product.start();
  await product.polled(first, 1);
  await first.stop('SIGKILL');
  const run = await product.start([], product.setClock(DAY));
  await run.until(() => run.stderr.includes('The clock moved ahead by 1d'));
  maas.set('alder', 'Failed deployment');
  await run.until(() => inbox.heard.length > 0);
  expect(inbox.heard).toEqual(['opened alder']);
});

// Release 0.1 wrote it: a silence stamped fifty years ahead, and then a failure of alder and a false alert on MAAS.
test('a directory of 0.1 that holds a future stamp recovers by itself', async () => {
  const { maas, inbox, product } = await alertingOn([], { rules, resolveAfter: '0s' });
  const sample = join(ROOT, 'test/compat/0.1-future/data.tar.gz');
  execFileSync('tar', ['-xzf', sample, '-C', product.path]);
  const count = async () => (await product.json('sql', 'SELECT count() AS n FROM events'))[0].n;
  const events = await count();
  expect((await datesIn(product)).last).toMatch(/^2076/);
  for (const host of ['alder', 'birch', 'cedar']) maas.add(host);
  for (const host of ['alder', 'birch']) maas.set(host, 'Failed deployment');

  const run = await product.serve();
  await product.polled(run, 1);
  maas.set('cedar', 'Failed deployment');
  await run.until(() => inbox.heard.includes('opened cedar'));
  expect(run.stderr).toContain('from a time in the future');
  await run.stop();
  await keepOpen(product);
  expect(await count()).toBeGreaterThan(events);
  async function verify() {
    expect((await datesIn(product)).last <= iso(Date.now())).toBe(true);
    expect(await product.json('status', '--at', 'now')).toEqual(await product.json('status'));
    expect(await product.json('alerts', '--open', '--at', 'now')).toHaveLength(3);
  }
  await verify();
  await product.command(['rebuild']);
  await verify();
});
