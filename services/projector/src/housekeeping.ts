import { HOUR, MINUTE } from '@stallwatch/core';
import { describeError, pause, type Logger } from '@stallwatch/runtime';
import { expire, pruneSnapshotsAndLog, type Database } from '@stallwatch/store';

/** Every hour, drops replaced snapshots and expired history. Replicas may all do so at once. */
export async function runHousekeeping(
  { db, logger, retention }: { db: Database; logger: Logger; retention: () => number },
  signal: AbortSignal,
): Promise<void> {
  for (let wait = MINUTE; await pause(wait, signal); wait = HOUR) {
    try {
      await expire(db, retention());
      await pruneSnapshotsAndLog(db, Date.now());
    } catch (error) {
      logger.warn(
        {},
        `Could not expire old history, and will try again in an hour: ${describeError(error)}`,
      );
    }
  }
}
