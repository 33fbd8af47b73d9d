import { comparePositions, UserError, type Position } from '@stallwatch/core';
import { describeError, retry } from '@stallwatch/runtime';
import type { FollowOptions } from './follower.ts';
import { PoisonEvent, type Quarantine } from './quarantine.ts';
import { unlessDamaged } from './resume.ts';
import type { SiteFold } from './siteFold.ts';

interface Range {
  after?: Position;
  last: Position;
  quarantine: Quarantine;
  stop: AbortSignal;
}

/** Folds a site's archived events that follow `after`, up to `last`. */
export async function readArchive(
  options: FollowOptions,
  fold: SiteFold,
  { after, last, quarantine, stop }: Range,
): Promise<void> {
  const { site } = fold;
  let reached = after;
  const readOn = async (): Promise<void> => {
    for await (const { event, position } of options.archive.events(site.name, reached)) {
      if (comparePositions(position, last) > 0) return;
      reached = position;
      if (quarantine.reasonFor(event)) continue;
      for (const follower of options.followers) await follower.ready?.();
      fold.applyArchived(event, position);
    }
  };
  const onError = (error: unknown): void => {
    if (error instanceof PoisonEvent || error instanceof UserError) throw error;
    const reason = describeError(error);
    options.logger.warn({}, `Cannot read the archive, trying again: ${reason}`);
  };
  await retry(() => unlessDamaged(options, 'the archive', readOn), { signal: stop, onError });
  // The archive leaves out the gateways' rolls, so without this every agent would seem lost.
  if (reached !== after) site.liveAgents.hearAll(site.now);
}
