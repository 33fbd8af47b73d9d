import { healthSchema, PHASES, ROLES, witnessSchema } from '@stallwatch/core';
import { z } from 'zod';
import { select, timeValue, type Database, type Params } from '../database.ts';
import { matcherFilterKeys, ofMatchingSubject } from './matcherFilters.ts';
import {
  hasWords,
  naturally,
  selectMany,
  selectPage,
  where,
  wordsOf,
  type Page,
  type Paging,
} from './paging.ts';

/** One witness's record, as the API and `status --json` give it. */
export const recordSchema = z.object({
  site: z.string(),
  id: z.string(),
  kind: z.string(),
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
  role: z.enum(ROLES),
  health: healthSchema,
  labels: z.record(z.string(), z.string()),
});
export type StatusRecord = z.infer<typeof recordSchema>;

export const RECORD_COLUMNS = `site, id, kind, name, source, system, witness, scope, subject, phase, status,
  message, since, instance_id AS instanceId, hostname, unlisted, host, role, health, labels`;

/** SQL for a rollout, run or replica that shares the subject of its workload. */
export const IS_PART = `(role != 'machine' AND id != subject)`;

const filter = z.string().max(1000).optional();

export const statusFilterSchema = z.object({
  site: filter,
  source: filter,
  scope: filter.describe('A model or a namespace'),
  kind: filter,
  phase: z.enum(PHASES).optional(),
  health: healthSchema.optional(),
  search: filter.describe('Part of a name or an id of any witness of the same thing'),
  ...matcherFilterKeys,
});
type StatusFilter = z.infer<typeof statusFilterSchema> & { at?: number };

export const statusAt = (at: number | undefined): { table: string; params: Params } =>
  at === undefined
    ? { table: 'status', params: {} }
    : { table: `status_at(time = {time:DateTime64(3, 'UTC')})`, params: { time: timeValue(at) } };

export const FOUND = `positionCaseInsensitiveUTF8(concat(name, ' ', hostname, ' ', instance_id), {search:String}) > 0`;

export function listStatus(
  db: Database,
  query: StatusFilter & Paging & { order?: 'name' | 'id' },
): Promise<Page<StatusRecord>> {
  const { table, params } = statusAt(query.at);
  const chosen = where(query, {
    site: 'site = {site:String}',
    source: 'source = {source:String}',
    scope: 'scope = {scope:String}',
    // Every screen asks for the sources. By their ids the index finds them, and the fleet is not read.
    kind: `kind = {kind:String} ${query.kind === 'source' ? `AND id IN (SELECT id FROM stored_names WHERE kind = 'source')` : ''}`,
    phase: 'phase = {phase:String}',
    health: 'health = {health:String}',
    search: `(site, subject) IN (SELECT site, subject FROM ${table} WHERE ${FOUND})`,
  });
  const matching = ofMatchingSubject(query, table);
  const from = `FROM ${table} ${chosen.sql} AND ${matching.sql}`;
  const all = { ...params, ...chosen.params, ...matching.params };
  if (query.order === 'id') return pageById(db, { from, params: all }, query);
  const sql = `SELECT ${RECORD_COLUMNS}, concatWithSeparator(' ', site, source, scope, kind, ${naturally('name')}, id) AS sort_key ${from}`;
  return selectPage(db, recordSchema, { sql, params: all, paging: query });
}

const keySchema = recordSchema.pick({ site: true, id: true });
const AFTER = `(site > {afterSite:String} OR (site = {afterSite:String} AND id > {afterId:String}))`;
const UP_TO = `(site < {endSite:String} OR (site = {endSite:String} AND id <= {endId:String}))`;

/** In the order of the tables' index. By name, each page of a fleet means sorting all of it. */
async function pageById(
  db: Database,
  { from, params }: { from: string; params: Params },
  { limit, cursor = '', at, search, id, label }: StatusFilter & Paging,
): Promise<Page<StatusRecord>> {
  const [afterSite = '', afterId = ''] = cursor
    .split('.')
    .map((part) => Buffer.from(part, 'base64url').toString());
  const page = { afterSite, afterId, limit };
  // The past is read from its end, so a page must be given one. It is where a page of the present would end.
  const [end] =
    at === undefined || (search ?? id ?? label)
      ? []
      : await select(
          db,
          keySchema,
          `SELECT site, id FROM status WHERE ${AFTER} ORDER BY site, id LIMIT 1 OFFSET {limit:UInt32} - 1`,
          page,
        );
  const rows = await selectMany(
    db,
    recordSchema,
    `SELECT ${RECORD_COLUMNS} ${from} AND ${AFTER} ${end ? `AND ${UP_TO}` : ''} ORDER BY site, id LIMIT {limit:UInt32} + 1`,
    { ...params, ...page, ...(end && { endSite: end.site, endId: end.id }) },
  );
  const last = rows.length > limit ? rows[limit - 1] : end;
  const next = last && [last.site, last.id].map((part) => Buffer.from(part).toString('base64url'));
  return { items: rows.slice(0, limit), next: next?.join('.') ?? null };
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

/** Records with `search` in a name or an id, now or `at` a time, the shortest names first. One of each subject. */
export function searchRecords(
  db: Database,
  { search, limit, at }: { search: string; limit: number; at?: number },
): Promise<StatusRecord[]> {
  const { table, params } = statusAt(at);
  return select(
    db,
    recordSchema,
    `SELECT ${RECORD_COLUMNS} FROM ${table} WHERE (role = 'workload' OR NOT ${IS_PART}) AND ${hasWords('name, hostname, instance_id')}
    ORDER BY positionCaseInsensitiveUTF8(name, {search:String}) = 0, length(name), name, scope, id LIMIT 1 BY site, subject LIMIT {limit:UInt32}`,
    { ...params, search, words: wordsOf(search), limit },
  );
}
