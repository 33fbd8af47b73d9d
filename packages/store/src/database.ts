import { storable } from '@stallwatch/core';
import type { z } from 'zod';
import type { Encoded } from './encode.ts';
import { QueryError } from './queryError.ts';

export type Params = Record<string, string | number | string[]>;

export interface Table {
  columns: string[];
  rows: unknown[][];
}

/** A ClickHouse engine, embedded or on a server. Both get the same SQL, and throw `QueryError`. */
export interface Database {
  /** How much to insert at a time. More is quicker, and takes memory where the engine is. */
  batchBytes: number;
  /** Rows as JSON objects. Values go in `params` and are named in the SQL as `{name:Type}`. */
  query(sql: string, params?: Params): Promise<unknown[]>;
  /** One column of text in UTF-8, a row a line, with nothing escaped. For many megabytes it is far quicker than JSON. */
  queryText(sql: string, params?: Params): Promise<Uint8Array>;
  command(sql: string, params?: Params): Promise<void>;
  insert(table: string, rows: object[] | Encoded): Promise<void>;
  /** Streams a result of any size in JSONEachRow, in chunks that end at a row's end. */
  dump(sql: string): AsyncIterable<Buffer>;
  /** Runs a user's own SQL, read-only and within `EXPLORE_SETTINGS`. */
  explore(sql: string): Promise<Table>;
  close(): Promise<void>;
}

export async function select<T>(
  db: Database,
  schema: z.ZodType<T>,
  sql: string,
  params?: Params,
): Promise<T[]> {
  return (await db.query(sql, params)).map((row) => schema.parse(row));
}

/**
 * A time as seconds since 1970, which is cheaper than a date to write and to read. ClickHouse releases disagree on the
 * unit of a whole number, and take a short one for a year, so it has a fraction and at least ten digits before that.
 */
export function timeValue(ms: number): string {
  const digits = String(Math.trunc(storable(ms))).padStart(13, '0');
  return `${digits.slice(0, -3)}.${digits.slice(-3)}`;
}

/** SQL for a parameter that holds milliseconds. */
export const timeParam = (name: string): string =>
  `fromUnixTimestamp64Milli({${name}:Int64}, 'UTC')`;

/** The same for every query, so that results do not depend on a server's release or profile. */
export const SETTINGS = {
  output_format_json_quote_64bit_integers: 0,
  date_time_output_format: 'iso',
  date_time_input_format: 'basic',
  async_insert: 0,
  input_format_skip_unknown_fields: 1,
  input_format_null_as_default: 1,
  mutations_sync: '1',
  // A restore brings many months at once.
  max_partitions_per_insert_block: '0',
} as const;

const MAX_RESULT_BYTES = 32 * 2 ** 20;

/** A user's query may run in the alerter's process, and must not exhaust its memory or CPU. */
export const EXPLORE_SETTINGS = {
  max_execution_time: 30,
  max_memory_usage: String(256 * 2 ** 20),
  max_threads: 2,
  max_result_rows: '1000000',
  max_result_bytes: String(MAX_RESULT_BYTES),
} as const;

export const EXPLORE_LIMITS = '30 s and 256 MiB, and give a million rows or 32 MiB';

export const lines = (text: string): unknown[] =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line): unknown => JSON.parse(line));

/** Reads the format JSONCompactEachRowWithNames. */
export function tableOf(result: Uint8Array): Table {
  // `max_result_bytes` counts the engine's binary form, which can be a tenth the size of the JSON.
  if (result.length > MAX_RESULT_BYTES)
    throw new QueryError('TOO_MANY_ROWS_OR_BYTES', `the result is over ${MAX_RESULT_BYTES} bytes`);
  const text = new TextDecoder().decode(result);
  const [columns = [], ...rows] = lines(text) as unknown[][];
  return { columns: columns.map(String), rows };
}
