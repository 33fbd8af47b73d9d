import { MINUTE } from '@stallwatch/core';
import { z } from 'zod';
import { select, timeParam, type Database } from '../database.ts';

const time = z.iso.datetime();

/** When the next poll is so late that we were surely not watching. Release 0.1 did not store when it was due. */
const OVERDUE_AT = `at + toIntervalMillisecond(if(next_in_ms = 0, ${10 * MINUTE}, greatest(${2 * MINUTE}, 2 * toUInt64(next_in_ms) + took_ms)))`;

export const pollSummarySchema = z.object({
  site: z.string(),
  source: z.string(),
  lastPollAt: time,
  lastGoodPollAt: time.nullable(),
  tookMs: z.number(),
});

const unreadSchema = z.array(z.object({ scope: z.string(), ageMs: z.number().nullable() }));
const lastPollSchema = pollSummarySchema.extend({
  overdueAt: time,
  /** Empty unless the poll's only fault was these scopes. */
  unread: z.string().transform((json) => unreadSchema.parse(JSON.parse(json || '[]'))),
});
export type LastPoll = z.infer<typeof lastPollSchema>;

export const lastPolls = (db: Database, at: number): Promise<LastPoll[]> =>
  select(
    db,
    lastPollSchema,
    `SELECT site, source, argMax(at, version) AS lastPollAt, argMaxOrNullIf(at, version, ok) AS lastGoodPollAt,
      argMax(took_ms, version) AS tookMs, argMax(${OVERDUE_AT}, version) AS overdueAt, argMax(one.unread, version) AS unread
    FROM stored_polls AS one WHERE at <= ${timeParam('at')} GROUP BY site, source`,
    { at },
  );

export const gapSchema = z.object({
  site: z.string(),
  source: z.string().describe('Empty if it is of all sources'),
  from: time.describe('The last poll before it'),
  to: time.nullable().describe('The first poll after it. Null if there has been none'),
});
export type Gap = z.infer<typeof gapSchema>;

/** The times within a period at which a source, or each of a site's, should have been polled and was not. */
export const listGaps = (
  db: Database,
  { of, ...period }: { of: 'source' | 'site'; from: number; to: number },
): Promise<Gap[]> =>
  select(
    db,
    gapSchema,
    `SELECT site, who AS source, at AS \`from\`, next AS \`to\` FROM (
      SELECT site, ${of === 'source' ? 'source' : "''"} AS who, at,
        max(${OVERDUE_AT}) OVER (PARTITION BY site, who ORDER BY at ROWS UNBOUNDED PRECEDING) AS overdue,
        leadInFrame(toNullable(at)) OVER (PARTITION BY site, who ORDER BY at ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING) AS next
      FROM stored_polls
      WHERE at >= (SELECT ifNull(min(last), toDateTime64(0, 3, 'UTC')) FROM (
        SELECT max(at) AS last FROM stored_polls WHERE at <= ${timeParam('from')} GROUP BY site, source)))
    WHERE ifNull(next, ${timeParam('to')}) > greatest(overdue, ${timeParam('from')}) AND at < ${timeParam('to')}
    ORDER BY at DESC LIMIT 1000`,
    period,
  );
