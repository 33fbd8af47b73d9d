import { groupBy, listOf, MINUTE, unique, type Condition } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import { instant } from '../wire.ts';
import type { Cluster } from './cluster.ts';
import {
  conditionOf,
  controllerOf,
  finalizersOf,
  isTrue,
  keyOf,
  meets,
  requirementsOf,
} from './objects.ts';
import { isLive } from './pods.ts';
import type { Node, Objects, Pod } from './schema.ts';
import { NODE_FLAWS, NODE_READINESS } from './statuses.ts';

/** A node that has been not ready since this soon after it registered has never been ready. */
const REGISTERS_WITHIN = MINUTE / 6;

/** A drain leaves a DaemonSet's pods, and the kubelet's own. */
const isDrainable = (pod: Pod): boolean =>
  isLive(pod) && !['DaemonSet', 'Node'].includes(controllerOf(pod.metadata)?.kind ?? '');

/** The cluster autoscaler drains a node under a taint, with no cordon, and it stays listed for minutes after it is off. */
const isCordoned = ({ spec }: Pick<Node, 'spec'> = {}): boolean =>
  Boolean(spec?.unschedulable) ||
  (spec?.taints ?? []).some(({ key }) => key === 'ToBeDeletedByClusterAutoscaler');

/** Adds the nodes, and notes their phases for their pods. */
export function addNodes(cluster: Cluster): void {
  const { reading } = cluster;
  const scope = reading.id('cluster');
  reading.add({
    id: scope,
    role: 'scope',
    kind: 'cluster',
    name: reading.source,
    scope,
    phase: 'running',
    status: 'running',
  });
  const onCordoned = groupBy(
    cluster.all('pods').filter((pod) => isCordoned(cluster.nodes.get(pod.spec.nodeName ?? ''))),
    ({ spec }) => spec.nodeName,
  );
  for (const [name, node] of cluster.nodes) {
    const labels = node.metadata.labels ?? {};
    const zone = labels['topology.kubernetes.io/zone'];
    const state = nodeState(node, onCordoned.get(name) ?? [], cluster);
    cluster.nodePhases.set(name, state.phase);
    reading.add({
      id: cluster.nodeId(name),
      role: 'machine',
      kind: 'machine',
      layer: 'node',
      name,
      hostname: name,
      instanceId: /^(?:openstack|maas|aws):\/\/.*\/([^/]+)$/.exec(node.spec?.providerID ?? '')?.[1],
      parent: scope,
      scope,
      cordoned: node.spec?.unschedulable || undefined,
      hardware: zone ? { zone } : undefined,
      traits: {
        version: node.status?.nodeInfo?.kubeletVersion ?? undefined,
        flavor: labels['node.kubernetes.io/instance-type'],
      },
      labels,
      ...state,
    });
  }
}

function nodeState(node: Node, pods: Pod[], cluster: Cluster): Omit<Condition<'machine'>, 'layer'> {
  const { metadata, spec } = node;
  const ready = conditionOf(node, 'Ready');
  const message = ready?.message ?? undefined;
  const agent = ready && ready.status !== 'Unknown' ? 'connected' : undefined;
  if (metadata.deletionTimestamp)
    return { phase: 'removing', status: 'Terminating', message: finalizersOf(metadata) };
  const changedAt = instant(ready?.lastTransitionTime);
  const isNew =
    (changedAt ?? Infinity) - (instant(metadata.creationTimestamp) ?? 0) <= REGISTERS_WITHIN;
  if (!ready || ready.reason === 'NodeStatusNeverUpdated' || (ready.status === 'False' && isNew))
    return { phase: 'provisioning', status: 'NotReady', message, agent };

  const { phase } = meaningOf(NODE_READINESS, ready.status);
  if (phase === 'unknown') return { phase, status: `Ready=${ready.status}`, message };
  if (phase === 'lost') {
    // A pod that was evicted from a dead node stays, so a node with none was drained while it was up.
    const isEmpty = pods.every((pod) => !isDrainable(pod) && !pod.metadata.deletionTimestamp);
    // A cordon that came after the loss, as from a tool that reacts to it, does not make that a shutdown.
    const cordon = spec?.taints?.find(({ key }) => key === 'node.kubernetes.io/unschedulable');
    const wasLostFirst = (instant(cordon?.timeAdded) ?? 0) > (changedAt ?? Infinity);
    return isCordoned(node) && isEmpty && !wasLostFirst && cluster.has('pods')
      ? { phase: 'stopped', status: 'NotReady', message: 'It was drained, and is down' }
      : { phase, status: 'NotReady', message, agent, since: changedAt };
  }
  const flaws = NODE_FLAWS.flatMap((type) => conditionOf(node, type) ?? []).filter(isTrue);
  const text = flaws
    .map((one) => `${one.type}${one.message ? ` (${one.message})` : ''}`)
    .join(', ');
  return {
    phase,
    status: 'Ready',
    message: spec?.unschedulable ? 'Cordoned' : undefined,
    flaw: text ? { text: `it has ${text}` } : undefined,
    ...(spec?.unschedulable && blockedDrain(pods.filter(isDrainable), cluster)),
  };
}

/**
 * A drain that is blocked leaves no trace but the cordon. It does evict all else, though. So it shows as a
 * cordoned node with nothing left but pods whose budgets allow no disruption.
 */
function blockedDrain(pods: Pod[], cluster: Cluster): Partial<Condition<'machine'>> | undefined {
  const spent =
    pods.length > 0
      ? cluster.all('podDisruptionBudgets').filter((one) => one.status?.disruptionsAllowed === 0)
      : [];
  const holding = pods.flatMap((pod) => spent.find((budget) => protects(budget, pod)) ?? []);
  const [first] = holding;
  if (!first || holding.length < pods.length) return undefined;
  const budgets = unique(holding).map(
    ({ metadata, status }) =>
      `${keyOf(metadata)} (${status?.currentHealthy ?? 0} healthy, and it needs ${status?.desiredHealthy ?? 0})`,
  );
  return {
    phase: 'removing',
    status: 'cordoned',
    message: undefined,
    diagnosis: {
      text: `Probably a drain is blocked: the disruption budget ${listOf(budgets, 3)} lets none of its last pods be evicted`,
    },
    detail: { suspect: 'budget', namespace: first.metadata.namespace, budget: first.metadata.name },
  };
}

function protects(
  { metadata, spec: { selector } }: Objects['podDisruptionBudgets'],
  pod: Pod,
): boolean {
  if (!selector || metadata.namespace !== pod.metadata.namespace) return false;
  return [...requirementsOf(selector.matchLabels), ...(selector.matchExpressions ?? [])].every(
    (one) => meets(pod.metadata.labels, one),
  );
}
