import { BAD_PHASES, KINDS, PHASES, TRANSIENT_PHASES, witnessSchema } from '@stallwatch/core';
import { z } from 'zod';
import { select, timeValue, type Database, type Params } from '../database.ts';
import { selectPage, where, type Page, type Paging } from './paging.ts';

/** One witness's record, as the API and `status --json` give it. */
export const recordSchema = z.object({
  site: z.string(),
  id: z.string(),
  kind: z.enum(KINDS),
  name: z.string(),
  source: z.string(),
  system: z.string(),
  witness: witnessSchema,
  scope: z.string(),
  subject: z.string(),
  phase: z.enum(PHASES),
  status: z.string(),
  message: z.string(),
  since: z.iso.datetime(),
  instanceId: z.string(),
  hostname: z.string(),
  unlisted: z.boolean(),
  host: z.string().describe('The node, machine or hypervisor that it runs on'),
});
export type StatusRecord = z.infer<typeof recordSchema>;

export const RECORD_COLUMNS = `site, id, kind, name, source, system, witness, scope, subject, phase, status,
  message, since, instance_id AS instanceId, hostname, unlisted, host`;

const filter = z.string().max(1000).optional();

export const statusFilterSchema = z.object({
  site: filter,
  source: filter,
  scope: filter.describe('A model or a namespace'),
  kind: z.enum(KINDS).optional(),
  phase: z.enum(PHASES).optional(),
  search: filter.describe('Part of a name or an id of any witness of the same thing'),
});
type StatusFilter = z.infer<typeof statusFilterSchema> & { at?: number };

const statusAt = (at: number | undefined): { table: string; params: Params } =>
  at === undefined
    ? { table: 'status', params: {} }
    : { table: `status_at(time = {at:DateTime64(3, 'UTC')})`, params: { at: timeValue(at) } };

const FOUND = `positionCaseInsensitiveUTF8(concat(name, ' ', hostname, ' ', instance_id), {search:String}) > 0`;

/** A natural sort key, with numbers padded so that machine 2 comes before machine 10. */
const naturally = (name: string): string =>
  `replaceRegexpAll(replaceRegexpAll(${name}, '(\\\\d+)', '000000\\\\1'), '0*(\\\\d{6,})', '\\\\1')`;

export function listStatus(
  db: Database,
  query: StatusFilter & Paging,
): Promise<Page<StatusRecord>> {
  const { table, params } = statusAt(query.at);
  const chosen = where(query, {
    site: 'site = {site:String}',
    source: 'source = {source:String}',
    scope: 'scope = {scope:String}',
    kind: 'kind = {kind:String}',
    phase: 'phase = {phase:String}',
    search: `(site, subject) IN (SELECT site, subject FROM ${table} WHERE ${FOUND})`,
  });
  const sql = `SELECT ${RECORD_COLUMNS}, concatWithSeparator(' ', site, source, scope, kind, ${naturally('name')}, id) AS sort_key FROM ${table} ${chosen.sql}`;
  return selectPage(db, recordSchema, {
    sql,
    params: { ...params, ...chosen.params },
    paging: query,
  });
}

export const presentRecords = (
  db: Database,
  site: string,
  ids: string[],
): Promise<StatusRecord[]> =>
  select(
    db,
    recordSchema,
    `SELECT ${RECORD_COLUMNS} FROM status WHERE site = {site:String} AND id IN {ids:Array(String)}`,
    { site, ids },
  );

function recordsOfSubjects(db: Database, subjects: string[], at?: number): Promise<StatusRecord[]> {
  const { table, params } = statusAt(at);
  const sql = `SELECT ${RECORD_COLUMNS} FROM ${table}
    WHERE subject IN {subjects:Array(String)} AND kind NOT IN ('allocation', 'deployment') ORDER BY id`;
  return select(db, recordSchema, sql, { ...params, subjects });
}

/** When a subject's witnesses disagree, it is shown in whichever phase comes first here. */
const WORST_FIRST = [
  ...BAD_PHASES,
  'gone',
  ...TRANSIENT_PHASES,
  ...['stopped', 'unknown', 'offline', 'spare', 'running', 'finished'],
];

export const fleetFilterSchema = z.object({
  kind: z.enum(['machine', 'unit', 'job']).default('machine'),
  phase: z.enum(PHASES).optional(),
  search: statusFilterSchema.shape.search,
});

export const fleetSchema = z.object({
  /** How many match the search in each phase, worst first. */
  phases: z.array(z.object({ phase: z.enum(PHASES), count: z.number() })),
  items: z.array(
    z.object({
      site: z.string(),
      subject: z.string(),
      name: z.string(),
      phase: z.enum(PHASES),
      records: z.array(recordSchema),
    }),
  ),
  next: z.string().nullable(),
});
export type Fleet = z.infer<typeof fleetSchema>;

/** Machines, units or jobs, each with all its witnesses, worst first. */
export async function listFleet(
  db: Database,
  query: z.infer<typeof fleetFilterSchema> & Paging & { at?: number },
): Promise<Fleet> {
  const { table, params: time } = statusAt(query.at);
  const kinds = query.kind === 'machine' ? ['machine', 'container'] : [query.kind];
  const params = {
    ...time,
    kinds,
    order: WORST_FIRST,
    search: query.search ?? '',
    phase: query.phase ?? '',
  };
  const subjects = `
    SELECT site, subject, min(indexOf({order:Array(String)}, phase)) AS rank,
      argMin(name, (witness != 'orchestrator', witness != 'provider', id)) AS title
    FROM ${table} WHERE kind IN {kinds:Array(String)} AND (kind != 'job' OR id = subject)
    GROUP BY site, subject HAVING {search:String} = '' OR max(${FOUND})`;
  const phase = 'arrayElement({order:Array(String)}, rank) AS phase';

  const phases = await select(
    db,
    fleetSchema.shape.phases.element,
    `SELECT ${phase}, count() AS count FROM (${subjects}) GROUP BY rank ORDER BY rank`,
    params,
  );
  const page = await selectPage(db, fleetSchema.shape.items.element.omit({ records: true }), {
    sql: `SELECT site, subject, title AS name, ${phase},
        concatWithSeparator(' ', toString(rank + 10), ${naturally('title')}, site, subject) AS sort_key
      FROM (${subjects}) WHERE has(['', phase], {phase:String})`,
    params,
    paging: query,
  });
  const records = await recordsOfSubjects(
    db,
    page.items.map(({ subject }) => subject),
    query.at,
  );
  const items = page.items.map((item) => ({
    ...item,
    records: records.filter(
      ({ site, subject, id, kind }) =>
        site === item.site && subject === item.subject && (kind !== 'job' || id === subject),
    ),
  }));
  return { phases, items, next: page.next };
}
