import type { Observation, Reading } from '@stallwatch/core';

/**
 * A reading as it bears on the version that was submitted last, which is what a pipeline waits for. Whoever
 * ships a fix knows that the version before it failed and crashes. And a version that was rolled back has
 * failed, however well the older one runs, as has one that is tried again in vain.
 */
export function lastSubmitted(reading: Reading): Reading {
  const updating = new Set(
    reading.observed.flatMap((one) => (one.role === 'workload' && one.updating ? one.id : [])),
  );
  const judge = (one: Observation): Observation => {
    if (one.role === 'rollout' && one.phase === 'failed') {
      return one.followedBy === 'a new version'
        ? { ...one, phase: 'stopped' }
        : { ...one, order: Number.MAX_SAFE_INTEGER / 2 + (one.order ?? 0) };
    }
    const isOutgoing =
      one.role === 'replica' && !one.permanent && (one.updating ?? updating.has(one.parent ?? ''));
    return isOutgoing && (one.phase === 'failed' || one.attempt)
      ? { ...one, phase: one.phase === 'finished' ? 'finished' : 'removing', attempt: undefined }
      : one.inVain
        ? { ...one, final: true }
        : one;
  };
  return { ...reading, observed: reading.observed.map(judge) };
}
