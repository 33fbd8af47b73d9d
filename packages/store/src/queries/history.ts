import type { Alert, Vendors } from '@stallwatch/core';
import { z } from 'zod';
import { select, timeParam, type Database } from '../database.ts';
import type { Period } from './alerts.ts';
import { IDS_PER_QUERY, selectMany, where } from './paging.ts';
import { RECORD_COLUMNS, recordSchema, type StatusRecord } from './status.ts';

export const MAX_RECORDS = 500;
export const MAX_CHANGES = 20_000;

/**
 * Each record that has ever gone by `name`, once for each subject that it has belonged to. `SITE:SOURCE:NAME` is a
 * machine or a hypervisor, which is all that a record says of its host.
 */
export const recordsNamed = (
  db: Database,
  name: string,
  vendors: Vendors,
): Promise<StatusRecord[]> =>
  select(
    db,
    recordSchema,
    `SELECT ${RECORD_COLUMNS} FROM stored_names WHERE (site, id) IN (
      SELECT site, id FROM stored_names
      WHERE has([id, concat(site, ':', id)], {name:String}) OR has(
        [lowerUTF8(name), lowerUTF8(instance_id), hostname, splitByChar('.', hostname)[1], lowerUTF8(concat(scope, '/', name))],
        lowerUTF8({name:String}))
        OR (role IN ('machine', 'domain') AND concatWithSeparator(':', site, source, name) = {name:String})
        OR (role = 'workload' AND name = concat(scope, '/', {name:String}))
        OR (has({shortIds:Array(String)}, concat(system, '/', kind)) AND length({name:String}) >= 8
          AND startsWith(id, concat(source, '/', kind, '/', {name:String}))))
    ORDER BY witness = 'orchestrator', at DESC, id LIMIT ${MAX_RECORDS}`,
    { name, shortIds: shortIdsOf(vendors) },
  );

const shortIdsOf = (vendors: Vendors): string[] =>
  [...vendors].flatMap(([system, { shortIds = [] }]) =>
    shortIds.map((kind) => `${system}/${kind}`),
  );

/** The records that have belonged to any of `subjects`, newest first. A host or a job comes ahead of its many tenants or parts. */
export const recordsEverIn = (
  db: Database,
  site: string,
  subjects: string[],
): Promise<StatusRecord[]> =>
  select(
    db,
    recordSchema,
    `SELECT ${RECORD_COLUMNS} FROM stored_names WHERE site = {site:String} AND subject IN {subjects:Array(String)}
    ORDER BY role = 'replica', witness = 'orchestrator' AND NOT (role = 'workload' AND id = subject), at DESC, id LIMIT 1 BY id LIMIT ${MAX_RECORDS}`,
    { site, subjects },
  );

const changeSchema = recordSchema.extend({
  at: z.iso.datetime(),
  change: z.enum(['added', 'changed', 'removed', 'baseline']),
});
export type HistoryRow = z.infer<typeof changeSchema>;

/** The changes to these records up to `to`, oldest first, each record's beginning with a full state. */
export async function historyOf(
  db: Database,
  query: { site: string; ids: string[]; to: number },
): Promise<HistoryRow[]> {
  const rows = await selectMany(
    db,
    changeSchema,
    `SELECT ${RECORD_COLUMNS}, at, change FROM stored_history
    WHERE site = {site:String} AND id IN {ids:Array(String)} AND at <= ${timeParam('to')}
    ORDER BY version DESC, id DESC LIMIT 1 BY id, version LIMIT ${MAX_CHANGES}`,
    query,
  );
  return rows.reverse();
}

/** Those of these records that had been seen by `at`, each as `SITE:ID`. */
export const seenBy = (db: Database, query: { ids: string[]; at: number }): Promise<string[]> =>
  select(
    db,
    z.object({ key: z.string() }).transform(({ key }) => key),
    `SELECT DISTINCT concat(site, ':', id) AS key FROM stored_history WHERE id IN {ids:Array(String)} AND at <= ${timeParam('at')}`,
    query,
  );

const unreadSchema = z.object({
  source: z.string(),
  at: z.iso.datetime(),
  /** The names of scopes and the ids of records, or '' for all of the source. */
  parts: z.array(z.string()),
});
export type Unread = z.infer<typeof unreadSchema>;

/** Each change to which parts of these sources could not be read, oldest first. */
export const unreadHistory = (
  db: Database,
  query: { site: string; sources: string[]; to: number },
): Promise<Unread[]> =>
  selectMany(
    db,
    unreadSchema,
    `SELECT source, at, parts FROM stored_unread FINAL
    WHERE site = {site:String} AND source IN {sources:Array(String)} AND at <= ${timeParam('to')} ORDER BY version`,
    query,
  );

/** The records that have run on any of these machines or hypervisors, or been in any of these zones, the newest first. */
export async function idsOn(
  db: Database,
  { site, hosts, to }: { site: string; hosts: StatusRecord[]; to: number },
): Promise<string[]> {
  const rows = await select(
    db,
    z.object({ id: z.string() }),
    `SELECT id FROM stored_history
    PREWHERE host IN {names:Array(String)} OR zone IN {zones:Array(String)}
    WHERE site = {site:String} AND hasAny({hosts:Array(String)}, [concat(source, ' host ', host), concat(source, ' zone ', zone)])
      AND at <= ${timeParam('to')}
    GROUP BY id ORDER BY max(version) DESC, id LIMIT ${MAX_RECORDS}`,
    {
      site,
      names: hosts.map(({ name }) => name),
      zones: hosts.filter(({ kind }) => kind === 'zone').map(({ name }) => name),
      hosts: hosts.map(
        ({ source, kind, name }) => `${source} ${kind === 'zone' ? kind : 'host'} ${name}`,
      ),
      to,
    },
  );
  return rows.map(({ id }) => id);
}

/** The machines that these alerts had as witnesses or listed as affected, with all the records of each. */
export async function idsHitBy(
  db: Database,
  { site, alerts }: { site: string; alerts: Alert[] },
): Promise<string[]> {
  const rows = await select(
    db,
    z.object({ id: z.string() }),
    `SELECT DISTINCT id FROM stored_names WHERE site = {site:String} AND subject IN (
      SELECT subject FROM stored_names WHERE site = {site:String} AND role = 'machine' AND (id IN ${listedIn('records')} OR name IN ${listedIn('affected')}))
    ORDER BY subject, id LIMIT ${MAX_RECORDS}`,
    { site, alerts: alerts.slice(-IDS_PER_QUERY).map(({ id }) => id) },
  );
  return rows.map(({ id }) => id);
}

const listedIn = (column: string): string =>
  `(SELECT arrayJoin(${column}) FROM stored_alerts WHERE site = {site:String} AND id IN {alerts:Array(String)})`;

/** The newest `limit` changes of state in a period, at every site, oldest first. */
export async function changesIn(
  db: Database,
  query: { from: number; to: number; limit: number },
): Promise<HistoryRow[]> {
  const [from, to] = [timeParam('from'), timeParam('to')];
  // A day begins with a copy of every record, so each change has a row before it to be compared with.
  const days = `day BETWEEN toDate(${from}) AND toDate(${to}) AND at <= ${to}`;
  const rows = await selectMany(
    db,
    changeSchema,
    `SELECT ${RECORD_COLUMNS}, at, change FROM (
      SELECT *, lagInFrame((phase, status, message)) OVER (PARTITION BY site, id ORDER BY version) AS earlier
      FROM status_history WHERE ${days}
        AND (site, id) IN (SELECT site, id FROM stored_history WHERE ${days} AND at >= ${from} AND change != 'baseline'))
    WHERE at >= ${from} AND change != 'baseline' AND (change != 'changed' OR earlier != (phase, status, message))
    ORDER BY at DESC, version DESC, id DESC LIMIT {limit:UInt32}`,
    query,
  );
  return rows.reverse();
}

export const historySpanSchema = z.object({
  from: z.iso.datetime().nullable(),
  to: z.iso.datetime().nullable(),
});
export type HistorySpan = z.infer<typeof historySpanSchema>;

/** From when to when there is history. It ends at the last event, even if the clock was once further on. */
export async function historySpan(db: Database): Promise<HistorySpan> {
  const [span] = await select(
    db,
    historySpanSchema,
    `SELECT minOrNull(earliest) AS \`from\`, maxOrNull(latest) AS \`to\` FROM (
      SELECT min(at) AS earliest, argMax(at, (epoch, offset)) AS latest FROM stored_events GROUP BY site)`,
  );
  return span ?? { from: null, to: null };
}

/**
 * For each site, the time of the alerter's last tick (or of the first event, if it never ticked),
 * and of the last event.
 */
export const lastTicks = (
  db: Database,
): Promise<{ site: string; tickAt: number; eventAt: number }[]> =>
  select(
    db,
    z.object({ site: z.string(), tickAt: z.number(), eventAt: z.number() }),
    `SELECT site, toUnixTimestamp64Milli(ifNull(argMaxOrNullIf(at, (epoch, offset), type = 'tick'), min(at))) AS tickAt,
      toUnixTimestamp64Milli(argMax(at, (epoch, offset))) AS eventAt FROM stored_events GROUP BY site ORDER BY site`,
  );

/** How many messages were set aside or lost since `from`, and why the last was. */
export async function rejectedSince(
  db: Database,
  from: number,
): Promise<{ messages: number; reason: string } | undefined> {
  const [row] = await select(
    db,
    z.object({ messages: z.number(), reason: z.string() }),
    `SELECT count() AS messages, argMax(reason, (epoch, offset)) AS reason FROM rejected WHERE at >= ${timeParam('from')}`,
    { from },
  );
  return row?.messages ? row : undefined;
}

export const groupingSchema = z.enum(['source', 'pool', 'zone', 'image']);

export const durationRowSchema = z.object({
  source: z.string(),
  group: z.string().describe('The pool, zone or image; empty when grouped by source alone'),
  stage: z.string(),
  samples: z.number(),
  p50Seconds: z.number(),
  p95Seconds: z.number(),
});

export function stageDurations(
  db: Database,
  query: Period & { by: z.infer<typeof groupingSchema> },
): Promise<z.infer<typeof durationRowSchema>[]> {
  const { sql, params } = where(
    { from: query.from, to: query.to },
    { from: `at >= ${timeParam('from')}`, to: `at <= ${timeParam('to')}` },
  );
  const nearestRank = (quantile: number): string =>
    `arraySort(groupArray(seconds))[toUInt32(ceil(${quantile} * count()))]`;
  return select(
    db,
    durationRowSchema,
    `SELECT source, multiIf({by:String} = 'pool', pool, {by:String} = 'zone', zone, {by:String} = 'image', image, '') AS \`group\`,
      stage, count() AS samples, ${nearestRank(0.5)} AS p50Seconds, ${nearestRank(0.95)} AS p95Seconds
    FROM stages ${sql} GROUP BY source, \`group\`, stage ORDER BY source, \`group\`, min(at), stage LIMIT 10000`,
    { ...params, by: query.by },
  );
}
