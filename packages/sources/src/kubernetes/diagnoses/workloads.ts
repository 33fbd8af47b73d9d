// What a workload's own status, and its pods side by side, add to what each pod says.
import { listOf, withoutIds, type Condition } from '@stallwatch/core';
import type { Cluster } from '../cluster.ts';
import type { State } from '../podState.ts';
import { finalizersOf } from '../objects.ts';
import type { Replica } from '../pods.ts';
import type { Controller } from '../rollouts.ts';
import type { Metadata } from '../schema.ts';

type Found = Partial<Condition<'workload'>>;

const noController = (sign: string): Found => ({
  diagnosis: {
    text: `${sign}. Probably kube-controller-manager is not running`,
    shared: { key: 'controllers', title: 'The controller manager does not act on changes' },
  },
  detail: { suspect: 'control plane' },
});

export const unobserved = noController('Its controller has not acted on its last change');
export const outOfDate = noController('Its status still counts pods that have gone');

export function removal(metadata: Metadata): Condition<'workload'> {
  const held = finalizersOf(metadata);
  const isOwn = metadata.finalizers?.some((name) => name.includes('/'));
  return {
    phase: 'removing',
    status: 'Terminating',
    diagnosis: held ? { text: held } : undefined,
    detail: isOwn ? { suspect: 'finalizer' } : undefined,
  };
}

/** The API server's refusal of a pod. It names a new pod each time, which is left out. */
export function refused(said: string, namespace: string): Found {
  const error = withoutIds(said.replace(/^.*?pods? "[^"]*" is (forbidden|invalid): /is, ''));
  const quota = /(?:exceeded|failed) quota: ([^\s,:]+)/.exec(error)?.[1];
  const title = `Quota ${quota ?? ''} of namespace ${namespace} refuses pods`;
  return {
    error,
    diagnosis: {
      text: `The API server refuses its pods: ${error}`,
      shared: quota ? { key: `quota ${namespace}/${quota}`, title } : undefined,
    },
    detail: { suspect: quota ? 'quota' : undefined, quota },
  };
}

/** The one that shows why a workload cannot be placed. `bare` has the nodes that lack a DaemonSet's pod. */
export function blockedBy(
  { state, away = [] }: Replica,
  cluster: Cluster,
  bare: string[] = [],
): Condition<'workload'> {
  const { message: said = '', since, diagnosis, detail, inVain } = state;
  const message = bare.length > 0 ? `It has no pod on ${listOf(bare, 3)}. ${said}` : said;
  const mayFit = away.slice(0, 20).map((name) => cluster.nodeId(name));
  return {
    ...{ phase: 'blocked', status: 'Unschedulable', message, since, diagnosis, detail, inVain },
    blockage: { reason: diagnosis?.text ?? said, mayFit },
  };
}

const isFailing = ({ state }: Replica): boolean =>
  state.phase === 'failed' || state.phase === 'blocked' || state.flaw !== undefined;

const withMore = (state: State, text: string, more: Partial<State['diagnosis']> = {}): State => ({
  ...state,
  diagnosis: {
    ...state.diagnosis,
    ...more,
    text: [state.diagnosis?.text, text].filter(Boolean).join('. '),
  },
});

/** Adds to each pod that fails what only its siblings show. */
export function compareSiblings(
  { kind, metadata, rollout, isOrdered }: Controller,
  replicas: Replica[],
  cluster: Cluster,
): void {
  const failing = replicas.filter(isFailing);
  if (failing.length === 0) return;
  const owner = `${kind}/${metadata.name}`;
  const isNewAtFault =
    rollout?.canUndo && !replicas.some(({ state, works }) => works && !state.updating);
  const lost = replicas.filter(({ state }) => state.phase === 'lost');
  for (const replica of failing) {
    const { state } = replica;
    // Its place, or its volume, is still taken by the pod that it replaces.
    const node = lost.find((one) => one.state.version === state.version)?.pod.spec.nodeName;
    let suspect = state.detail?.suspect;
    if (node && (state.phase === 'blocked' || /attach/i.test(state.message ?? ''))) {
      const shared = { key: cluster.nodeId(node), title: `${node} is lost` };
      replica.state = withMore(state, `It replaces a pod on ${node}, which is lost`, { shared });
    } else if (state.updating && isOrdered) {
      const text = `Pod ${replica.pod.metadata.name} is of an older revision, which a StatefulSet does not replace while it is not ready`;
      replica.state = withMore(state, text);
      suspect = 'stale pod';
    } else if (isNewAtFault && !state.updating && !state.diagnosis) {
      replica.state = withMore(state, `No pod of its revision ${rollout.revision} works`);
    }
    const undo = (isNewAtFault && !state.updating && !node) || undefined;
    replica.state.detail = { ...state.detail, suspect, owner, undo };
  }
}
