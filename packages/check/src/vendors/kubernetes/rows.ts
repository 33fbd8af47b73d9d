// The rows of tables, as the objects that would print so.
import { iso, parseDuration } from '@stallwatch/core';
import type { Metadata, Objects } from '@stallwatch/sources/kubernetes/saved';
import { NO_NAMESPACE } from './pasted.ts';

export type Row = Partial<Record<string, string>>;

/** The time of an age such as `2y40d` or `5m3s`. */
export function timeOf(age: string | undefined, at: number): string | undefined {
  const ms = parseDuration(age?.replace(/^(\d+)y/, (_, years) => `${Number(years) * 365}d`) ?? '');
  return ms === undefined ? undefined : iso(at - ms);
}

export const shareOf = (cell = ''): number[] => cell.split(/\D+/).map(Number);

export function metadataOf(row: Row, at: number): Metadata & { namespace: string } {
  const { name = '', namespace = NO_NAMESPACE, age, labels = '' } = row;
  const pairs = labels.includes('=') ? labels.split(',').map((pair) => pair.split('=')) : [];
  return {
    ...{ name, namespace, creationTimestamp: timeOf(age, at) },
    labels: Object.fromEntries(pairs.map(([key = '', value = '']) => [key, value])),
  };
}

export function nodeOf(row: Row, at: number): Objects['nodes'] {
  const { name, creationTimestamp, labels } = metadataOf(row, at);
  const words = row.status?.split(',') ?? [];
  const word = words.filter((one) => one !== 'SchedulingDisabled').join();
  const status = word === 'Ready' ? 'True' : word === 'NotReady' ? 'Unknown' : word;
  return {
    metadata: { name, creationTimestamp, labels },
    spec: { unschedulable: words.includes('SchedulingDisabled') },
    status: {
      // `Unknown` is printed for a node that has no such condition yet.
      conditions: word === 'Unknown' ? [] : [{ type: 'Ready', status }],
      nodeInfo: { kubeletVersion: row.version },
    },
  };
}

export function deploymentOf(row: Row, at: number): Objects['deployments'] {
  const [ready = 0, wanted] = shareOf(row.ready);
  const updated = Number(row.updated ?? ready);
  return {
    metadata: metadataOf(row, at),
    spec: { replicas: wanted },
    status: {
      ...{ replicas: Math.max(ready, updated), updatedReplicas: updated },
      ...{ readyReplicas: ready, availableReplicas: Number(row.available ?? ready) },
    },
  };
}

/** With no revision to compare them with, none of its pods may count as outdated. */
export const UNREVISED = { updateStrategy: { type: 'OnDelete' } };

export function statefulSetOf(row: Row, at: number): Objects['statefulSets'] {
  const { spec, ...rest } = deploymentOf(row, at);
  return { ...rest, spec: { ...spec, ...UNREVISED } };
}

export const replicaSetOf = (row: Row, at: number): Objects['replicaSets'] => ({
  metadata: metadataOf(row, at),
  spec: { replicas: Number(row.desired) },
  status: { replicas: Number(row.current), readyReplicas: Number(row.ready) },
});

export const daemonSetOf = (row: Row, at: number): Objects['daemonSets'] => ({
  metadata: metadataOf(row, at),
  spec: {},
  status: {
    desiredNumberScheduled: Number(row.desired),
    currentNumberScheduled: Number(row.current),
    updatedNumberScheduled: Number(row.updated),
    numberReady: Number(row.ready),
  },
});

/** Undefined if the row does not tell how it is. Before 1.30, one that has failed reads like one that runs. */
export function jobOf(row: Row, at: number): Objects['jobs'] | undefined {
  const [succeeded = 0, wanted = 1] = shareOf(row.completions);
  const word = row.status ?? (succeeded >= wanted ? 'Complete' : '');
  const type = word === 'SuccessCriteriaMet' ? 'Complete' : word;
  if (!['Complete', 'Failed', 'FailureTarget', 'Running', 'Suspended'].includes(type))
    return undefined;
  const metadata = metadataOf(row, at);
  return {
    metadata,
    spec: { suspend: type === 'Suspended' },
    status: {
      ...{ succeeded, active: Number(type === 'Running'), startTime: metadata.creationTimestamp },
      conditions: [{ type, status: 'True' }],
    },
  };
}
