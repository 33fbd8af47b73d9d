// A table does not say what owns a row. Controllers name what they make after themselves, so the names do.
import { groupBy } from '@stallwatch/core';
import {
  conditionOf,
  isLive,
  keyOf,
  type Metadata,
  type Pod,
} from '@stallwatch/sources/kubernetes/saved';
import { KINDS, ownedBy, type Lists } from './pasted.ts';

/** Generated parts of a name have no vowels, nor the digits that look like them. */
const GENERATED = /^(.+)-[b-df-hj-np-tv-xz24-9]{5}$/;
const HASHED = /^(.+)-([b-df-hj-np-tv-xz\d]{6,10})$/;
/** A CronJob's run ends in its time, in minutes or formerly in seconds. No hash begins with these digits. */
const RUN = /^(.+)-[1-3]\d{7}(?:\d\d)?$/;
const ORDINAL = /^(.+)-\d+$/;

export function adoptRun(metadata: Metadata): void {
  const cronJob = RUN.exec(metadata.name)?.[1];
  if (cronJob) metadata.ownerReferences = ownedBy('CronJob', cronJob);
}

export function adoptReplicaSet(metadata: Metadata): void {
  const [, deployment, hash] = HASHED.exec(metadata.name) ?? [];
  if (!deployment || !hash) return;
  metadata.ownerReferences = ownedBy('Deployment', deployment);
  metadata.labels = { 'pod-template-hash': hash, ...metadata.labels };
}

const stemOf = ({ metadata: { name } }: Pod): string | undefined =>
  (GENERATED.exec(name) ?? ORDINAL.exec(name))?.[1];

export function adoptPods(pods: Pod[], lists: Lists): void {
  const listed = new Map(
    (['jobs', 'daemonSets', 'statefulSets', 'replicaSets'] as const).flatMap((list) =>
      lists[list].map(({ metadata }) => [keyOf(metadata), KINDS[list]] as const),
    ),
  );
  const families = groupBy(pods, (pod) =>
    keyOf({ namespace: pod.metadata.namespace, name: stemOf(pod) }),
  );
  for (const [key, siblings] of families) {
    const stem = siblings[0] && stemOf(siblings[0]);
    const kind = stem && (listed.get(key) ?? kindOf(stem, siblings));
    if (!kind) continue;
    const hash = kind === 'ReplicaSet' && HASHED.exec(stem)?.[2];
    for (const { metadata } of siblings) {
      metadata.ownerReferences = ownedBy(kind, stem);
      if (hash) metadata.labels = { 'pod-template-hash': hash, ...metadata.labels };
    }
  }
}

function kindOf(stem: string, siblings: Pod[]): string | undefined {
  const has = (label: string): boolean => siblings.some(({ metadata }) => metadata.labels?.[label]);
  if (has('job-name') || RUN.test(stem)) return 'Job';
  if (has('pod-template-generation')) return 'DaemonSet';
  // A static pod ends in its node's name, as `etcd-control-1` does, so a number alone is not enough.
  if (has('statefulset.kubernetes.io/pod-name')) return 'StatefulSet';
  if (siblings.some(({ metadata }) => metadata.name === `${stem}-0`))
    return /^(etcd|kube-(apiserver|scheduler|controller-manager))-/.test(stem)
      ? undefined
      : 'StatefulSet';
  if (!siblings.every(({ metadata }) => GENERATED.test(metadata.name))) return undefined;
  if (HASHED.test(stem)) return 'ReplicaSet';
  // A Job's pods and a DaemonSet's are named alike. A Job's end, and follow one another.
  const live = siblings.filter(isLive);
  // The readiness of a Job's pod is not judged, so one that is not ready must not be taken for that.
  const isUnready = live.some((pod) => conditionOf(pod, 'Ready')?.status === 'False');
  if (live.length > 1 || (isUnready && siblings.length > 1)) return 'DaemonSet';
  return live.length < siblings.length ? 'Job' : undefined;
}
