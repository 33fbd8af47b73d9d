import { z } from 'zod';
import { select, type Database } from './database.ts';
import { whileCopying } from './integrity.ts';

const SNAPSHOTS = 'stored_snapshots';
const TABLES = `SELECT name FROM system.tables
  WHERE database = currentDatabase() AND engine LIKE '%MergeTree' AND startsWith(name, 'stored_') AND name != 'stored_migrations'
    AND NOT startsWith(name, 'stored_checkpoint')
  ORDER BY name != '${SNAPSHOTS}', name != 'stored_snapshot_pieces', name = 'stored_log', name`;

/** A table's rows in JSONEachRow, in chunks that end at a row's end. */
export type RowSource = (table: string) => AsyncIterable<Buffer>;

/**
 * The tables, in the order that gives a consistent copy while stallwatch runs. Snapshots come
 * first, so that the copy has every row that they assume was written. The log comes last, so that
 * it has the event behind every copied row. Checkpoints only save time, and would double that of a copy.
 */
export const storedTables = (db: Database): Promise<string[]> =>
  select(
    db,
    z.object({ name: z.string().regex(/^\w+$/) }).transform(({ name }) => name),
    TABLES,
  );

export const rowsIn =
  (db: Database): RowSource =>
  (table) =>
    db.dump(
      `SELECT * FROM ${table} SETTINGS date_time_output_format = 'simple', output_format_json_quote_64bit_integers = 1, max_threads = 1, max_block_size = 1000`,
    );

export async function isEmpty(db: Database): Promise<boolean> {
  for (const table of await storedTables(db)) {
    if ((await db.query(`SELECT 1 FROM ${table} LIMIT 1`)).length > 0) return false;
  }
  return true;
}

/**
 * Copies every row, and reports the bytes so far to `onProgress`. The list of snapshots is written
 * last, so that an interrupted copy has none.
 */
export async function copyStore(
  rowsOf: RowSource,
  to: Database,
  onProgress: (bytes: number) => void,
): Promise<void> {
  let copied = 0;
  async function write(table: string, rows: AsyncIterable<Buffer> | Buffer[]): Promise<void> {
    const buffers: Buffer[] = [];
    let size = 0;
    const flush = async (): Promise<void> => {
      await to.insert(table, { format: 'JSONEachRow', buffers: buffers.splice(0) });
      onProgress((copied += size));
      size = 0;
    };
    for await (const buffer of rows) {
      buffers.push(buffer);
      size += buffer.length;
      if (size >= to.batchBytes) await flush();
    }
    if (size > 0) await flush();
  }

  await whileCopying(to, async () => {
    const snapshots: Buffer[] = [];
    for await (const buffer of rowsOf(SNAPSHOTS)) snapshots.push(buffer);
    for (const table of await storedTables(to))
      if (table !== SNAPSHOTS) await write(table, rowsOf(table));
    await write(SNAPSHOTS, snapshots);
  });
}
