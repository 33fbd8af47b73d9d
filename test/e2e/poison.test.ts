import { join } from 'node:path';
import { PollWriter, Writer } from '@stallwatch/core';
import { EmbeddedLog } from '@stallwatch/log';
import { Fleet } from '@stallwatch/simulator';
import { logTable, openStore } from '@stallwatch/store';
import { expect, test } from 'vitest';
import { alertingOn } from '../support/alerting.ts';
import { during, quickly, silent } from '../support/product.ts';

/** A poll with a record that is its own parent. */
function poison(site, writer) {
  const poller = { source: 'odd', system: 'nomad', witness: 'orchestrator', startedAt: 0 };
  const job = {
    id: 'odd/job/a',
    parent: 'odd/job/a',
    kind: 'job',
    name: 'a',
    phase: 'failed',
    status: 'dead',
  };
  const reading = {
    observed: [job],
    unknown: [],
    excluded: [],
    coverage: { unread: [], malformed: 0 },
  };
  return new PollWriter(new Writer(site, writer), poller).read(reading, {
    at: Date.now(),
    tookMs: 0,
    nextInMs: 0,
  });
}

async function poisoned(events) {
  const { maas, inbox, product, notices } = await alertingOn(['alder']);
  const db = await openStore({ dataDir: join(product.path, 'stallwatch-data') });
  await new EmbeddedLog(logTable(db), silent).append(events);
  await db.close();

  const run = await product.start();
  await product.polled(run, 1);
  maas.set('alder', 'Failed deployment');
  await run.until(() => inbox.heard.includes('opened alder') && notices().length > 0);
  return {
    product,
    run,
    notices: () => notices().map(({ title }) => title),
    ready: async () => (await fetch(`${product.url}/readyz`)).status,
  };
}

test('an event on which the fold throws is set aside once, people are told, and alerting goes on', async () => {
  const { product, run, notices, ready } = await poisoned(poison('default', 'one'));
  expect(notices()).toEqual(['stallwatch has set an event aside']);
  expect(await ready()).toBe(200);
  await run.stop('SIGKILL');

  const again = await product.start();
  await product.polled(again, 1);
  expect(again.stderr).not.toContain('Set aside');
  expect(await product.json('sql', 'SELECT reason FROM rejected')).toEqual([
    { reason: expect.stringContaining('would be its own ancestor') },
  ]);
  expect((await product.command(['doctor'])).stdout).toMatch(/note +rejected: 1 message/);
});

test('past the cap, that site is no longer followed, which is a fault, and the others go on', async () => {
  const events = Array.from({ length: 25 }, (_, n) => poison('other', `writer ${n}`)).flat();
  const { product, notices, ready } = await poisoned(events);
  await expect.poll(notices).toContain('stallwatch has stopped following site other');
  expect(await ready()).toBe(503);
  expect(await product.command(['doctor'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('set aside over 20 events in an hour'),
  });
});

test('a source whose every full poll is set aside does not use up the cap, so the others still alert', async () => {
  const { nomad } = during(await new Fleet().listen());
  const [a, b] = [nomad.addJob('a', { Periodic: true }), nomad.addJob('b', { ParentID: 'a' })];
  const { maas, inbox, product, notices } = await alertingOn(['alder'], {
    sources: [quickly(nomad, { interval: '100ms' })],
  });
  const run = await product.start();
  await product.polled(run, 2);

  // A collector sends no poll that has a circle in it, but this makes one with what the fold holds.
  Object.assign(a, { Periodic: false, ParentID: 'b' });
  Object.assign(b, { Periodic: true, ParentID: '' });
  await run.until(() => notices().length > 0);
  // Each of these is out of step, and so a reason to ask for a full poll.
  const polls = () => nomad.calls.filter(({ url }) => url.pathname === '/v1/jobs').length;
  const enough = polls() + 25;
  await run.until(() => polls() >= enough);

  maas.set('alder', 'Failed deployment');
  await run.until(() => inbox.heard.includes('opened alder') || notices().length > 1);
  expect(notices().map(({ title }) => title)).toEqual(['stallwatch has set an event aside']);
  // Once the alert is stored, so is all that came before it.
  await run.until(async () =>
    (await product.alerts()).some(({ subject }) => subject.name === 'alder'),
  );
  expect(await product.json('sql', 'SELECT reason FROM rejected')).toEqual(
    Array(2).fill({ reason: expect.stringContaining('would be its own ancestor') }),
  );
});
