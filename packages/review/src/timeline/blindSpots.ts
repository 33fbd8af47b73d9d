import { compareText, iso, maxBy } from '@stallwatch/core';
import {
  listGaps,
  type Database,
  type Gap,
  type LastPoll,
  type StatusRecord,
} from '@stallwatch/store';
import { z } from 'zod';

export const blindSpotSchema = z.object({
  site: z.string(),
  source: z.string(),
  scope: z
    .string()
    .nullable()
    .describe('The model or namespace. Null if it may be any of the source'),
  since: z.iso.datetime().nullable().describe('When it was last read. Null if it never was'),
  reason: z.string(),
});
export type BlindSpot = z.infer<typeof blindSpotSchema>;

/** What was not being read `at` a time, by the sources' own records and their last polls before it. */
export function blindSpotsOf(sources: StatusRecord[], polls: LastPoll[], at: number): BlindSpot[] {
  return sources.flatMap(({ site, source, witness, phase, status, since }): BlindSpot[] => {
    // Heartbeats have no polls, so they count as watched whenever any source of the site was polled.
    const own = polls.filter(
      (one) => one.site === site && (witness === 'agent' || one.source === source),
    );
    const last = maxBy(own, ({ overdueAt }) => Date.parse(overdueAt));
    const whole = { site, source, scope: null, since: last?.lastGoodPollAt ?? null };
    if (last && Date.parse(last.overdueAt) < at) return [{ ...whole, reason: 'not polled' }];
    if (phase === 'running') return [];
    if (!last || last.lastGoodPollAt !== last.lastPollAt || phase === 'lost')
      return [{ ...whole, reason: status }];
    if (last.unread.length === 0) return [{ ...whole, since, reason: status }];
    return last.unread.map(({ scope, ageMs }) => ({
      ...{ site, source, scope, reason: 'cannot be read' },
      since: ageMs === null ? null : iso(Date.parse(last.lastPollAt) - ageMs),
    }));
  });
}

/** When nothing at all was polled, oldest first. */
export async function siteGaps(db: Database, period: { from: number; to: number }): Promise<Gap[]> {
  const gaps = await listGaps(db, { ...period, of: 'site' });
  return gaps.sort((a, b) => compareText(a.from, b.from));
}

/** Reads when sources were not polled, and gives a function that picks those of some of these records, oldest first. */
export async function readGaps(
  db: Database,
  all: StatusRecord[],
  period: { from: number; to: number },
): Promise<(records: StatusRecord[]) => Gap[]> {
  const polled = await listGaps(db, { ...period, of: 'source' });
  const ofAll = all.some(({ witness }) => witness === 'agent') ? await siteGaps(db, period) : [];
  return (records) =>
    [...new Map(records.map((record) => [record.source, record])).values()]
      .flatMap(({ site, source, witness }) =>
        (witness === 'agent' ? ofAll : polled.filter((gap) => gap.source === source))
          .filter((gap) => gap.site === site)
          .map((gap) => ({ ...gap, source })),
      )
      .sort((a, b) => compareText(a.from, b.from));
}
