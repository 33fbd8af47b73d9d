// A poll's reading, as it bears on what a pipeline waits for.
import type { Observation, Reading } from '@stallwatch/core';

/**
 * A reading as it bears on the version that was submitted last, which is what a pipeline waits for. Whoever
 * ships a fix knows that the version before it failed and crashes. And a version that was rolled back has
 * failed, however well the older one runs.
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
      ? {
          ...one,
          phase: one.phase === 'finished' ? 'finished' : 'removing',
          attempt: undefined,
          inVain: undefined,
        }
      : one;
  };
  return { ...reading, observed: reading.observed.map(judge) };
}

/** A reading as it would be if the canaries that wait for a person were all that was wanted. */
export function asPromoted(reading: Reading): Reading {
  const isReady = (one: Observation): boolean =>
    one.role === 'rollout' &&
    (one.phase === 'waiting' ||
      // A rollout that is paused part-way is how Kubernetes has a canary.
      (one.phase === 'suspended' &&
        one.groups.every(({ placed, working }) => working >= Math.max(1, placed))));
  const ready = new Set(reading.observed.filter(isReady).map(({ parent }) => parent));
  const judge = (one: Observation): Observation => {
    if (isReady(one)) return { ...one, phase: 'finished' };
    const isHeldBack =
      one.role === 'replica' ? ready.has(one.parent) : one.role === 'workload' && ready.has(one.id);
    return isHeldBack && 'updating' in one ? { ...one, updating: undefined } : one;
  };
  return { ...reading, observed: reading.observed.map(judge) };
}

/** A run is a part of the job that launches it, unless it is asked for by its own name. Then it stands alone. */
export function withRunsApart(reading: Reading, names: string[]): Reading {
  const apart = (one: Observation): Observation =>
    one.role === 'workload' &&
    one.wanted === 'done' &&
    (names.includes(one.name) || names.includes(one.ref ?? ''))
      ? { ...one, parent: one.scope }
      : one;
  return { ...reading, observed: reading.observed.map(apart) };
}

/** A run that was dispatched on request stands alone. To wait until its job is done is to wait for the last of them. */
export function withDispatchedRuns(reading: Reading): Reading {
  const launchers = reading.observed.filter((one) => one.role === 'workload' && one.launcher);
  const adopted = (one: Observation): Observation => {
    const isRunOf = ({ scope, ref }: Observation) =>
      scope === one.scope && one.ref?.startsWith(`${ref ?? ''}/`);
    const launcher = one.wanted === 'done' && launchers.find(isRunOf);
    return launcher ? { ...one, parent: launcher.id } : one;
  };
  return { ...reading, observed: reading.observed.map(adopted) };
}
