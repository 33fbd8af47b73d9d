import { totalOf, type Condition, type Group, type Phase } from '@stallwatch/core';
import type { Cluster } from './cluster.ts';
import { meantFor, untolerated } from './diagnoses/placement.ts';
import {
  blockedBy,
  compareSiblings,
  outOfDate,
  refused,
  removal,
  unobserved,
} from './diagnoses/workloads.ts';
import { keyOf, nameOf } from './objects.ts';
import {
  addPod,
  hasBeenReady,
  isLive,
  judge,
  jujuModelOf,
  markReplaced,
  type Replica,
} from './pods.ts';
import type { Controller } from './rollouts.ts';
import type { Pod } from './schema.ts';

const ROLLOUT_PHASES: Record<NonNullable<Controller['rollout']>['state'], Phase> = {
  progressing: 'provisioning',
  complete: 'finished',
  paused: 'suspended',
  failed: 'failed',
};

/** Adds a workload that keeps pods running, with its rollout and those pods. Gives its id. */
export function addWorkload(controller: Controller, pods: Pod[], cluster: Cluster): string {
  const { kind, metadata, selects } = controller;
  const id = cluster.reading.id(kind, keyOf(metadata));
  const scope = cluster.scopeOf(metadata);
  const replicas = pods.map((pod) => replicaOf(controller, pod, cluster));
  compareSiblings(controller, replicas, cluster);
  const group = groupOf(controller, replicas, cluster);
  for (const replica of replicas) {
    const isOwn = isStillOwn(controller, replica, group);
    addPod(replica, isOwn ? id : undefined, cluster);
  }

  const state = workloadState(controller, replicas, group, cluster);
  const isWanted = state.phase !== 'stopped' && state.phase !== 'removing';
  const model = [controller, ...pods].map(jujuModelOf).find(Boolean);
  cluster.reading.add({
    id,
    role: 'workload',
    kind,
    name: nameOf(metadata),
    ref: metadata.name,
    parent: scope,
    scope,
    labels: { ...selects, ...metadata.labels },
    identity: model && `${model}/application/${metadata.name}`,
    onEveryNode: kind === 'daemonset' || undefined,
    groups: isWanted ? [group] : undefined,
    cameUp:
      (isWanted && (group.working > 0 || pods.filter(isLive).some(hasBeenReady))) || undefined,
    updating: (isWanted && !controller.isObserved) || undefined,
    ...state,
  });
  if (isWanted) addRollout(controller, { id, replicas, group }, cluster);
  return id;
}

function replicaOf(controller: Controller, pod: Pod, cluster: Cluster): Replica {
  const replica = judge(pod, cluster);
  const { state } = replica;
  const { labels } = pod.metadata;
  state.version = labels?.['pod-template-hash'] ?? labels?.['controller-revision-hash'];
  if (isLive(pod)) state.updating = controller.isOutdated(pod) || undefined;
  // An evicted pod stays listed for days, and another has its place.
  else if (state.phase === 'failed') markReplaced(replica);
  return replica;
}

/**
 * A pod that has been replaced says nothing of its workload. If it does not go, or its node is lost, it is a
 * subject of its own. A StatefulSet never replaces a pod that is still there.
 */
function isStillOwn({ kind }: Controller, { pod, state }: Replica, group: Group): boolean {
  if (state.phase === 'removing') return false;
  if (state.phase !== 'lost') return true;
  return kind !== 'daemonset' && (isLive(pod) || group.working < (group.wanted ?? 0));
}

function groupOf(
  { kind, metadata, counts }: Controller,
  replicas: Replica[],
  cluster: Cluster,
): Group {
  const { name, namespace } = metadata;
  if (!cluster.knowsPodsOf(namespace)) return { name, ...counts };
  // A DaemonSet no longer wants a pod on a node that is lost.
  const isPlaced = ({ pod, state }: Replica): boolean =>
    state.phase === 'lost' || state.phase === 'stopped'
      ? kind === 'statefulset' || (kind !== 'daemonset' && isLive(pod))
      : isLive(pod);
  // One that tolerates every taint, as kube-proxy does, still counts that node. The lack is the node's to tell.
  const isWantedInVain = ({ pod, state }: Replica): boolean => {
    const node = cluster.nodes.get(pod.spec.nodeName ?? '');
    const isDown = state.phase === 'lost' || state.phase === 'stopped';
    return isDown && node !== undefined && isLive(pod) && untolerated(pod, node).length === 0;
  };
  const excused = kind === 'daemonset' ? replicas.filter(isWantedInVain).length : 0;
  return {
    name,
    wanted: Math.max(0, counts.wanted - excused),
    placed: replicas.filter(isPlaced).length,
    working: replicas.filter(({ works }) => works).length,
  };
}

function workloadState(
  controller: Controller,
  replicas: Replica[],
  { wanted = 0, placed, working }: Group,
  cluster: Cluster,
): Condition<'workload'> {
  const { kind, metadata, counts, isObserved, refusal, rollout } = controller;
  if (metadata.deletionTimestamp) return removal(metadata);
  if (wanted === 0 && kind !== 'daemonset')
    return { phase: 'stopped', wanted: 'stopped', status: 'scaled to zero' };
  const running = { phase: 'running', status: 'running' } as const;
  if (!isObserved) return { ...running, ...unobserved };
  const blocked = replicas.filter(({ state }) => state.phase === 'blocked' && !state.updating);
  const bare = kind === 'daemonset' ? blocked.flatMap(({ pod }) => meantFor(pod) ?? []) : [];
  if (blocked[0]) return blockedBy(blocked[0], cluster, bare.sort());
  const message = working < wanted ? `${working} of ${wanted} pods are ready` : undefined;
  // An event outlives the shortage that it told of. A rollout may be refused the one pod more that it needs.
  if (refusal && (placed < wanted || kind === 'deployment' || rollout?.state === 'progressing'))
    return { ...running, message, ...refused(refusal, metadata.namespace) };
  if (message && cluster.knowsPodsOf(metadata.namespace) && counts.placed > replicas.length)
    return { ...running, message, ...outOfDate };
  const held = replicas.find(({ state }) => kind === 'statefulset' && state.phase === 'removing');
  const text =
    held &&
    `Pod ${held.pod.metadata.name} is still being deleted, and is made again only once it has gone`;
  return { ...running, message, diagnosis: message && text ? { text } : undefined };
}

function addRollout(
  { kind, metadata, rollout, isObserved }: Controller,
  { id, replicas, group }: { id: string; replicas: Replica[]; group: Group },
  cluster: Cluster,
): void {
  if (!rollout) return;
  const { revision, message } = rollout;
  // A StatefulSet that is rolled back has its current revision again at once, and then only its pods tell.
  const isUnfinished = rollout.state === 'complete' && replicas.some((one) => one.state.updating);
  const state = isUnfinished ? 'progressing' : rollout.state;
  const fresh = replicas.filter(({ pod, state }) => isObserved && isLive(pod) && !state.updating);
  const own = {
    ...group,
    placed: fresh.length,
    working: fresh.filter(({ works }) => works).length,
  };
  // A change that its controller has yet to see may only be to a larger number, which the pods that run count towards.
  const mayBeScaling = !isObserved && group.placed < (group.wanted ?? 0);
  const isCounted = cluster.knowsPodsOf(metadata.namespace) && !mayBeScaling;
  const groups = state === 'complete' ? [] : [isCounted ? own : group];
  const stage = `${revision}: ${totalOf(groups).working} ready`;
  cluster.reading.add({
    id: cluster.reading.id(kind, `${keyOf(metadata)}/${revision}`),
    role: 'rollout',
    kind: 'rollout',
    name: `${nameOf(metadata)} revision ${revision}`,
    ref: `${kind}/${metadata.name}`,
    parent: id,
    scope: cluster.scopeOf(metadata),
    phase: ROLLOUT_PHASES[state],
    status: state,
    message: message ?? undefined,
    stage: state === 'complete' ? undefined : stage,
    groups,
  });
}
