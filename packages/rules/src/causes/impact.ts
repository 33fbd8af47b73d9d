import {
  groupBy,
  groupsDown,
  listOf,
  MINUTE,
  reasonFor,
  unique,
  type Resource,
  type Site,
  type Subject,
} from '@stallwatch/core';
import type { Finding } from '../rule.ts';
import { sentences } from '../wording.ts';

/** Longer than a replica takes to be restarted or replaced. */
export const IMPACT_AFTER = 2 * MINUTE;

/** When a workload that has a group with no working replica turns critical. One that has never worked keeps its rule's deadline. */
export const downCriticalAt = ({ lead }: Subject): number | undefined =>
  lead.cameUp && lead.downSince !== undefined ? lead.downSince + IMPACT_AFTER : undefined;

/** From when a finding is critical for what it does to its workload, whatever its rule. */
export function criticalFrom(subject: Subject, { witnesses = [] }: Finding): number | undefined {
  const workload = subject.is('workload');
  const hasFailedRollout = witnesses.some(
    (one) => one.role === 'rollout' && one.phase === 'failed',
  );
  if (!workload?.groups || workload.onEveryNode || !hasFailedRollout)
    return downCriticalAt(subject);
  // Nothing retries a failed rollout, so any shortage turns critical, and at once if a group has never worked.
  const hasNeverWorked = !workload.cameUp || groupsDown(workload.groups).some((one) => !one.cameUp);
  return !hasNeverWorked || workload.partial
    ? workload.shortSince && workload.shortSince + IMPACT_AFTER
    : 0;
}

/** The workloads that a lost machine has left with no working replica. Its alert tells of them, in place of their own. */
export const workloadsDownWith = (site: Site, machine: Subject): Resource[] =>
  unique(
    machine.machines
      .flatMap(({ id }) => site.dependents(id, 'replica'))
      .filter(({ phase, permanent }) => phase === 'lost' && !permanent)
      .flatMap(({ parent }) => site.get(parent, 'workload') ?? []),
  ).filter(({ cameUp, downSince }) => cameUp && downSince !== undefined);

export function describeImpact(subject: Subject): string | undefined {
  const { groups = [] } = subject.is('workload') ?? {};
  if (downCriticalAt(subject) === undefined) return undefined;
  const down = groupsDown(groups).map(({ name }) => name);
  if (groups.every(({ working }) => working === 0)) return 'It has no working replica.';
  return `Its ${down.length > 1 ? `groups ${listOf(down)} have` : `group ${down.join()} has`} no working replica.`;
}

const MAX_OTHER_REASONS = 3;

/**
 * What else is wrong with a workload than its alert tells. It has one alert, so a group that crashes would
 * otherwise be lost behind one that cannot be placed.
 */
export function otherReasons(
  site: Site,
  subject: Subject,
  shown: Resource[],
  told = '',
): string | undefined {
  if (!subject.workload) return undefined;
  const sortOf = (one: Resource): string => (one.role === 'replica' && one.version) || one.id;
  const known = new Set(shown.filter(({ role }) => role !== 'workload').map(sortOf));
  const own = subject.parts('workload').filter(({ phase, flaw }) => phase === 'blocked' || flaw);
  const others = [...own, ...subject.replicas, ...subject.parts('attachment')].filter(
    (one) =>
      one.health === 'unwell' &&
      !known.has(sortOf(one)) &&
      !told.includes(one.flaw?.text ?? one.message ?? one.status),
  );
  return sentences(
    ...[...groupBy(others, sortOf).values()]
      .flatMap((alike) => alike.slice(-1))
      .slice(0, MAX_OTHER_REASONS)
      .map((one) => {
        const node = site.hostName(one);
        return `Also, ${one.kind} ${one.name}${node ? ` on ${node}` : ''}: ${reasonFor(one)}`;
      }),
  );
}
