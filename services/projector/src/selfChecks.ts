import { DAY, MINUTE } from '@stallwatch/core';
import type { Log } from '@stallwatch/log';
import { describeError, monotonic, pause, type Logger, type Problems } from '@stallwatch/runtime';
import {
  MAX_CHECKED_BYTES,
  CHECKSUM_SUBJECT,
  corruptParts,
  findDamage,
  type Damage,
  type Database,
} from '@stallwatch/store';

const SUBJECT = 'store';

/**
 * Checks every minute for parts that ClickHouse has detached as broken, since queries silently skip
 * them. It verifies checksums daily, and whenever damage has been seen.
 */
export async function watchForDamage(
  { db, logger, problems }: { db: Database; logger: Logger; problems: Problems },
  signal: AbortSignal,
): Promise<void> {
  let reported = '';
  let readAt = monotonic();
  const look = async (): Promise<Damage[]> => {
    const suspect =
      reported !== '' || problems.list().some(({ subject }) => subject === CHECKSUM_SUBJECT);
    if (!suspect && monotonic() - readAt < DAY) return findDamage(db);
    readAt = monotonic();
    return findDamage(db, await corruptParts(db, MAX_CHECKED_BYTES));
  };
  do {
    // A database that is down is reported by whatever writes to it.
    const damage = await look().catch(() => undefined);
    if (!damage) continue;
    const text = damage.map((one) => one.text).join('. ');
    const kind = damage.some(({ affectsQueries }) => affectsQueries) ? 'fault' : 'warning';
    if (text) problems.raise({ subject: SUBJECT, kind, title: 'has damaged history', text });
    else problems.clear(SUBJECT);
    if (text && text !== reported) logger.error({}, text);
    reported = text;
  } while (await pause(MINUTE, signal));
}

/**
 * Warns if the projector cannot read Kafka, as with a missing ACL on its group. The alerter's
 * watchdog would miss that, since its own events still flow.
 */
export async function watchLog(
  { log, problems, tickEvery }: { log: Log; problems: Problems; tickEvery: number },
  signal: AbortSignal,
): Promise<void> {
  const problem = { subject: 'history', kind: 'warning', title: 'is storing no history' } as const;
  while (await pause(4 * tickEvery, signal)) {
    await log.ping().then(
      () => problems.clear(problem.subject),
      (error: unknown) => problems.raise({ ...problem, text: describeError(error) }),
    );
  }
}
