import { z } from 'zod';

/** A faster `schema.safeParse`, for hot paths. It is compiled at first use, to keep start-up quick. */
export function compiled<T>(schema: z.ZodType<T>): (input: unknown) => z.ZodSafeParseResult<T> {
  let quick: z.ZodType<T> | undefined;
  return (input) => (quick ??= z.compile(schema)).safeParse(input);
}
