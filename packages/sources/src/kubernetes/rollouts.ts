// Deployments, StatefulSets, DaemonSets and ReplicaSets, in the terms that they have in common.
import { maxBy } from '@stallwatch/core';
import type { Cluster } from './cluster.ts';
import { conditionOf, isTrue } from './objects.ts';
import type { Metadata, Objects, Pod } from './schema.ts';

export interface Controller {
  kind: 'deployment' | 'statefulset' | 'daemonset' | 'replicaset';
  metadata: Metadata & { namespace: string };
  selects?: Record<string, string> | null;
  /** By its own status, for when its pods cannot be read. */
  counts: { wanted: number; placed: number; working: number };
  /** Whether its controller has seen the last change. Until then its status is of an older one. */
  isObserved: boolean;
  /** Why pods cannot be made. */
  refusal?: string | null;
  /** Whether a pod is of an older revision, and is to be replaced. */
  isOutdated(pod: Pod): boolean;
  /** It replaces a pod only when the one before is ready. */
  isOrdered?: boolean;
  rollout?: {
    revision: string;
    state: 'progressing' | 'complete' | 'paused' | 'failed';
    message?: string | null;
    /** There is an earlier revision to go back to. */
    canUndo: boolean;
  };
}

const hasObserved = ({
  metadata,
  status,
}: {
  metadata: Metadata;
  status?: { observedGeneration?: number | null } | null;
}): boolean => (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);

const countsOf = ({ spec, status }: Objects['replicaSets']): Controller['counts'] => ({
  wanted: spec.replicas ?? 1,
  placed: status?.replicas ?? 0,
  working: status?.readyReplicas ?? 0,
});

function replicaFailure(object: Objects['replicaSets']): string | null | undefined {
  const failure = conditionOf(object, 'ReplicaFailure');
  return isTrue(failure) ? failure?.message : undefined;
}

/** These have no conditions, so only an event says why a pod was not made. */
const failedCreate = (
  kind: string,
  metadata: Metadata,
  cluster: Cluster,
): string | null | undefined =>
  cluster.warningsOn(kind, metadata).find(({ reason }) => reason === 'FailedCreate')?.message;

const revisionOf = ({ metadata }: { metadata: Metadata }): number =>
  Number(metadata.annotations?.['deployment.kubernetes.io/revision'] ?? 0);

export function ofDeployment(
  deployment: Objects['deployments'],
  sets: Objects['replicaSets'][],
): Controller {
  const { metadata, spec, status } = deployment;
  const counts = countsOf(deployment);
  const isObserved = hasObserved(deployment);
  const hash = maxBy(sets, revisionOf)?.metadata.labels?.['pod-template-hash'];
  const { reason, message } = conditionOf(deployment, 'Progressing') ?? {};
  const updated = status?.updatedReplicas ?? 0;
  const hasOldPods = counts.placed > updated;
  // Once it has this reason no deadline runs, and a pod that is missing later is no part of the rollout.
  const isOver = !reason || reason === 'NewReplicaSetAvailable' || spec.paused;
  const isFull = updated >= counts.wanted && (status?.availableReplicas ?? 0) >= updated;
  const isComplete = isObserved && !hasOldPods && (isOver || isFull);
  const hasFailed = isObserved && reason === 'ProgressDeadlineExceeded';
  const state = isComplete
    ? 'complete'
    : spec.paused && isObserved
      ? 'paused'
      : hasFailed
        ? 'failed'
        : 'progressing';
  const revision = revisionOf(deployment) || 1;
  return {
    kind: 'deployment',
    metadata,
    selects: spec.selector?.matchLabels,
    counts,
    isObserved,
    refusal: replicaFailure(deployment),
    isOutdated: (pod) =>
      hasOldPods &&
      !spec.paused &&
      hash !== undefined &&
      pod.metadata.labels?.['pod-template-hash'] !== hash,
    rollout: {
      revision: String(revision),
      state,
      message: state === 'failed' ? message : undefined,
      canUndo: sets.length > 1 && !spec.paused,
    },
  };
}

export function ofStatefulSet(set: Objects['statefulSets'], cluster: Cluster): Controller {
  const { metadata, spec, status } = set;
  const counts = countsOf(set);
  const { updateRevision, currentRevision } = status ?? {};
  const { type, rollingUpdate } = spec.updateStrategy ?? {};
  // Pods below the partition, and all of them with OnDelete, are meant to stay as they are.
  const kept = type === 'OnDelete' ? Infinity : (rollingUpdate?.partition ?? 0);
  const isUpdating = kept === 0 && updateRevision !== currentRevision;
  return {
    kind: 'statefulset',
    metadata,
    selects: spec.selector?.matchLabels,
    counts,
    isObserved: hasObserved(set),
    isOrdered: spec.podManagementPolicy !== 'Parallel',
    refusal: failedCreate('StatefulSet', metadata, cluster),
    isOutdated: ({ metadata: { name, labels } }) =>
      Number(/\d+$/.exec(name)?.[0]) >= kept &&
      (labels?.['controller-revision-hash'] ?? updateRevision) !== updateRevision,
    rollout: {
      revision: updateRevision?.split('-').at(-1) ?? 'first',
      state: isUpdating || !hasObserved(set) ? 'progressing' : 'complete',
      canUndo: updateRevision !== currentRevision,
    },
  };
}

export function ofDaemonSet(set: Objects['daemonSets'], cluster: Cluster): Controller {
  const { metadata, spec, status } = set;
  const counts = {
    wanted: status?.desiredNumberScheduled ?? 0,
    placed: status?.currentNumberScheduled ?? 0,
    working: status?.numberReady ?? 0,
  };
  const revision = metadata.annotations?.['deprecated.daemonset.template.generation'] ?? '1';
  const isUpdating =
    spec.updateStrategy?.type !== 'OnDelete' &&
    (status?.updatedNumberScheduled ?? 0) < counts.placed;
  return {
    kind: 'daemonset',
    metadata,
    selects: spec.selector?.matchLabels,
    counts,
    isObserved: hasObserved(set),
    refusal: failedCreate('DaemonSet', metadata, cluster),
    isOutdated: (pod) =>
      isUpdating && (pod.metadata.labels?.['pod-template-generation'] ?? revision) !== revision,
    rollout: {
      revision,
      state: isUpdating || !hasObserved(set) ? 'progressing' : 'complete',
      canUndo: revision !== '1',
    },
  };
}

/** One that no Deployment owns, as an Argo Rollout's. */
export const ofReplicaSet = (set: Objects['replicaSets']): Controller => ({
  kind: 'replicaset',
  metadata: set.metadata,
  counts: countsOf(set),
  isObserved: hasObserved(set),
  refusal: replicaFailure(set),
  isOutdated: () => false,
});
