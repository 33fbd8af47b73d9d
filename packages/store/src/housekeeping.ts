import {
  chunks,
  comparePositions,
  DAY,
  groupBy,
  HOUR,
  startOfDay,
  type SnapshotInfo,
} from '@stallwatch/core';
import { z } from 'zod';
import { packCheckpoint } from './checkpoints.ts';
import { select, timeParam, type Database } from './database.ts';
import { detachedParts, dropDetached, SNAPSHOT_TABLES } from './integrity.ts';
import { EVENT_VERSION_SQL, versionOf } from './rows.ts';
import { SnapshotStore } from './snapshots.ts';

/** Turns superseded snapshots into checkpoints, and drops the embedded log up to the oldest snapshot still in use. */
export async function pruneSnapshotsAndLog(db: Database, now: number): Promise<void> {
  try {
    const bySite = groupBy(await new SnapshotStore(db).list('alerter'), ({ site }) => site);
    for (const newestFirst of bySite.values())
      for (const info of newestFirst.slice(KEPT).reverse())
        if (!info.daily) await packCheckpoint(db, info);
  } finally {
    // On a full disk, this is what makes room.
    await prune(db, now);
  }
}

/** How many of a site's newest snapshots stay. */
const KEPT = 2;

async function prune(db: Database, now: number): Promise<void> {
  const column = <T>(schema: z.ZodType<T>, sql: string): Promise<T[]> =>
    select(
      db,
      z.object({ value: schema }).transform((row) => row.value),
      sql,
    );
  const recent = `SELECT * FROM stored_snapshots ORDER BY epoch DESC, offset DESC LIMIT ${KEPT} BY follower, site`;

  const replaced = await column(
    z.string(),
    `SELECT DISTINCT id AS value FROM stored_snapshots WHERE NOT daily AND id NOT IN (SELECT id FROM (${recent}))`,
  );
  // Parameters travel in a URL, which has a limit.
  for (const ids of chunks(replaced, 500))
    await db.command('ALTER TABLE stored_snapshots DELETE WHERE id IN {ids:Array(String)}', {
      ids,
    });

  const unlisted = await column(
    z.string(),
    'SELECT DISTINCT _partition_value.1 AS value FROM stored_snapshot_pieces WHERE piece = 0 AND id NOT IN (SELECT id FROM stored_snapshots)',
  );
  for (const id of unlisted.filter((one) => replaced.includes(one) || parseInt(one) < now - HOUR)) {
    await db.command('ALTER TABLE stored_snapshot_pieces DROP PARTITION {id:String}', { id });
  }

  for (const part of await detachedParts(db))
    if (SNAPSHOT_TABLES.includes(part.table)) await dropDetached(db, part);

  const [needed = 0] = await column(
    z.number(),
    `SELECT min(if(topic = '', offset, 0)) AS value FROM (${recent})`,
  );
  if (needed > 0)
    await db.command('ALTER TABLE stored_log DELETE WHERE offset < {needed:UInt64}', { needed });
}

/**
 * The newest of a site's daily snapshots (given oldest first) up to which history may be deleted.
 * It must be older than `retention` both by date and by the count of snapshots after it, so that a
 * clock that jumps ahead cannot expire everything.
 */
export const lastExpired = <T extends { at: number }>(
  daily: T[],
  { now, retention }: { now: number; retention: number },
): T | undefined =>
  daily
    .slice(0, -Math.ceil(retention / DAY))
    .findLast(({ at }) => at < startOfDay(now - retention));

/**
 * Deletes history past `retention`, but only up to a daily snapshot, which preserves the state of
 * records that have not changed since.
 */
export async function expire(db: Database, retention: number): Promise<void> {
  const snapshots = new SnapshotStore(db);
  const daily = await Promise.all(['projector', 'alerter'].map((name) => snapshots.daily(name)));
  for (const { site, at } of await snapshots.latest('projector')) {
    const [projector, alerter] = daily.map((infos) =>
      lastExpired(
        infos.filter((info) => info.site === site),
        { now: at, retention },
      ),
    );
    if (!projector || !alerter) continue;
    const last = comparePositions(projector.position, alerter.position) < 0 ? projector : alerter;
    if (!(await hasEventsUpTo(db, last))) continue;
    // A rebuild and a backtest would start from these snapshots, so keep the old events if either is damaged.
    if (!(await snapshots.isIntact(projector)) || !(await snapshots.isIntact(alerter))) continue;
    await expireUpTo(db, last);
  }
}

async function hasEventsUpTo(db: Database, { site, position }: SnapshotInfo): Promise<boolean> {
  const rows = await db.query(
    `SELECT 1 FROM stored_events WHERE site = {site:String} AND ${EVENT_VERSION_SQL} <= {version:UInt64} LIMIT 1`,
    { site, version: versionOf(position, 1) },
  );
  return rows.length > 0;
}

/**
 * Deletes by log position where a table has one, since a row's time may come from a wrong clock.
 */
async function expireUpTo(db: Database, { site, at, position }: SnapshotInfo): Promise<void> {
  const params = { site, time: at, version: versionOf(position, 1) };
  const [ofSite, time] = ['site = {site:String}', timeParam('time')];
  const old = 'version <= {version:UInt64}';
  const oldEvent = `${EVENT_VERSION_SQL} <= {version:UInt64}`;

  const expiredAlerts = `SELECT id FROM stored_alerts WHERE ${ofSite} AND resolved_at <= ${time} AND id NOT IN (
    SELECT JSONExtractString(body, 'alert', 'id') FROM stored_events WHERE ${ofSite} AND type = 'alert' AND ${EVENT_VERSION_SQL} > {version:UInt64})`;
  const deletions = {
    stored_history: old,
    stored_status: `removed = 1 AND ${old}`,
    stored_names: `at <= ${time} AND id NOT IN (SELECT id FROM stored_history WHERE ${ofSite} AND change != 'baseline')
      AND id NOT IN (SELECT id FROM status WHERE ${ofSite})`,
    stored_activity: `alert IN (${expiredAlerts})`,
    stored_alert_places: `alert IN (${expiredAlerts})`,
    stored_alerts: `id IN (${expiredAlerts})`,
    stored_silences: `ends_at <= ${time} AND ${old}`,
    stored_polls: old,
    stored_unread: old,
    stored_stages: old,
    stored_attempts: old,
    stored_checkpoints: old,
    stored_checkpoint_lines: `pool <= {version:UInt64} AND pool NOT IN (SELECT pool FROM stored_checkpoints WHERE ${ofSite})`,
    stored_rejected: oldEvent,
    stored_snapshots: `daily AND ${EVENT_VERSION_SQL} + 1 < {version:UInt64}`,
    // Last: `expire` does nothing once these are gone, so a run that is interrupted before this is repeated.
    stored_events: oldEvent,
  };
  // A row with `removed = 1` hides the record's older rows. Merge those away first, or deleting it
  // would bring the record back.
  await db.command('OPTIMIZE TABLE stored_status FINAL');
  for (const [table, where] of Object.entries(deletions)) {
    await db.command(`DELETE FROM ${table} WHERE ${ofSite} AND ${where}`, params);
  }
}

const DERIVED = [
  'status',
  'history',
  'baselines',
  'names',
  'alerts',
  'activity',
  'silences',
  'polls',
  'unread',
  'stages',
  'attempts',
  'alert_places',
  'receivers',
];

/** Deletes a site's derived rows after the wall time `time`, for a rebuild to write again. */
export async function clearDerived(db: Database, site: string, time: number): Promise<void> {
  for (const table of DERIVED) {
    await db.command(
      `ALTER TABLE stored_${table} DELETE WHERE site = {site:String} AND at > ${timeParam('time')}`,
      { site, time },
    );
  }
}
