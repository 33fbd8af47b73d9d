import {
  firstRead,
  formatDuration,
  groupBy,
  isMachine,
  listOf,
  MINUTE,
  truncate,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { filterPaced } from '@stallwatch/runtime/pace';
import { md } from './markdown.ts';

/** A drain and a reboot take less. */
const LONG = 30 * MINUTE;
const NAMED = 10;

export interface SetAside {
  record: Resource;
  forMs: number;
  /** It was out of service at the first poll, and may have been for much longer. */
  wasFound: boolean;
}

/** What people took out of service long ago, the latest first. It is as wanted, so no alert reminds them of it. */
export async function outOfServiceIn(sites: Site[]): Promise<SetAside[]> {
  const found: SetAside[] = [];
  for (const site of sites)
    for (const record of await filterPaced(site.all(), (one) => isOutOfService(site, one))) {
      const since = record.cordonedSince ?? record.since;
      const [forMs, wasFound] = [site.now - since, since === firstRead(site, record)];
      if (wasFound || forMs >= LONG) found.push({ record, forMs, wasFound });
    }
  return found.sort((a, b) => a.forMs - b.forMs);
}

function isOutOfService(site: Site, record: Resource): boolean {
  const { role, phase, health, wanted, parent } = record;
  if (health === 'unwell' || phase === 'finished' || phase === 'gone') return false;
  // A machine that is waiting, and is wanted so, is in a rescue system. One that is off may be a team's own affair.
  if (isMachine(record))
    return (
      record.cordoned ?? (phase === 'offline' || (phase === 'waiting' && wanted === 'stopped'))
    );
  // Each node lists the drivers that it was never given, and nobody set those aside.
  const isShared = role === 'domain' || (role === 'component' && !isMachine(site.get(parent)));
  return isShared && phase === 'offline';
}

/** One line for all that a source has in the same state, so that a rack of new machines cannot bury one node. */
export function outOfServiceItems(all: SetAside[]): string[] {
  const stateOf = ({ record }: SetAside): string =>
    `${record.source}, ${record.kind} ${record.status}${record.cordonedSince ? ' and given no new work' : ''}`;
  return [...groupBy(all, stateOf)].map(([state, some]) => {
    const names = some.map(
      ({ record, forMs, wasFound }) =>
        `${truncate(record.name, 60)} for ${wasFound ? 'at least ' : ''}${formatDuration(forMs)}`,
    );
    const reason = some.length === 1 && some[0]?.record.message;
    return `- ${md(`${state}: ${listOf(names, NAMED)}${reason ? ` (${truncate(reason, 200)})` : ''}`)}`;
  });
}
