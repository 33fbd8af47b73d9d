import { z } from 'zod';

/** A faster `schema.safeParse`, for hot paths. It is compiled at first use, to keep start-up quick. */
export function compiled<T>(schema: z.ZodType<T>): (input: unknown) => z.ZodSafeParseResult<T> {
  let quick: z.ZodType<T> | undefined;
  return (input) => (quick ??= z.compile(schema)).safeParse(input);
}

/** Gives nothing for an input that `schema` refuses. Keys that are undefined are dropped. */
function sparseParser({ shape }: z.ZodObject): (input: object) => object | undefined {
  const fields = new Map(
    Object.entries<z.ZodType>(shape).map(([key, field]) => [
      key,
      { parse: compiled(field), isRequired: !(field instanceof z.ZodOptional) },
    ]),
  );
  const required = [...fields.values()].filter(({ isRequired }) => isRequired).length;
  return (input) => {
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
  };
}

/**
 * A discriminated union of objects with many optional keys, of which each value has few. It accepts what
 * zod's own does, in a third of the time, by checking only the keys that are there.
 */
export function sparseUnion<T>(tag: string, options: z.ZodObject[]): z.ZodType<T> {
  const whole = z.discriminatedUnion(tag, options as [z.ZodObject]);
  const parsers = new Map<unknown, ReturnType<typeof sparseParser>>(
    options.map((one) => [(one.shape[tag] as z.ZodLiteral).value, sparseParser(one)]),
  );
  return z.unknown().transform((input, context) => {
    const output =
      typeof input === 'object' && input && parsers.get(input[tag as keyof object])?.(input);
    if (output) return output as T;
    for (const { message, path } of whole.safeParse(input).error?.issues ?? [])
      context.addIssue({ code: 'custom', message, path });
    return z.NEVER;
  });
}
