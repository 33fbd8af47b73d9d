// Answers on the past start from checkpoints, and a gateway on Kafka keeps the present. Neither may change an answer.
import { DAY, piecesOf, SNAPSHOT_VERSION } from '@stallwatch/core';
import { enginesAt, KeptFolds, LastInstant } from '@stallwatch/review';
import { Fold } from '@stallwatch/rules';
import { VENDORS } from '@stallwatch/sources';
import { Archive, expire, pruneSnapshotsAndLog, SnapshotStore } from '@stallwatch/store';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { storeOf } from '../grafana/demoData.ts';
import { engines } from '../servers/stores.ts';
import { Scenario } from '../support/scenario.ts';

const s = new Scenario();
for (let n = 0; n < 30; n++) s.running(`prod/${n}`, `oak-${n}`);
s.run('2m');
for (let n = 0; n < 8; n++) {
  s.now += 60_000;
  s.maas.set(`oak-${n}`, 'Failed deployment', `line\nbreak "${n}" \\ \u2028 é \uD800`);
  s.run('2m');
}

const [[, startEngine]] = engines();
let backend;
let db;
/** Each snapshot that was saved, with the state then. */
const saved = [];
const stateOf = (engine) => ({
  records: JSON.parse(JSON.stringify([...engine.site.all()])),
  alerts: engine.openAlerts(),
  pending: [...engine.pending()].flat().sort((a, b) => a.dueAt.localeCompare(b.dueAt)),
});

beforeAll(async () => {
  backend = await startEngine();
  db = await storeOf(s, backend.settings);
  await db.command('TRUNCATE TABLE stored_snapshots');
  const events = [];
  for await (const one of new Archive(db).events('default')) events.push(one);
  const fold = new Fold('default', VENDORS);
  for (const [n, { event, position, at }] of events.entries()) {
    fold.apply(event);
    if (events[n + 1]?.at === at || at < (saved.at(-1)?.at ?? 0) + 240_000) continue;
    const snapshot = {
      ...{ site: 'default', version: SNAPSHOT_VERSION, topic: '', partitions: 1, daily: false },
      ...{ position: { ...position, mark: '' }, at },
    };
    await new SnapshotStore(db).save(['alerter'], [{ ...snapshot, pieces: piecesOf(fold.save()) }]);
    saved.push({ snapshot, at, state: structuredClone(stateOf(fold.engine)) });
  }
  await pruneSnapshotsAndLog(db, Date.now());
});
afterAll(() => db.close().then(backend.stop));

/** The store, and how many archived events have been read from it. */
function counting() {
  const counted = {
    events: 0,
    queryText: db.queryText,
    async query(sql, params) {
      const rows = await db.query(sql, params);
      counted.events += rows.filter((row) => row.body && 'offset' in row).length;
      return rows;
    },
  };
  return counted;
}
const countOf = async (table) => (await db.query(`SELECT count() AS n FROM ${table}`))[0].n;

test('a replaced snapshot stays as a checkpoint, which gives the same state without the events before it', async () => {
  expect(await countOf('stored_checkpoints')).toBe(saved.length - 2);
  const all = await countOf('stored_events');
  for (const { at, state, snapshot } of saved.slice(1, -2)) {
    const counted = counting();
    const [engine] = await enginesAt({ db: counted }, { at });
    expect(stateOf(engine)).toEqual(state);
    expect(counted.events).toBeLessThan(all - snapshot.position.offset);
  }
});

test('what checkpoints have in common is stored once', async () => {
  const [{ n }] = await db.query(
    'SELECT sum(length(arrayFlatten(places))) AS n FROM stored_checkpoints',
  );
  expect(await countOf('stored_checkpoint_lines')).toBeLessThan(0.7 * n);
});

test('questions about one past instant share a fold, and another instant gets its own', async () => {
  const past = new LastInstant();
  const engineAt = async ({ at }) => (await enginesAt({ db, past }, { at }))[0];
  const [earlier, later] = [saved.at(-4), saved.at(-3)];
  const first = await engineAt(later);
  expect(await engineAt(later)).toBe(first);
  expect(stateOf(first)).toEqual(later.state);
  expect(stateOf(await engineAt(earlier))).toEqual(earlier.state);
});

test('a kept fold reads only the events that are new', async () => {
  const counted = counting();
  const kept = new KeptFolds(counted, new Map());
  await kept.follow();
  const before = await kept.engineOf('default');
  const { epoch, offset } = (await new Archive(db).sites())[0].last;
  const silence = { id: 'new', alerts: [], match: { name: 'oak-1' }, author: 'kim', comment: '' };
  s.send({ type: 'silenced', silence: { ...silence, startsAt: s.now, endsAt: s.now + DAY } });
  const body = JSON.stringify(s.events.at(-1));
  const at = new Date(s.now).toISOString().slice(0, 23).replace('T', ' ');
  await db.insert('stored_events', [{ site: 'default', epoch, offset: offset + 1, at, body }]);

  counted.events = 0;
  const [engine] = await enginesAt({ db: counted, kept });
  expect(engine).toBe(before);
  expect([...engine.site.silences.keys()]).toEqual(['new']);
  expect(counted.events).toBe(1);
  expect(stateOf(engine)).toEqual(stateOf((await enginesAt({ db }))[0]));
});

test("a site that the process's own alerter follows is not kept twice", async () => {
  const counted = counting();
  await new KeptFolds(counted, new Map([['default', {}]])).follow();
  expect(counted.events).toBe(0);
});

test('a checkpoint that has lost a line is passed over', async () => {
  await db.command(`ALTER TABLE stored_checkpoint_lines DELETE WHERE line LIKE '%oak-20%'`);
  const { at, state } = saved.at(-3);
  const [engine] = await enginesAt({ db }, { at });
  expect(stateOf(engine)).toEqual(state);
});

test('checkpoints expire with the history', async () => {
  const { snapshot } = saved.at(-1);
  const daily = (days) => ({
    ...{ ...snapshot, daily: true, at: snapshot.at + days * DAY, pieces: [] },
    position: { ...snapshot.position, offset: snapshot.position.offset + days },
  });
  await new SnapshotStore(db).save(['alerter', 'projector'], [daily(0), daily(3)]);
  await expire(db, DAY);
  expect(await countOf('stored_checkpoints')).toBe(0);
  expect(await countOf('stored_checkpoint_lines')).toBe(0);
});
