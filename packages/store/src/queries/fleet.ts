import {
  alertSchema,
  groupBy,
  HEALTHS,
  healthSchema,
  iso,
  PHASES,
  PHASES_WORST_FIRST,
  sumBy,
} from '@stallwatch/core';
import { z } from 'zod';
import { select, type Database, type Params } from '../database.ts';
import { chosenAlerts } from './alerts.ts';
import { ofMatchingSubject } from './matcherFilters.ts';
import {
  hasWords,
  LAST_WRITE,
  naturally,
  selectPage,
  where,
  wordsOf,
  type Paging,
} from './paging.ts';
import {
  FOUND,
  IS_PART,
  RECORD_COLUMNS,
  recordSchema,
  statusAt,
  statusFilterSchema,
} from './status.ts';

export const fleetFilterSchema = statusFilterSchema
  .pick({
    phase: true,
    health: true,
    search: true,
    scope: true,
    source: true,
    id: true,
    label: true,
  })
  .extend({
    kind: z.string().default('machine'),
    zone: z.string().max(1000).optional().describe('Its own, or that of a machine that it runs on'),
    rule: z.string().optional().describe('Only those with an open alert of this rule'),
  });

type Query = z.infer<typeof fleetFilterSchema> & {
  at?: number;
  /** If given, only subjects with an open alert that is not among these. */
  hushed?: string[];
};

const itemSchema = z.object({
  site: z.string(),
  subject: z.string(),
  name: z.string(),
  phase: z.enum(PHASES).describe("The worst of its witnesses. A job's follows its replicas, too"),
  health: healthSchema,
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

const countSchema = z.object({ phase: z.enum(PHASES), health: healthSchema, count: z.number() });

export const fleetSchema = z.object({
  phases: z
    .array(countSchema.extend({ health: healthSchema.describe('The worst among them') }))
    .describe('How many match the other filters in each phase, worst first'),
  states: z.array(countSchema).describe('The same, for each health within a phase'),
  items: z.array(itemSchema),
  next: z.string().nullable(),
  total: z.int(),
  listed: z.int().describe('How many the pages hold: the `total` as it was at `orderAt`'),
  orderAt: z.iso.datetime().nullable().describe('Pass it on, so that later pages keep this order'),
});
export type Fleet = z.infer<typeof fleetSchema>;

/** As `rankOf` gives it for a record in the phase that it is shown in. A workload speaks for its parts. */
const RANK = `if(${IS_PART}, 999, (indexOf({healths:Array(String)}, health) - 1) * ${PHASES.length}
  + indexOf({phases:Array(String)}, if(worst_phase = '', phase, worst_phase)) - 1)`;

const LEADS = `(${IS_PART}, witness != 'orchestrator', witness != 'provider', id)`;

/** One row for each subject that `query` picks, whatever its phase. `only` is a condition on records. */
function subjectsOf(query: Query, only = '1'): { sql: string; params: Params } {
  const { kind, at, rule, hushed } = query;
  const { table, params } = statusAt(at);
  const alerts = chosenAlerts({ state: 'open', at, rule, hushed });
  const inZone = `SELECT site, subject FROM ${table} WHERE zone = {zone:String}`;
  const matching = ofMatchingSubject(query, table);
  const words = wordsOf(query.search);
  const chosen = where(
    { ...query, search: query.search?.trim(), alerted: rule ?? (hushed && 1) },
    {
      scope: 'max(scope = {scope:String})',
      source: 'max(source = {source:String})',
      zone: `max(zone = {zone:String} OR (site, source, host) IN (SELECT site, source, name FROM ${table} WHERE (site, subject) IN (${inZone})))`,
      // It may also be the whole name of a host, or several words, as in "prod mysql/3".
      search: `max(${FOUND} OR lowerUTF8(host) = lowerUTF8({search:String})${words.length > 1 ? ` OR ${hasWords('name, hostname, instance_id')}` : ''})`,
      alerted: `max((site, id) IN (SELECT site, arrayJoin(about) FROM ${alerts.sql}))`,
    },
  );
  return {
    sql: `SELECT site, subject, min(${RANK}) AS rank, anyIf(worst, id = subject) AS culprit,
        argMin(name, ${LEADS}) AS title, argMin(id, ${LEADS}) AS lead, maxIf(working, id = subject) AS works, maxIf(wanted, id = subject) AS wants
      FROM ${table} WHERE ${kind === 'machine' ? `role = 'machine'` : `subject IN (SELECT if(role = 'machine', subject, id) FROM ${table} WHERE kind = {kind:String})`} AND ${only} AND ${matching.sql}
      GROUP BY site, subject ${chosen.sql.replace('WHERE', 'HAVING')}`,
    params: {
      ...params,
      ...alerts.params,
      ...chosen.params,
      ...matching.params,
      words,
      kind,
      healths: [...HEALTHS],
      phases: PHASES_WORST_FIRST,
    },
  };
}

const phaseOf = (rank: string): string => `{phases:Array(String)}[${rank} % ${PHASES.length} + 1]`;
const healthOf = (rank: string): string =>
  `{healths:Array(String)}[intDiv(${rank}, ${PHASES.length}) + 1]`;
const SHOWN = `${phaseOf('rank')} AS phase, ${healthOf('rank')} AS health`;
const COLUMNS = `site, subject, title AS name, lead AS id, works AS working, wants AS wanted, culprit, ${SHOWN}`;
const IS_CHOSEN = `has(['', phase], {phase:String}) AND has(['', health], {health:String})`;
const rowSchema = itemSchema
  .pick({ site: true, subject: true, name: true, id: true, phase: true, health: true })
  .extend({ working: z.int(), wanted: z.int(), culprit: z.string() });
type Row = z.infer<typeof rowSchema>;

/** Each row of a page has the counts of the whole list, which spares a second pass over the fleet. */
const pageRowSchema = rowSchema.extend({
  changedAt: z.iso.datetime(),
  ranks: z
    .array(z.tuple([countSchema.shape.phase, healthSchema, z.number()]))
    .transform((all) => all.map(([phase, health, count]) => ({ phase, health, count }))),
});

/**
 * Machines, units or jobs, each with all its witnesses, worst first. With `orderAt`, the list has the members
 * and the order of that time, so that one whose phase has since changed is on just one page.
 */
export async function listFleet(
  db: Database,
  query: Query & Paging & { orderAt?: number; hushedThen?: string[] },
): Promise<Fleet> {
  const { at, orderAt = at } = query;
  const then = { ...query, at: orderAt, hushed: query.hushedThen };
  const { sql, params } = subjectsOf(then);
  const totalOf = (all: Fleet['phases']): number =>
    sumBy(all, ({ phase, health, count }) =>
      (query.phase ?? phase) === phase && (query.health ?? health) === health ? count : 0,
    );
  const page = await selectPage(db, pageRowSchema, {
    sql: `SELECT ${COLUMNS}, ${LAST_WRITE} AS changedAt,
        arrayMap((one, n) -> (${phaseOf('one')}, ${healthOf('one')}, n), tally.1, tally.2) AS ranks,
        concatWithSeparator(' ', toString(rank + 100), ${naturally('title')}, site, subject) AS sort_key
      FROM (SELECT *, sumMap([toUInt32(rank)], [toUInt64(1)]) OVER () AS tally FROM (${sql})) WHERE ${IS_CHOSEN}`,
    params: { ...params, phase: query.phase ?? '', health: query.health ?? '' },
    paging: query,
  });
  const listed = page.items[0]?.ranks ?? (await countsOf(db, then));
  const counts = orderAt === at ? listed : await countsOf(db, query);
  return {
    phases: [...groupBy(counts, ({ phase }) => phase).values()].flatMap(([worst, ...others]) =>
      worst ? { ...worst, count: worst.count + sumBy(others, ({ count }) => count) } : [],
    ),
    states: counts,
    items: await itemsOf(db, page.items, { kind: query.kind, at, isOld: orderAt !== at }),
    next: page.next,
    total: totalOf(counts),
    listed: totalOf(listed),
    orderAt: orderAt === undefined ? (page.items[0]?.changedAt ?? null) : iso(orderAt),
  };
}

/** For each health and phase, the worst first. */
function countsOf(db: Database, query: Query): Promise<Fleet['phases']> {
  const { sql, params } = subjectsOf(query);
  return select(
    db,
    countSchema,
    `SELECT ${SHOWN}, count() AS count FROM (${sql}) GROUP BY rank ORDER BY rank`,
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
  };
  // A machine's subject changes when it is linked to another witness.
  const listed = isOld
    ? `subject IN (SELECT subject FROM ${table} WHERE id IN {ids:Array(String)})`
    : 'subject IN {subjects:Array(String)}';
  const now = subjectsOf({ kind, at }, listed);
  const fresh = isOld
    ? await select(db, rowSchema, `SELECT ${COLUMNS} FROM (${now.sql})`, {
        ...now.params,
        ...params,
      })
    : rows;
  // By their ids the index finds them, and the rest of the fleet is not read.
  const records = await select(
    db,
    recordSchema,
    `SELECT ${RECORD_COLUMNS} FROM ${table} WHERE ${listed} AND (NOT ${IS_PART} OR id IN {culprits:Array(String)})
      ${isOld ? '' : `AND id IN (SELECT id FROM stored_names WHERE ${listed})`} ORDER BY id`,
    { ...params, culprits: fresh.map(({ culprit }) => culprit) },
  );
  const open = chosenAlerts({ state: 'open', at });
  const alerts = await select(
    db,
    itemSchema.shape.alerts.element.extend({ site: z.string(), about: z.array(z.string()) }),
    `SELECT site, id, rule, severity, about FROM ${open.sql} AND hasAny(about, {records:Array(String)}) ORDER BY severity, id`,
    { ...open.params, records: records.map(({ id }) => id) },
  );

  return rows.map((row) => {
    const here = records.filter(({ site }) => site === row.site);
    const { subject = '' } = here.find(({ id }) => id === row.id) ?? {};
    const all = here.filter((record) => record.subject === subject);
    const own = all.filter(({ role, id }) => role === 'machine' || id === subject);
    const {
      phase = 'gone',
      health = 'unknown',
      working = 0,
      wanted = 0,
    } = fresh.find((one) => one.site === row.site && one.subject === subject) ?? {};
    return itemSchema.parse({
      ...row,
      phase,
      health,
      records: own,
      scope: own.find(({ scope }) => scope)?.scope ?? '',
      replicas: wanted > 0 ? { working, wanted } : null,
      failing:
        (health === 'unwell' ? all.find((record) => !own.includes(record)) : undefined) ?? null,
      alerts: alerts.filter(
        ({ site, about }) => site === row.site && own.some(({ id }) => about.includes(id)),
      ),
    });
  });
}
