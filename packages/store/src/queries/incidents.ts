import { chunks, describeSize, severitySchema } from '@stallwatch/core';
import { z } from 'zod';
import { select, timeParam, type Database, type Params } from '../database.ts';
import {
  alertFilterSchema,
  alertsAt,
  memberFilter,
  tally,
  type AlertQuery,
  type Tally,
} from './alerts.ts';
import {
  IDS_PER_QUERY,
  naturally,
  selectPage,
  sortedNaturally,
  where,
  type Page,
  type Paging,
} from './paging.ts';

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
  names: z.array(z.string()).describe('The first few subjects of those alerts'),
  affected: z.number().describe('How many more things follow from its open alerts'),
  since: time,
  openedAt: time,
  resolvedAt: time.nullable(),
  preexisting: z.boolean(),
  supersededBy: z
    .string()
    .nullable()
    .describe('If it ended because an alert of another incident took over: the id of that alert'),
});
export type Incident = z.infer<typeof incidentSchema>;

export const incidentFilterSchema = alertFilterSchema.omit({ incident: true });

const incidentRow = incidentSchema
  .omit({ size: true, supersededBy: true })
  .extend({ shown: z.array(z.tuple([z.string(), z.string()])) })
  .transform(({ shown, ...incident }) => {
    const { openAlerts, alerts } = incident;
    const size = describeSize(
      openAlerts || alerts,
      shown.map(([kind]) => kind),
      shown.map(([, scope]) => scope),
    );
    return { ...incident, size };
  });

const SHOWN = `[one.kind, if(one.name = one.scope, '', one.scope)]`;

/** As the view `incidents` has it, over alerts that may be of a past instant. */
const grouped = (alerts: string): string => `
  SELECT site, one.incident AS id, argMin(one.title, (one.id != one.incident, one.opened_at, one.id)) AS title,
    count() AS alerts, countIf(one.resolved_at IS NULL) AS openAlerts,
    if(if(openAlerts > 0, countIf(one.severity = 'critical' AND one.resolved_at IS NULL), countIf(one.severity = 'critical')) > 0,
      'critical', 'warning') AS severity,
    if(openAlerts > 0, groupUniqArrayIf(${SHOWN}, one.resolved_at IS NULL), groupUniqArray(${SHOWN})) AS shown,
    arraySort(groupUniqArray(one.rule)) AS rules, ${sortedNaturally(`groupUniqArrayIf(one.scope, one.scope != '')`)} AS scopes,
    arraySlice(${sortedNaturally('if(openAlerts > 0, groupUniqArrayIf(one.name, one.resolved_at IS NULL), groupUniqArray(one.name))')}, 1, 3) AS names,
    sumIf(1 + length(one.affected), one.resolved_at IS NULL) AS reach, reach - openAlerts AS affected,
    min(one.since) AS since, min(one.opened_at) AS openedAt, if(openAlerts = 0, max(one.resolved_at), NULL) AS resolvedAt,
    CAST(min(one.preexisting), 'Bool') AS preexisting
  FROM ${alerts} AS one GROUP BY site, one.incident`;

export type IncidentQuery = Omit<AlertQuery, 'incident'>;

function chosenIncidents(query: IncidentQuery): { sql: string; params: Params } {
  const alerts = alertsAt(query.at);
  const members = memberFilter(query);
  const { sql, params } = where(
    { ...query },
    {
      state: `has(['all', if(openAlerts > 0, 'open', 'ended')], {state:String})`,
      site: 'site = {site:String}',
      ownId: 'startsWith(id, {ownId:String})',
      ids: 'id IN {ids:Array(String)}',
      severity: 'severity = {severity:String}',
      from: `resolvedAt IS NULL OR resolvedAt >= ${timeParam('from')}`,
      to: `openedAt <= ${timeParam('to')}`,
      at: `openedAt <= ${timeParam('at')}`,
    },
  );
  const isFiltered = members.sql !== memberFilter({}).sql;
  const having = isFiltered
    ? `AND (site, id) IN (SELECT site, incident FROM ${alerts} ${members.sql})`
    : '';
  return { sql: `(${grouped(alerts)}) ${sql} ${having}`, params: { ...members.params, ...params } };
}

/** By severity, and then by how many things it has hit. */
const WORST_FIRST = `toString(2 * (openAlerts > 0) + (severity = 'critical')), leftPad(toString(reach), 9, '0'), `;

/** Newest first, or worst. With `at`, each is as it was then. A period picks those open at any time in it. */
export async function listIncidents(
  db: Database,
  query: IncidentQuery & Paging,
): Promise<Page<Incident>> {
  const { sql, params } = chosenIncidents(query);
  const rank = query.order === 'worst' ? WORST_FIRST : '';
  const selection = `SELECT *, concatWithSeparator(' ', ${rank}toString(openedAt), ${naturally('names[1]')}, id) AS sort_key FROM ${sql}`;
  const { items, next } = await selectPage(db, incidentRow, {
    sql: selection,
    params,
    paging: query,
    descending: true,
  });
  const successors = await successorsOf(
    db,
    items.flatMap(({ id, resolvedAt }) => (resolvedAt ? id : [])),
  );
  return {
    items: items.map((one) => ({ ...one, supersededBy: successors.get(one.id) ?? null })),
    next,
  };
}

/** By incident, an alert outside it that took over from one of its own. Of several, it prefers one that has not recovered. */
async function successorsOf(db: Database, incidents: string[]): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  const members = 'FROM stored_alerts WHERE incident IN {incidents:Array(String)}';
  for (const some of chunks(incidents, IDS_PER_QUERY)) {
    const rows = await select(
      db,
      z.object({ incident: z.string(), id: z.string() }),
      `SELECT incident, argMax(successor, (successor NOT IN (SELECT id FROM stored_alerts WHERE end_reason IN ('recovered', 'retired')), resolved_at, successor)) AS id
      FROM (SELECT incident, resolved_at, superseded_by AS successor ${members} AND end_reason = 'superseded')
      WHERE successor != '' AND (incident, successor) NOT IN (SELECT incident, id ${members}) GROUP BY incident`,
      { incidents: some },
    );
    for (const { incident, id } of rows) found.set(incident, id);
  }
  return found;
}

export const countIncidents = (db: Database, query: IncidentQuery): Promise<Tally> =>
  tally(db, chosenIncidents(query));
