import { join } from 'node:path';
import { PollWriter, Writer } from '@stallwatch/core';
import { EmbeddedLog } from '@stallwatch/log';
import { logTable, openStore } from '@stallwatch/store';
import { expect, test } from 'vitest';
import { alertingOn } from '../support/alerting.ts';
import { silent } from '../support/product.ts';

const pollerOf = (site, writer, source) =>
  new PollWriter(new Writer(site, writer), {
    source,
    system: 'nomad',
    witness: 'orchestrator',
    startedAt: 0,
  });

const timing = () => ({ at: Date.now(), tookMs: 0, nextInMs: 0 });

/** A reading with a record that is its own parent. */
function selfParent(source) {
  const id = `${source}/job/a`;
  const job = {
    id,
    parent: id,
    role: 'workload',
    kind: 'job',
    name: 'a',
    phase: 'failed',
    status: 'dead',
  };
  return { observed: [job], unknown: [], excluded: [], coverage: { unread: [], malformed: 0 } };
}

const poison = (site, writer) => pollerOf(site, writer, 'odd').read(selfParent('odd'), timing());

async function poisoned(events, how = 'serve') {
  const { maas, inbox, product, notices } = await alertingOn(['alder']);
  const db = await openStore({ dataDir: join(product.path, 'stallwatch-data') });
  await new EmbeddedLog(logTable(db), silent).append(events);
  await db.close();

  const run = await product[how]();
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
  const { product, run, notices, ready } = await poisoned(poison('default', 'one'), 'start');
  expect(notices()).toEqual(['stallwatch has set an event aside']);
  expect(await ready()).toBe(200);
  await run.stop('SIGKILL');

  const again = await product.serve();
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

test('a source whose polls keep being set aside is not asked for more, which would use up the cap', async () => {
  const polls = (source, poisoned) => {
    const writer = pollerOf('default', source, source);
    const poll = () => writer.read(selfParent(source), timing());
    const full = Array.from({ length: poisoned }, () => (writer.startAfresh(), poll())).flat();
    // The last has only differences, and cannot be used without the one before.
    return [...full, ...poll()];
  };
  const { product } = await poisoned([...polls('twice', 2), ...polls('once', 1)]);
  const asked = `SELECT DISTINCT JSONExtractString(body, 'source') AS source FROM events WHERE type = 'full-poll-wanted'`;
  await expect.poll(() => product.json('sql', asked)).toEqual([{ source: 'once' }]);
});
