import { readEvent, type MisdatedPeriod } from '@stallwatch/core';
import { z } from 'zod';
import { select, timeParam, timeValue, type Database } from './database.ts';
import { alertRow, EVENT_VERSION_SQL } from './rows.ts';

/** One site's rows that were written while the clock was wrong. */
export interface Misdated extends MisdatedPeriod {
  site: string;
  /**
   * The range of their row versions. `from` is unknown for a future time that release 0.1 stored,
   * and the range then begins at the first event with that time.
   */
  versions: { from?: string; before: string };
}

const [FROM, TO] = [timeParam('from'), timeParam('to')];
const corrected = (column: string): string =>
  `least(greatest(addMilliseconds(${column}, {by:Int64}), ${FROM}), ${TO})`;
const isWrong = (column: string): string => `${column} NOT BETWEEN ${FROM} AND ${TO}`;
const AT = `if(${isWrong('at')}, ${corrected('at')}, at) AS at`;

/**
 * Corrects the times of rows that were written while the clock was wrong. Queries choose rows by
 * time, so without this an ack that was made while the clock was two years ahead would not show for
 * two years, and the timeline would say that nothing was polled until then.
 *
 * Each row is inserted again before the old one is deleted, and rows already within the true period
 * are left alone, so it is safe to interrupt and to repeat.
 */
export async function redate(db: Database, misdated: Misdated): Promise<void> {
  const { site, dated, truly, versions } = misdated;
  const first = versions.from ?? (await firstVersionAt(db, site, dated.from));
  if (first === undefined) return;
  // If the wrong and true periods overlap, a repeat could not tell shifted rows from the rest. So
  // times are then only clamped to the true period, not shifted.
  const by = dated.from > truly.to || dated.to < truly.from ? truly.to - dated.to : 0;
  const params = { site, ...truly, by, first, before: versions.before };
  const during = (version = 'version'): string =>
    `site = {site:String} AND ${version} >= {first:UInt64} AND ${version} < {before:UInt64}`;
  const rewrite = async (table: string, wrong: string, columns = AT): Promise<void> => {
    await db.command(
      `INSERT INTO ${table} SELECT * REPLACE (${columns}) FROM (SELECT * FROM ${table} WHERE ${wrong})`,
      params,
    );
    await db.command(`ALTER TABLE ${table} DELETE WHERE ${wrong}`, params);
  };

  // Release 0.1 gave its baselines no version.
  const baselines = `(${during()} AND ${isWrong('at')}) OR (site = {site:String} AND version = 0 AND at > ${TO})`;
  const moved = await select(
    db,
    z.object({ ms: z.number() }).transform(({ ms }) => ms),
    `SELECT toUnixTimestamp64Milli(at) AS ms FROM stored_baselines WHERE ${baselines}`,
    params,
  );
  const isMoved = `toUnixTimestamp64Milli(baseline) IN (${[-1, ...moved].join()})`;
  const baseline = `if(${isMoved}, ${corrected('baseline')}, baseline)`;
  await rewrite(
    'stored_history',
    `${during()} AND (${isMoved} OR ${isWrong('at')})`,
    `${AT}, if(since > ${TO}, ${corrected('since')}, since) AS since,
      ${baseline} AS baseline, toDate(${baseline}) AS day`,
  );
  await rewrite('stored_baselines', baselines);

  for (const table of [
    'activity',
    'polls',
    'unread',
    'stages',
    'attempts',
    'alert_places',
    'silences',
    'checkpoints',
  ])
    await rewrite(`stored_${table}`, `${during()} AND ${isWrong('at')}`);

  const events = during(EVENT_VERSION_SQL);
  const correct = (time: number): number =>
    time < dated.from || time > dated.to || (time >= truly.from && time <= truly.to)
      ? time
      : Math.min(Math.max(time + by, truly.from), truly.to);
  await redateAlerts(db, { where: events, params }, correct);
  await rewrite('stored_events', `${events} AND ${isWrong('at')}`);
}

async function firstVersionAt(db: Database, site: string, at: number): Promise<string | undefined> {
  const [row] = await select(
    db,
    z.object({ first: z.string().nullable() }),
    `SELECT toString(minOrNull(${EVENT_VERSION_SQL})) AS first FROM stored_events
    WHERE site = {site:String} AND at = ${timeParam('at')}`,
    { site, at },
  );
  return row?.first ?? undefined;
}

/** An alert's times are also inside its JSON, so its rows are made again from the archive. */
async function redateAlerts(
  db: Database,
  { where, params }: { where: string; params: Record<string, string | number> },
  correct: (time: number) => number,
): Promise<void> {
  const archived = await select(
    db,
    z.object({ at: z.string().transform(Date.parse), body: z.string() }),
    `SELECT at, body FROM stored_events WHERE type = 'alert' AND ${where}`,
    params,
  );
  const rows = archived.flatMap(({ at, body }) => {
    const event = readEvent(body);
    if (event.type !== 'alert') return [];
    return { site: event.site, at: timeValue(correct(at)), ...alertRow(event, correct) };
  });
  if (rows.length === 0) return;
  await db.insert('stored_alerts', rows);
  // Until the parts merge, a query could meet either row of a revision.
  await db.command('OPTIMIZE TABLE stored_alerts FINAL');
}
