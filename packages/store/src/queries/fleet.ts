import { alertSchema, BAD_PHASES, iso, PHASES, sumBy, TRANSIENT_PHASES } from '@stallwatch/core';
import { z } from 'zod';
import { select, type Database, type Params } from '../database.ts';
import { chosenAlerts } from './alerts.ts';
import { hasWords, LAST_WRITE, selectPage, where, wordsOf, type Paging } from './paging.ts';
import {
  FOUND,
  naturally,
  RECORD_COLUMNS,
  recordSchema,
  statusAt,
  statusFilterSchema,
} from './status.ts';

/** When a subject's witnesses disagree, it is shown in whichever phase comes first here. */
const WORST_FIRST = [
  ...BAD_PHASES,
  'gone',
  ...TRANSIENT_PHASES,
  ...['stopped', 'unknown', 'offline', 'spare', 'running', 'finished'],
];

const KINDS_IN = {
  machine: ['machine', 'container'],
  unit: ['unit'],
  job: ['job', 'deployment', 'allocation'],
};

export const fleetFilterSchema = statusFilterSchema
  .pick({ phase: true, search: true, scope: true, source: true })
  .extend({
    kind: z.enum(['machine', 'unit', 'job']).default('machine'),
    zone: z.string().max(1000).optional().describe('Its own, or that of a machine that it runs on'),
    rule: z.string().optional().describe('Only those with an open alert of this rule'),
  });

type Query = z.infer<typeof fleetFilterSchema> & {
  at?: number;
  /** If given, only subjects with an open alert that is not among these. */
  claimed?: string[];
};

const itemSchema = z.object({
  site: z.string(),
  subject: z.string(),
  name: z.string(),
  phase: z.enum(PHASES).describe("The worst of its witnesses. A job's follows its replicas, too"),
  records: z.array(recordSchema),
  id: z.string().describe('That of the record which gives it its name'),
  scope: z.string(),
  replicas: z.object({ working: z.int(), wanted: z.int() }).nullable(),
  failing: recordSchema
    .nullable()
    .describe('For a job: the allocation, run or deployment that last went wrong'),
  alerts: z
    .array(alertSchema.pick({ id: true, rule: true, severity: true }))
    .describe('The open ones'),
});
type Item = z.infer<typeof itemSchema>;

export const fleetSchema = z.object({
  phases: z
    .array(z.object({ phase: z.enum(PHASES), count: z.number() }))
    .describe('How many match the other filters in each phase, worst first'),
  items: z.array(itemSchema),
  next: z.string().nullable(),
  total: z.int(),
  listed: z.int().describe('How many the pages hold: the `total` as it was at `orderAt`'),
  orderAt: z.iso.datetime().nullable().describe('Pass it on, so that later pages keep this order'),
});
export type Fleet = z.infer<typeof fleetSchema>;

const rankOf = (phase: string): string => `indexOf({order:Array(String)}, ${phase})`;
const isBad = (phase: string): string => `has({bad:Array(String)}, ${phase})`;
const IS_RUN = `kind = 'job' AND id != subject`;
const LAST_RUN = `argMaxIf(phase, name, ${IS_RUN})`;
const LAST_DEPLOYMENT = `argMaxIf(phase, (length(name), name), kind = 'deployment')`;
const OWN = 'anyIf(phase, id = subject)';

/** A scheduler calls a job running while any of it is placed, so its parts and its replicas have a say. */
const JOB_RANK = `arrayMin(arrayMap(one -> ${rankOf('one')}, [${OWN}] || if(${OWN} NOT IN ('running', 'provisioning'), [],
  if(countIf(${IS_RUN}) > 0, arrayFilter(one -> ${isBad('one')}, [${LAST_RUN}]),
    groupUniqArrayIf(phase, kind = 'allocation' AND ${isBad('phase')})
      || arrayFilter(one -> one NOT IN ('', 'finished', 'stopped'), [${LAST_DEPLOYMENT}])
      || if(maxIf(working < wanted, id = subject), ['provisioning'], [])))))`;

const LEADS = `(id != subject AND kind IN ('job', 'deployment', 'allocation'), witness != 'orchestrator', witness != 'provider', id)`;

/** One row for each subject that `query` picks, whatever its phase. `only` is a condition on records. */
function subjectsOf(query: Query, only = '1'): { sql: string; params: Params } {
  const { kind, at, rule, claimed } = query;
  const { table, params } = statusAt(at);
  const alerts = chosenAlerts({ state: 'open', at, rule, claimed });
  const inZone = `SELECT site, subject FROM ${table} WHERE zone = {zone:String}`;
  const words = wordsOf(query.search);
  const chosen = where(
    { ...query, search: query.search?.trim(), alerted: rule ?? (claimed && 1) },
    {
      scope: 'max(scope = {scope:String})',
      source: 'max(source = {source:String})',
      zone: `max(zone = {zone:String} OR (site, source, host) IN (SELECT site, source, name FROM ${table} WHERE (site, subject) IN (${inZone})))`,
      // It may also be the whole name of a host, or several words, as in "prod mysql/3".
      search: `max(${FOUND} OR lowerUTF8(host) = lowerUTF8({search:String})${words.length > 1 ? ` OR ${hasWords('name, hostname, instance_id')}` : ''})`,
      alerted: `max((site, id) IN (SELECT site, records[1] FROM ${alerts.sql}))`,
    },
  );
  return {
    sql: `SELECT site, subject, ${kind === 'job' ? JOB_RANK : `min(${rankOf('phase')})`} AS rank,
        argMin(name, ${LEADS}) AS title, argMin(id, ${LEADS}) AS lead, max(working) AS works, max(wanted) AS wants
      FROM ${table} WHERE kind IN {kinds:Array(String)} AND ${only}
      GROUP BY site, subject ${chosen.sql.replace('WHERE', 'HAVING')} ${kind === 'job' ? 'AND max(id = subject)' : ''}`,
    params: {
      ...params,
      ...alerts.params,
      ...chosen.params,
      words,
      kinds: KINDS_IN[kind],
      order: WORST_FIRST,
      bad: [...BAD_PHASES],
    },
  };
}

const PHASE = 'arrayElement({order:Array(String)}, rank) AS phase';
const COLUMNS = `site, subject, title AS name, lead AS id, works AS working, wants AS wanted, ${PHASE}`;
const rowSchema = itemSchema
  .pick({ site: true, subject: true, name: true, id: true, phase: true })
  .extend({ working: z.int(), wanted: z.int() });
type Row = z.infer<typeof rowSchema>;

/**
 * Machines, units or jobs, each with all its witnesses, worst first. With `orderAt`, the list has the members
 * and the order of that time, so that one whose phase has since changed is on just one page.
 */
export async function listFleet(
  db: Database,
  query: Query & Paging & { orderAt?: number; claimedThen?: string[] },
): Promise<Fleet> {
  const { at, orderAt = at } = query;
  const then = { ...query, at: orderAt, claimed: query.claimedThen };
  const { sql, params } = subjectsOf(then);
  const phases = await phasesOf(db, query);
  const totalOf = (all: Fleet['phases']): number =>
    sumBy(all, ({ phase, count }) => ((query.phase ?? phase) === phase ? count : 0));
  const page = await selectPage(db, rowSchema.extend({ changedAt: z.iso.datetime() }), {
    sql: `SELECT ${COLUMNS}, ${LAST_WRITE} AS changedAt,
        concatWithSeparator(' ', toString(rank + 10), ${naturally('title')}, site, subject) AS sort_key
      FROM (${sql}) WHERE has(['', phase], {phase:String})`,
    params: { ...params, phase: query.phase ?? '' },
    paging: query,
  });
  return {
    phases,
    items: await itemsOf(db, page.items, { kind: query.kind, at, isOld: orderAt !== at }),
    next: page.next,
    total: totalOf(phases),
    listed: totalOf(orderAt === at ? phases : await phasesOf(db, then)),
    orderAt: orderAt === undefined ? (page.items[0]?.changedAt ?? null) : iso(orderAt),
  };
}

function phasesOf(db: Database, query: Query): Promise<Fleet['phases']> {
  const { sql, params } = subjectsOf(query);
  return select(
    db,
    fleetSchema.shape.phases.element,
    `SELECT ${PHASE}, count() AS count FROM (${sql}) GROUP BY rank ORDER BY rank`,
    params,
  );
}

async function itemsOf(
  db: Database,
  rows: Row[],
  { kind, at, isOld }: Pick<Query, 'kind' | 'at'> & { isOld: boolean },
): Promise<Item[]> {
  if (rows.length === 0) return [];
  const { table, params: time } = statusAt(at);
  const params = {
    ...time,
    ids: rows.map(({ id }) => id),
    subjects: rows.map(({ subject }) => subject),
    bad: [...BAD_PHASES],
  };
  // A machine's subject changes when it is linked to another witness.
  const listed = isOld
    ? `subject IN (SELECT subject FROM ${table} WHERE id IN {ids:Array(String)})`
    : 'subject IN {subjects:Array(String)}';
  const isPart = `(kind IN ('allocation', 'deployment') OR (${IS_RUN}))`;
  const records = await select(
    db,
    recordSchema,
    `SELECT ${RECORD_COLUMNS} FROM ${table} WHERE ${listed} AND (NOT ${isPart} OR ${isBad('phase')})
    ORDER BY if(${isPart}, (kind != 'allocation', -toUnixTimestamp64Milli(since)), (0, 0)), id LIMIT 1 BY site, subject, if(${isPart}, '', id)`,
    params,
  );
  const now = subjectsOf({ kind, at }, listed);
  const fresh = isOld
    ? await select(db, rowSchema, `SELECT ${COLUMNS} FROM (${now.sql})`, {
        ...now.params,
        ...params,
      })
    : rows;
  const open = chosenAlerts({ state: 'open', at });
  const alerts = await select(
    db,
    itemSchema.shape.alerts.element.extend({ site: z.string(), record: z.string() }),
    `SELECT site, id, rule, severity, records[1] AS record FROM ${open.sql} AND record IN {records:Array(String)} ORDER BY severity, id`,
    { ...open.params, records: records.map(({ id }) => id) },
  );

  return rows.map((row) => {
    const here = records.filter(({ site }) => site === row.site);
    const { subject = '' } = here.find(({ id }) => id === row.id) ?? {};
    const all = here.filter((record) => record.subject === subject);
    const own = all.filter((record) => kind !== 'job' || record.id === subject);
    const {
      phase = 'gone',
      working = 0,
      wanted = 0,
    } = fresh.find((one) => one.site === row.site && one.subject === subject) ?? {};
    return itemSchema.parse({
      ...row,
      phase,
      records: own,
      scope: own.find(({ scope }) => scope)?.scope ?? '',
      replicas: wanted > 0 ? { working, wanted } : null,
      failing:
        (BAD_PHASES.includes(phase) ? all.find((record) => !own.includes(record)) : undefined) ??
        null,
      alerts: alerts.filter(
        ({ site, record }) => site === row.site && own.some(({ id }) => id === record),
      ),
    });
  });
}
