import { groupBy, maxBy, unique, type Condition, type Group } from '@stallwatch/core';
import { lookUp } from '../wire.ts';
import { isLive } from './allocations.ts';
import type { JobParts } from './jobParts.ts';
import type { Replica } from './replicas.ts';
import { latestInEachSlot, type Job } from './schema.ts';

/**
 * Nomad's lists do not say how many replicas are wanted. The job's specification does. Until that is read, so
 * does the current deployment, for the groups that it changed.
 */
export function serviceState(
  job: Job,
  { deployments, allocations, specification }: JobParts,
  replicas: Replica[],
): Partial<Condition<'workload'>> {
  const latest = maxBy(deployments, ({ CreateIndex }) => CreateIndex);
  const counts = latest?.TaskGroups ?? {};
  const isCurrent =
    latest?.JobSpecModifyIndex === job.JobModifyIndex || latest?.Status === 'failed';
  // An older count may have been scaled down since. It still holds for replicas that nobody stopped.
  const notStopped = groupBy(
    latestInEachSlot(allocations).filter(
      (one) => one.DesiredStatus === 'run' || one.ClientStatus === 'lost',
    ),
    ({ TaskGroup }) => TaskGroup,
  );
  const present = groupBy(
    replicas.filter(
      ({ allocation, state }) =>
        isLive(allocation) || allocation.ClientStatus === 'running' || state.phase === 'failed',
    ),
    ({ allocation }) => allocation.TaskGroup,
  );
  const wantedIn = (name: string): number | undefined => {
    if (specification) return lookUp(specification.groups, name)?.count ?? 0;
    const total = lookUp(counts, name)?.DesiredTotal;
    const slots = notStopped.get(name)?.length;
    if (total !== undefined)
      return isCurrent ? total : total && (Math.min(total, slots ?? 0) || undefined);
    // A group that no deployment counts wants at least what has failed and was not stopped.
    const hasFailed = present.get(name)?.some((one) => one.allocation.ClientStatus === 'failed');
    return hasFailed ? slots : undefined;
  };
  const groups = unique([...Object.keys(specification?.groups ?? counts), ...present.keys()])
    .sort()
    .map((name) => ({ ...groupOf(name, present.get(name) ?? []), wanted: wantedIn(name) }));
  // An earlier version's success says nothing of a group that has just been added.
  const hasNewGroup = groups.some(({ name }) => !lookUp(counts, name) && !notStopped.has(name));
  const cameUp = latest?.Status === 'successful' && (isCurrent || !hasNewGroup);
  return { groups, cameUp: cameUp || undefined };
}

/** A system job wants a replica on each node that fits it, so the only shortage that shows is having none. */
export function systemState(
  job: Job,
  { specification }: JobParts,
  replicas: Replica[],
): Partial<Condition<'workload'>> {
  const group = groupOf(job.ID, replicas);
  const isScaledToZero =
    specification && Object.values(specification.groups).every(({ count }) => count === 0);
  return {
    groups: [{ ...group, wanted: isScaledToZero ? 0 : group.placed > 0 ? undefined : 1 }],
    onEveryNode: true,
  };
}

const groupOf = (name: string, replicas: Replica[]): Group => ({
  name,
  placed: replicas.filter(({ allocation }) => isLive(allocation)).length,
  working: replicas.filter(({ works }) => works).length,
});
