import { existsSync } from 'node:fs';
import { passiveAlerter } from '@stallwatch/alerter';
import { parseInput, SECOND, UserError, type Position, type SnapshotInfo } from '@stallwatch/core';
import type { Context } from '@stallwatch/gateway';
import { isServing } from '@stallwatch/gateway/client';
import { appenderFor, EmbeddedLog, follow, openKafkaLog, WatchedLog } from '@stallwatch/log';
import { Projector } from '@stallwatch/projector';
import { createLogger, pause, Problems, type Logger } from '@stallwatch/runtime';
import { VENDORS } from '@stallwatch/sources';
import {
  Archive,
  DirectoryInUse,
  enginePath,
  historySpan,
  LogOwner,
  logTable,
  openStore,
  requireFinishedBackup,
  SnapshotStore,
  type Database,
} from '@stallwatch/store';
import { sitesOf, tuningOf, tuningSchema, type Config } from './config/index.ts';

/** The store and the log, embedded or not. */
export interface Backend {
  db: Database;
  log: WatchedLog;
  /** Set where the log is a table on a ClickHouse server. */
  owner?: LogOwner;
  context: Context;
  close(): Promise<void>;
}

const LOCK_TIMEOUT = 10 * SECOND;

export const hasData = (config: Config): boolean =>
  config.clickhouse !== undefined || existsSync(enginePath(config.dataDir));

/**
 * For commands that need existing history. Opening a store that is missing would create an empty
 * one.
 */
export function requireData(config: Config): void {
  if (hasData(config)) return;
  requireFinishedBackup(config.dataDir);
  throw new UserError(
    `There is no stallwatch data in ${config.dataDir}. Point at it with --data-dir or --config, or at a running gateway with --url.`,
  );
}

/** `config` with its log and its store in `dataDir`, whatever servers it names. */
export const embeddedIn = (dataDir: string, config: Config): Config => ({
  ...config,
  dataDir,
  kafka: undefined,
  clickhouse: undefined,
});

/**
 * Returns undefined if a running instance has the data directory. If another command has it, waits
 * until `stopWaiting` aborts.
 */
export async function openBackend(
  config: Config,
  logger: Logger,
  stopWaiting = AbortSignal.timeout(LOCK_TIMEOUT),
): Promise<Backend | undefined> {
  const db = await openUnlessServed(config, logger, stopWaiting);
  if (!db) return undefined;
  const owner = config.clickhouse && !config.kafka ? new LogOwner(db) : undefined;
  const log = new WatchedLog(
    config.kafka
      ? await openKafkaLog(config.kafka, logger)
      : new EmbeddedLog(logTable(db, owner), logger),
  );
  const policyOf: Context['policyOf'] = (tuning) => tuningOf(parseInput(tuningSchema, tuning));
  return {
    db,
    log,
    owner,
    context: {
      db,
      append: appenderFor(log),
      problems: new Problems(),
      live: config.clickhouse !== undefined,
      sites: sitesOf(config),
      policyOf,
    },
    close: () =>
      log
        .close()
        .then(() => owner?.release())
        .finally(() => db.close()),
  };
}

/** Uses a store that no running instance has open. */
export async function withBackend<T>(
  config: Config,
  logger: Logger,
  use: (backend: Backend) => Promise<T>,
): Promise<T> {
  const backend = await openBackend(config, logger);
  if (!backend)
    throw new UserError(`A running stallwatch has ${config.dataDir} open. Stop it first.`);
  return use(backend).finally(() => backend.close());
}

/** The lock may be a short command's, or that of an instance which is still starting. */
async function openUnlessServed(
  config: Config,
  logger: Logger,
  stopWaiting: AbortSignal,
): Promise<Database | undefined> {
  for (let attempts = 1; ; attempts++) {
    if (!config.kafka && (await isServing(config.dataDir))) return undefined;
    try {
      return await openStore(config);
    } catch (error) {
      if (!(error instanceof DirectoryInUse) || !(await pause(SECOND / 2, stopWaiting)))
        throw error;
      if (attempts % 120 === 1)
        logger.warn({}, `Waiting for another stallwatch command to finish with ${config.dataDir}`);
    }
  }
}

/**
 * Folds an embedded log to its end while no instance runs. It updates the tables, and sends no
 * notification.
 */
export async function catchUp({ db, log }: Backend, logger: Logger): Promise<void> {
  const end = await logTable(db).end();
  const folded = await new SnapshotStore(db).latest('alerter');
  const isFolded = ({ topic, position }: SnapshotInfo): boolean =>
    topic === '' && position.offset + 1 >= end;
  if (end === 0 || (folded.length > 0 && folded.every(isFolded))) return;
  const done = new AbortController();
  const problems = new Problems();
  const projector = new Projector({ db, logger, problems, stopping: AbortSignal.abort() });
  const onProgress = ({ offset }: Position): void => {
    if (offset + 1 >= end) done.abort();
  };
  await follow(
    {
      log,
      logger,
      problems,
      snapshots: new SnapshotStore(db),
      archive: new Archive(db),
      vendors: VENDORS,
      followers: [passiveAlerter, projector],
      sites: [],
      onProgress,
    },
    done.signal,
  );
  await projector.flush();
}

/** Always embedded, whatever the configuration says: a replay must not reach a live log. */
export async function openForReplay(config: Config): Promise<Backend> {
  const backend = await openBackend(embeddedIn(config.dataDir, config), createLogger('error'));
  if (backend && (await logTable(backend.db).end()) === 0 && !(await historySpan(backend.db)).from)
    return backend;
  await backend?.close();
  throw new UserError(
    `${config.dataDir} already holds history, and a replay would be mixed into it. Give a new directory.`,
  );
}
