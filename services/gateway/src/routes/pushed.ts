import { z } from 'zod';
import { HttpError } from '../httpError.ts';
import { route } from '../route.ts';
import { ADDRESSES } from './addresses.ts';

export const lastPush = route({
  ...ADDRESSES.lastPush,
  summary:
    'The last list that was pushed to this gateway since it started, for `wait` and `record`',
  despiteDamage: true,
  input: z.strictObject({
    name: z.string(),
    withinMs: z.coerce.number().optional().describe('Only if it is younger than this'),
  }),
  output: z.object({
    push: z.object({ records: z.array(z.unknown()), ageMs: z.number() }).nullable(),
    intervalMs: z.int().describe("The source's `interval`"),
  }),
  handle({ name, withinMs }, context) {
    const last = context.lastPush?.(name, withinMs);
    if (!last)
      throw new HttpError(
        404,
        'This gateway has no source of that name with a `token`. Check the name, or reload its configuration.',
      );
    return last;
  },
});
