// Limits on what a request may give. They are not in the core's schemas, by which events and
// configuration files are read too: a silence that an earlier release stored must still load.
import { durationSchema, keysOf, matchSchema, patternsOf } from '@stallwatch/core';
import { z } from 'zod';

/** As long as the longest status message. */
const MAX_PATTERN_LENGTH = 2000;
/** Each label that a silence names is looked up for every alert. */
const MAX_KEYS = 30;
const MAX_KEY_LENGTH = 200;
const MAX_PATTERNS = 10_000;
/** Each is tried on every open alert for as long as the silence lasts. The others cost one look-up together. */
const MAX_WITH_WILDCARDS = 500;
/** The time to read a duration grows with the square of its length. */
const MAX_DURATION_LENGTH = 100;
const MAX_CONFIG_LENGTH = 2 ** 20;

export const limitedMatchSchema = matchSchema.superRefine((match, context) => {
  const patterns = keysOf(match).flatMap((key) => patternsOf(match, key));
  const refuse = (message: string): void => context.addIssue({ code: 'custom', message });
  if (
    keysOf(match).length > MAX_KEYS ||
    keysOf(match).some(({ length }) => length > MAX_KEY_LENGTH)
  )
    refuse(`give at most ${MAX_KEYS} keys, each of up to ${MAX_KEY_LENGTH} characters`);
  if (patterns.length > MAX_PATTERNS)
    refuse(`give at most ${MAX_PATTERNS} patterns. One such as "prod-*" can stand for many`);
  if (patterns.some(({ length }) => length > MAX_PATTERN_LENGTH))
    refuse(`a pattern may have ${MAX_PATTERN_LENGTH} characters. Put * in place of the rest`);
  if (patterns.filter((pattern) => pattern.includes('*')).length > MAX_WITH_WILDCARDS)
    refuse(`at most ${MAX_WITH_WILDCARDS} patterns may have a *. Use fewer, wider ones`);
});

export const limitedDurationSchema = z
  .string({ error: 'write a duration with its unit, such as 2h' })
  .max(MAX_DURATION_LENGTH)
  .pipe(durationSchema);

/** Rule settings, which `policyOf` then reads on the alerter's thread. */
export const limitedConfigSchema = z
  .unknown()
  .refine((config) => !hasLongDuration(config), 'a duration is too long. Write one such as 1h30m')
  .refine(
    (config) => JSON.stringify(config ?? null).length <= MAX_CONFIG_LENGTH,
    'it is over 1 MiB. Use patterns such as "prod-*" in place of lists of names',
  );

/** The keys of durations are `after`, `resolveAfter` and the like. */
function hasLongDuration(value: unknown, key = ''): boolean {
  if (typeof value === 'string') return /after$/i.test(key) && value.length > MAX_DURATION_LENGTH;
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).some(([name, inner]) => hasLongDuration(inner, name));
}
