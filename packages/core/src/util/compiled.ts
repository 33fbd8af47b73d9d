import { z } from 'zod';

/** `schema.safeParse`, for where it runs by the million. Compiling takes a while, so it waits for first use. */
export function compiled<T>(schema: z.ZodType<T>): (input: unknown) => z.ZodSafeParseResult<T> {
  let quick: z.ZodType<T> | undefined;
  return (input) => (quick ??= z.compile(schema)).safeParse(input);
}
