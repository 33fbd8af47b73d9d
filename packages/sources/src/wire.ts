import { compiled, withoutIds } from '@stallwatch/core';
import { z } from 'zod';

/** Stands in for a record that does not fit its schema. Only its identifying fields are kept. */
export type Malformed<Key extends string = never> = { malformed: true } & Partial<
  Record<Key, string>
>;

export const isMalformed = (record: object): record is Malformed => 'malformed' in record;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** As `schema`, but a record that does not fit becomes `Malformed`, so that one bad record does not fail the poll. */
export function lenient<T extends object, Key extends string = never>(
  schema: z.ZodType<T>,
  ...keys: Key[]
): z.ZodType<T | Malformed<Key>> {
  const parse = compiled(schema);
  return z.unknown().transform((raw) => {
    const marked = isObject(raw) && raw.malformed === true;
    const parsed = marked ? undefined : parse(raw);
    if (parsed?.success) return parsed.data;
    const identity = keys.flatMap((key) =>
      isObject(raw) && typeof raw[key] === 'string' ? [[key, raw[key]]] : [],
    );
    return { malformed: true, ...Object.fromEntries(identity) } as Malformed<Key>;
  });
}

/** As `schema`, but it takes what it has itself given as it is, and makes no second copy. */
export function idempotent<T extends object>(schema: z.ZodType<T>): z.ZodType<T> {
  const given = new WeakSet<object>();
  return z.union([
    z.custom<T>((raw) => isObject(raw) && given.has(raw)),
    schema.transform((parsed) => (given.add(parsed), parsed)),
  ]);
}

/** Vendors say "nothing" with null, with an empty value, and by leaving the key out. */
export const text = z.string().nullish();
export const number = z.number().nullish();
export const flag = z.boolean().nullish();

export const faultKeys = { error: text, hint: text };

/** An RFC 3339 time. Zero times, which mean "unset", give nothing. */
export function instant(value: string | null | undefined): number | undefined {
  const ms = Date.parse(value ?? '');
  return ms > 0 ? ms : undefined;
}

/** Looks `key` up in a table, whatever a vendor has put in it (`constructor`, say). */
export const lookUp = <T>(table: Record<string, T>, key: string): T | undefined =>
  Object.hasOwn(table, key) ? table[key] : undefined;

/** A status message without what changes on a mere retry: counters, times and ids. */
export function stageFromMessage(message: string): string {
  const counts = !/attempt|retry|tries|\btry\b/i.test(message);
  return withoutIds(message)
    .replace(/\d+ ?(?:\/|of) ?\d+|\d+%|\d+/g, (figure) =>
      counts && /\D/.test(figure) ? figure : '#',
    )
    .slice(0, 120);
}
