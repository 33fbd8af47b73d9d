import { sumBy } from '@stallwatch/core';
import type { Database } from '@stallwatch/store';
import { numberOf } from './query.ts';
import { defined } from './support.ts';

const GROWING = ['events', 'history', 'alerts', 'activity', 'polls', 'stages'];

async function sizeBefore(db: Database, table: string, time: number): Promise<number> {
  await db.command(`ALTER TABLE stored_${table} DELETE WHERE at >= ${time / 1000}`);
  await db.command(`OPTIMIZE TABLE stored_${table} FINAL`);
  return numberOf(
    db,
    `SELECT sum(bytes_on_disk) AS bytes FROM system.parts WHERE active AND table = 'stored_${table}'`,
  );
}

/** What a day like the window would add to the disk. This destroys the window's history. */
export async function bytesPerDay(
  db: Database,
  { startedAt, minutes }: { startedAt: number; minutes: number },
) {
  const first: Record<string, number> = {};
  const added: Record<string, number> = {};
  for (const table of GROWING) {
    // What came after the window includes a restart's full poll.
    const whole = await sizeBefore(db, table, startedAt + minutes * 60_000);
    first[table] = await sizeBefore(db, table, startedAt);
    added[table] = ((whole - first[table]) / minutes) * 1440;
  }
  const snapshot = await numberOf(
    db,
    `SELECT max(bytes) AS snapshot FROM (
      SELECT sum(bytes_on_disk) AS bytes FROM system.parts
      WHERE active AND table = 'stored_snapshot_pieces' GROUP BY partition)`,
  );
  // A day also has 24 full polls, a snapshot and, at this rate of change, 5 baselines.
  const periodic = 24 * defined(first.events) + snapshot + 5 * defined(first.history);
  return sumBy(Object.values(added), Number) + periodic;
}
