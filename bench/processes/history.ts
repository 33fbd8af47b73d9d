// Fills the real tables with days of the workload's history, and queries them.
import assert from 'node:assert/strict';
import { ROUTES, type Context, type Route } from '@stallwatch/gateway';
import { Problems } from '@stallwatch/runtime';
import { changesPerBaseline, openStore, type Database } from '@stallwatch/store';
import { makePast } from '../answers/past.ts';
import { numberOf } from '../query.ts';
import { serve } from '../serve.ts';
import type { Size } from '../size.ts';
import { eventually, medianSeconds } from '../support.ts';

const START = Date.UTC(2026, 0, 5) / 1000;
const DAY = 86_400;

/** Rows for record `r`, of which a machine has three, in `state` at `second`. */
const rows = (numbers: string) => `
  SELECT 'default' AS site, intDiv(r, 3) AS n, ['juju', 'maas', 'heartbeat'][r % 3 + 1] AS system,
    concat(system, '-', toString(intDiv(n, 10000))) AS source, lower(hex(n + 1048576)) AS instance_id,
    concat(source, '/machine/', instance_id) AS id, 'machine' AS kind,
    concat('node-', toString(n)) AS hostname,
    if(system = 'juju', concat('model-', toString(intDiv(n, 1000)), '/', toString(n % 1000)), hostname) AS name,
    ['orchestrator', 'provider', 'agent'][r % 3 + 1] AS witness,
    concat('maas-', toString(intDiv(n, 10000)), '/machine/', instance_id) AS subject,
    ['running', 'provisioning', 'failed'][state + 1] AS phase,
    ['Deployed', 'Deploying', 'Failed deployment'][state + 1] AS status,
    ['', 'Performing PXE boot', 'Installation failed'][state + 1] AS message,
    toDateTime64(second, 3, 'UTC') AS at, at AS since, version, change
  FROM (${numbers})`;
const COLUMNS = `site, id, kind, name, source, system, witness, subject, phase, status, message, since,
  instance_id, hostname, at`;
const time = (second: number) => `toDateTime64(${second}, 3, 'UTC')`;
const statusAt = (second: number) =>
  `status_at(time = '${new Date(second * 1000).toISOString().slice(0, 19)}')`;
const checksum = (status: string) =>
  `SELECT count() AS records, toString(sum(cityHash64(site, id, phase, status, since))) AS sum FROM ${status}`;

/** Gives the instant that is worst for us: the last before a new baseline, near the end. */
async function fill(db: Database, { machines, historyRows, seed }: Size) {
  const records = 3 * machines;
  // 1% of the machines change each minute, in Juju and in MAAS.
  const perSecond = (0.01 * machines * 2) / 60;
  let [second, version, left, worst] = [START, 0, historyRows, START];
  while (left > 0) {
    const baseline = time(second);
    const insert = (select: string) =>
      db.command(`INSERT INTO stored_history (${COLUMNS}, day, baseline, version, change)
        SELECT ${COLUMNS}, toDate(at), ${baseline}, version, change FROM (${select})`);
    await insert(
      version === 0
        ? rows(`SELECT number AS r, 0 AS state, ${START} AS second, 0 AS version, 'added' AS change
            FROM numbers(${records})`)
        : `SELECT * EXCEPT at, ${baseline} AS at, ${version} AS version, 'baseline' AS change
            FROM ${statusAt(second)}`,
    );
    await db.command(
      `INSERT INTO stored_baselines (site, at, version) SELECT 'default', ${baseline}, ${version}`,
    );
    const untilMidnight = DAY - (second % DAY);
    const seconds = Math.min(untilMidnight, Math.ceil(changesPerBaseline(records) / perSecond));
    const changes = Math.max(0, Math.min(Math.floor(seconds * perSecond), (left -= records)));
    await insert(
      rows(`SELECT cityHash64(${seed}, ${version}, intDiv(number, 2)) AS dice,
        dice % ${machines} * 3 + number % 2 AS r, if(intHash32(dice) % 20 = 0, 2, intHash32(dice) % 2) AS state,
        ${second} + toUInt32(number / ${perSecond}) AS second, ${version + 1} + number AS version,
        'changed' AS change FROM numbers(${changes})`),
    );
    [second, version, left] = [second + seconds, version + changes + 1, left - changes];
    if (left > 0 && (seconds < untilMidnight || seconds === DAY)) worst = second - 1;
  }
  await db.command(`INSERT INTO stored_names (${COLUMNS}) SELECT ${COLUMNS} FROM status`);
  return worst;
}

function readOnlyContext(db: Database): Context {
  const unused = () => assert.fail('The routes that are timed only read the store.');
  return {
    db,
    problems: new Problems(),
    live: false,
    sites: ['default'],
    append: unused,
    policyOf: unused,
  };
}

export const methods = serve({
  makePast,

  async measure(options: Size & { dataDir: string }) {
    const db = await openStore(options);
    const second = await fill(db, options);
    const merges = 'SELECT * FROM system.merges';
    await eventually(600, async () => assert.deepEqual(await db.query(merges), []));
    const scan = `(SELECT site, id, argMax(phase, version) AS phase, argMax(status, version) AS status,
      argMax(since, version) AS since FROM stored_history WHERE at <= ${time(second)}
      GROUP BY site, id HAVING NOT argMax(change = 'removed', version))`;
    const ours = () => db.query(checksum(statusAt(second)));
    const theirs = () => db.query(checksum(scan));
    assert.deepEqual(await ours(), await theirs());
    assert.equal(
      await numberOf(db, `SELECT count() FROM ${statusAt(second)}`),
      3 * options.machines,
    );

    const context = readOnlyContext(db);
    const ask = <Input, Output>(route: Route<Input, Output>, input: object) =>
      route.handle(route.input.parse(input), context);
    const timeline = () => ask(ROUTES.timeline, { name: 'node-7', to: 'now' });
    assert.equal((await timeline()).lanes.length, 3);
    const figures = {
      rows: await numberOf(db, 'SELECT count() FROM stored_history'),
      ...(await medianSeconds(9, {
        asOfSeconds: ours,
        scanSeconds: theirs,
        timelineSeconds: timeline,
        fleetPageSeconds: () => ask(ROUTES.fleet, {}),
      })),
    };
    await db.close();
    return figures;
  },
});
