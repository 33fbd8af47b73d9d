import { MINUTE, type Subject } from '@stallwatch/core';
import type { Finding } from '../rule.ts';

/** Longer than a replica takes to be restarted or replaced. */
const IMPACT_AFTER = 2 * MINUTE;

/** From when a workload with no working replica is critical. A first rollout keeps its own deadline. */
export const outageAt = ({ lead }: Subject): number | undefined =>
  lead.cameUp && lead.downSince !== undefined ? lead.downSince + IMPACT_AFTER : undefined;

/** From when a finding is critical for what it does to its workload, whatever its rule. */
export function criticalFrom(subject: Subject, { witnesses = [] }: Finding): number | undefined {
  const workload = subject.is('workload');
  const hasFailedRollout = witnesses.some(
    (one) => one.role === 'rollout' && one.phase === 'failed',
  );
  if (!workload?.groups || !hasFailedRollout) return outageAt(subject);
  // Nothing will try again, so a shortage lasts, and a workload that has never worked stays down.
  return workload.cameUp ? workload.shortSince && workload.shortSince + IMPACT_AFTER : 0;
}
