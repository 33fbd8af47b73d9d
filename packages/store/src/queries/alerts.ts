import {
  chunks,
  compareText,
  groupBy,
  isWithin,
  severitySchema,
  silenceSchema,
  storedAlertSchema,
  type Alert,
  type Silence,
} from '@stallwatch/core';
import { z } from 'zod';
import { select, timeParam, type Database } from '../database.ts';
import { selectPage, where, type Page, type Paging } from './paging.ts';

const fromBody = <T>(schema: z.ZodType<T>) =>
  z.object({ body: z.string() }).transform(({ body }) => schema.parse(JSON.parse(body)));
const alertRow = fromBody(storedAlertSchema);

export const alertFilterSchema = z.object({
  state: z.enum(['open', 'ended', 'all']).default('all'),
  site: z.string().optional(),
  rule: z.string().optional(),
  severity: severitySchema.optional(),
  incident: z.string().optional().describe('Its id, or the start of it'),
});

/** When a revision took effect. It is logged a moment after the poll that decided it. */
const DECIDED_AT = 'ifNull(resolved_at, if(revision = 1, opened_at, at))';

/** Parameters travel in a URL, which has a limit. */
const IDS_PER_QUERY = 2000;

export interface Period {
  from?: number;
  to?: number;
}

/** The view `alerts`, or the same as of the parameter `at`. */
export const alertsAt = (at: number | undefined): string =>
  at === undefined
    ? 'alerts'
    : `(SELECT * FROM stored_alerts WHERE ${DECIDED_AT} <= ${timeParam('at')}
        ORDER BY site, id, revision DESC LIMIT 1 BY site, id)`;

/** Newest first. With `at`, each alert is as it was then. A period picks those open at any time in it. */
export function listAlerts(
  db: Database,
  query: z.infer<typeof alertFilterSchema> & Period & Paging & { at?: number; id?: string },
): Promise<Page<Alert>> {
  const at = timeParam('at');
  const table = alertsAt(query.at);
  const { sql, params } = where(
    { ...query },
    {
      state: `has(['all', if(resolved_at IS NULL, 'open', 'ended')], {state:String})`,
      site: 'site = {site:String}',
      id: 'id = {id:String}',
      rule: 'rule = {rule:String}',
      severity: 'severity = {severity:String}',
      incident: 'startsWith(incident, {incident:String})',
      from: `resolved_at IS NULL OR resolved_at >= ${timeParam('from')}`,
      to: `opened_at <= ${timeParam('to')}`,
      at: `opened_at <= ${at}`,
    },
  );
  const selection = `SELECT body, concatWithSeparator(' ', toString(opened_at), name, id) AS sort_key FROM ${table} ${sql}`;
  return selectPage(db, alertRow, { sql: selection, params, paging: query, descending: true });
}

/** Those whose id begins with `prefix`. */
export const alertsById = (db: Database, prefix: string): Promise<Alert[]> =>
  select(db, alertRow, 'SELECT body FROM alerts WHERE startsWith(id, {prefix:String}) LIMIT 10', {
    prefix,
  });

/**
 * Alerts with any of `ids` as subject or evidence, or that list `name` in `scope` as affected.
 * Oldest first.
 */
export const alertsAbout = (
  db: Database,
  about: { site: string; ids: string[]; name: string; scope: string },
): Promise<Alert[]> =>
  select(
    db,
    alertRow,
    `SELECT body FROM alerts WHERE site = {site:String} AND id IN (
      SELECT id FROM stored_alerts WHERE site = {site:String}
        AND (hasAny(records, {ids:Array(String)}) OR (has(affected, {name:String}) AND scope IN ('', {scope:String}))))
    ORDER BY opened_at, id`,
    about,
  );

/** An alert's first and latest revisions. Its summary and cause change as evidence does. */
export interface Episode {
  opened: Alert;
  latest: Alert;
}

const alertJson = z.string().transform((body) => storedAlertSchema.parse(JSON.parse(body)));
const episodeRow = z.object({ opened: alertJson, latest: alertJson });

/** Each alert's episode as of `to`, oldest first. Those that opened later are left out. */
export async function episodesOf(db: Database, alerts: Alert[], to: number): Promise<Episode[]> {
  const found = [];
  for (const some of chunks(alerts, IDS_PER_QUERY)) {
    found.push(
      await select(
        db,
        episodeRow,
        `SELECT argMin(body, revision) AS opened, argMax(body, revision) AS latest
        FROM stored_alerts WHERE id IN {ids:Array(String)} AND ${DECIDED_AT} <= ${timeParam('to')}
        GROUP BY site, id ORDER BY min(name), id`,
        { ids: some.map(({ id }) => id), to },
      ),
    );
  }
  return found.flat().sort((a, b) => compareText(a.opened.openedAt, b.opened.openedAt));
}

export const activitySchema = z.object({
  alert: z.string(),
  at: z.iso.datetime(),
  type: z.enum(['acknowledged', 'delivered', 'refused']),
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

/** An ack of an incident is given for each of `alerts` that it holds for. */
export async function activityOf(db: Database, alerts: Alert[]): Promise<Activity[]> {
  const found = [];
  for (const some of chunks(alerts, IDS_PER_QUERY / 2)) {
    const ids = new Set(some.map(({ id }) => id));
    const byIncident = groupBy(some, ({ incident }) => incident);
    const rows = await select(
      db,
      activityRow,
      `SELECT * FROM activity WHERE alert IN {ids:Array(String)} OR incident IN {incidents:Array(String)} ORDER BY version`,
      { ids: [...ids], incidents: [...byIncident.keys()] },
    );
    for (const { incident, ...row } of rows) {
      const { severity = 'warning' } = row;
      const shared = (byIncident.get(incident) ?? []).filter(
        (alert) =>
          alert.id !== row.alert &&
          isWithin(alert, { id: incident, severity }) &&
          (alert.resolvedAt ?? row.at) >= row.at,
      );
      found.push([
        ...(ids.has(row.alert) ? [row] : []),
        ...shared.map(({ id }) => ({ ...row, alert: id })),
      ]);
    }
  }
  return found.flat();
}

export interface SiteSilence extends Silence {
  site: string;
}

export function listSilences(db: Database, period: Period): Promise<SiteSilence[]> {
  const { sql, params } = where(
    { ...period },
    { from: `ends_at > ${timeParam('from')}`, to: `starts_at <= ${timeParam('to')}` },
  );
  const schema = z
    .object({ site: z.string(), body: z.string() })
    .transform(({ site, body }) => ({ ...silenceSchema.parse(JSON.parse(body)), site }));
  return select(
    db,
    schema,
    `SELECT site, body FROM silences ${sql} ORDER BY starts_at, id, site`,
    params,
  );
}
