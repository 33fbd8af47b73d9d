import { compareText, DAY, formatDuration, iso, MINUTE, sumBy, unique } from '@stallwatch/core';
import {
  attemptTotals,
  attemptTotalsSchema,
  historySpan,
  incidentTotals,
  incidentTotalsSchema,
  lacksAttempts,
  statsGroupingSchema,
  type Database,
  type Period,
} from '@stallwatch/store';
import { z } from 'zod';
import { siteGaps } from '../timeline/blindSpots.ts';
import { utc } from '../report/markdown.ts';

const OFFENDERS = 10;
const MAX_GROUPS = 10_000;

const rowSchema = attemptTotalsSchema.extend({
  successRate: z.number().nullable().describe('From 0 to 1'),
  ...incidentTotalsSchema.shape,
});
type Row = z.infer<typeof rowSchema>;

export const statsSchema = z.object({
  from: z.iso.datetime(),
  to: z.iso.datetime(),
  by: statsGroupingSchema.nullable(),
  total: rowSchema,
  groups: z.array(rowSchema).describe('The worst first'),
  offenders: z
    .array(rowSchema)
    .describe('The machines, units and jobs with the most failures and incidents'),
  days: z.array(rowSchema).describe('Each UTC day with an attempt or a new incident, in order'),
  caveats: z.array(z.string()),
});
export type Stats = z.infer<typeof statsSchema>;

const NOTHING = {
  ...{
    attempts: 0,
    succeeded: 0,
    failed: 0,
    successRate: null,
    p50Seconds: null,
    p95Seconds: null,
  },
  ...{ incidents: 0, detectSeconds: null, recoverSeconds: null, retireSeconds: null },
};

const troubleOf = ({ failed, incidents }: Row): number => failed + incidents;

async function rowsOf(db: Database, query: Parameters<typeof attemptTotals>[1]): Promise<Row[]> {
  const byGroup = <T extends { group: string }>(rows: T[]) =>
    new Map(rows.map((row) => [row.group, row]));
  const attempts = byGroup(await attemptTotals(db, query));
  const incidents = byGroup(await incidentTotals(db, query));
  return unique([...attempts.keys(), ...incidents.keys()])
    .map((group) => {
      const row = { group, ...NOTHING, ...attempts.get(group), ...incidents.get(group) };
      return { ...row, successRate: row.attempts > 0 ? row.succeeded / row.attempts : null };
    })
    .sort(
      (a, b) =>
        troubleOf(b) - troubleOf(a) || b.attempts - a.attempts || compareText(a.group, b.group),
    );
}

/** How provisioning went. The period defaults to the last 30 days of the history. */
export async function statsOf(
  db: Database,
  { by, ...asked }: Period & { by?: z.infer<typeof statsGroupingSchema> },
): Promise<Stats> {
  const span = await historySpan(db);
  const to = asked.to ?? (span.to ? Date.parse(span.to) : Date.now());
  const period = { from: asked.from ?? Math.max(0, to - 30 * DAY), to };
  const [total = { group: 'all', ...NOTHING }] = await rowsOf(db, { ...period, by: 'all' });
  const subjects = await rowsOf(db, { ...period, by: 'subject' });
  const groups = by ? await rowsOf(db, { ...period, by }) : [];
  const days = await rowsOf(db, { ...period, by: 'day' });
  const unwatched = sumBy(
    await siteGaps(db, period),
    (gap) =>
      Math.min(to, Date.parse(gap.to ?? span.to ?? gap.from)) -
      Math.max(period.from, Date.parse(gap.from)),
  );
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
    groups: groups.slice(0, MAX_GROUPS),
    offenders: subjects.filter((row) => troubleOf(row) > 0).slice(0, OFFENDERS),
    days: days.sort((a, b) => compareText(a.group, b.group)),
    caveats: [
      unwatched >= 2 * MINUTE &&
        `Nothing was polled for ${formatDuration(unwatched)} of this period.`,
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
