import { sumBy } from '@stallwatch/core';
import type { Database } from '@stallwatch/store';
import { numberOf } from './query.ts';
import { defined } from './support.ts';

const GROWING = ['events', 'history', 'alerts', 'activity', 'polls', 'stages'];

async function mergedSize(db: Database, table: string): Promise<number> {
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
    const whole = await mergedSize(db, table);
    await db.command(`ALTER TABLE stored_${table} DELETE WHERE at >= ${startedAt / 1000}`);
    first[table] = await mergedSize(db, table);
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
