import { UserError } from '@stallwatch/core';
import { isEmpty } from './copy.ts';
import type { Database } from './database.ts';
import { openEmbedded } from './embedded.ts';
import { explainCorruption, markAsCopying } from './integrity.ts';
import { migrate } from './migrate.ts';
import { requireOnlyReading } from './onlyReading.ts';
import type { ClickHouseConfig } from './serverConfig.ts';

/**
 * Opens the store. Migrations run on first use, so that a service can start while the server is
 * down.
 */
export async function openStore({
  dataDir,
  clickhouse,
}: {
  dataDir: string;
  clickhouse?: ClickHouseConfig;
}): Promise<Database> {
  return migrating(
    clickhouse ? (await import('./server.ts')).openServer(clickhouse) : await openEmbedded(dataDir),
  );
}

/**
 * Opens a database on a server to copy into, unless it holds history. It is marked as unfinished before
 * it gets its tables, or a restore that was killed meanwhile would pass for an empty history.
 */
export async function openForCopy(clickhouse: ClickHouseConfig): Promise<Database> {
  const db = (await import('./server.ts')).openServer(clickhouse);
  try {
    if (!(await isEmpty(db))) {
      throw new UserError(
        `The database ${clickhouse.database} already holds history. Drop it, or set \`clickhouse.database\` to a new name.`,
      );
    }
    await markAsCopying(db);
  } catch (error) {
    await db.close();
    throw error;
  }
  return migrating(db);
}

function migrating(db: Database): Database {
  let migrated: Promise<void> | undefined;
  const ready = (): Promise<void> =>
    (migrated ??= migrate(db).catch((error: unknown) => {
      migrated = undefined;
      throw error;
    }));
  return {
    batchBytes: db.batchBytes,
    query: (sql, params) =>
      ready()
        .then(() => db.query(sql, params))
        .catch(explainCorruption),
    queryText: (sql, params) =>
      ready()
        .then(() => db.queryText(sql, params))
        .catch(explainCorruption),
    command: (sql, params) => ready().then(() => db.command(sql, params)),
    insert: (table, rows) => ready().then(() => db.insert(table, rows)),
    async *dump(sql) {
      await ready();
      yield* db.dump(sql);
    },
    async explore(sql) {
      await ready();
      await requireOnlyReading(db, sql);
      return db.explore(sql);
    },
    close: () => db.close(),
  };
}
