import {
  DAY,
  durationSchema,
  matchesGlob,
  matchSchemaWithout,
  patternsOf,
  SECOND,
  severitySchema,
  startsOf,
} from '@stallwatch/core';
import { z } from 'zod';
import { isNotEmpty, withKnownPhases } from './rules.ts';

/** Whether the schedule can be read, and names a time that comes. The 30th of February does not. */
function hasStart(cron: string, timeZone: string): boolean {
  try {
    return startsOf({ cron, timeZone })(Date.now()) < Infinity;
  } catch {
    return false;
  }
}

const CRON_HINT =
  'write the minute, hour, day, month and weekday of a time that comes, such as "0 2 * * sun"';

export const maintenanceEntrySchema = z.strictObject({
  match: withKnownPhases(matchSchemaWithout())
    .refine(isNotEmpty, "give a matcher, such as { severity: warning }, or { rule: '*' } for all")
    .refine(
      (match) =>
        patternsOf(match, 'severity').every((pattern) =>
          severitySchema.options.some((severity) => matchesGlob(pattern, severity)),
        ),
      { path: ['severity'], error: 'there is no such severity. Choose warning or critical' },
    )
    .describe('What to silence: a [matcher](#matchers)'),
  cron: z
    .string({ error: CRON_HINT })
    .trim()
    // croner would take anything with a colon for a date that comes once.
    .refine((cron) => !cron.includes(':') && hasStart(cron, 'UTC'), CRON_HINT)
    .describe(
      'When each window begins: minute, hour, day, month and weekday, as in `0 2 * * sun`, or a word such as `@daily`',
    ),
  for: durationSchema
    .refine((ms) => ms >= SECOND && ms <= 366 * DAY, 'use at least 1s, and at most 366d')
    .describe('How long each window lasts, as time that passes, whatever the clocks do'),
  timeZone: z
    .string()
    .refine(
      (timeZone) => timeZone !== '' && hasStart('0 0 * * *', timeZone),
      'name a time zone such as Europe/Berlin or America/New_York',
    )
    .default('UTC')
    .describe('The time zone of `cron`, such as `Europe/Berlin`'),
  comment: z
    .string()
    .max(1000, 'use at most 1000 characters')
    .optional()
    .describe('Why, for the lists of silences'),
});
