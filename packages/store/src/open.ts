import type { Database } from './database.ts';
import { openEmbedded } from './embedded.ts';
import { explainCorruption } from './integrity.ts';
import { migrate } from './migrate.ts';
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
  const db = clickhouse
    ? (await import('./server.ts')).openServer(clickhouse)
    : await openEmbedded(dataDir);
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
    command: (sql, params) => ready().then(() => db.command(sql, params)),
    insert: (table, rows) => ready().then(() => db.insert(table, rows)),
    async *dump(sql) {
      await ready();
      yield* db.dump(sql);
    },
    explore: (sql) => ready().then(() => db.explore(sql)),
    close: () => db.close(),
  };
}
