import {
  groupBy,
  groupsDown,
  isAmiss,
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

/** Whether it has a group with no working replica. One that has never worked keeps its rule's deadline. */
export const isDown = ({ cameUp, downSince }: Resource): boolean =>
  cameUp === true && downSince !== undefined;

/**
 * The outages that a subject's alert tells of: a workload's own, those that a lost machine has caused, and that of
 * the StatefulSet whose pod a unit is.
 */
function workloadsDown(site: Site, subject: Subject): Resource[] {
  if (subject.is('workload')) return subject.parts('workload').filter(isDown);
  const replicas = subject.isMachine
    ? subject.machines
        .flatMap(({ id }) => site.dependents(id, 'replica'))
        .filter(({ phase }) => phase === 'lost')
    : subject.parts('replica').filter(isAmiss);
  const parents = replicas.flatMap(({ permanent, parent }) =>
    permanent ? [] : (site.get(parent) ?? []),
  );
  return unique(parents).filter(isDown);
}

/** When such an outage turns critical. */
export function downCriticalAt(site: Site, subject: Subject): number | undefined {
  const times = workloadsDown(site, subject).flatMap(({ downSince }) => downSince ?? []);
  return times.length > 0 ? Math.min(...times) + IMPACT_AFTER : undefined;
}

/** From when a finding is critical for what it does to its workload, whatever its rule. `downAt` is its `downCriticalAt`. */
export function criticalFrom(
  subject: Subject,
  { witnesses = [] }: Finding,
  downAt: number | undefined,
): number | undefined {
  const workload = subject.is('workload');
  const hasFailedRollout = witnesses.some(
    (one) => one.role === 'rollout' && one.phase === 'failed',
  );
  if (!workload?.groups || workload.onEveryNode || !hasFailedRollout) return downAt;
  // Nothing retries a failed rollout, so any shortage turns critical, and at once if a group has never worked.
  const hasNeverWorked = !workload.cameUp || groupsDown(workload.groups).some((one) => !one.cameUp);
  return !hasNeverWorked || workload.partial
    ? workload.shortSince && workload.shortSince + IMPACT_AFTER
    : 0;
}

export function describeImpact(site: Site, subject: Subject): string | undefined {
  if (!isDown(subject.lead)) {
    const names = workloadsDown(site, subject).map(({ name }) => name);
    return names.length > 0 ? `It leaves ${listOf(names)} with no working replica.` : undefined;
  }
  const { groups = [] } = subject.is('workload') ?? {};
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
