import {
  createReadStream,
  createWriteStream,
  existsSync,
  mkdirSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { join, resolve } from 'node:path';
import { pipeline as pipe } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { messageOf, UserError } from '@stallwatch/core';
import { askOnSocket } from '@stallwatch/gateway/client';
import { createLogger, tryParseJson } from '@stallwatch/runtime';
import {
  checkWritable,
  copyStore,
  enginePath,
  historySpan,
  openForCopy,
  openStore,
  requireUndamaged,
  rowsIn,
  SnapshotStore,
  storedTables,
  unfinishedBackupPath,
  type HistorySpan,
  type RowSource,
} from '@stallwatch/store';
import { z } from 'zod';
import {
  catchUp,
  embeddedIn,
  openBackend,
  requireData,
  withBackend,
  type Backend,
} from './backend.ts';
import type { Config } from './config/index.ts';

const logger = createLogger('error');

/** Called with the number of bytes copied so far. */
type OnProgress = (bytes: number) => void;

/** Copies all that is stored into a new data directory. Returns the span of its history. */
export async function backUp(
  config: Config,
  dataDir: string,
  onProgress: OnProgress,
): Promise<HistorySpan> {
  requireData(config);
  if (!config.clickhouse && resolve(dataDir) === resolve(config.dataDir))
    throw new UserError(`${dataDir} is the data directory itself. Give a new directory.`);
  if (existsSync(enginePath(dataDir)))
    throw new UserError(`${dataDir} already holds history. Give a new directory.`);
  checkWritable(dataDir);
  const draft = unfinishedBackupPath(dataDir);
  mkdirSync(draft, { recursive: true, mode: 0o700 });
  // An earlier try may have left it.
  rmSync(enginePath(draft), { recursive: true, force: true });

  const span = await withRows(config, draft, (rows) =>
    withBackend(embeddedIn(draft, config), logger, async (directory) => {
      await copyStore(rows, directory.db, onProgress);
      // An embedded log was read after the tables, and so may be ahead of them.
      await catchUp(directory, logger);
      return historySpan(directory.db);
    }),
  );
  renameSync(enginePath(draft), enginePath(dataDir));
  rmSync(draft, { recursive: true });
  return span;
}

/** Reaches the rows of the configured store, wherever that is. `folder` is for files on the way. */
async function withRows<T>(
  config: Config,
  folder: string,
  use: (rows: RowSource) => Promise<T>,
): Promise<T> {
  if (config.clickhouse) {
    const server = await openStore(config);
    return requireUndamaged(server)
      .then(() => use(rowsIn(server)))
      .finally(() => server.close());
  }
  const backend = await openBackend(config, logger);
  if (!backend) return use(rowsFromInstance(config));

  // chDB can open only one directory in a process, so the source is dumped and closed first.
  const pathOf = (table: string): string => join(folder, `${table}.gz`);
  const writeFiles = async ({ db }: Backend): Promise<void> => {
    await requireUndamaged(db);
    for (const table of await storedTables(db))
      await pipeline(rowsIn(db)(table), createGzip({ level: 1 }), createWriteStream(pathOf(table)));
  };
  await writeFiles(backend).finally(() => backend.close());
  return use((table) =>
    wholeRows(pipe(createReadStream(pathOf(table)), createGunzip(), () => undefined)),
  );
}

const rowsFromInstance = (config: Config): RowSource =>
  async function* (table) {
    try {
      const reply = await askOnSocket(config.dataDir, { path: `/v1/rows/${table}` });
      if (reply.statusCode === 200) {
        yield* wholeRows(reply);
        return;
      }
      const failure = z
        .object({ error: z.string() })
        .safeParse(tryParseJson(await text(reply))).data;
      throw new Error(failure?.error);
    } catch (error) {
      throw new UserError(
        `Cannot read from the running stallwatch: ${messageOf(error)}. The backup is incomplete, so delete it.`,
        { cause: error },
      );
    }
  };

/** Cuts a stream of bytes only at the ends of lines. */
async function* wholeRows(bytes: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let held: Buffer[] = [];
  for await (const piece of bytes) {
    const end = piece.lastIndexOf('\n') + 1;
    if (end > 0) yield Buffer.concat([...held, piece.subarray(0, end)]);
    held = end > 0 ? [piece.subarray(end)] : [...held, piece];
  }
}

/**
 * Copies a data directory into an empty database on the server. Returns the span of its history.
 */
export async function restoreFrom(
  config: Config,
  dataDir: string,
  onProgress: OnProgress,
): Promise<HistorySpan> {
  const { clickhouse } = config;
  if (!clickhouse) {
    throw new UserError(
      `No \`clickhouse\` is configured. A backup is a data directory, so to use it as it is, run with --data-dir ${dataDir}.`,
    );
  }
  requireData(embeddedIn(dataDir, config));
  return withBackend(embeddedIn(dataDir, config), logger, async (directory) => {
    await requireUndamaged(directory.db);
    // A cluster does not read the embedded log, so fold the rest of it into the snapshots first.
    await catchUp(directory, logger);
    if ((await new SnapshotStore(directory.db).latest('projector')).length === 0) {
      throw new UserError(
        `${dataDir} holds no snapshot, so it is empty or its backup was cut short. Use another backup.`,
      );
    }
    const server = await openForCopy(clickhouse);
    return copyStore(rowsIn(directory.db), server, onProgress)
      .then(() => historySpan(server))
      .finally(() => server.close());
  });
}
