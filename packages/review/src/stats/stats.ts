import {
  compareNames,
  compareText,
  DAY,
  formatDuration,
  groupBy,
  iso,
  listOf,
  MINUTE,
  parseMonth,
  sumBy,
  UserError,
} from '@stallwatch/core';
import {
  attemptTotals,
  attemptTotalsSchema,
  historySpan,
  incidentTotals,
  incidentTotalsSchema,
  lacksAttempts,
  statsGroupingSchema,
  type Database,
  type HistorySpan,
  type Period,
  type StatsGrouping,
} from '@stallwatch/store';
import { z } from 'zod';
import { siteGaps } from '../timeline/blindSpots.ts';
import { utc } from '../report/markdown.ts';

const OFFENDERS = 10;
const MAX_GROUPS = 10_000;

const rowSchema = attemptTotalsSchema.extend({
  successRate: z.number().nullable().describe('From 0 to 1, of all attempts, abandoned ones too'),
  ...incidentTotalsSchema.shape,
});
type Row = z.infer<typeof rowSchema>;

export const statsSchema = z.object({
  from: z.iso.datetime(),
  to: z.iso.datetime(),
  by: statsGroupingSchema.nullable(),
  total: rowSchema,
  groups: z
    .array(rowSchema)
    .describe('Those with the most attempts that did not succeed first, and the empty group last'),
  offenders: z
    .array(rowSchema)
    .describe('The machines, units and jobs that were in trouble most often'),
  days: z.array(rowSchema).describe('Each UTC day with an attempt or a new incident, in order'),
  caveats: z.array(z.string()),
});
export type Stats = z.infer<typeof statsSchema>;

const NOTHING = {
  ...{
    group: '',
    attempts: 0,
    succeeded: 0,
    failed: 0,
    abandoned: 0,
    successRate: null,
    p50Seconds: null,
    p95Seconds: null,
  },
  ...{ incidents: 0, detectSeconds: null, recoverSeconds: null, retireSeconds: null },
};

/** A machine that hangs until somebody gives it up never fails, and is no better for that. */
const unsuccessful = ({ failed, abandoned }: Row): number => failed + abandoned;

/** Most failures have an incident too, so a sum would count them twice. */
const troublesOf = (row: Row): number => Math.max(unsuccessful(row), row.incidents);

const worstFirst = (a: Row, b: Row): number =>
  Number(!a.group) - Number(!b.group) ||
  unsuccessful(b) - unsuccessful(a) ||
  b.failed - a.failed ||
  (unsuccessful(a) > 0 ? a.attempts - b.attempts : 0) ||
  b.incidents - a.incidents ||
  b.attempts - a.attempts ||
  compareNames(a.group, b.group);

/** Gives a function that gives the rows of each of these groupings, worst first. */
async function count(
  db: Database,
  query: Parameters<typeof attemptTotals>[1],
): Promise<(by: StatsGrouping) => Row[]> {
  const all = [...(await attemptTotals(db, query)), ...(await incidentTotals(db, query))];
  return (wanted) => {
    const rows = new Map<string, Row>();
    for (const { by, ...part } of all)
      if (by === wanted) rows.set(part.group, { ...NOTHING, ...rows.get(part.group), ...part });
    for (const row of rows.values())
      row.successRate = row.attempts > 0 ? row.succeeded / row.attempts : null;
    return [...rows.values()].sort(worstFirst);
  };
}

type Asked = Period & { month?: string };

/** By default the last 30 days of the history. A month that is not over ends with the history. */
function periodOf({ month, from, to }: Asked, span: HistorySpan): Required<Period> {
  const latest = span.to ? Date.parse(span.to) : Date.now();
  if (month === undefined)
    return { from: from ?? Math.max(0, (to ?? latest) - 30 * DAY), to: to ?? latest };
  const whole = parseMonth(month);
  if (!whole) throw new UserError('That is no month. Write one such as 2026-11.');
  if (from !== undefined) throw new UserError('Give a month or a start, and not both.');
  const isUnderWay = whole.to > Date.now() && latest >= whole.from;
  const end = Math.min(whole.to, to ?? (isUnderWay ? latest : Infinity));
  if (end < whole.from)
    throw new UserError(`${month} begins after that time. Choose an earlier month.`);
  return { from: whole.from, to: end };
}

/** Each site's gaps are summed apart, since one outage of ours is a gap of every site. */
async function unwatched(
  db: Database,
  period: Required<Period>,
  span: HistorySpan,
): Promise<string | false> {
  const sites = [...groupBy(await siteGaps(db, period), ({ site }) => site)]
    .map(([site, gaps]) => ({
      site,
      ms: sumBy(gaps, ({ from, to }) => {
        const end = Math.min(period.to, Date.parse(to ?? span.to ?? from));
        return Math.max(0, end - Math.max(period.from, Date.parse(from)));
      }),
    }))
    .filter(({ ms }) => ms >= 2 * MINUTE)
    .sort((a, b) => b.ms - a.ms || compareNames(a.site, b.site));
  const where = (site: string): string =>
    sites.length === 1 && site === 'default' ? '' : ` at site ${site}`;
  const times = sites.map(({ site, ms }) => `for ${formatDuration(ms)}${where(site)}`);
  return sites.length > 0 && `In this period nothing was polled ${listOf(times)}.`;
}

/** How provisioning went. */
export async function statsOf(
  db: Database,
  { by, ...asked }: Asked & { by?: z.infer<typeof statsGroupingSchema> },
): Promise<Stats> {
  const span = await historySpan(db);
  const period = periodOf(asked, span);
  const { to } = period;
  const rowsBy = await count(db, { ...period, by: ['all', 'subject', 'day', ...(by ? [by] : [])] });
  const [total = { ...NOTHING, group: 'all' }] = rowsBy('all');
  const [subjects, days, groups] = [rowsBy('subject'), rowsBy('day'), by ? rowsBy(by) : []];
  const isCovered =
    span.from &&
    span.to &&
    Date.parse(span.from) <= period.from &&
    period.from <= Date.parse(span.to) &&
    to <= Date.parse(span.to);
  return {
    from: iso(period.from),
    to: iso(to),
    by: by ?? null,
    total,
    groups: groups.filter(({ group }, index) => index < MAX_GROUPS || !group),
    offenders: subjects
      .filter((row) => row.group && troublesOf(row) > 0)
      .sort((a, b) => troublesOf(b) - troublesOf(a))
      .slice(0, OFFENDERS),
    days: days.sort((a, b) => compareText(a.group, b.group)),
    caveats: [
      await unwatched(db, period, span),
      !isCovered &&
        (span.from && span.to
          ? `The history runs only from ${utc(span.from)} to ${utc(span.to)}.`
          : 'No poll has been stored yet.'),
      (await lacksAttempts(db, period)) &&
        'Release 0.1 stored some of this period, and kept no attempts or places. To count them, stop and run: stallwatch rebuild',
      groups.length > MAX_GROUPS && `Only the worst ${MAX_GROUPS} groups are given.`,
    ].filter((text) => text !== false),
  };
}
