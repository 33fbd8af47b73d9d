import type { z } from 'zod';
import { UserError } from './errors.ts';

/** Checks a request or a setting, and names its first few mistakes. */
export function parseInput<T>(schema: z.ZodType<T>, input: unknown): T {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const problems = error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message));
  throw new UserError(`${problems.join('; ')}.`);
}
