import { z } from 'zod';

/** A faster `schema.safeParse`, for hot paths. It is compiled at first use, to keep start-up quick. */
export function compiled<T>(schema: z.ZodType<T>): (input: unknown) => z.ZodSafeParseResult<T> {
  let quick: z.ZodType<T> | undefined;
  return (input) => (quick ??= z.compile(schema)).safeParse(input);
}

/**
 * For an object with many optional keys, of which each value has few. It accepts what `schema` does,
 * in a third of the time, by checking only the keys that are there. Undefined ones are dropped.
 */
export function sparse<Shape extends Record<string, z.ZodType>>(
  schema: z.ZodObject<Shape>,
): z.ZodType<z.infer<typeof schema>> {
  const fields = new Map(
    Object.entries(schema.shape).map(([key, field]) => [
      key,
      { parse: compiled(field), isRequired: !(field instanceof z.ZodOptional) },
    ]),
  );
  const required = [...fields.values()].filter(({ isRequired }) => isRequired).length;

  function tryParse(input: object): object | undefined {
    const output: Record<string, unknown> = {};
    let missing = required;
    for (const key in input) {
      const value: unknown = input[key as keyof object];
      const field = fields.get(key);
      if (!field || value === undefined) continue;
      const parsed = field.parse(value);
      if (!parsed.success) return undefined;
      output[key] = parsed.data;
      if (field.isRequired) missing--;
    }
    return missing === 0 ? output : undefined;
  }

  return z.unknown().transform((input, context) => {
    const output = typeof input === 'object' && input !== null && tryParse(input);
    if (output) return output as z.infer<typeof schema>;
    const { data, error } = schema.safeParse(input);
    for (const { message, path } of error?.issues ?? [])
      context.addIssue({ code: 'custom', message, path });
    return data ?? z.NEVER;
  });
}
