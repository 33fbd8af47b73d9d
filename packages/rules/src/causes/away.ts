import {
  groupBy,
  key,
  type Machine,
  type Resource,
  type Site,
  type Subject,
} from '@stallwatch/core';

const isAway = ({ cordoned, phase }: Machine): boolean =>
  cordoned === true || phase === 'lost' || phase === 'stopped' || phase === 'provisioning';

/** The nodes of a workload's scheduler that take no work. */
const nodesAway = (site: Site, { source }: Resource): Machine[] =>
  site.memo(`away ${source}`, () => site.withKey(key.nodesOf(source), 'machine').filter(isAway));

/** The node with this id, if it still takes no work. */
export function nodeAway(site: Site, id: string): Machine | undefined {
  const node = site.get(id);
  return node?.role === 'machine' && isAway(node) ? node : undefined;
}

/** The nodes that take no work, and whose absence explains why a workload lacks replicas. */
export function nodesMissedBy(site: Site, workload: Subject): Machine[] {
  const away = nodesAway(site, workload.lead);
  if (away.length === 0) return [];
  // A replacement has the name of the replica that it replaces, so only the newest of each name counts.
  const latest = [...groupBy(workload.parts('replica'), ({ name }) => name).values()].flatMap(
    (some) => some.slice(-1),
  );
  const displaced = latest.filter(
    ({ phase }) => phase === 'finished' || phase === 'lost' || phase === 'removing',
  );
  const left = away.filter(({ id }) => displaced.some(({ host }) => host === id));
  if (left.length > 0) return left;
  const pinnedTo = workload.parts('workload').flatMap(({ blockage }) => blockage?.pinnedTo ?? []);
  return away.filter(({ id }) => pinnedTo.includes(id));
}
