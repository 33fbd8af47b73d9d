import { UserError } from '@stallwatch/core';
import { z } from 'zod';
import { select, type Database } from './database.ts';
import { tables } from './migrations/001-tables.ts';
import { views } from './migrations/002-views.ts';
import { clocks } from './migrations/003-clocks.ts';
import { incidents } from './migrations/004-incidents.ts';
import { stats } from './migrations/005-stats.ts';
import { fleet } from './migrations/006-fleet.ts';
import { checkVersion } from './version.ts';
import { health } from './migrations/007-health.ts';

/**
 * Never change one that has been released. Every statement must be safe to repeat: that is what
 * lets several processes migrate at once, and one that was killed half-way start again.
 */
const MIGRATIONS = [tables, views, clocks, incidents, stats, fleet, health];

export async function migrate(db: Database): Promise<void> {
  await checkVersion(db);
  await db.command(
    'CREATE TABLE IF NOT EXISTS stored_migrations (number UInt32) ENGINE = ReplacingMergeTree ORDER BY number',
  );
  const [applied = 0] = await select(
    db,
    z.object({ newest: z.number() }).transform(({ newest }) => newest),
    'SELECT max(number) AS newest FROM stored_migrations',
  );
  if (applied > MIGRATIONS.length) {
    throw new UserError(
      `The database has schema ${applied}, and this stallwatch knows only up to ${MIGRATIONS.length}. Upgrade stallwatch.`,
    );
  }
  for (const [index, statements] of MIGRATIONS.entries()) {
    if (index < applied) continue;
    for (const statement of statements) await db.command(statement);
    await db.insert('stored_migrations', [{ number: index + 1 }]);
  }
}
