import { UserError } from '@stallwatch/core';
import { describeError, retry } from '@stallwatch/runtime';
import type { Partition, Reader } from '../log.ts';
import { groupOf, type FollowOptions } from './follower.ts';
import { PartitionFold } from './partitionFold.ts';
import { MAX_SET_ASIDE, withQuarantine, type Quarantine } from './quarantine.ts';
import { loadStart } from './resume.ts';

/**
 * Folds the log for `followers` until `signal` aborts. It resumes from snapshots and saves new
 * ones.
 */
export function follow(options: FollowOptions, signal: AbortSignal): Promise<void> {
  return withQuarantine((quarantine) => {
    reportHalted(options, quarantine);
    return subscribe(options, quarantine, signal);
  });
}

async function subscribe(
  options: FollowOptions,
  quarantine: Quarantine,
  signal: AbortSignal,
): Promise<void> {
  const { log, logger, problems, sites } = options;
  const group = groupOf(options);
  const failed = new AbortController();
  const stop = AbortSignal.any([signal, failed.signal]);
  const subject = `${group} state`;
  /** The outage lasts while any partition that is still ours has failed to load. */
  const failing = new Set<Partition>();
  const open = async (partition: Partition, revoked: AbortSignal): Promise<Reader> => {
    const onError = (error: unknown): void => {
      if (error instanceof UserError || revoked.aborted) throw error;
      const text = describeError(error);
      logger.warn({}, `Cannot load the saved state, trying again: ${text}`);
      failing.add(partition);
      problems.raise({ subject, kind: 'outage', title: `cannot start its ${group}`, text });
    };
    try {
      const start = await retry(() => loadStart(options, partition), { signal: revoked, onError });
      revoked.throwIfAborted();
      return new PartitionFold(options, { partition, start, quarantine, stop, failed });
    } finally {
      if (failing.delete(partition) && failing.size === 0) problems.clear(subject);
    }
  };
  await log.subscribe({ group, sites, open }, stop).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  failed.signal.throwIfAborted();
}

function reportHalted(options: FollowOptions, { halted }: Quarantine): void {
  const group = groupOf(options);
  for (const [site, reason] of halted) {
    const text = `Its ${group} set aside over ${MAX_SET_ASIDE} events in an hour, the last because ${reason}. The rest wait in the log. Report this fault with the rows of the view \`rejected\`, and restart to try again.`;
    options.logger.error({ site }, `Stopped following site ${site}. ${text}`);
    options.problems.raise({
      subject: `${group} of ${site}`,
      kind: 'fault',
      title: `has stopped following site ${site}`,
      text,
    });
  }
}
