import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { catchUp, tuningOf, tuningSchema } from '@stallwatch/app';
import { DAY, HOUR, iso, parseInput, Writer } from '@stallwatch/core';
import { ROUTES } from '@stallwatch/gateway';
import { EmbeddedLog } from '@stallwatch/log';
import { rebuildProjection } from '@stallwatch/projector';
import { VENDORS } from '@stallwatch/sources';
import {
  expire,
  logTable,
  openStore,
  pruneSnapshotsAndLog,
  SnapshotStore,
} from '@stallwatch/store';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { timeValue } from '../../packages/store/src/database.ts';
import { scratchDirectory } from '../servers/process.ts';
import { engines, servers } from '../servers/stores.ts';
import { during, silent } from '../support/product.ts';
import { Scenario, START } from '../support/scenario.ts';

const HOSTILE = `it's "odd" \\ {x:String} \t\n'); DROP TABLE stored_status; -- é`;

/** Five days: a failure on the first, a healthy machine that never changes, and a failure on the last. */
function fiveDays() {
  const s = new Scenario().running('prod/0', 'steady').deploying('prod/1', 'cedar');
  s.nomad.addJob(HOSTILE, { Type: 'batch' });
  s.agents.set('steady', {});
  s.run('5m').maas.set('cedar', 'Failed deployment', HOSTILE);
  s.run('10m').juju.model('prod').removeMachine('1');
  s.maas.set('cedar', 'Ready');
  s.run('5m');
  for (let day = 1; day < 5; day++) {
    s.now = START + day * DAY;
    if (day === 4) s.deploying('prod/2', 'elm').maas.set('elm', 'Failed deployment');
    s.run('3m');
  }
  return s;
}

/** The scenario's events with the alerts among them, as the alerter would have logged them. */
function logged(s) {
  const fresh = new Scenario({}, { fresh: true });
  const writer = new Writer('default', 'alerter');
  return s.events.flatMap((event) => [
    event,
    ...fresh.fold
      .apply(event)
      .map((change) => writer.stamp({ type: 'alert', ...change }, event.at)),
  ]);
}

test('a query that comes after the embedded database is closed does not open it again', async () => {
  for (const { path: dataDir, remove } of [scratchDirectory(), scratchDirectory()]) {
    onTestFinished(remove);
    // A process can have only one directory open, so the second fails if the first still is.
    const db = await openStore({ dataDir });
    expect(await db.query('SELECT 1 AS n')).toEqual([{ n: 1 }]);
    await db.close();
    await expect(db.query('SELECT 1')).rejects.toThrow();
  }
});

test('a query does not wait for a slow command, such as the deletion of old history', async () => {
  const { path: dataDir, remove } = scratchDirectory();
  onTestFinished(remove);
  const db = during(await openStore({ dataDir }));
  await db.query('SELECT 1');
  const slow = db.command('SELECT sleep({seconds:UInt8})', { seconds: 3 });
  const quick = db.query('SELECT {n:UInt8} AS n', { n: 1 });
  expect(await Promise.race([slow, quick])).toEqual([{ n: 1 }]);
});

describe.each([...engines(), ...servers()])('the store through %s', (_, start) => {
  const s = fiveDays();
  let backend, db;
  const ask = (name, input = {}) =>
    ROUTES[name].handle(parseInput(ROUTES[name].input, input), {
      db,
      policyOf: (config) => tuningOf(tuningSchema.parse(config)),
    });
  const states = async (input) =>
    (await ask('status', { kind: 'machine', ...input })).items.map(
      ({ name, status }) => `${name} ${status}`,
    );
  const everything = () =>
    Promise.all(
      ['status', 'status_history', 'alerts', 'events', 'polls'].map((view) =>
        db.query(`SELECT * FROM ${view} ORDER BY ALL`),
      ),
    );

  beforeAll(async () => {
    backend = await start();
    db = await openStore(backend.settings);
    const log = new EmbeddedLog(logTable(db), silent);
    await log.append(logged(s));
    await catchUp({ db, log }, console);
  });
  afterAll(() => db.close().then(backend.stop));

  test('gives the present, and any instant of the past', async () => {
    expect(await states({ search: 'cedar' })).toEqual(['cedar Ready']);
    expect(await states({ search: 'cedar', at: '2026-12-01T09:05:59Z' })).toEqual([
      'prod/1 pending',
      'cedar Deploying',
    ]);
    expect(await states({ search: 'cedar', at: '2026-12-01T09:06:00Z' })).toEqual([
      'prod/1 pending',
      'cedar Failed deployment',
    ]);
    expect(await states({ source: 'juju', at: '2026-12-03T03:00:00Z' })).toEqual([
      'prod/0 started',
    ]);
    expect(await states({ at: '2026-11-30T00:00:00Z' })).toEqual([]);
  });

  test.each([0, 7, 1234, 2_026_000, 20_261_201_000, START + 1, Date.UTC(2100, 0)])(
    'stores the time %i to the millisecond',
    async (at) => {
      await db.command(`CREATE OR REPLACE TABLE times (at DateTime64(3, 'UTC')) ENGINE = Memory`);
      await db.insert('times', [{ at: timeValue(at) }]);
      const sql = `SELECT at, {at:DateTime64(3, 'UTC')} AS asked FROM times`;
      const rows = await db.query(sql, { at: timeValue(at) });
      expect(rows).toEqual([{ at: iso(at), asked: iso(at) }]);
    },
  );

  test('gives alerts as the rules raised them, now and as they were', async () => {
    expect((await ask('alerts')).items.reverse()).toEqual(JSON.parse(JSON.stringify(s.alerts)));
    expect((await ask('alerts', { at: '2026-12-01T09:10:00Z' })).items).toMatchObject([
      { subject: { name: 'prod/1' }, resolvedAt: null },
    ]);
  });

  test('pages without losing or repeating a row', async () => {
    const paged = [];
    for (let page = { next: undefined }; page.next !== null; paged.push(...page.items))
      page = await ask('status', { limit: 3, cursor: page.next });
    expect(paged).toEqual((await ask('status')).items);
    expect(paged.length).toBeGreaterThan(9);
  });

  test('groups the fleet by its worst witness', async () => {
    const { phases, items } = await ask('fleet');
    expect(phases).toEqual([
      { phase: 'failed', health: 'unwell', count: 1 },
      { phase: 'spare', health: 'well', count: 1 },
      { phase: 'running', health: 'well', count: 1 },
    ]);
    expect(items.map(({ name, records }) => [name, records.length])).toEqual([
      ['prod/2', 2],
      ['cedar', 1],
      ['prod/0', 3],
    ]);
  });

  test('keeps text as text, in rows and in parameters', async () => {
    expect((await ask('status', { search: HOSTILE })).items.map(({ name }) => name)).toEqual([
      HOSTILE,
    ]);
    const { entries } = await ask('timeline', { name: HOSTILE });
    expect(entries.filter(({ type }) => type === 'status')).toHaveLength(1);
    expect((await ask('find', { text: HOSTILE })).similar).toMatchObject([{ name: HOSTILE }]);
    expect((await ask('alerts', { search: HOSTILE })).items).toMatchObject([
      { subject: { name: 'prod/1' } },
    ]);
    const filters = { scope: HOSTILE, source: HOSTILE, zone: HOSTILE, search: HOSTILE };
    for (const list of ['alerts', 'incidents', 'fleet'])
      expect((await ask(list, filters)).total).toBe(0);
  });

  test("keeps text as text in a command's parameters", async () => {
    const given = { one: HOSTILE, some: [HOSTILE, '', '\\N'], n: -1.5 };
    await db.command(
      'CREATE TABLE odd (one String, some Array(String), n Float64) ENGINE = Memory',
    );
    onTestFinished(() => db.command('DROP TABLE odd'));
    await db.command(
      'INSERT INTO odd SELECT {one:String}, {some:Array(String)}, {n:Float64}',
      given,
    );
    expect(await db.query('SELECT * FROM odd')).toEqual([given]);
  });

  test('filters, counts and pages the lists of the web page', async () => {
    const filters = {
      scope: 'prod',
      source: 'maas',
      zone: 'default',
      rule: 'provider-failed',
      unclaimed: 'true',
    };
    for (const list of ['alerts', 'incidents', 'fleet']) {
      const { total, orderAt, items } = await ask(list, filters);
      expect([total, items.length], list).toEqual([1, 1]);
      expect((await ask(list, { ...filters, orderAt })).items, list).toEqual(items);
      expect((await ask(list, { ...filters, orderAt, offset: 1 })).items, list).toEqual([]);
    }
    expect((await ask('fleet', { kind: 'job' })).items).toMatchObject([
      { name: HOSTILE, phase: 'running' },
    ]);
    expect((await ask('facets')).rule).toEqual(['provider-failed']);
    const { gaps, openings } = await ask('outline', {
      from: '2026-12-01T00:00Z',
      to: '2026-12-05T09:03Z',
    });
    expect([gaps.length, openings.length]).toEqual([4, 2]);
    expect((await ask('stats')).days.map(({ incidents }) => incidents)).toEqual([1, 1]);
  });

  test("lets a user's SQL read, and nothing else", async () => {
    expect(
      await ask('sql', {
        query: "SELECT count() AS n FROM alerts WHERE rule = 'provider-failed';",
      }),
    ).toEqual({ columns: ['n'], rows: [[2]] });
    const scratch = scratchDirectory();
    onTestFinished(scratch.remove);
    const file = `${scratch.path}/precious`;
    writeFileSync(file, 'kept');
    for (const query of [
      'TRUNCATE TABLE stored_alerts',
      `SELECT 1 INTO OUTFILE '${file}' TRUNCATE`,
      `show tables into/**/outfile '${file}' append`,
      `SELECT 1; SELECT 2 INTO OUTFILE '${file}' TRUNCATE`,
      `SELECT \`file\`('${file}')`,
      'SYSTEM STOP MERGES',
      'KILL QUERY WHERE 1',
      'USE system',
    ])
      await expect(ask('sql', { query }), query).rejects.toThrow(/only read|Syntax/i);
    expect(readFileSync(file, 'utf8')).toBe('kept');
    for (const query of [
      "SELECT 'INTO OUTFILE' -- or file(x)",
      'WITH 1 AS n SELECT n',
      '(SELECT 1) UNION ALL (SELECT 2)',
      'DESC alerts',
      'SHOW TABLES',
      'EXPLAIN SELECT 1',
    ])
      expect((await ask('sql', { query })).rows, query).not.toEqual([]);
    await expect(ask('sql', { query: 'SET readonly = 0' })).rejects.toThrow(/only read|Syntax/i);
  });

  test("names the limit that a user's SQL is over", async () => {
    await expect(ask('sql', { query: 'SELECT * FROM numbers(2000000)' })).rejects.toThrow(
      'TOO_MANY_ROWS_OR_BYTES. A query may take',
    );
  });

  test('a backtest reproduces the stored alerts exactly, from the start or from a snapshot', async () => {
    const stored = (await ask('alerts')).items.reverse();
    expect(await ask('backtest')).toMatchObject({
      unchanged: stored,
      appeared: [],
      vanished: [],
      moved: [],
    });
    const late = await ask('backtest', { from: '2026-12-05T00:00:00Z' });
    expect(late.unchanged).toEqual(stored.slice(1));
    expect(late.events).toBeLessThan(100);
  });

  test('a backtest shows what other settings would change', async () => {
    const rules = { 'provider-failed': { after: '5m' }, 'provisioning-stalled': { after: '2m' } };
    expect(await ask('backtest', { config: { rules } })).toMatchObject({
      appeared: [{ rule: 'provisioning-stalled' }],
      vanished: [{ subject: { name: 'prod/2' } }],
      moved: [
        {
          before: { openedAt: '2026-12-01T09:07:00.000Z' },
          after: { openedAt: '2026-12-01T09:11:00.000Z' },
        },
      ],
    });
  });

  test('folding the log again rewrites the same rows', async () => {
    const before = await everything();
    await db.command('TRUNCATE TABLE stored_snapshots');
    await catchUp({ db, log: new EmbeddedLog(logTable(db), silent) }, console);
    expect(await everything()).toEqual(before);
  });

  test('a rebuild mends damaged tables from the archive', async () => {
    const before = await everything();
    for (const table of ['history', 'alerts', 'polls'])
      await db.command(`TRUNCATE TABLE stored_${table}`);
    await db.command(
      `INSERT INTO stored_status (site, id, kind, at) VALUES ('default', 'invented', 'machine', now())`,
    );
    await rebuildProjection(db, { vendors: VENDORS, logger: console });
    expect(await everything()).toEqual(before);
  });

  test('a snapshot that was not completely written does not count', async () => {
    const snapshots = new SnapshotStore(db);
    const [good] = await snapshots.latest('alerter');
    const dying = {
      ...db,
      insert: (table, rows) =>
        table === 'stored_snapshots' ? Promise.reject(new Error('killed')) : db.insert(table, rows),
    };
    const newer = {
      ...good,
      position: { ...good.position, offset: 1e6 },
      pieces: ['["clocks",[]]'],
    };
    await expect(new SnapshotStore(dying).save(['alerter'], [newer])).rejects.toThrow('killed');
    expect(await snapshots.latest('alerter')).toEqual([good]);
  });

  test('a snapshot that does not fit its schema is none to expire or rebuild from', async () => {
    const snapshots = new SnapshotStore(db);
    const [good] = await snapshots.latest('alerter');
    const piece = { part: 'site', version: 2, section: 'resources', items: [{ id: 7 }] };
    await snapshots.save(['other'], [{ ...good, pieces: [JSON.stringify(piece)] }]);
    const [bad] = await snapshots.latest('other');
    expect([await snapshots.isIntact(good), await snapshots.isIntact(bad)]).toEqual([true, false]);
    await db.command(`ALTER TABLE stored_snapshots DELETE WHERE follower = 'other'`);
  });

  test('tidying drops every replaced snapshot, however many', async () => {
    await db.command(`INSERT INTO stored_snapshots (follower, site, offset, id, topic)
      SELECT 'other', 'crowded', number, concat('1-', toString(number)), 'topic' FROM numbers(1200)`);
    await pruneSnapshotsAndLog(db, Date.now());
    const left = await db.query(
      `SELECT offset FROM stored_snapshots WHERE site = 'crowded' ORDER BY offset`,
    );
    expect(left).toEqual([{ offset: 1198 }, { offset: 1199 }]);
    await db.command(`ALTER TABLE stored_snapshots DELETE WHERE site = 'crowded'`);
  });

  test('expiry drops old history, and never the state of what has not changed since', async () => {
    const [present, recent] = [await states(), await states({ at: iso(START + 3 * DAY) })];
    await expire(db, 2 * DAY);
    await pruneSnapshotsAndLog(db, Date.now() + 2 * HOUR);
    expect(await states({ at: iso(START + HOUR) })).toEqual([]);
    expect((await ask('alerts')).items).toHaveLength(1);
    expect([await states(), await states({ at: iso(START + 3 * DAY) })]).toEqual([present, recent]);
    expect((await ask('timeline', { name: 'steady' })).lanes).toHaveLength(3);
    expect(await ask('backtest')).toMatchObject({
      unchanged: [{ subject: { name: 'prod/2' } }],
      appeared: [],
      vanished: [],
    });

    // The state that we resume from is whole, though the log behind it has been trimmed.
    const log = new EmbeddedLog(logTable(db), silent);
    await log.append([
      new Writer('default', randomUUID()).stamp({ type: 'tick', upSince: s.now }, s.now),
    ]);
    await catchUp({ db, log }, console);
    expect(await states()).toEqual(present);
    expect(await db.query('SELECT * FROM rejected')).toEqual([]);
    expect((await logTable(db).read(0))[0].offset).toBeGreaterThan(0);
    expect(
      await db.query(
        'SELECT id FROM stored_snapshot_pieces WHERE id NOT IN (SELECT id FROM stored_snapshots)',
      ),
    ).toEqual([]);
  });

  test('after expiry, a rebuild starts from the oldest snapshot', async () => {
    const [present, [, ...history]] = [await ask('status'), await everything()];
    await db.command('TRUNCATE TABLE stored_status');
    await rebuildProjection(db, { vendors: VENDORS, logger: console });
    expect(await ask('status')).toEqual(present);
    expect((await everything()).slice(1)).toEqual(history);
  });

  test('a schema that is newer than the program is refused', async () => {
    await db.insert('stored_migrations', [{ number: 99 }]);
    await db.close();
    db = await openStore(backend.settings);
    await expect(db.query('SELECT 1')).rejects.toThrow('Upgrade stallwatch');
  });
});
