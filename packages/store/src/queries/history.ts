import { groupBy, type Alert, type Position, type Vendors } from '@stallwatch/core';
import { z } from 'zod';
import { select, timeParam, type Database } from '../database.ts';
import type { Period } from './alerts.ts';
import { IDS_PER_QUERY, selectMany, where } from './paging.ts';
import { percentiles } from './stats.ts';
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

const HOSTS_FIRST = `role = 'replica', witness = 'orchestrator' AND NOT (role = 'workload' AND id = subject), at DESC, id`;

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
    ORDER BY ${HOSTS_FIRST} LIMIT 1 BY id LIMIT ${MAX_RECORDS}`,
    { site, subjects },
  );

/** For each of these ids, what `recordsEverIn` gives for the subjects that it has belonged to, and its own rows. */
export async function recordsEverWith(
  db: Database,
  site: string,
  ids: string[],
): Promise<{ cluster: StatusRecord[]; linked: StatusRecord[] }[]> {
  const names = 'FROM stored_names WHERE site = {site:String}';
  const rows = await selectMany(
    db,
    recordSchema,
    `SELECT ${RECORD_COLUMNS} ${names} AND subject IN (SELECT subject ${names} AND id IN {ids:Array(String)})
    ORDER BY ${HOSTS_FIRST} LIMIT 1 BY id, subject`,
    { site, ids },
  );
  return ids.map((id) => {
    const cluster = rows.filter((row) => row.id === id);
    const all = rows.filter(({ subject }) => cluster.some((one) => one.subject === subject));
    const linked = [...groupBy(all, (row) => row.id).values()].flatMap((some) => some.slice(0, 1));
    return { cluster, linked: linked.slice(0, MAX_RECORDS) };
  });
}

const changeSchema = recordSchema.extend({
  at: z.iso.datetime(),
  change: z.enum(['added', 'changed', 'removed', 'baseline']),
});
export type HistoryRow = z.infer<typeof changeSchema>;

interface HistoryQuery {
  site: string;
  ids: string[];
  /** Begin with the day of the last baseline before this, and not with all that is known. */
  from?: number;
  to: number;
  /** Leave out the baselines that find a record not unwell. Each baseline costs a read, whatever else it holds. */
  onlyTrouble?: boolean;
  /** Only so many of the latest. */
  limit?: number;
}

/** The changes to these records up to `to`, oldest first, each record's beginning with a full state. */
export async function historyOf(
  db: Database,
  { from, onlyTrouble, limit = MAX_CHANGES, ...query }: HistoryQuery,
): Promise<HistoryRow[]> {
  const firstDay = `(SELECT toDate(max(at)) FROM stored_baselines WHERE site = {site:String} AND at < ${timeParam('from')})`;
  const rows = await selectMany(
    db,
    changeSchema,
    `SELECT ${RECORD_COLUMNS}, at, change FROM stored_history
    PREWHERE id IN {ids:Array(String)} ${onlyTrouble ? `AND (change != 'baseline' OR health = 'unwell')` : ''}
    WHERE site = {site:String} AND at <= ${timeParam('to')} ${from === undefined ? '' : `AND day >= ${firstDay}`}
    ORDER BY version DESC, id DESC LIMIT 1 BY id, version LIMIT ${limit}`,
    { ...query, from: from ?? 0 },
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
    // Only the rows that are chosen are read whole.
    `SELECT ${RECORD_COLUMNS}, at, change FROM stored_history WHERE ${days} AND at >= ${from} AND (site, id, version) IN (
      SELECT site, id, version FROM (
        SELECT site, id, version, at, change, cityHash64(phase, status, message) AS state,
          lagInFrame(state) OVER (PARTITION BY cityHash64(site, id) ORDER BY version) AS earlier
        FROM stored_history WHERE ${days} AND cityHash64(site, id) IN (
          SELECT cityHash64(site, id) FROM stored_history WHERE ${days} AND at >= ${from} AND change != 'baseline'))
      WHERE at >= ${from} AND change != 'baseline' AND (change != 'changed' OR earlier != state)
      ORDER BY at DESC, version DESC, id DESC LIMIT 1 BY site, id, version LIMIT {limit:UInt32})
    ORDER BY at DESC, version DESC, id DESC LIMIT 1 BY site, id, version`,
    query,
  );
  return rows.reverse();
}

/** The sites that have history. Each has a baseline from its first event on, and those are few to read. */
export const siteNames = (db: Database): Promise<string[]> =>
  select(
    db,
    z.object({ site: z.string() }).transform(({ site }) => site),
    'SELECT DISTINCT site FROM stored_baselines ORDER BY site',
  );

/** Of a site's oldest event that has not expired. */
export async function firstPosition(db: Database, site: string): Promise<Position | undefined> {
  const [first] = await select(
    db,
    z.object({ epoch: z.number(), offset: z.number() }),
    'SELECT epoch, offset FROM stored_events WHERE site = {site:String} ORDER BY site, epoch, offset LIMIT 1',
    { site },
  );
  return first;
}

export const historySpanSchema = z.object({
  from: z.iso.datetime().nullable(),
  to: z.iso.datetime().nullable(),
});
export type HistorySpan = z.infer<typeof historySpanSchema>;

/** From when to when there is history. It ends at the last event, even if the clock was once further on. */
export async function historySpan(db: Database): Promise<HistorySpan> {
  // The page asks every two seconds. Each of these reads an index or a few rows, where one GROUP BY would read every event.
  const sites = await siteNames(db);
  const lasts = sites.map(
    (_, n) =>
      `(SELECT at FROM stored_events WHERE site = {site${n}:String} ORDER BY site DESC, epoch DESC, offset DESC LIMIT 1)`,
  );
  const [span] = await select(
    db,
    historySpanSchema,
    `SELECT if(count() = 0, NULL, (SELECT min(at) FROM stored_events)) AS \`from\`, maxOrNull(at) AS \`to\`
    FROM (${lasts.join(' UNION ALL ') || 'SELECT at FROM stored_events'})`,
    Object.fromEntries(sites.map((site, n) => [`site${n}`, site])),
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
  return select(
    db,
    durationRowSchema,
    `SELECT source, ${query.by === 'source' ? "''" : query.by} AS \`group\`, stage, count() AS samples, ${percentiles('seconds')}
    FROM stages ${sql} GROUP BY source, \`group\`, stage ORDER BY source, \`group\`, min(at), stage LIMIT 10000`,
    params,
  );
}
