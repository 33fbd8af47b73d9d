import { z } from 'zod';

/** The role of each kind that releases 0.1 and 0.2 had. Kinds that are added later need no entry. */
export const ROLE_OF_KIND: Record<string, string> = {
  source: 'source',
  zone: 'domain',
  hypervisor: 'domain',
  cluster: 'scope',
  model: 'scope',
  namespace: 'scope',
  machine: 'machine',
  container: 'machine',
  application: 'workload',
  job: 'workload',
  deployment: 'rollout',
  unit: 'replica',
  allocation: 'replica',
};

const [text, flag, number] = [z.string().optional(), z.boolean().optional(), z.number().optional()];

/** The fields that have changed. All others are passed on as they are. */
const oldSchema = z.looseObject({
  kind: z.string(),
  phase: z.string(),
  status: z.string(),
  ...{ witness: text, parent: text, scope: text, message: text, instanceId: text },
  ...{ hypervisor: text, attempt: text, workload: text, task: text },
  ...{ retrying: flag, busy: flag, instanceUp: flag, cameUp: flag, disconnected: flag },
  ...{ inPods: flag, locked: flag, lengthy: flag, hostDown: flag },
  ...{ lacksRoom: flag, superseded: flag, attemptStamp: number },
  wants: z.unknown().optional(),
  hardware: z.looseObject({ cores: number }).optional(),
  owner: z.looseObject({ model: text, machine: text }).optional(),
  replicas: z.object({ wanted: z.number(), placed: z.number(), healthy: z.number() }).optional(),
  serving: z.object({ working: z.number(), wanted: number }).optional(),
});
type Old = z.infer<typeof oldSchema>;

/** An observation or a resource as releases 0.1 and 0.2 stored it, where one shape served for every kind. */
export function upgradeRecord(stored: unknown): object {
  const old = oldSchema.parse(stored);
  const { hypervisor, attempt, workload, retrying, busy, attemptStamp, ...notOfReplicas } = old;
  const { instanceUp, disconnected, lengthy, hostDown, wants, ...notOfMachines } = notOfReplicas;
  const { replicas, serving, superseded, ...notOfWorkloads } = notOfMachines;
  const { inPods, task, locked, lacksRoom, ...kept } = notOfWorkloads;
  const role = ROLE_OF_KIND[old.kind];
  const scripts = role === 'machine' ? attempt : undefined;
  const detail = { inPods, task, locked, lacksRoom, scripts };
  return {
    ...kept,
    role,
    detail: Object.values(detail).some(Boolean) ? detail : undefined,
    ...(role === 'scope' && { uuid: old.instanceId, instanceId: undefined }),
    ...(role === 'machine' && machineOf(old)),
    ...(role === 'workload' && workloadOf(old)),
    ...(role === 'rollout' && rolloutOf(old)),
    ...(role === 'replica' && replicaOf(old)),
  };
}

function machineOf(old: Old): object {
  const { model, ...owner } = old.owner ?? {};
  const isConnected = old.cameUp && !old.disconnected && 'connected';
  return {
    layer: layerOf(old),
    host: old.kind === 'container' ? old.parent : old.hypervisor,
    agent:
      (old.instanceUp ? 'awaited' : old.disconnected ? 'disconnected' : isConnected) || undefined,
    constraints: old.wants,
    owner: old.owner && { ...owner, scope: model, scopeName: owner.machine?.split('/')[0] },
    ...(old.lengthy && { stallsAfter: 24 * 3_600_000 }),
  };
}

/** A part of a poll does not name its source's type, so the record's shape has to tell. */
function layerOf({ witness, parent, scope, hardware }: Old): string {
  if (witness === 'agent') return 'agent';
  if (scope) return parent?.endsWith('/cluster') ? 'node' : 'instance';
  return hardware && hardware.cores === undefined ? 'instance' : 'hardware';
}

function workloadOf({ kind, replicas, serving, phase, message }: Old): object {
  const working = serving?.working ?? replicas?.placed ?? 0;
  const wanted = replicas?.wanted ?? serving?.wanted;
  const placed = replicas?.placed ?? wanted ?? working;
  const reason = phase === 'blocked' ? message?.replace(/^.*?: /, '') : undefined;
  return {
    groups:
      (replicas ?? serving) && phase !== 'removing'
        ? [{ name: '', wanted, placed, working }]
        : undefined,
    // A count in `serving` alone is from a rollout that had not succeeded, or was not of the last version.
    ...(!replicas && working < (wanted ?? 0) && { updating: true }),
    permanent: kind === 'application' || undefined,
    blockage: reason ? { reason } : undefined,
  };
}

function rolloutOf({ replicas, superseded }: Old): object {
  const { wanted = 0, placed = 0, healthy: working = 0 } = replicas ?? {};
  return {
    groups: [{ name: '', wanted, placed, working }],
    followedBy: superseded ? 'a new version' : undefined,
  };
}

function replicaOf(old: Old): object {
  const { kind, phase, status, attempt: name, retrying: running, attemptStamp: startedAt } = old;
  const waitsFor = old.busy ? 'itself' : status === 'blocked' ? 'a person' : undefined;
  return {
    permanent: kind === 'unit' || undefined,
    version: old.workload,
    waitsFor: phase === 'waiting' ? waitsFor : undefined,
    attempt: name
      ? { kind: kind === 'unit' ? 'hook' : 'task', name, running, startedAt }
      : undefined,
  };
}
