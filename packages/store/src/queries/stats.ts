import { z } from 'zod';
import { timeParam, type Database } from '../database.ts';
import { selectMany } from './paging.ts';

export const statsGroupingSchema = z.enum(['machine', 'node', 'zone', 'image', 'model', 'rule']);

/** `all` is one group, `subject` has one for each machine, unit and job, and `day` one for each UTC day. */
type Grouping = z.infer<typeof statsGroupingSchema> | 'all' | 'subject' | 'day';

interface Query {
  by: Grouping;
  from: number;
  to: number;
}

const GROUPS: Record<Grouping, string> = {
  all: "'all'",
  day: 'toString(toDate(at))',
  // Two models can each have a db/0.
  subject: `multiIf(kind IN ('machine', 'container') AND machine != '', machine,
    has(['', 'default', name], scope) OR startsWith(name, concat(scope, '/')), name, concat(name, ' in ', scope))`,
  machine: 'machine',
  node: 'node',
  zone: 'zone',
  image: 'image',
  model: 'scope',
  rule: 'rule',
};

const seconds = z.number().nullable();
const during = (column: string): string =>
  `${column} BETWEEN ${timeParam('from')} AND ${timeParam('to')}`;

/** By nearest rank, as `durations` has it. Null if there are no values. */
const percentile = (share: number, value: string): string =>
  `if(count(${value}) = 0, NULL, arraySort(groupArray(${value}))[greatest(1, toUInt32(ceil(${share} * count(${value}))))])`;

export const attemptTotalsSchema = z.object({
  group: z.string().describe('Empty for what has no such zone, image or other group'),
  attempts: z.number().describe('Those that ended in the period'),
  succeeded: z.number(),
  failed: z.number(),
  abandoned: z.number().describe('Removed before they came up or failed'),
  p50Seconds: seconds.describe('Of those that succeeded'),
  p95Seconds: seconds,
});

/** A job's attempts are its deployments, and by node, where those have none, its allocations. */
export async function attemptTotals(
  db: Database,
  { by, ...period }: Query,
): Promise<z.infer<typeof attemptTotalsSchema>[]> {
  if (by === 'rule') return [];
  return selectMany(
    db,
    attemptTotalsSchema,
    `SELECT \`group\`, count() AS attempts, countIf(outcome = 'succeeded') AS succeeded, countIf(outcome = 'failed') AS failed,
      countIf(outcome = 'abandoned') AS abandoned, ${percentile(0.5, 'took')} AS p50Seconds, ${percentile(0.95, 'took')} AS p95Seconds
    FROM (SELECT ${GROUPS[by]} AS \`group\`, outcome, if(outcome = 'succeeded', seconds, NULL) AS took FROM attempts
      WHERE ${during('at')} AND role != '${by === 'node' ? 'rollout' : 'replica'}')
    GROUP BY \`group\``,
    period,
  );
}

export const incidentTotalsSchema = z.object({
  group: attemptTotalsSchema.shape.group,
  incidents: z.number().describe('Those with an alert that opened in the period'),
  detectSeconds: seconds.describe(
    'This and the next two are medians, from when the whole trouble began',
  ),
  recoverSeconds: seconds,
  retireSeconds: seconds.describe(
    'For those that ended with something stopped, deleted or given up',
  ),
});

/** An alert that was superseded counts with the one that took over, so a stall and then a failure are one incident. */
export function incidentTotals(
  db: Database,
  { by, ...period }: Query,
): Promise<z.infer<typeof incidentTotalsSchema>[]> {
  const until = (time: string): string => `dateDiff('millisecond', min(since), ${time}) / 1000`;
  const endedAs = (reason: string): string => `countIf(end_reason = '${reason}')`;
  // Nobody knows when preexisting trouble began, so it has no times.
  const isOver = `NOT max(preexisting) AND countIf(resolved_at <= ${timeParam('to')}) = count()`;
  return selectMany(
    db,
    incidentTotalsSchema,
    `SELECT \`group\`, count() AS incidents, ${percentile(0.5, 'detect')} AS detectSeconds,
      ${percentile(0.5, 'recover')} AS recoverSeconds, ${percentile(0.5, 'retire')} AS retireSeconds
    FROM (
      SELECT ${GROUPS[by]} AS \`group\`, if(max(preexisting), NULL, ${until('min(opened_at)')}) AS detect,
        if(${isOver} AND ${endedAs('recovered')} > 0 AND ${endedAs('retired')} = 0, ${until('max(ended_at)')}, NULL) AS recover,
        if(${isOver} AND ${endedAs('retired')} > 0, ${until('max(ended_at)')}, NULL) AS retire
      FROM (SELECT * FROM troubles JOIN (SELECT site, id AS alert, rule, kind, name, scope, opened_at AS at
        FROM alerts WHERE ${during('opened_at')}) AS chosen USING (site, alert)) AS opened
      LEFT JOIN alert_places USING (site, alert) GROUP BY \`group\`, site, incident)
    GROUP BY \`group\``,
    period,
  );
}

/** Whether some of the period was stored by a release that counted no attempts. */
export async function lacksAttempts(
  db: Database,
  { from, to }: Omit<Query, 'by'>,
): Promise<boolean> {
  const rows = await db.query(
    `SELECT 1 FROM stored_baselines FINAL
    WHERE NOT has_attempts AND at BETWEEN toStartOfDay(${timeParam('from')}) AND ${timeParam('to')} LIMIT 1`,
    { from, to },
  );
  return rows.length > 0;
}
