// What stallwatch says of itself, and what receivers have, through reloads and restarts.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { alertingOn } from '../support/alerting.ts';
import { Inbox } from '../support/inbox.ts';
import { during } from '../support/product.ts';

const inboxFor = async (type) => during(await new Inbox(type).listen());
const ownPages = (pager) =>
  pager.messages.filter(
    ({ payload, dedup_key: key }) => payload?.source === 'stallwatch' && pager.open.has(key),
  );

/** Changes the running configuration. */
async function reload(product, config) {
  const current = JSON.parse(readFileSync(join(product.path, 'stallwatch.yaml'), 'utf8'));
  await product.configure({ ...current, ...config });
  expect(await product.command(['reload'])).toMatchObject({ code: 0 });
}

test('a notice that PagerDuty has open is resolved after a crash, but only once the problem is over', async () => {
  const [broken, pager] = [await inboxFor(), await inboxFor('pagerduty')];
  broken.intercept = () => ({ status: 401, body: '' });
  const { product, maas } = await alertingOn(['alder'], {
    receivers: [broken.receiver(), pager.receiver()],
    watchdog: { after: '4s' },
  });
  let run = await product.start();
  await product.polled(run, 1);
  maas.set('alder', 'Failed deployment');
  await expect.poll(() => ownPages(pager)).toHaveLength(1);
  const [notice] = ownPages(pager);

  await run.stop('SIGKILL');
  run = await product.start();
  // These tries take longer than the wait for a problem to show again.
  const calls = broken.calls.length;
  await run.until(() => broken.calls.length >= calls + 4);
  expect(ownPages(pager)).toEqual([notice]);

  await run.stop('SIGKILL');
  broken.intercept = undefined;
  await product.serve();
  await expect.poll(() => ownPages(pager)).toEqual([]);
});

test('a reload does not say that a pager works which never answers, and its new URL hears what is open', async () => {
  const [dead, other, mended] = await Promise.all(
    ['pagerduty', 'webhook', 'pagerduty'].map(inboxFor),
  );
  dead.intercept = () => new Promise(() => {});
  const quick = { groupWait: '0s', timeout: '1s' };
  const receivers = (pager) => [pager.receiver(quick), other.receiver()];
  const { product, maas } = await alertingOn(['alder'], {
    receivers: receivers(dead),
    watchdog: { after: '4s' },
  });
  const notices = () =>
    other.messages.flatMap(({ type, data }) => (data.title?.includes('receiver') ? type : []));
  const run = await product.serve();
  await product.polled(run, 1);
  maas.set('alder', 'Failed deployment');
  await expect.poll(notices).toEqual(['stallwatch.impaired']);

  await reload(product, {});
  const calls = dead.calls.length;
  await run.until(() => dead.calls.length >= calls + 4);
  expect(notices()).toEqual(['stallwatch.impaired']);

  await reload(product, { receivers: receivers(mended) });
  const [{ id }] = await product.alerts('open');
  await expect.poll(() => mended.open.has(id)).toBe(true);
  await expect.poll(notices).toEqual(['stallwatch.impaired', 'stallwatch.repaired']);
  expect(other.messages.at(-1).data.text).toBe('It works again.');
  expect(other.heard).toEqual(['opened alder']);
});

test('a reload does not say that a lost log is back, and a refused notice arrives in the end', async () => {
  const clickhouse = await startFront();
  during({ close: clickhouse.stop });
  const { product, inbox, notices } = await alertingOn([], {
    clickhouse: clickhouse.config,
    watchdog: { after: '4s' },
  });
  const run = await product.start();
  await product.polled(run, 1);
  inbox.intercept = () => ({ status: 401, body: '' });
  await clickhouse.kill();
  await run.until(() => inbox.calls.some(({ body }) => body.includes('log-lost')));
  inbox.intercept = undefined;
  await expect.poll(() => notices('log-lost')).toHaveLength(1);

  const from = run.stderr.length;
  run.child.kill('SIGHUP');
  await run.until(() => run.stderr.slice(from).includes('Reloaded'));
  await run.until(() => run.stderr.slice(from).split('Cannot write to the log').length > 8);
  expect([notices('log-lost').length, notices('log-back')]).toEqual([1, []]);
});

test("Teams' quota is not forgotten at a restart", async () => {
  const teams = await inboxFor('teams');
  const { product, maas } = await alertingOn(['alder'], {
    receivers: [teams.receiver({ groupWait: '0s' })],
    resolveAfter: '0s',
  });
  const run = await product.serve();
  await product.polled(run, 1);
  for (let sent = 0; sent < 25; sent++) {
    maas.set('alder', sent % 2 === 0 ? 'Failed deployment' : 'Ready');
    await run.until(() => teams.messages.length > sent);
  }
  await run.stop();
  await product.serve();
  maas.set('alder', 'Ready');
  await expect
    .poll(async () => (await product.get('/v1/deliveries')).items)
    .toMatchObject([{ type: 'failing', detail: expect.stringContaining('takes only 25') }]);
  expect(teams.refusals).toEqual([]);
});

test('a log that cannot be written to, as on a full disk, stops no alert', async () => {
  const { product, maas, inbox } = await alertingOn(['alder']);
  product.wrapper = ['sh', '-c', 'exec "$@" 2>/dev/full', 'sh'];
  await product.polled(product.spawn(['run']), 1);
  maas.set('alder', 'Failed deployment');
  await expect.poll(() => inbox.heard).toEqual(['opened alder']);
});
