import { catchUp } from '@stallwatch/app';
import { DAY, HOUR, iso, MINUTE, PollWriter, Writer } from '@stallwatch/core';
import { EmbeddedLog } from '@stallwatch/log';
import { expire, findDamage, logTable, openStore } from '@stallwatch/store';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { engines } from '../servers/stores.ts';
import { silent } from '../support/product.ts';
import { START } from '../support/scenario.ts';

describe.each(engines())('history under a wrong clock, through %s', (_, start) => {
  let backend, db;
  beforeAll(async () => {
    backend = await start();
    db = await openStore(backend.settings);
  });
  afterAll(() => db.close().then(backend.stop));

  /** Logs a tick and a poll at each `[true time since START, the clock's error, machines]`. */
  function siteCalled(site) {
    const poller = { source: 'maas', system: 'maas', witness: 'provider', startedAt: 0 };
    const [alerter, polls] = [
      new Writer(site, 'alerter'),
      new PollWriter(new Writer(site, 'maas'), poller),
    ];
    const rest = { unknown: [], excluded: [], coverage: { unread: [], malformed: 0 } };
    const record = (name) => ({
      id: name,
      role: 'machine',
      kind: 'machine',
      layer: 'instance',
      name,
      phase: 'spare',
      status: 'Ready',
    });
    const column = async (sql) => (await db.query(sql)).map((row) => Object.values(row)[0]);
    return {
      async live(...moments) {
        const log = new EmbeddedLog(logTable(db), silent);
        const events = moments.flatMap(([passed, error, names]) => {
          const [at, clock] = [START + passed + error, { id: 'aaaaaaaa', uptime: passed }];
          return [
            alerter.stamp({ type: 'tick', upSince: at }, at, clock),
            ...polls.read(
              { observed: names.map(record), ...rest },
              { at, clock, tookMs: 0, nextInMs: 0 },
            ),
          ];
        });
        await log.append(events);
        await catchUp({ db, log }, silent);
      },
      polls: () => column(`SELECT at FROM polls WHERE site = '${site}' ORDER BY at`),
      machinesAt: (passed) =>
        column(`SELECT name FROM status_at(time = '${iso(START + passed).slice(0, 19)}')
          WHERE site = '${site}' AND kind = 'machine' ORDER BY name`),
    };
  }
  const times = (...all) => all.map((passed) => iso(START + passed));

  test.each([
    ['ahead', 730 * DAY],
    ['behind', -730 * DAY],
  ])(
    'nothing expires while it is years %s, and afterwards every row has its true time',
    async (name, error) => {
      const site = siteCalled(name);
      await site.live([0, 0, ['a']], [MINUTE, error, ['a', 'b']], [2 * MINUTE, error, ['b']]);
      await expire(db, DAY);
      expect(await site.polls()).toHaveLength(3);
      await site.live([3 * MINUTE, 0, ['b', 'c']]);
      await expire(db, DAY);
      expect(await site.polls()).toEqual(times(0, MINUTE, 2 * MINUTE, 3 * MINUTE));
      const states = await Promise.all([0, 1, 2, 3].map((n) => site.machinesAt(n * MINUTE)));
      expect(states).toEqual([['a'], ['a', 'b'], ['b'], ['b', 'c']]);
    },
  );

  test('a clock that jumps from midnight to midnight records no days', async () => {
    const site = siteCalled('jumping');
    await site.live(...[0, 1, 2, 3, 4].map((n) => [n * MINUTE, n * 3 * DAY, ['a']]));
    await expire(db, DAY);
    expect(await site.polls()).toHaveLength(5);
  });

  test('a clock that was fast from the start leaves no ghost for when its time really comes', async () => {
    const site = siteCalled('fast');
    await site.live([0, 14 * HOUR, ['ghost']], [2 * HOUR, 14 * HOUR, ['ghost']]);
    await site.live([3 * HOUR, 0, ['a']], [17 * HOUR, 0, ['a']]);
    for (const hours of [4, 14.5, 17]) expect(await site.machinesAt(hours * HOUR)).toEqual(['a']);
  });

  test('a part that is detached is found', async () => {
    expect(await findDamage(db)).toEqual([]);
    await db.command('ALTER TABLE stored_names DETACH PARTITION tuple()');
    expect(await findDamage(db)).toMatchObject([{ text: expect.stringContaining('stored_names') }]);
  });
});
