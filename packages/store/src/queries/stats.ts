import { z } from 'zod';
import { timeParam, type Database } from '../database.ts';
import { selectMany } from './paging.ts';

export const statsGroupingSchema = z.enum(['machine', 'node', 'zone', 'image', 'model', 'rule']);

/** `all` is one group, `subject` has one for each machine, unit and job, and `day` one for each UTC day. */
export type StatsGrouping = z.infer<typeof statsGroupingSchema> | 'all' | 'subject' | 'day';

interface Query {
  /** All are counted in one pass over the rows. */
  by: StatsGrouping[];
  from: number;
  to: number;
}

/** A row, and which of the groupings it is of. */
type Grouped<Schema extends z.ZodType> = z.infer<Schema> & { by: string };

const GROUPS: Record<StatsGrouping, string> = {
  all: "'all'",
  day: 'toDate(at)',
  // Two models can each have a db/0.
  subject: `multiIf(kind IN ('machine', 'container') AND machine != '', machine,
    scope IN ('', 'default') OR scope = name OR startsWith(name, concat(scope, '/')), name, concat(name, ' in ', scope))`,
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

/** By nearest rank. ClickHouse would take the value after it where the share of the count is a whole number. */
const level = (share: number): number => share - 1e-12;
const median = (value: string): string => `quantileExactOrNull(${level(0.5)})(${value})`;

/** The columns `p50Seconds` and `p95Seconds`, which are null if `value` always is. */
export const percentiles = (value: string): string =>
  [50, 95]
    .map(
      (percent, n) =>
        `if(count(${value}) = 0, NULL, quantilesExact(${level(0.5)}, ${level(0.95)})(${value})[${n + 1}]) AS p${percent}Seconds`,
    )
    .join(', ');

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
): Promise<Grouped<typeof attemptTotalsSchema>[]> {
  const totals = async (some: StatsGrouping[], without: string) => {
    if (some.length === 0) return [];
    const key = (one: StatsGrouping): string => `by_${one}`;
    const ofSet = (value: (one: StatsGrouping) => string): string =>
      `multiIf(${some.map((one) => `grouping(${key(one)}) = 0, ${value(one)}`).join(', ')}, '')`;
    return selectMany(
      db,
      attemptTotalsSchema.extend({ by: z.string() }),
      `SELECT ${ofSet((one) => `'${one}'`)} AS \`by\`, ${ofSet((one) => `toString(${key(one)})`)} AS \`group\`, count() AS attempts,
        countIf(is_success) AS succeeded, countIf(is_failure) AS failed, attempts - succeeded - failed AS abandoned, ${percentiles('took')}
      FROM (SELECT ${some.map((one) => `${one === 'all' ? `materialize(${GROUPS.all})` : GROUPS[one]} AS ${key(one)}`).join(', ')},
          outcome = 'succeeded' AS is_success, outcome = 'failed' AS is_failure, if(is_success, seconds, NULL) AS took
        FROM attempts WHERE ${during('at')} AND role != '${without}')
      GROUP BY GROUPING SETS (${some.map((one) => `(${key(one)})`).join(', ')})`,
      period,
    );
  };
  return [
    ...(await totals(
      by.filter((one) => one !== 'node' && one !== 'rule'),
      'replica',
    )),
    ...(await totals(
      by.filter((one) => one === 'node'),
      'rollout',
    )),
  ];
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
): Promise<Grouped<typeof incidentTotalsSchema>[]> {
  const until = (time: string): string => `dateDiff('millisecond', min(since), ${time}) / 1000`;
  const endedAs = (reason: string): string => `countIf(end_reason = '${reason}')`;
  // Nobody knows when preexisting trouble began, so it has no times.
  const isOver = `NOT max(preexisting) AND countIf(resolved_at <= ${timeParam('to')}) = count()`;
  return selectMany(
    db,
    incidentTotalsSchema.extend({ by: z.string() }),
    `SELECT \`by\`, \`group\`, count() AS incidents, ${median('detect')} AS detectSeconds,
      ${median('recover')} AS recoverSeconds, ${median('retire')} AS retireSeconds
    FROM (
      SELECT (arrayJoin([${by.map((one) => `('${one}', toString(${GROUPS[one]}))`).join(', ')}]) AS pair).1 AS \`by\`, pair.2 AS \`group\`,
        if(max(preexisting), NULL, ${until('min(opened_at)')}) AS detect,
        if(${isOver} AND ${endedAs('recovered')} > 0 AND ${endedAs('retired')} = 0, ${until('max(ended_at)')}, NULL) AS recover,
        if(${isOver} AND ${endedAs('retired')} > 0, ${until('max(ended_at)')}, NULL) AS retire
      FROM (SELECT * FROM troubles JOIN (SELECT site, id AS alert, rule, kind, name, scope, opened_at AS at
        FROM alerts WHERE ${during('opened_at')}) AS chosen USING (site, alert)) AS opened
      LEFT JOIN alert_places USING (site, alert) GROUP BY \`by\`, \`group\`, site, incident)
    GROUP BY \`by\`, \`group\``,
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
