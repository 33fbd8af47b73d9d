import {
  chunks,
  compareText,
  PHASES,
  severitySchema,
  storedAlertSchema,
  type Alert,
} from '@stallwatch/core';
import { z } from 'zod';
import { select, timeParam, type Database, type Params } from '../database.ts';
import { matcherConditions, matcherFilterKeys } from './matcherFilters.ts';
import {
  hasWords,
  IDS_PER_QUERY,
  naturally,
  noneOf,
  selectMany,
  selectPage,
  where,
  wordsOf,
  type Page,
  type Paging,
} from './paging.ts';

const fromBody = <T>(schema: z.ZodType<T>) =>
  z.object({ body: z.string() }).transform(({ body }) => schema.parse(JSON.parse(body)));
export const alertRow = fromBody(storedAlertSchema);

const text = z.string().max(1000).optional();

export const alertFilterSchema = z.object({
  state: z.enum(['open', 'ended', 'all']).default('all'),
  site: z.string().optional(),
  rule: z.string().optional(),
  severity: severitySchema.optional(),
  incident: z.string().optional().describe('Its id, or the start of it'),
  scope: text.describe('A model or a namespace. It includes a host or zone that affects it'),
  source: text.describe('That of any witness'),
  zone: text,
  phase: z.enum(PHASES).optional().describe('That of any witness'),
  ...matcherFilterKeys,
  search: text.describe('Words that are all in its id, names, summary or cause'),
  order: z.enum(['newest', 'worst']).optional(),
});

export type AlertQuery = z.infer<typeof alertFilterSchema> &
  Period & {
    at?: number;
    /** Of the alert or the incident, where `id` is that of a record. */
    ownId?: string;
    ids?: string[];
    rolledBack?: true;
    /** The ids of the open alerts that somebody has. If given, only the other open ones are chosen. */
    hushed?: string[];
  };

/** When a revision took effect. It is logged a moment after the poll that decided it. */
const DECIDED_AT = 'ifNull(resolved_at, if(revision = 1, opened_at, at))';

export interface Period {
  from?: number;
  to?: number;
}

/** The last revision of each alert, as of the parameter `at` if that is given. */
export const alertsAt = (at: number | undefined): string =>
  `(SELECT * FROM stored_alerts ${at === undefined ? '' : `WHERE ${DECIDED_AT} <= ${timeParam('at')}`}
    ORDER BY site, id, revision DESC LIMIT 1 BY site, id)`;

const MATCHED = {
  id: 'records',
  phase: `arrayMap(witness -> JSONExtractString(witness, 'phase'), JSONExtractArrayRaw(body, 'evidence'))`,
  labels: `JSONExtract(body, 'labels', 'Map(String, String)')`,
};

/** The conditions that an incident meets if any one of its alerts does. */
export function memberFilter(query: Partial<AlertQuery>): { sql: string; params: Params } {
  const { sql, params } = where(
    { ...query, words: wordsOf(query.search) },
    {
      rule: 'rule = {rule:String}',
      scope: 'has(scopes, {scope:String})',
      source: 'has(sources, {source:String})',
      zone: 'has(zones, {zone:String})',
      words: hasWords('words'),
    },
  );
  const { conditions, params: patterns } = matcherConditions(query, MATCHED);
  const others = query.hushed && noneOf('id', query.hushed);
  return {
    sql: [sql, ...conditions, ...(others ? ['resolved_at IS NULL', others.sql] : [])].join(' AND '),
    params: { ...params, ...patterns, ...others?.params },
  };
}

/** What follows `SELECT … FROM` for the alerts that `query` picks. */
export function chosenAlerts(query: AlertQuery): { sql: string; params: Params } {
  const members = memberFilter(query);
  const { sql, params } = where(
    { ...query, rolledBack: query.rolledBack && 1 },
    {
      state: `has(['all', if(resolved_at IS NULL, 'open', 'ended')], {state:String})`,
      site: 'site = {site:String}',
      ownId: 'id = {ownId:String}',
      ids: 'id IN {ids:Array(String)}',
      severity: 'severity = {severity:String}',
      incident: 'startsWith(incident, {incident:String})',
      rolledBack:
        '(id, revision) IN (SELECT id, revision FROM stored_alerts WHERE rolled_back = {rolledBack:UInt8})',
      from: `resolved_at IS NULL OR resolved_at >= ${timeParam('from')}`,
      to: `opened_at <= ${timeParam('to')}`,
      at: `opened_at <= ${timeParam('at')}`,
    },
  );
  return {
    sql: `(SELECT * FROM ${alertsAt(query.at)} ${members.sql}) ${sql}`,
    params: { ...members.params, ...params },
  };
}

/** Newest first, or worst. With `at`, each alert is as it was then. A period picks those open at any time in it. */
export async function listAlerts(db: Database, query: AlertQuery & Paging): Promise<Page<Alert>> {
  const { sql, params } = chosenAlerts(query);
  // Worst first ascends, so that the names of alerts that opened together do too.
  const descending = query.order !== 'worst';
  const rank = descending
    ? 'toString(opened_at)'
    : `toString(2 * (resolved_at IS NOT NULL) + (severity != 'critical')), toString(9999999999999 - toUnixTimestamp64Milli(opened_at))`;
  const selection = `SELECT id, revision, concatWithSeparator(' ', ${rank}, ${naturally('name')}, id) AS sort_key FROM ${sql}`;
  const page = { sql: selection, params, paging: query, descending };
  const { items, next } = await selectPage(db, revisionSchema, page);
  return { items: await alertsAsOf(db, items), next };
}

const revisionSchema = z.object({ id: z.string(), revision: z.number() });

/** Bodies are nearly all of the table. So a page is chosen without them, and then its own are read by the index. */
async function alertsAsOf(db: Database, page: z.infer<typeof revisionSchema>[]): Promise<Alert[]> {
  const found = new Map<string, Alert>();
  for (const some of chunks(page, IDS_PER_QUERY)) {
    const alerts = await selectMany(
      db,
      alertRow,
      `SELECT body FROM stored_alerts WHERE id IN {ids:Array(String)}
        AND toString(revision) = transform(id, {ids:Array(String)}, {revisions:Array(String)}, '')`,
      { ids: some.map(({ id }) => id), revisions: some.map(({ revision }) => String(revision)) },
    );
    for (const alert of alerts) found.set(alert.id, alert);
  }
  return page.flatMap(({ id }) => found.get(id) ?? []);
}

export const tallySchema = z.object({ total: z.int(), critical: z.int() });
export type Tally = z.infer<typeof tallySchema>;

export async function tally(
  db: Database,
  { sql, params }: { sql: string; params: Params },
): Promise<Tally> {
  const [found] = await select(
    db,
    tallySchema,
    `SELECT count() AS total, countIf(severity = 'critical') AS critical FROM ${sql}`,
    params,
  );
  return found ?? { total: 0, critical: 0 };
}

export const countAlerts = (db: Database, query: AlertQuery): Promise<Tally> =>
  tally(db, chosenAlerts(query));

/** Those whose id begins with `prefix`. */
export const alertsById = (db: Database, prefix: string): Promise<Alert[]> =>
  select(db, alertRow, 'SELECT body FROM alerts WHERE startsWith(id, {prefix:String}) LIMIT 10', {
    prefix,
  });

/** A thing's records, and how an alert would list it as affected. */
export interface About {
  ids: string[];
  name?: string;
  scope?: string;
}

/** For each thing, the alerts with any of its records as subject or evidence, or that list it as affected. Oldest first. */
export async function alertsAboutEach(
  db: Database,
  site: string,
  things: About[],
): Promise<Alert[][]> {
  const fits = things.map(
    (_, n) =>
      `arrayExists(it -> it IN {ids${n}:Array(String)}, records) OR (has(affected, {name${n}:String}) AND scope IN ('', {scope${n}:String}))`,
  );
  const params = things.flatMap(({ ids, name = '', scope = '' }, n) => [
    [`ids${n}`, ids],
    [`name${n}`, name],
    [`scope${n}`, scope],
  ]) as [string, Params[string]][];
  const rows = await selectMany(
    db,
    z.object({ alert: alertJson, fits: z.array(z.number()) }),
    `SELECT argMax(body, revision) AS alert, maxForEach([${fits.join(', ')}]) AS fits FROM stored_alerts
    WHERE site = {site:String} AND id IN (SELECT id FROM stored_alerts WHERE site = {site:String} AND (${fits.join(' OR ')}))
    GROUP BY id ORDER BY argMax(opened_at, revision), id`,
    { site, ...Object.fromEntries(params) },
  );
  return things.map((_, n) => rows.flatMap(({ alert, fits }) => (fits[n] ? alert : [])));
}

export const alertsAbout = async (db: Database, site: string, thing: About): Promise<Alert[]> =>
  (await alertsAboutEach(db, site, [thing])).flat();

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
      await selectMany(
        db,
        episodeRow,
        `SELECT argMin(body, revision) AS opened, argMax(body, revision) AS latest
        FROM stored_alerts WHERE id IN {ids:Array(String)} AND ${DECIDED_AT} <= ${timeParam('to')}
        GROUP BY site, id ORDER BY ${naturally('min(name)')}, id`,
        { ids: some.map(({ id }) => id), to },
      ),
    );
  }
  return found.flat().sort((a, b) => compareText(a.opened.openedAt, b.opened.openedAt));
}

/** The names of the rules that the last configuration of each site added, and of all that have had an alert. */
export const loggedRuleNames = (db: Database): Promise<string[]> =>
  select(
    db,
    z.object({ rule: z.string() }).transform(({ rule }) => rule),
    `SELECT JSONExtractString(arrayJoin(JSONExtractArrayRaw(latest, 'policy', 'customRules')), 'name') AS rule
    FROM (SELECT argMax(body, (epoch, offset)) AS latest FROM stored_events WHERE type = 'configured' GROUP BY site)
    UNION DISTINCT SELECT DISTINCT toString(rule) FROM stored_alerts`,
  );
