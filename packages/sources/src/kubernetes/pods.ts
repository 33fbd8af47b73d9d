import { MINUTE, SECOND } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import { instant, lookUp } from '../wire.ts';
import type { Cluster } from './cluster.ts';
import { crashed, crashIn, faultIn, onTrial } from './containers.ts';
import { describeProbe, failedProbe, probeLog } from './diagnoses/crashes.ts';
import { diagnosePlacement } from './diagnoses/placement.ts';
import { failedSetUp } from './diagnoses/starts.ts';
import { conditionOf, controllerOf, finalizersOf, isTrue, keyOf, specOf } from './objects.ts';
import type { State } from './podState.ts';
import type { Container, Pod } from './schema.ts';
import { POD_PHASES } from './statuses.ts';

/** For a new container to become ready, after its startup probe has passed and its own delay is over. */
const READY_WITHIN = 5 * MINUTE;
/** For a scheduler, a kubelet or an autoscaler to act on a pod. */
const SEEN_WITHIN = MINUTE;

export interface Replica {
  pod: Pod;
  state: State;
  /** It counts among its workload's working replicas. */
  works?: boolean;
  /** For one that cannot be placed: the nodes that might take it, if they took work. */
  away?: string[];
}

/** Whether it is neither over nor being deleted. */
export const isLive = ({ metadata, status }: Pod): boolean =>
  !metadata.deletionTimestamp && status.phase !== 'Succeeded' && status.phase !== 'Failed';

/** A pod that has never been ready has had that condition since it started. */
export function hasBeenReady(pod: Pod): boolean {
  const ready = conditionOf(pod, 'Ready');
  const changedAt = instant(ready?.lastTransitionTime) ?? 0;
  return isTrue(ready) || changedAt > (instant(pod.status.startTime) ?? Infinity) + SECOND;
}

/** Judges a pod by itself. `runsOnce` is for a Job's, whose readiness does not matter. */
export function judge(pod: Pod, cluster: Cluster, runsOnce = false): Replica {
  const { phase } = meaningOf(POD_PHASES, pod.status.phase);
  const status = pod.status.phase;
  const node = pod.spec.nodeName;
  const isOver = phase === 'finished' || phase === 'failed';
  const nodePhase = isOver ? undefined : cluster.nodePhases.get(node ?? '');
  if (nodePhase === 'stopped') return { pod, state: { phase: 'stopped', status: 'NodeShutDown' } };
  // Its containers go on reading as ready, since only the kubelet that is lost could say otherwise.
  if (phase === 'lost' || nodePhase === 'lost')
    return { pod, state: { phase: 'lost', status: 'NodeLost', message: 'its node is not ready' } };
  // One that is deleted as usual can pass through `Failed`, so this comes before its phase.
  if (pod.metadata.deletionTimestamp) return { pod, state: terminating(pod, cluster) };
  if (phase === 'failed') return { pod, state: failure(pod, cluster) };
  if (phase === 'finished' || phase === 'unknown') return { pod, state: { phase, status } };
  if (!node) return unscheduled(pod, cluster);

  const isReady = isTrue(conditionOf(pod, 'Ready'));
  const fault = faultIn(pod, cluster);
  if (fault) return { pod, state: fault.state, works: isReady && fault.mayServe };
  const state: State =
    phase === 'provisioning'
      ? starting(pod, cluster)
      : isReady || runsOnce
        ? { phase, status }
        : unready(pod, cluster);
  const trial = onTrial(pod, cluster);
  if (!trial || state.flaw || state.phase === 'failed') return { pod, state, works: isReady };
  const { message, detail } = crashed(pod, trial, cluster);
  const attempt = { kind: 'container', name: trial.container.name, running: true };
  return { pod, state: { ...state, message, detail, attempt }, works: isReady };
}

/** `deletionTimestamp` is the end of the grace period, which may be an hour away. Until then all is as wanted. */
function terminating(pod: Pod, cluster: Cluster): State {
  const { metadata } = pod;
  const status = 'Terminating';
  if (cluster.ageOf(metadata.deletionTimestamp) < SEEN_WITHIN) return { phase: 'finished', status };
  const held = finalizersOf(metadata);
  const [warning] = cluster
    .warningsOn('Pod', metadata)
    .filter((one) => one.reason === 'FailedKillPod');
  return {
    phase: 'removing',
    status,
    since: instant(metadata.deletionTimestamp),
    message: warning?.message ?? undefined,
    diagnosis: {
      text:
        held ?? 'Its grace period is over, and its kubelet has not confirmed that it has stopped',
    },
    detail: { suspect: held && 'finalizer' },
  };
}

/** A pod that was evicted, or that its node refused, has a reason of its own. */
function failure(pod: Pod, cluster: Cluster): State {
  const { reason, message } = pod.status;
  const crash = crashIn(pod);
  const since = instant(crash?.ending.finishedAt);
  if (reason || !crash)
    return {
      phase: 'failed',
      status: reason ?? 'Failed',
      message: message ?? undefined,
      attempt: { kind: 'pod', name: reason ?? '' },
    };
  return { phase: 'failed', status: 'Failed', since, ...crashed(pod, crash, cluster) };
}

/** Its node was shut down, or a more important pod needed its place. */
const MADE_WAY = ['Terminated', 'NodeShutdown', 'Shutdown', 'Preempting'];

/**
 * For a pod that has failed, and whose place another has. Crashes and evictions still count against its node, but
 * one reboot that ends thirty pods is not thirty failures.
 */
export function markReplaced({ state }: Replica): void {
  Object.assign(state, { phase: 'finished', log: undefined });
  if (MADE_WAY.includes(state.status)) state.attempt = undefined;
}

/** The same for the pods of one ReplicaSet, StatefulSet or Job. */
export const siblingsOf = ({ metadata }: Pod): string =>
  `${metadata.namespace}/${controllerOf(metadata)?.name ?? metadata.name}`;

export const isUnschedulable = (pod: Pod): boolean =>
  conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable' && isLive(pod);

function unscheduled(pod: Pod, cluster: Cluster): Replica {
  const { reason, message } = conditionOf(pod, 'PodScheduled') ?? {};
  const pending = {
    phase: 'provisioning',
    status: 'Pending',
    since: instant(pod.metadata.creationTimestamp),
  } as const;
  const isLate = cluster.ageOf(pod.metadata.creationTimestamp) >= SEEN_WITHIN;
  if (reason === 'SchedulingGated')
    return { pod, state: { phase: 'waiting', status: reason, message: message ?? undefined } };
  if (!isUnschedulable(pod)) {
    const scheduler = pod.spec.schedulerName ?? 'default-scheduler';
    const title = `The scheduler ${scheduler} does not place pods`;
    const diagnosis = {
      text: `${title}. Probably it is not running`,
      shared: { key: `scheduler ${scheduler}`, title },
    };
    const why = message
      ? { message }
      : {
          message: 'no scheduler has looked at it',
          diagnosis,
          detail: { suspect: 'control plane' },
        };
    return { pod, state: { ...pending, ...(isLate && why) } };
  }
  const { away, inVain, ...why } = diagnosePlacement(pod, message ?? '', cluster);
  if (lookUp(cluster.data.probes?.scaleUp ?? {}, siblingsOf(pod)))
    return {
      pod,
      state: { ...pending, message: `an autoscaler is adding a node for it. ${why.message}` },
    };
  const state = { ...pending, phase: 'blocked', status: 'Unschedulable', ...why } as const;
  return { pod, away, state: { ...state, inVain: (isLate && inVain) || undefined } };
}

function starting(pod: Pod, cluster: Cluster): State {
  const init = pod.status.initContainerStatuses ?? [];
  const done = init.filter(({ ready, started, state }) => state?.terminated ?? (ready && started));
  const running = init.find((one) => one.state?.running && !done.includes(one));
  if (running)
    return {
      phase: 'provisioning',
      status: 'Pending',
      stage: `init container ${running.name}`,
      message: `init container ${running.name} has not finished`,
      detail: { container: running.name },
    };
  return {
    phase: 'provisioning',
    status: 'Pending',
    stage: 'creating containers',
    ...failedSetUp(pod, cluster),
  };
}

function unready(pod: Pod, cluster: Cluster): State {
  const container = pod.status.containerStatuses?.find(({ ready }) => !ready);
  const { message } = conditionOf(pod, 'Ready') ?? {};
  const running = { phase: 'running', status: 'Running' } as const;
  const notReady = { phase: 'provisioning', status: 'Running', stage: 'not ready' } as const;
  if (!container) {
    // Only a readiness gate, or the node's controller, overrules the containers.
    const text =
      message || 'it is not ready though its containers are, so probably its node is lost';
    const isNew = !hasBeenReady(pod) && cluster.ageOf(pod.status.startTime) < READY_WITHIN;
    return isNew ? notReady : { ...running, flaw: { text } };
  }
  const { name, started, state } = container;
  const startedAt = state?.running?.startedAt;
  const probes = started === false ? ['startup'] : ['readiness'];
  const failed = failedProbe(pod, container, { probes, since: instant(startedAt) ?? 0, cluster });
  const text = failed
    ? describeProbe(failed, name)
    : `container ${name} does not pass its ${probes.join()} probe`;
  const evidence = { log: failed && probeLog(failed, cluster), detail: { container: name } };
  const spec = specOf(pod, container);
  const delay = (spec?.readinessProbe?.initialDelaySeconds ?? 0) * SECOND;
  const turnedAt = instant(conditionOf(pod, 'Ready')?.lastTransitionTime) ?? 0;
  const wasReady = turnedAt > (instant(startedAt) ?? Infinity) + SECOND;
  const isLate = started !== false && cluster.ageOf(startedAt) >= READY_WITHIN + delay;
  if (wasReady || isLate) return { ...running, flaw: { text }, ...evidence };
  const stallsAfter = timeToStart(spec) + delay + READY_WITHIN;
  return { ...notReady, stallsAfter, ...(failed && { message: text, ...evidence }) };
}

/** What its startup probe allows, such as an hour for a database to replay its log. After that it is restarted. */
function timeToStart(spec: Container | undefined): number {
  if (!spec?.startupProbe) return 0;
  const { initialDelaySeconds, periodSeconds, failureThreshold } = spec.startupProbe;
  return ((initialDelaySeconds ?? 0) + (periodSeconds ?? 10) * (failureThreshold ?? 3)) * SECOND;
}

/** The id by which a pod or a StatefulSet that Juju made finds its unit or application. */
export const jujuModelOf = ({
  metadata: { annotations },
}: Pick<Pod, 'metadata'>): string | undefined =>
  annotations?.['model.juju.is/id'] ?? annotations?.['juju.io/model'] ?? undefined;

/** Without a `parent` it is a subject of its own. */
export function addPod(
  { pod, state }: Replica,
  parent: string | undefined,
  cluster: Cluster,
): void {
  const { metadata, spec } = pod;
  const scope = cluster.scopeOf(metadata);
  const model = parent && jujuModelOf(pod);
  cluster.reading.add({
    id: cluster.reading.id('pod', keyOf(metadata)),
    role: 'replica',
    kind: 'pod',
    name: metadata.name,
    parent: parent ?? scope,
    scope,
    host: spec.nodeName ? cluster.nodeId(spec.nodeName) : undefined,
    order: instant(metadata.creationTimestamp),
    permanent: parent ? undefined : true,
    labels: parent ? undefined : (metadata.labels ?? undefined),
    identity: model ? `${model}/pod/${metadata.name}` : undefined,
    ...state,
  });
}
