// A pod stays `Running` through a crash loop, and `Pending` through a failed pull. Only its containers tell.
import { LONG_RUN, SLOW_LOOP, trialAfter, TRIES, USELESS_RUN } from '../crashLoops.ts';
import { instant, lookUp } from '../wire.ts';
import type { Cluster } from './cluster.ts';
import { crashCause, describeEnding } from './diagnoses/crashes.ts';
import { failedPull, missingConfig, THIRD_TRY } from './diagnoses/starts.ts';
import { isOfHook } from './logs.ts';
import { specOf } from './objects.ts';
import type { Crash, State } from './podState.ts';
import type { ContainerStatus, Pod } from './schema.ts';
import { STARTING } from './statuses.ts';

/** The reasons for which a container waits between one crash and the next. */
const AFTER_CRASH = ['CrashLoopBackOff', 'RunContainerError', 'PostStartHookError'];

export const containersOf = ({ status }: Pod): ContainerStatus[] =>
  status.initContainerStatuses
    ? [...status.initContainerStatuses, ...(status.containerStatuses ?? [])]
    : (status.containerStatuses ?? []);

/** A container's last end, unless that was as wanted. A clean exit is a crash for one that should keep running. */
export function lastCrash(pod: Pod, container: ContainerStatus): Crash | undefined {
  const ending = container.state?.terminated ?? container.lastState?.terminated;
  if (!ending) return undefined;
  const spec = specOf(pod, container);
  const isInit = pod.status.initContainerStatuses?.includes(container);
  const shouldRun =
    (isInit ? spec?.restartPolicy : (pod.spec.restartPolicy ?? 'Always')) === 'Always';
  const isSidecarDone = isInit && pod.status.phase !== 'Running' && pod.status.phase !== 'Pending';
  if (isSidecarDone || (ending.exitCode === 0 && !shouldRun)) return undefined;
  const finishedAt = instant(ending.finishedAt) ?? 0;
  const ranFor = finishedAt - (instant(ending.startedAt) ?? finishedAt);
  return { container, spec, ending, ranFor, isInit };
}

/** That of the first container that has one. */
export const crashIn = (pod: Pod): Crash | undefined =>
  containersOf(pod).flatMap((one) => lastCrash(pod, one) ?? [])[0];

/** What a container that has crashed says of its pod. */
export function crashed(pod: Pod, crash: Crash, cluster: Cluster): Partial<State> {
  const { name, restartCount, state } = crash.container;
  const message = describeEnding(crash);
  const probed = lookUp(cluster.data.probes?.log ?? {}, pod.metadata.uid ?? '');
  const cause = crashCause(pod, crash, cluster);
  return {
    message,
    attempt: { kind: 'container', name },
    restarts: restartCount || undefined,
    log:
      probed?.container === name
        ? { name: `the log of container ${name}`, text: probed.text }
        : cluster.log(`the log of container ${name}`, crash.ending.message),
    ...cause,
    // Between runs, `kubectl logs` gives the last one by itself, and the one before may have been cleaned away.
    detail: { container: name, previous: Boolean(state?.running), ...cause?.detail },
  };
}

export interface Fault {
  state: State;
  /** It does its work between crashes. */
  mayServe?: boolean;
}

/** The first container of a live pod that cannot start, or that keeps crashing. */
export function faultIn(pod: Pod, cluster: Cluster): Fault | undefined {
  for (const container of containersOf(pod)) {
    const state = cannotStart(pod, container, cluster);
    const fault = state ? { state } : crashLoop(pod, container, cluster);
    if (fault) return fault;
  }
  return undefined;
}

function cannotStart(pod: Pod, container: ContainerStatus, cluster: Cluster): State | undefined {
  const { reason, message } = container.state?.waiting ?? {};
  if (!reason || STARTING.includes(reason)) return undefined;
  if (AFTER_CRASH.includes(reason) && lastCrash(pod, container)) return undefined;
  if (/Image|Registry|Signature/.test(reason)) return failedPull(pod, container, cluster);
  // How it ended is unknown if the dead container has been removed, or only a table was saved.
  if (reason === 'CrashLoopBackOff')
    return {
      ...{ phase: 'failed', status: reason, message: message ?? reason },
      attempt: { kind: 'container', name: container.name },
      detail: { container: container.name, previous: true },
    };
  const error = `container ${container.name} cannot start: ${(!isOfHook(reason) && message) || reason}`;
  const inVain = cluster.ageOf(pod.status.startTime) >= THIRD_TRY || undefined;
  return {
    phase: 'failed',
    status: reason,
    message: error,
    error,
    inVain,
    ...missingConfig(pod, error),
  };
}

function crashLoop(pod: Pod, container: ContainerStatus, cluster: Cluster): Fault | undefined {
  const crash = lastCrash(pod, container);
  if (!crash) return undefined;
  const { running, terminated } = container.state ?? {};
  const { ranFor } = crash;
  const crashes = (container.restartCount ?? 0) + Number(!running);
  const upFor = cluster.ageOf(running?.startedAt);
  // Its pod goes on if it has another container, and nothing restarts this one.
  const isForGood = Boolean(terminated) && pod.spec.restartPolicy === 'Never';
  const isQuick = crashes >= 2 && ranFor <= LONG_RUN && upFor <= trialAfter(crash);
  const isSlow =
    crashes >= 3 &&
    cluster.ageOf(pod.status.startTime) / crashes <= SLOW_LOOP &&
    Math.max(ranFor, upFor) <= SLOW_LOOP &&
    upFor <= 2 * ranFor;
  if (!isForGood && !isQuick && !isSlow) return undefined;
  const status = isForGood ? (crash.ending.reason ?? 'Error') : 'CrashLoopBackOff';
  const state = crashed(pod, crash, cluster);
  // Only the last end or two are on record, and the kubelet's backoff shows that they came in a row.
  const isBackingOff = container.state?.waiting?.reason === 'CrashLoopBackOff';
  const isRepeated = isQuick && isBackingOff && crashes >= TRIES;
  return {
    state: { phase: 'failed', status, ...state, inVain: state.inVain ?? (isRepeated || undefined) },
    mayServe: Math.max(ranFor, upFor) >= USELESS_RUN,
  };
}

/** A container that has crashed once, and has yet to show that it is over it. */
export function onTrial(pod: Pod, cluster: Cluster): Crash | undefined {
  for (const container of containersOf(pod)) {
    const crash = lastCrash(pod, container);
    if (crash && cluster.ageOf(container.state?.running?.startedAt) <= trialAfter(crash))
      return crash;
  }
  return undefined;
}
