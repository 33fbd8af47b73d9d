// The scheduler counts every reason over all nodes, a control plane's taint included. This finds the one that matters.
import { listOf, maxBy, sumBy, unique, type Condition } from '@stallwatch/core';
import { lookUp } from '../../wire.ts';
import { claimFault } from '../claims.ts';
import type { Cluster } from '../cluster.ts';
import { amountOf, describeRequirement, meets, requirementsOf } from '../objects.ts';
import type { Container, Node, Pod, Requirement, Taint } from '../schema.ts';

export type Placement = Pick<Condition<'workload'>, 'diagnosis' | 'detail' | 'inVain'> & {
  message: string;
  /** The names of the nodes that take no work now, and that nothing else rules out. */
  away?: string[];
};
type Verdict = Omit<Placement, 'message'> & { isOfTaints?: boolean };

/** What the scheduler tried next. After a claim that is not bound, 1.34 says only "not found". */
const AFTERWORD = /\.? (no new claims to deallocate|preemption:).*|\. not found$/s;
/** The nodes that a pod was never meant for: a tainted control plane, or all but a DaemonSet pod's own. */
const OF_OTHER_NODES =
  /\d+ node\(s\) (had (untolerated )?taint(\(s\)| \{.*?\})(, that.*?tolerate)?|didn't satisfy plugin\(s\) \[NodeAffinity\])(, |\.?$)/g;

/** Kubernetes puts these on a node that is cordoned, or not well. */
const isPassing = ({ key }: Taint): boolean => key.startsWith('node.kubernetes.io/');

/** Pods that ask for the same are judged once in a poll, so 5,000 of them do not each go through 1,000 nodes. */
const verdicts = new WeakMap<Cluster, Map<string, Verdict | undefined>>();

export function diagnosePlacement(pod: Pod, said: string, cluster: Cluster): Placement {
  const { nodeSelector, affinity, tolerations } = pod.spec;
  const key = JSON.stringify([nodeSelector, affinity, tolerations, [...requestsOf(pod)], said]);
  const known = verdicts.get(cluster) ?? new Map<string, Verdict | undefined>();
  verdicts.set(cluster, known);
  if (!known.has(key)) known.set(key, byNodes(pod, said, cluster));
  const { isOfTaints, ...verdict } = byClaims(pod, cluster) ?? known.get(key) ?? {};
  const message = said.replace(AFTERWORD, '');
  const trimmed = message.replace(OF_OTHER_NODES, '').replace(/, $/, '');
  const isBeside = verdict.diagnosis && !isOfTaints && /: \d/.test(trimmed);
  return { message: isBeside ? trimmed : message, ...verdict };
}

function byClaims(pod: Pod, cluster: Cluster): Verdict | undefined {
  if (!cluster.has('persistentVolumeClaims', pod.metadata.namespace)) return undefined;
  for (const [name, claim] of cluster.claimsOf(pod)) {
    const fault = claim ? claimFault(claim, cluster) : 'does not exist';
    if (fault)
      return {
        diagnosis: { text: `Its claim ${name} ${fault}` },
        detail: { suspect: 'claim', claim: name },
      };
  }
  return undefined;
}

function byNodes(pod: Pod, said: string, cluster: Cluster): Verdict | undefined {
  if (!cluster.has('nodes')) return undefined;
  const all = [...cluster.nodes.values()];
  const fitsNone = (text: string, suspect: string): Verdict => ({
    diagnosis: { text },
    detail: { suspect },
    inVain: true,
  });
  if (all.length === 0) return fitsNone('The cluster has no nodes', 'nodes');

  const terms = termsOf(pod);
  const selected = all.filter((node) => terms.some((term) => term.every(isMetBy(node))));
  if (selected.length === 0) {
    const [term = []] = terms;
    const unmet = term.filter((one) => !all.some((node) => isMetBy(node)(one)));
    const asked = (unmet.length > 0 ? unmet : term).map(describeRequirement);
    return fitsNone(`It selects ${listOf(asked)}, which no node has`, 'selector');
  }

  const lasting = (node: Node): Taint[] => untolerated(pod, node).filter((one) => !isPassing(one));
  const open = selected.filter((node) => lasting(node).length === 0);
  if (open.length === 0) {
    const taints = unique(selected.flatMap(lasting).map(describeTaint));
    const text = `Every node that it may run on has a taint that it does not tolerate: ${listOf(taints, 3)}`;
    return { ...fitsNone(text, 'taint'), isOfTaints: true };
  }

  const requests = [...requestsOf(pod)];
  const room = (node: Node, resource: string): number =>
    amountOf(lookUp(node.status?.allocatable ?? {}, resource));
  const large = open.filter((node) => requests.every(([name, asked]) => asked <= room(node, name)));
  for (const [name, asked] of large.length === 0 ? requests : []) {
    const most = room(maxBy(open, (node) => room(node, name)) as Node, name);
    const offer =
      most === 0
        ? 'no node that could take it has any'
        : `the largest node that could take it has ${inUnits(name, most)}`;
    const text = `It asks for ${inUnits(name, asked)}, and ${offer}`;
    if (most < asked) return fitsNone(text, 'size');
  }

  const away = large.filter((node) => untolerated(pod, node).length > 0);
  const lacking = requests.filter(([name]) => said.includes(`Insufficient ${name}`));
  const asked = listOf(lacking.map(([name, amount]) => inUnits(name, amount)));
  const text = `It asks for ${asked}, which no node that could take it has free`;
  return {
    away: away.map(({ metadata }) => metadata.name),
    ...(asked && { diagnosis: { text }, detail: { suspect: 'room' } }),
  };
}

/** A node must meet all of one of these. */
function termsOf({ spec: { nodeSelector, affinity } }: Pod): Requirement[][] {
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return (required?.nodeSelectorTerms ?? [{}]).map(({ matchExpressions, matchFields }) => [
    ...requirementsOf(nodeSelector),
    ...(matchExpressions ?? []),
    ...(matchFields ?? []),
  ]);
}

/** The node that a DaemonSet's pod is made for. It has no `nodeName` until it is placed. */
export const meantFor = (pod: Pod): string | undefined =>
  termsOf(pod)[0]?.find(({ key }) => key === 'metadata.name')?.values?.[0];

const isMetBy =
  ({ metadata: { name, labels } }: Node) =>
  (one: Requirement): boolean =>
    meets(one.key === 'metadata.name' ? { [one.key]: name } : labels, one);

export const untolerated = ({ spec: { tolerations } }: Pod, node: Node): Taint[] =>
  (node.spec?.taints ?? []).filter(
    (taint) =>
      taint.effect !== 'PreferNoSchedule' &&
      !tolerations?.some(
        ({ key, operator, value, effect }) =>
          (!effect || effect === taint.effect) &&
          (!key || key === taint.key) &&
          (operator === 'Exists' || (value ?? '') === (taint.value ?? '')),
      ),
  );

const describeTaint = ({ key, value, effect }: Taint): string =>
  `${key}${value ? `=${value}` : ''}:${effect}`;

/** Containers and sidecars run together, and the other init containers one at a time before them. */
function requestsOf({ spec }: Pod): Map<string, number> {
  const init = spec.initContainers ?? [];
  const together = [...(spec.containers ?? []), ...init.filter((one) => one.restartPolicy)];
  const names = unique(
    [...together, ...init].flatMap((one) => Object.keys(one.resources?.requests ?? {})),
  );
  return new Map(
    names.map((name) => {
      const asked = ({ resources }: Container): number =>
        amountOf(lookUp(resources?.requests ?? {}, name));
      return [name, Math.max(sumBy(together, asked), ...init.map(asked))];
    }),
  );
}

function inUnits(resource: string, amount: number): string {
  const isBytes = /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource);
  return `${Number((isBytes ? amount / 2 ** 30 : amount).toFixed(3))}${isBytes ? 'Gi of' : ''} ${resource}`;
}
