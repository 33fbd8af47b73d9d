import { isForgettable, listOf, messageOf, truncate, unique } from '@stallwatch/core';
import { resolveName } from '@stallwatch/review';
import { RemoteError } from '@stallwatch/runtime';
import { EXPLORE_LIMITS, presentRecords, queryErrorCode } from '@stallwatch/store';
import { z } from 'zod';
import { HttpError } from '../httpError.ts';
import { route } from '../route.ts';
import { author } from './acting.ts';
import { ADDRESSES } from './addresses.ts';

export const forget = route({
  ...ADDRESSES.forget,
  summary:
    "Stop expecting a machine's heartbeats, or drop a record that its source no longer lists",
  input: z.strictObject({ name: z.string().min(1).max(1000), author }),
  output: z.object({ forgotten: z.array(z.object({ source: z.string(), name: z.string() })) }),
  async handle({ name, author }, context) {
    const { lead, records } = await resolveName(context.db, name);
    const present = await presentRecords(
      context.db,
      lead.site,
      records.map(({ id }) => id),
    );
    const forgettable = present.filter(isForgettable);
    if (forgettable.length === 0) {
      const listers = listOf(unique(present.map(({ source }) => source)));
      throw new HttpError(
        409,
        listers
          ? `${listers} still lists ${lead.name}, so it would come straight back. Silence it, or add it to the source's \`exclude\`.`
          : `${lead.name} is gone already. There is nothing to do.`,
      );
    }
    await context.append(lead.site, [
      { type: 'forgotten', ids: forgettable.map(({ id }) => id), author },
    ]);
    return { forgotten: forgettable.map(({ source, name }) => ({ source, name })) };
  },
});

/** Trailing spaces and semicolons. Without the look-behind, a long run of spaces would take quadratic time. */
const ENDING = /(?<![\s;])[\s;]+$/;

export const sql = route({
  ...ADDRESSES.sql,
  summary: 'Run a query that only reads',
  input: z.strictObject({ query: z.string().min(1) }),
  output: z.object({ columns: z.array(z.string()), rows: z.array(z.array(z.unknown())) }),
  handle: ({ query }, { db }) =>
    db.explore(query.replace(ENDING, '')).catch((error: unknown) => {
      if (error instanceof RemoteError) throw error;
      throw new HttpError(400, `The query failed: ${whyItFailed(error)}.`, { cause: error });
    }),
});

const OVER_A_LIMIT = [
  'MEMORY_LIMIT_EXCEEDED',
  'TIMEOUT_EXCEEDED',
  'TOO_SLOW',
  'TOO_MANY_ROWS_OR_BYTES',
];

function whyItFailed(error: unknown): string {
  if (error instanceof SyntaxError) return 'leave out the FORMAT clause, and use --json or --csv';
  const limit = queryErrorCode(error, OVER_A_LIMIT);
  return limit
    ? `${limit}. A query may take ${EXPLORE_LIMITS}. Narrow it with WHERE or LIMIT`
    : `${truncate(messageOf(error), 1000)}. docs/sql.md describes the views`;
}
