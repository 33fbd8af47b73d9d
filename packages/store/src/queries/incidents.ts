import { describeSize, KINDS, severitySchema } from '@stallwatch/core';
import { z } from 'zod';
import { timeParam, type Database } from '../database.ts';
import { alertFilterSchema, alertsAt, type Period } from './alerts.ts';
import { selectPage, where, type Page, type Paging } from './paging.ts';

const time = z.iso.datetime();

export const incidentSchema = z.object({
  id: z.string().describe('That of its first alert'),
  site: z.string(),
  title: z.string().describe('Its cause, in a few words'),
  size: z.string().describe('Its open alerts in words, or all of them once it has ended'),
  severity: severitySchema.describe('The worst of those alerts'),
  alerts: z.number(),
  openAlerts: z.number(),
  rules: z.array(z.string()),
  scopes: z.array(z.string()).describe('Models and namespaces'),
  since: time,
  openedAt: time,
  resolvedAt: time.nullable(),
  preexisting: z.boolean(),
});
export type Incident = z.infer<typeof incidentSchema>;

export const incidentFilterSchema = alertFilterSchema.omit({ incident: true });

const incidentRow = incidentSchema
  .omit({ size: true })
  .extend({ shown: z.array(z.tuple([z.enum(KINDS), z.string()])) })
  .transform(({ shown, ...incident }) => {
    const { openAlerts, alerts } = incident;
    const size = describeSize(
      openAlerts || alerts,
      shown.map(([kind]) => kind),
      shown.map(([, scope]) => scope),
    );
    return { ...incident, size };
  });

/** As the view `incidents` has it, over alerts that may be of a past instant. */
const grouped = (alerts: string): string => `
  SELECT site, one.incident AS id, argMin(one.title, (one.id != one.incident, one.opened_at, one.id)) AS title,
    count() AS alerts, countIf(one.resolved_at IS NULL) AS openAlerts,
    if(if(openAlerts > 0, countIf(one.severity = 'critical' AND one.resolved_at IS NULL), countIf(one.severity = 'critical')) > 0,
      'critical', 'warning') AS severity,
    if(openAlerts > 0, groupUniqArrayIf([one.kind, one.scope], one.resolved_at IS NULL), groupUniqArray([one.kind, one.scope])) AS shown,
    arraySort(groupUniqArray(one.rule)) AS rules, arraySort(groupUniqArrayIf(one.scope, one.scope != '')) AS scopes,
    min(one.since) AS since, min(one.opened_at) AS openedAt, if(openAlerts = 0, max(one.resolved_at), NULL) AS resolvedAt,
    CAST(min(one.preexisting), 'Bool') AS preexisting
  FROM ${alerts} AS one GROUP BY site, one.incident`;

/** Newest first. With `at`, each is as it was then. A period picks those open at any time in it. */
export function listIncidents(
  db: Database,
  query: z.infer<typeof incidentFilterSchema> & Period & Paging & { at?: number; id?: string },
): Promise<Page<Incident>> {
  const { sql, params } = where(
    { ...query },
    {
      state: `has(['all', if(openAlerts > 0, 'open', 'ended')], {state:String})`,
      site: 'site = {site:String}',
      id: 'startsWith(id, {id:String})',
      rule: 'has(rules, {rule:String})',
      severity: 'severity = {severity:String}',
      from: `resolvedAt IS NULL OR resolvedAt >= ${timeParam('from')}`,
      to: `openedAt <= ${timeParam('to')}`,
      at: `openedAt <= ${timeParam('at')}`,
    },
  );
  const selection = `SELECT *, concatWithSeparator(' ', toString(openedAt), id) AS sort_key
    FROM (${grouped(alertsAt(query.at))}) ${sql}`;
  return selectPage(db, incidentRow, { sql: selection, params, paging: query, descending: true });
}
