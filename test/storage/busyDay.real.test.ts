import { setImmediate } from 'node:timers/promises';
import { catchUp } from '@stallwatch/app';
import { DAY, iso, MINUTE, startOfDay, PollWriter, Writer } from '@stallwatch/core';
import { EmbeddedLog, SiteFold } from '@stallwatch/log';
import { Projector, rebuildProjection } from '@stallwatch/projector';
import { Problems } from '@stallwatch/runtime';
import { VENDORS } from '@stallwatch/sources';
import { logTable, openStore } from '@stallwatch/store';
import { expect, onTestFinished, test } from 'vitest';
import { scratchDirectory } from '../servers/process.ts';
import { silent } from '../support/product.ts';
import { START } from '../support/scenario.ts';

/** Each poll gives every machine the poll's number as its status, and lists one machine fewer. */
function polls(site, machines, count) {
  const poller = { source: 'maas', system: 'maas', witness: 'provider', startedAt: 0 };
  const writer = new PollWriter(new Writer(site, 'collector'), poller);
  const rest = { unknown: [], excluded: [], coverage: { unread: [], malformed: 0 } };
  return Array.from({ length: count }, (_, poll) => {
    const observed = Array.from({ length: machines - poll }, (_, n) => ({
      id: `maas/machine/${n}`,
      role: 'machine',
      kind: 'machine',
      layer: 'instance',
      name: `m${n}`,
      phase: 'spare',
      status: String(poll),
    }));
    return writer.read(
      { observed, ...rest },
      { at: START + poll * MINUTE, tookMs: 0, nextInMs: 0 },
    );
  });
}

test('a busy site gets a baseline within the day, across a restart, and every instant is still right', async () => {
  const scratch = scratchDirectory();
  const db = await openStore({ dataDir: scratch.path });
  onTestFinished(() => db.close().then(scratch.remove));
  const log = new EmbeddedLog(logTable(db), silent);
  const busy = polls('busy', 4000, 28);
  for (const events of [[...polls('quiet', 3, 1), ...busy.slice(0, 10)], busy.slice(10)]) {
    await log.append(events.flat());
    await catchUp({ db, log }, console);
  }

  async function verify() {
    expect(
      await db.query(
        `SELECT DISTINCT site, at FROM status_history WHERE change = 'baseline' ORDER BY ALL`,
      ),
    ).toEqual([{ site: 'busy', at: iso(START + 25 * MINUTE) }]);
    for (const poll of [24, 25, 27]) {
      const time = iso(START + poll * MINUTE).slice(0, 19);
      expect(
        await db.query(`SELECT site, status, count() AS n FROM status_at(time = '${time}')
          WHERE kind = 'machine' GROUP BY ALL ORDER BY ALL`),
      ).toEqual([
        { site: 'busy', status: String(poll), n: 4000 - poll },
        { site: 'quiet', status: '0', n: 3 },
      ]);
    }
  }
  await verify();
  await rebuildProjection(db, { vendors: VENDORS, logger: console });
  await verify();
});

test('a baseline that takes many inserts holds up no event, and has the records as they were at its start', async () => {
  const scratch = scratchDirectory();
  const db = await openStore({ dataDir: scratch.path });
  onTestFinished(() => db.close().then(scratch.remove));
  const poller = { source: 'juju', system: 'juju', witness: 'orchestrator', startedAt: 0 };
  const writer = new PollWriter(new Writer('default', 'collector'), poller);
  const midnight = startOfDay(START) + DAY;
  const poll = (at, name, status) => {
    const model = {
      id: 'juju/model/1',
      role: 'scope',
      kind: 'model',
      name,
      phase: 'running',
      status: 'up',
    };
    const machines = Array.from({ length: 2000 }, (_, n) => ({
      ...{
        id: `juju/machine/${n}`,
        role: 'machine',
        kind: 'machine',
        layer: 'instance',
        name: `m${n}`,
        scope: model.id,
      },
      ...{ phase: 'running', status: n === 1999 ? status : 'before' },
    }));
    const rest = { unknown: [], excluded: [], coverage: { unread: [], malformed: 0 } };
    return writer.read({ observed: [model, ...machines], ...rest }, { at, tookMs: 0, nextInMs: 0 });
  };
  const projector = new Projector({
    db: { ...db, batchBytes: 50_000 },
    logger: silent,
    problems: new Problems(),
    stopping: AbortSignal.abort(),
  });
  const fold = new SiteFold(
    { followers: [projector], vendors: VENDORS, logger: silent },
    { name: 'default', saved: {} },
  );
  let offset = 0;
  const apply = (events) =>
    events.forEach((event) => fold.applyArchived(event, { epoch: 0, offset: offset++ }));
  apply(poll(midnight - MINUTE, 'old', 'before'));
  await projector.flush();

  apply(poll(midnight + MINUTE, 'new', 'after'));
  // This would wait for inserts, had all the baseline's rows been made.
  expect(await Promise.race([projector.ready(), setImmediate('held up')])).toBeUndefined();
  await projector.flush();
  const census = (at) =>
    db.query(`SELECT scope, status, count() AS n FROM status_at(time = '${iso(at).slice(0, 19)}')
      WHERE kind = 'machine' GROUP BY ALL ORDER BY ALL`);
  expect(await census(midnight)).toEqual([{ scope: 'old', status: 'before', n: 2000 }]);
  expect(await census(midnight + MINUTE)).toContainEqual({ scope: 'new', status: 'after', n: 1 });
});
