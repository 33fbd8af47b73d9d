import { chunks, compiled } from '@stallwatch/core';
import { z } from 'zod';
import { select, type Database, type Params } from '../database.ts';
import { mapPaced } from '@stallwatch/runtime/pace';

export const pagingSchema = z.object({
  limit: z.coerce.number().int().min(1).max(10_000).default(1000),
  cursor: z.string().max(4000).optional().describe('The `next` of the page before'),
});
export type Paging = z.infer<typeof pagingSchema> & { offset?: number };

/** For a list that is read by position. */
export const placeSchema = z.object({
  offset: z.coerce.number().int().min(0).max(1e9).optional().describe('How many to skip'),
});

/** Parameters travel in a URL, which limits the length of each. */
export const IDS_PER_QUERY = 2000;

export interface Page<T> {
  items: T[];
  next: string | null;
}

export const pageSchema = <T extends z.ZodType>(item: T) =>
  z.object({ items: z.array(item), next: z.string().nullable() });

/** Below this, compiling a schema takes longer than it saves. */
const MANY = 500;

function parseAll<T>(schema: z.ZodType<T>, rows: unknown[]): Promise<T[]> {
  const quick = rows.length >= MANY ? compiled(schema) : undefined;
  return mapPaced(rows, (row) => quick?.(row).data ?? schema.parse(row));
}

/** As `select`, for a query that can give thousands of rows, which take long to check. */
export const selectMany = async <T>(
  db: Database,
  schema: z.ZodType<T>,
  sql: string,
  params?: Params,
): Promise<T[]> => parseAll(schema, await db.query(sql, params));

/** One page of `sql`, which must give each row a unique text column `sort_key`. */
export async function selectPage<T>(
  db: Database,
  schema: z.ZodType<T>,
  {
    sql,
    params,
    paging,
    descending,
  }: { sql: string; params: Params; paging: Paging; descending?: boolean },
): Promise<Page<T>> {
  const { limit, cursor, offset = 0 } = paging;
  const beyond = cursor ? `WHERE sort_key ${descending ? '<' : '>'} {after:String}` : '';
  const rows = await db.query(
    `SELECT * FROM (${sql}) ${beyond} ORDER BY sort_key ${descending ? 'DESC' : 'ASC'} LIMIT {limit:UInt32} OFFSET {offset:UInt32}`,
    {
      ...params,
      after: Buffer.from(cursor ?? '', 'base64url').toString(),
      limit: limit + 1,
      offset,
    },
  );
  const last =
    rows.length > limit ? z.object({ sort_key: z.string() }).parse(rows[limit - 1]) : undefined;
  return {
    items: await parseAll(schema, rows.slice(0, limit)),
    next: last ? Buffer.from(last.sort_key).toString('base64url') : null,
  };
}

const isParam = (value: unknown): value is Params[string] =>
  typeof value === 'number' ||
  ((typeof value === 'string' || Array.isArray(value)) && value.length > 0);

/** A WHERE clause from the conditions whose parameter has a value, and those values. */
export function where(
  values: Record<string, unknown>,
  conditions: Record<string, string>,
): { sql: string; params: Params } {
  const given = Object.entries(conditions).flatMap(([name, condition]) => {
    const value = values[name];
    return isParam(value) ? [{ name, condition, value }] : [];
  });
  return {
    sql: `WHERE ${given.map(({ condition }) => `(${condition})`).join(' AND ') || '1'}`,
    params: Object.fromEntries(given.map(({ name, value }) => [name, value])),
  };
}

/** A condition that `column` is none of `ids`, however many they are. */
export function noneOf(column: string, ids: string[]): { sql: string; params: Params } {
  const params = Object.fromEntries(chunks(ids, IDS_PER_QUERY).map((some, n) => [`but${n}`, some]));
  const tests = Object.keys(params).map((name) => `${column} NOT IN {${name}:Array(String)}`);
  return { sql: tests.join(' AND ') || '1', params };
}

/** A natural sort key, with numbers padded so that machine 2 comes before machine 10. */
export const naturally = (name: string): string =>
  `replaceRegexpAll(replaceRegexpAll(${name}, '(\\\\d+)', '000000\\\\1'), '0*(\\\\d{6,})', '\\\\1')`;

/** SQL for an array of names in that order. */
export const sortedNaturally = (names: string): string =>
  `arraySort(it -> ${naturally('it')}, ${names})`;

export const wordsOf = (text = ''): string[] => text.split(/\s+/).filter(Boolean).slice(0, 20);

/** A condition that each of the parameter `words` is in one of these texts, or is the row's whole scope. */
export const hasWords = (...texts: string[]): string =>
  `arrayAll(word -> word = scope OR positionCaseInsensitiveUTF8(concatWithSeparator(' ', ${texts.join(', ')}), word) > 0, {words:Array(String)})`;

/** SQL for a time at which all was as the tables now have it. They are written one by one, so any may be the newest. */
export const LAST_WRITE = `greatest(${['events', 'status', 'alerts', 'activity'].map((table) => `(SELECT max(at) FROM stored_${table})`).join(', ')})`;

export async function lastWrite(db: Database): Promise<string | null> {
  const [row] = await select(db, z.object({ at: z.iso.datetime() }), `SELECT ${LAST_WRITE} AS at`);
  return row?.at ?? null;
}
