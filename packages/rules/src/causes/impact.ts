import { MINUTE, type Subject } from '@stallwatch/core';
import type { Finding } from '../rule.ts';

/** Longer than a replica takes to be restarted or replaced. */
const IMPACT_AFTER = 2 * MINUTE;

/** When a workload with no working replica turns critical. One that has never worked keeps its rule's deadline. */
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
  // Nothing retries a failed rollout, so any shortage turns critical, and at once if the workload has never worked.
  return workload.cameUp || workload.partial
    ? workload.shortSince && workload.shortSince + IMPACT_AFTER
    : 0;
}
