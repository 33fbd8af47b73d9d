import { UserError } from '@stallwatch/core';
import { describeError, retry } from '@stallwatch/runtime';
import type { Partition, Reader } from '../log.ts';
import { groupOf, type FollowOptions } from './follower.ts';
import { PartitionFold } from './partitionFold.ts';
import { MOST_SET_ASIDE, withQuarantine, type Quarantine } from './quarantine.ts';
import { loadStart } from './resume.ts';

/** Folds the log for `followers` until `signal` aborts, resuming from snapshots and leaving new ones. */
export function follow(following: FollowOptions, signal: AbortSignal): Promise<void> {
  return withQuarantine((quarantine) => {
    reportHalted(following, quarantine);
    return subscribe(following, quarantine, signal);
  });
}

async function subscribe(
  following: FollowOptions,
  quarantine: Quarantine,
  signal: AbortSignal,
): Promise<void> {
  const { log, logger, problems } = following;
  const group = groupOf(following);
  const failed = new AbortController();
  const stop = AbortSignal.any([signal, failed.signal]);
  const subject = `${group} state`;
  const onError = (error: unknown): void => {
    if (error instanceof UserError) throw error;
    const text = describeError(error);
    logger.warn({}, `Cannot load the saved state, trying again: ${text}`);
    problems.raise({ subject, kind: 'outage', title: `cannot start its ${group}`, text });
  };
  const open = async (partition: Partition): Promise<Reader> => {
    const start = await retry(() => loadStart(following, partition), { signal: stop, onError });
    problems.clear(subject);
    return new PartitionFold(following, { partition, start, quarantine, stop, failed });
  };
  await log.subscribe(group, open, stop).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  failed.signal.throwIfAborted();
}

function reportHalted(following: FollowOptions, { halted }: Quarantine): void {
  const group = groupOf(following);
  for (const [site, reason] of halted) {
    const text = `Its ${group} set aside over ${MOST_SET_ASIDE} events in an hour, the last because ${reason}. The rest wait in the log. Report this fault with the rows of the view \`rejected\`, and restart to try again.`;
    following.logger.error({ site }, `Stopped following site ${site}. ${text}`);
    following.problems.raise({
      subject: `${group} of ${site}`,
      kind: 'fault',
      title: `has stopped following site ${site}`,
      text,
    });
  }
}
