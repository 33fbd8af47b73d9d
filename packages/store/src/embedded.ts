import { accessSync, closeSync, constants, existsSync, openSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { devNull } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { codeOf, DamagedStore, messageOf, sumBy, UserError } from '@stallwatch/core';
import { DiskFull, Queue } from '@stallwatch/runtime';
import type { Session } from 'chdb';
import { EXPLORE_SETTINGS, lines, SETTINGS, tableOf, type Database } from './database.ts';
import { cell, encodeRows, quoted } from './encode.ts';
import { QueryError } from './queryError.ts';

export const DATABASE = 'stallwatch';

const BATCH_BYTES = 2 * 2 ** 20;

/** Writes are small, and threads would cost more to start than they save. */
const ONE_THREAD = { max_threads: 1, input_format_parallel_parsing: 0 };

/** Our queries are too short to gain from being compiled, or from reading and formatting on other threads. */
const LEAN = {
  compile_expressions: 0,
  compile_aggregate_expressions: 0,
  compile_regular_expressions: 0,
  compile_sort_description: 0,
  local_filesystem_read_method: 'pread',
  output_format_parallel_formatting: 0,
};

const ENGINE_ARGS = [
  // Two merges at a time, and not four. Each takes some 25 MB, and the tables of records all fall due together.
  '--background_merges_mutations_concurrency_ratio=1',
  // By default an idle engine measures its memory twenty times a second, and asks each table every second for streaming
  // queries, of which we have none. Do not slow its looks for merges in the same way: a DELETE waits for several of those.
  '--memory_worker_period_ms=1000',
  '--background_streaming_processing_pool_thread_sleep_seconds_if_nothing_to_do=600',
];

/** Where the engine keeps its files within a data directory. */
export const enginePath = (dataDir: string): string => join(dataDir, 'clickhouse');

/** A backup is made in this folder of its data directory, and moved into place once it is whole. */
export const unfinishedBackupPath = (dataDir: string): string => join(dataDir, 'unfinished-backup');

export function requireFinishedBackup(dataDir: string): void {
  if (!existsSync(unfinishedBackupPath(dataDir)) || existsSync(enginePath(dataDir))) return;
  throw new UserError(
    `${dataDir} is a backup that was cut short, or is still being made. Use another, or make it again.`,
  );
}

export class DirectoryInUse extends UserError {}

/** Refuses a data directory that could not be made or written to. It creates nothing. */
export function checkWritable(dataDir: string): void {
  let nearest = resolve(enginePath(dataDir));
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    // The slash makes a plain file fail too.
    accessSync(`${nearest}/`, constants.W_OK | constants.X_OK);
  } catch (error) {
    throw cannotWrite(dataDir, error);
  }
}

const cannotWrite = (dataDir: string, cause: unknown): UserError =>
  new UserError(
    `Cannot write to the data directory ${dataDir} (${codeOf(cause) ?? messageOf(cause)}). Check its owner and mode, or choose another with \`dataDir\` or --data-dir.`,
    { cause },
  );

/** chDB is optional, so this says what to do where it is missing. */
export function loadEngine(): Promise<typeof import('chdb')> {
  // Its allocator reads this as it loads. By default it keeps freed memory for five seconds, so that the inserts and
  // merges of a first poll would each add to the last one's.
  process.env.JE_MALLOC_CONF ??= 'dirty_decay_ms:100';
  return import('chdb').catch((error: unknown) => {
    throw new UserError(
      codeOf(error) === 'ERR_MODULE_NOT_FOUND'
        ? 'This needs the embedded database, which a light install leaves out. Install stallwatch again without --omit=optional, or set `clickhouse.url` to a ClickHouse server.'
        : `The embedded database cannot be loaded here (${messageOf(error).split('\n')[0] ?? ''}). It needs macOS, or Linux with glibc. Elsewhere, set \`clickhouse.url\` to a ClickHouse server.`,
      { cause: error },
    );
  });
}

/** chDB, in this process. */
export async function openEmbedded(dataDir: string): Promise<Database> {
  const path = enginePath(dataDir);
  requireFinishedBackup(dataDir);
  checkWritable(dataDir);
  const chdb = await loadEngine();
  await mkdir(path, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw cannotWrite(dataDir, error);
  });

  closeStandardInput();
  const sessions: Session[] = [];
  let isClosed = false;
  const open = (extra: object = {}): Session => {
    // Work that was given up at a shutdown can still ask. A new session would start the engine again, for good.
    if (isClosed) throw new Error('The database has been closed.');
    const session = connect(() => new chdb.Session(path, { connectionArgs: ENGINE_ARGS }), dataDir);
    if (sessions.push(session) === 1) session.query(`CREATE DATABASE IF NOT EXISTS ${DATABASE}`);
    session.query(`USE ${DATABASE}`);
    const settings = Object.entries({ ...SETTINGS, ...LEAN, ...extra }).map(
      ([name, value]) => `${name} = '${String(value)}'`,
    );
    session.query(`SET ${settings.join(', ')}`);
    return session;
  };
  const close = (session: Session): void => {
    sessions.splice(sessions.indexOf(session), 1);
    session.close();
  };
  /**
   * A lane is a session with a queue. A session runs one call at a time, and each call waiting
   * inside it would block a thread of Node's pool.
   */
  const lane = (extra?: object): (<T>(work: (session: Session) => Promise<T>) => Promise<T>) => {
    let session = open(extra);
    const queue = new Queue();
    return (work) =>
      queue.run(() =>
        work(session).catch((error: unknown) => {
          // Replace the session, or the failed query's partial output would precede the next one's
          // rows.
          const failed = session;
          session = open(extra);
          close(failed);
          throw translate(error, dataDir);
        }),
      );
  };
  // Appends to the log have a lane of their own, so they never wait for a review query.
  const [logLane, writeLane, readLane] = [lane(ONE_THREAD), lane(ONE_THREAD), lane()];
  const [joinLog, joinRows] = [joiner(), joiner()];
  let exploreLane: typeof readLane | undefined;

  return {
    batchBytes: BATCH_BYTES,
    query: (sql, params = {}) =>
      readLane(async (session) =>
        lines((await session.queryBindAsync(sql, params, { format: 'JSONEachRow' })).text()),
      ),
    queryText: (sql, params = {}) =>
      readLane(async (session) =>
        (await session.queryBindAsync(sql, params, { format: 'TSVRaw' })).bytes(),
      ),
    async command(sql, params = {}) {
      await writeLane(async (session) => {
        // chDB runs all that is given to `queryBindAsync` one at a time, so every read would wait for a slow DELETE.
        for (const [name, value] of Object.entries(params))
          await session.queryAsync(`SET param_${name} = ${quoted(cell(value))}`);
        return session.queryAsync(sql);
      });
    },
    async insert(table, rows) {
      const { format, buffers } = encodeRows(rows);
      const [its, joined] = table === 'stored_log' ? [logLane, joinLog] : [writeLane, joinRows];
      await its((session) => session.insert({ table, format, values: joined(buffers) }));
    },
    async *dump(sql) {
      // A stream holds its session until it ends, and two backups may overlap.
      const session = open();
      try {
        for await (const chunk of session.queryStream(sql, { format: 'JSONEachRow' }))
          yield Buffer.from(chunk.raw());
      } finally {
        close(session);
      }
    },
    explore(sql) {
      exploreLane ??= lane({ ...EXPLORE_SETTINGS, readonly: 1 });
      return exploreLane(async (session) =>
        tableOf((await session.queryAsync(sql, { format: 'JSONCompactEachRowWithNames' })).bytes()),
      );
    },
    async close() {
      for (const one of [logLane, writeLane, readLane, exploreLane])
        await one?.(() => Promise.resolve());
      isClosed = true;
      for (const session of sessions) session.close();
      await chdb.drainPending();
    },
  };
}

/**
 * As `Buffer.concat`, but each result overwrites the last. V8 frees dead buffers only once there are 32 to 64 MB of them,
 * which the inserts of one large poll would reach.
 */
function joiner(): (buffers: Buffer[]) => Buffer {
  const kept = Buffer.allocUnsafeSlow(2 * BATCH_BYTES);
  return (buffers) => {
    if (sumBy(buffers, ({ length }) => length) > kept.length) return Buffer.concat(buffers);
    let end = 0;
    for (const buffer of buffers) end += buffer.copy(kept, end);
    return kept.subarray(0, end);
  };
}

let hasStandardInput = true;

/**
 * chDB reads any data on standard input as extra rows for an insert, so this replaces it with
 * /dev/null. A command that needs its input must read it first.
 */
function closeStandardInput(): void {
  if (!hasStandardInput) return;
  hasStandardInput = false;
  closeSync(0);
  // This takes the lowest free descriptor, so no other file can become standard input.
  openSync(devNull, 'r');
}

/**
 * chDB does not say why it could not open a directory. It removes its own lock file on failure, so
 * one that remains belongs to another process.
 */
function connect(open: () => Session, dataDir: string): Session {
  for (let attempts = 1; ; attempts++) {
    try {
      return open();
    } catch (cause) {
      if (existsSync(join(enginePath(dataDir), 'status'))) {
        throw new DirectoryInUse(
          `Cannot open the data directory ${dataDir}. Another stallwatch is probably using it: stop that one, or choose another directory.`,
          { code: 'CONFLICT', cause },
        );
      }
      // Retry once: another process may have released the lock just after our attempt.
      if (attempts < 2) continue;
      throw new DamagedStore(
        `Cannot open the data directory ${dataDir}, which is damaged or cannot be written to. The lines above have the engine's reason. Check the disk, or restore a backup.`,
        { cause },
      );
    }
  }
}

/**
 * chDB's errors have the code's name only in their text, as in "… exceeded. (TIMEOUT_EXCEEDED)".
 * Where one exception wraps another, the first name is the root cause's.
 */
const CODE_IN_MESSAGE = /\. \(([A-Z][A-Z\d_]+)\)/;

function translate(cause: unknown, dataDir: string): unknown {
  const message = messageOf(cause);
  const code = CODE_IN_MESSAGE.exec(message)?.[1];
  // A write that fails with ENOSPC has no code of its own, only the system's text.
  if (code === 'NOT_ENOUGH_SPACE' || message.includes('No space left on device')) {
    return new DiskFull(
      `the disk that holds ${dataDir} is full`,
      'Free some space, or lower `retention`. Nothing acknowledged is lost.',
      { cause },
    );
  }
  return code ? new QueryError(code, message, { cause }) : cause;
}
