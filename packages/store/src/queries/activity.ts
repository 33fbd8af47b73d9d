import {
  Acks,
  chunks,
  groupBy,
  isWithin,
  severitySchema,
  silenceSchema,
  unique,
  type Alert,
  type Silence,
} from '@stallwatch/core';
import { z } from 'zod';
import { timeParam, type Database } from '../database.ts';
import { alertRow, chosenAlerts, type Period } from './alerts.ts';
import { eachPaced, flatMapPaced } from '@stallwatch/runtime/pace';
import { IDS_PER_QUERY, selectMany, where } from './paging.ts';

export const activitySchema = z.object({
  alert: z.string(),
  at: z.iso.datetime(),
  type: z.enum(['acknowledged', 'unacknowledged', 'delivered', 'refused']),
  actor: z.string().describe('The author or the receiver'),
  detail: z.string(),
  severity: severitySchema
    .optional()
    .describe('An ack stops holding if its alert becomes worse than this'),
});
export type Activity = z.infer<typeof activitySchema>;

const activityRow = activitySchema.extend({
  incident: z.string(),
  severity: severitySchema.optional().catch(undefined),
});

/** An ack of an incident, or its undoing, is given for each of `alerts` that it holds for. */
export async function activityOf(db: Database, alerts: Alert[]): Promise<Activity[]> {
  const found = [];
  for (const some of chunks(alerts, IDS_PER_QUERY / 2)) {
    const rows = await selectMany(
      db,
      activityRow,
      `SELECT * FROM activity WHERE alert IN {ids:Array(String)} OR incident IN {incidents:Array(String)} ORDER BY version`,
      { ids: some.map(({ id }) => id), incidents: unique(some.map(({ incident }) => incident)) },
    );
    found.push(await forEachAlert(rows, some));
  }
  return found.flat();
}

/** Who was on these alerts `at` a time. */
export async function acksAt(db: Database, alerts: Alert[], at: number): Promise<Acks> {
  const rows = await selectMany(
    db,
    activityRow,
    `SELECT * FROM activity WHERE ${IS_ACK} AND at <= ${timeParam('at')} ORDER BY version, type DESC`,
    { at },
  );
  const byIncident = groupBy(alerts, ({ incident }) => incident);
  const acks = new Acks();
  await eachPaced(rows, ({ type, alert, incident: id, severity, actor, detail, at: time }) => {
    if (type === 'unacknowledged')
      return acks.remove(id, [alert, ...(byIncident.get(id) ?? []).map((one) => one.id)]);
    const incident = id ? { id, severity: severity ?? 'warning' } : undefined;
    acks.add({ alert, incident, severity, author: actor, comment: detail }, Date.parse(time));
  });
  return acks;
}

export const IS_ACK = `type IN ('acknowledged', 'unacknowledged')`;

function forEachAlert(rows: z.infer<typeof activityRow>[], alerts: Alert[]): Promise<Activity[]> {
  const ids = new Set(alerts.map(({ id }) => id));
  const byIncident = groupBy(alerts, ({ incident }) => incident);
  return flatMapPaced(rows, ({ incident, ...row }) => {
    const { severity = 'warning' } = row;
    const shared = (byIncident.get(incident) ?? []).filter(
      (alert) =>
        alert.id !== row.alert &&
        isWithin(alert, { id: incident, severity }) &&
        (alert.resolvedAt ?? row.at) >= row.at,
    );
    return [
      ...(ids.has(row.alert) ? [row] : []),
      ...shared.map(({ id }) => ({ ...row, alert: id })),
    ];
  });
}

/** The open alerts of each incident that an ack or one of `silences` may touch. In a storm that spares reading most. */
export function alertsTouchedBy(
  db: Database,
  silences: Silence[],
  { at, incident }: { at?: number; incident?: string },
): Promise<Alert[]> {
  const named = silences.flatMap((one) => [
    ...one.alerts,
    ...(one.incident ? [one.incident.id] : []),
  ]);
  const mayBeAny = silences.some(({ match }) => match) || named.length > IDS_PER_QUERY;
  const { sql, params } = chosenAlerts({ state: 'open', at, incident });
  const touched = `SELECT arrayJoin([alert, incident]) FROM stored_activity WHERE ${IS_ACK} UNION ALL SELECT arrayJoin({named:Array(String)})`;
  const incidents = `SELECT incident FROM stored_alerts WHERE id IN (${touched}) OR incident IN (${touched})`;
  return selectMany(
    db,
    alertRow,
    `SELECT body FROM stored_alerts WHERE (site, id, revision) IN (
      SELECT site, id, revision FROM ${sql} ${mayBeAny ? '' : `AND incident IN (${incidents})`})
    ORDER BY site, id LIMIT 1 BY site, id`,
    { ...params, named: mayBeAny ? [] : named },
  );
}

export interface SiteSilence extends Silence {
  site: string;
}

export async function listSilences(db: Database, period: Period): Promise<SiteSilence[]> {
  const { sql, params } = where(
    { ...period },
    { from: `ends_at > ${timeParam('from')}`, to: `starts_at <= ${timeParam('to')}` },
  );
  const schema = z
    .object({ site: z.string(), body: z.string() })
    .transform(({ site, body }) => ({ ...silenceSchema.parse(JSON.parse(body)), site }));
  const stored = await selectMany(
    db,
    schema,
    `SELECT site, body FROM silences ${sql} ORDER BY starts_at, id, site`,
    params,
  );
  // A window that a reload called off before it began never was.
  return stored.filter(({ maintenance, startsAt, endsAt }) => !maintenance || startsAt < endsAt);
}
