import { iso, storedAlertSchema, unique, type Alert, type EventOf } from '@stallwatch/core';
import { z } from 'zod';
import { select, timeParam, timeValue, type Database } from './database.ts';
import { acksAt } from './queries/activity.ts';
import { alertRow, receiverRow } from './rows.ts';

type Restated = EventOf<'restated'>;

/** The wall time and the row version of the event. */
interface Stamp {
  at: number;
  version: string;
}

/**
 * After events have expired before the projector read them, the alerter logs its present state as
 * `restated`. This writes the rows that make the stored alerts, acks and failing receivers agree
 * with that. It compares only with rows up to the event's time, and so is safe to repeat after
 * later events.
 */
export async function restate(db: Database, event: Restated, stamp: Stamp): Promise<void> {
  const tables = {
    stored_alerts: await alertRows(db, event, stamp),
    stored_activity: await ackRows(db, event, stamp),
    stored_receivers: await receiverRows(db, event),
  };
  const common = { site: event.site, at: timeValue(stamp.at), version: stamp.version };
  for (const [table, rows] of Object.entries(tables))
    if (rows.length > 0)
      await db.insert(
        table,
        rows.map((row) => ({ ...common, ...row })),
      );
}

async function alertRows(db: Database, event: Restated, { at }: Stamp): Promise<object[]> {
  const stored = await select(
    db,
    z.object({ id: z.string(), newest: z.number(), open: z.string() }),
    `SELECT id, max(revision) AS newest, argMax(if(resolved_at IS NULL, body, ''), revision) AS open
    FROM stored_alerts WHERE site = {site:String} AND id >= {from:String} AND at <= ${timeParam('at')}
      AND ({to:String} = '' OR id < {to:String}) GROUP BY id`,
    { site: event.site, from: event.from, to: event.to ?? '', at },
  );
  const revisions = new Map(stored.map(({ id, newest }) => [id, newest]));
  const missed = event.alerts.filter(
    ({ alert, revision }) => revision > (revisions.get(alert.id) ?? 0),
  );
  const known = new Set(event.alerts.map(({ alert }) => alert.id));
  // These are open in the tables and unknown to the alerter, so they ended in the gap. Nobody knows when or how.
  const ended = stored
    .filter(({ id, open }) => open && !known.has(id))
    .map(({ open, newest }) => {
      const alert: Alert = storedAlertSchema.parse(JSON.parse(open));
      return {
        alert: { ...alert, resolvedAt: iso(at), endReason: 'retired' as const },
        revision: newest + 1,
      };
    });
  return [...missed, ...ended].map((change) => alertRow(change, (time) => Math.min(time, at)));
}

async function ackRows(db: Database, event: Restated, { at }: Stamp): Promise<object[]> {
  const open = event.alerts.filter(({ alert }) => !alert.resolvedAt);
  const alerts = open.map(({ alert }) => alert);
  const stored = await acksAt(db, alerts, at);
  // To undo an incident's ack undoes those of all its alerts, so any that still hold are written again.
  const undone = new Set(
    open.flatMap(({ alert, ack }) => (!ack && stored.of(alert)?.incident?.id) || []),
  );
  return open.flatMap(({ alert, ack }) => {
    const isUndone = ack !== undefined && undone.has(alert.incident);
    if (stored.of(alert)?.author === ack?.author && !isUndone) return [];
    return {
      alert: alert.id,
      at: timeValue(ack?.at ?? at),
      type: ack ? 'acknowledged' : 'unacknowledged',
      actor: ack?.author ?? '',
      detail: ack?.comment ?? '',
      // With the incident's id, the ack also applies to alerts that join it later.
      incident: ack ? ack.incident?.id : stored.of(alert)?.incident?.id,
      severity: ack ? (ack.incident ?? ack).severity : 'critical',
    };
  });
}

async function receiverRows(db: Database, { site, failing }: Restated): Promise<object[]> {
  const stored = await select(
    db,
    z.object({ receiver: z.string() }).transform(({ receiver }) => receiver),
    'SELECT receiver FROM stored_receivers FINAL WHERE site = {site:String} AND failing',
    { site },
  );
  return unique([...stored, ...Object.keys(failing)]).map((one) => receiverRow(one, failing[one]));
}
