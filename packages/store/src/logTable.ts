import { z } from 'zod';
import { select, type Database } from './database.ts';
import type { LogOwner } from './logOwner.ts';

const recordSchema = z.object({ offset: z.number(), site: z.string(), body: z.string() });
type LogRecord = z.infer<typeof recordSchema>;

const PAGE_BYTES = 4 * 2 ** 20;
const PAGE_ROWS = 200;

/** The table that serves as the log where there is no Kafka. On a server, only its `owner` may write. */
export const logTable = (db: Database, owner?: LogOwner) => ({
  async end(): Promise<number> {
    await owner?.claim();
    const [row] = await select(
      db,
      z.object({ next: z.number() }),
      'SELECT if(count() = 0, 0, max(offset) + 1) AS next FROM stored_log',
    );
    return row?.next ?? 0;
  },

  async write(records: LogRecord[]): Promise<void> {
    // A write that timed out may still land, after a newer one has reused its offsets. The table
    // keeps the row with the highest `written`, which orders by the owner's term and then by time.
    const written = String((BigInt((await owner?.claim()) ?? 0) << 44n) + BigInt(Date.now()));
    await db.insert(
      'stored_log',
      records.map((record) => ({ ...record, bytes: record.body.length, written })),
    );
    await owner?.confirm();
  },

  read: (offset: number): Promise<LogRecord[]> =>
    select(
      db,
      recordSchema,
      // A page has at least two rows however large, because the reader has already seen the first.
      `WITH (SELECT min(offset) FROM stored_log WHERE offset >= {from:UInt64}) AS first,
        (SELECT max(offset) FROM (
          SELECT offset, sum(bytes) OVER (ORDER BY offset) AS total FROM stored_log
          WHERE offset >= first AND offset < first + ${PAGE_ROWS}) WHERE total <= ${PAGE_BYTES}) AS last
      SELECT offset, site, body FROM stored_log FINAL
      WHERE offset >= first AND offset <= greatest(last, first + 1) AND offset >= {from:UInt64} ORDER BY offset`,
      { from: offset },
    ),
});
