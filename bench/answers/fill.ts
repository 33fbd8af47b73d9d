// Fills the days around the stretches that were really folded, by SQL, with rows like theirs.
import { DAY, MINUTE, SECOND, startOfDay } from '@stallwatch/core';
import { changesPerBaseline, type Database } from '@stallwatch/store';
import { OFFSETS_PER_SECOND, SITE } from './recorder.ts';

export interface Period {
  from: number;
  to: number;
}

/** With 1% of the machines changing each minute, each is redeployed this often, and that takes this long. */
const [CYCLE, DEPLOYING] = [200 * MINUTE, 3 * MINUTE];

/** How long it takes the workload to bring on a new baseline. A machine has three records, of which two change. */
export const baselineEvery = (machines: number) =>
  Math.min(DAY, Math.ceil(changesPerBaseline(3 * machines) / (0.02 * machines)) * MINUTE);

const time = (ms: number | string) => `fromUnixTimestamp64Milli(toInt64(${ms}), 'UTC')`;

export class Filler {
  constructor(
    private readonly db: Database,
    private readonly options: { machines: number; origin: number; gaps: Period[] },
  ) {}

  /** Each machine is redeployed in its turn. Its first row after a baseline says that it is up. */
  async history() {
    const { db } = this;
    await db.command(`CREATE TABLE template ENGINE = Memory AS
      SELECT * FROM stored_history WHERE role = 'machine' OR role = 'scope' OR role = 'source'
      ORDER BY id, health = 'well' DESC, version DESC LIMIT 1 BY id`);
    // Or these rows would replace the present.
    await db.command('DETACH TABLE stored_history_to_status');
    for (const { from, to, baseline } of this.#stretches()) {
      const place = `toDate(${time(baseline)}) AS day, ${time(baseline)} AS baseline`;
      if (from === baseline) {
        await db.command(`INSERT INTO stored_history SELECT * REPLACE (${place}, 'baseline' AS change,
          ${time(from)} AS at, ${time(from)} AS since, ${this.#version(from)} AS version) FROM template`);
        await db.command(`INSERT INTO stored_baselines (site, at, version, has_attempts)
          SELECT '${SITE}', ${time(from)}, ${this.#version(from)}, true`);
      }
      const whileDown = (column: string, value: string) =>
        `if(is_down, ${value}, one.${column}) AS ${column}`;
      const states = [
        whileDown('phase', "'provisioning'"),
        whileDown('health', "'changing'"),
        whileDown('status', "if(system = 'maas', 'Deploying', 'pending')"),
      ];
      await db.command(`INSERT INTO stored_history
        SELECT * EXCEPT (ms, is_down) REPLACE (${place}, 'changed' AS change, ${states.join(', ')},
          ${time('ms')} AS at, ${time('ms')} AS since, ${this.#version('ms')} AS version)
        FROM (SELECT *, arrayJoin(${this.#turns('subject', { from, to })}) + if(arrayJoin([1, 0]) AS is_down, 0, ${DEPLOYING}) AS ms, is_down
          FROM template WHERE role = 'machine' AND witness != 'agent') AS one`);
    }
    await db.command('ATTACH TABLE stored_history_to_status');
    await db.command('DROP TABLE template');
  }

  /** A row of `stages` and of `attempts` for each of those deployments. */
  async deployments() {
    const machines = `SELECT subject, anyIf(id, system = 'juju') AS juju_id, anyIf(name, system = 'juju') AS juju_name,
      anyIf(name, system = 'maas') AS host_name, max(scope) AS model FROM status WHERE role = 'machine' GROUP BY subject`;
    const columns = {
      attempts: `juju_id AS id, juju_name AS name, host_name AS machine, model AS scope,
        if(cityHash64(subject, ms) % 10 = 0, 'failed', 'succeeded') AS outcome`,
      stages: 'concat(subject, one.source, one.stage) AS id, host_name AS name',
    };
    // In the order of time, as the projector writes them.
    for (const gap of this.options.gaps)
      for (const [table, own] of Object.entries(columns))
        await this.db.command(`INSERT INTO stored_${table}
          SELECT one.* REPLACE (${own}, ${time('ms')} AS at, ${this.#version('ms')} AS version,
            150 + cityHash64(ms, subject) % 60000 / 1000 AS seconds)
          FROM (SELECT *, arrayJoin(${this.#turns('subject', gap)}) AS ms FROM (${machines}) ORDER BY ms) AS turn
          CROSS JOIN (SELECT * FROM stored_${table} ORDER BY source, version LIMIT 1 ${table === 'stages' ? 'BY left(source, 4), stage' : ''}) AS one`);
  }

  /** As many polls and events as there would be. Nothing reads these events' bodies, so all are the same. */
  async log() {
    for (const { from, to } of this.options.gaps) {
      const each = (period: number) =>
        `(SELECT ${from} + number * ${period} AS ms FROM numbers(1, ${Math.ceil((to - from) / period) - 1})) AS turn`;
      await this.db.command(`INSERT INTO stored_polls
        SELECT one.* REPLACE (${time('ms')} AS at, ${this.#version('ms')} AS version)
        FROM ${each(MINUTE)} CROSS JOIN (SELECT * FROM stored_polls ORDER BY version LIMIT 1 BY source) AS one`);
      await this.db.command(`INSERT INTO stored_events
        SELECT one.* REPLACE (${time('ms')} AS at, intDiv(${this.#version('ms')}, 2) AS offset)
        FROM ${each(SECOND)} CROSS JOIN (SELECT * FROM stored_events WHERE type = 'tick' LIMIT 1) AS one`);
    }
  }

  /** Copies of the alerts that have ended, with all their revisions, on 2% of the machines each day. */
  async alerts() {
    const { db, options } = this;
    await db.command(`CREATE TABLE template ENGINE = Memory AS
      SELECT *, toUnixTimestamp64Milli(opened_at) AS opened_ms, dense_rank() OVER (ORDER BY id) AS nth FROM stored_alerts
      WHERE id IN (SELECT id FROM stored_alerts WHERE resolved_at IS NOT NULL)`);
    const every = Math.round(DAY / (0.02 * options.machines));
    const moved = (column: string) => `one.${column} + toIntervalMillisecond(shift) AS ${column}`;
    const inBody = (text: string, [key, column]: string[]) =>
      `replaceRegexpOne(${text}, '"${key}":"[^"]*"', concat('"${key}":"', ifNull(replaceOne(toString(${column}), ' ', 'T'), ''), 'Z"'))`;
    const idAt = (ms: string) => `lower(hex(reinterpretAsFixedString(cityHash64(toInt64(${ms})))))`;
    const [id, incident] = [idAt('ms'), idAt(`ms - turn.n % 2 * ${every}`)];
    const named = (text: string, [key, value]: string[]) =>
      `replaceRegexpOne(${text}, '"${key}":"[0-9a-f]{16}"', concat('"${key}":"', ${value}, '"'))`;
    const body = [
      ['openedAt', 'opened_at'],
      ['resolvedAt', 'resolved_at'],
      ['wellSince', 'resolved_at'],
    ].reduce(inBody, Object.entries({ id, incident }).reduce(named, 'one.body'));
    for (const { from, to } of options.gaps)
      await db.command(`INSERT INTO stored_alerts
        WITH ms - one.opened_ms AS shift
        SELECT one.* EXCEPT (opened_ms, nth) REPLACE (${id} AS id, ${incident} AS incident,
          ${['at', 'since', 'opened_at', 'resolved_at'].map(moved).join(', ')}, ${body} AS body)
        FROM (SELECT number AS n, ${from} + number * ${every} AS ms, number % (SELECT max(nth) FROM template) + 1 AS nth
          FROM numbers(${Math.max(0, Math.floor((to - from - 30 * MINUTE) / every))})) AS turn
        JOIN template AS one ON one.nth = turn.nth`);
    await db.command('DROP TABLE template');
  }

  /** The gaps, cut at each baseline. */
  *#stretches() {
    const every = baselineEvery(this.options.machines);
    for (const gap of this.options.gaps)
      for (let from = gap.from; from < gap.to;) {
        const midnight = startOfDay(from);
        const baseline = from - ((from - midnight) % every);
        const to = Math.min(gap.to, baseline + every, midnight + DAY);
        yield { from, to, baseline };
        from = to;
      }
  }

  /** SQL for the times in a period at which the machine with this key begins a deployment that also ends in it. */
  #turns(key: string, { from, to }: Period) {
    const first = `${from} + (cityHash64(${key}) % ${CYCLE / SECOND} * ${SECOND} + ${CYCLE - (from % CYCLE)}) % ${CYCLE}`;
    return `range(toUInt64(${first}), toUInt64(${to - DEPLOYING}), ${CYCLE})`;
  }

  #version(ms: number | string) {
    const offset = `intDiv(${ms} - ${this.options.origin}, ${SECOND}) * ${OFFSETS_PER_SECOND}`;
    return `toUInt64(${offset} * 2 + ${typeof ms === 'number' ? 0 : 1})`;
  }
}
