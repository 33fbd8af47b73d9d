// Pods are judged as parts of their workload, so that fifty alike are one finding and an evicted one is none.
// For a workload that was not pasted, this makes one that wants just the pods that are there.
import { groupBy, maxBy, sumBy } from '@stallwatch/core';
import {
  conditionOf,
  controllerOf,
  isLive,
  isTrue,
  keyOf,
  type Job,
  type Metadata,
  type Objects,
  type Pod,
} from '@stallwatch/sources/kubernetes/saved';
import { instant } from '@stallwatch/sources/wire';
import { adoptRun } from './owners.ts';
import { naming, type Lists } from './pasted.ts';
import { UNREVISED } from './rows.ts';

type Owned = { metadata: Metadata & { namespace: string } };

function ownerOf({ metadata }: Owned): { kind: string; name: string } | undefined {
  const owner = controllerOf(metadata);
  const hash = metadata.labels?.['pod-template-hash'];
  return owner?.kind === 'ReplicaSet' && hash && owner.name.endsWith(`-${hash}`)
    ? { kind: 'Deployment', name: owner.name.slice(0, -hash.length - 1) }
    : owner;
}

const byOwner = <T extends Owned>(objects: T[], kind: string): Map<string, T[]> =>
  groupBy(
    objects.filter((one) => ownerOf(one)?.kind === kind),
    (one) => keyOf({ namespace: one.metadata.namespace, name: ownerOf(one)?.name }),
  );

/** The objects whose owner of this kind is not among `owners`, each lot with that one's name. */
function orphans<T extends Owned>(objects: T[], kind: string, owners: Owned[]) {
  const listed = new Set(owners.map(({ metadata }) => keyOf(metadata)));
  return [...byOwner(objects, kind)]
    .filter(([key]) => !listed.has(key))
    .map(([key, some]) => {
      const [namespace = '', name = ''] = key.split('/');
      return { metadata: { namespace, name }, some };
    });
}

const REPLICATED = [
  ['Deployment', 'deployments'],
  ['StatefulSet', 'statefulSets'],
  ['ReplicaSet', 'replicaSets'],
] as const;

const createdAt = ({ metadata }: Owned): number => instant(metadata.creationTimestamp) ?? 0;

/** Adds them to `lists`. */
export function addStandIns(lists: Lists): { doubts: string[]; remarks: string[] } {
  for (const { metadata, some } of orphans(lists.replicaSets, 'Deployment', lists.deployments))
    lists.deployments.push({ metadata, ...sumOf(some) });

  const guessed: string[] = [];
  const bare: string[] = [];
  const countsOf = (name: string, pods: Pod[]): { live: number; ready: number } => {
    const live = pods.filter(isLive);
    guessed.push(name);
    if (live.length === 0 && !pods.some(({ metadata }) => metadata.deletionTimestamp))
      bare.push(name);
    const ready = live.filter((pod) => isTrue(conditionOf(pod, 'Ready')));
    return { live: live.length, ready: ready.length };
  };
  for (const [kind, list] of REPLICATED)
    for (const { metadata, some } of orphans(lists.pods, kind, lists[list])) {
      const { live, ready } = countsOf(metadata.name, some);
      const status = { replicas: live, updatedReplicas: live, readyReplicas: ready };
      lists[list].push({ metadata, spec: { replicas: live, ...UNREVISED }, status });
    }
  for (const { metadata, some } of orphans(lists.pods, 'DaemonSet', lists.daemonSets)) {
    const { live, ready } = countsOf(metadata.name, some);
    const placed = { currentNumberScheduled: live, updatedNumberScheduled: live };
    const status = { desiredNumberScheduled: live, ...placed, numberReady: ready };
    lists.daemonSets.push({ metadata, spec: {}, status });
  }
  for (const { metadata, some } of orphans(lists.pods, 'Job', lists.jobs))
    lists.jobs.push(jobOf(metadata, some));
  dropEarlierRuns(lists);
  return {
    doubts: naming(
      bare,
      'Only pods that have ended are shown of these workloads, and none in their place',
    ),
    remarks: naming(
      guessed,
      'These workloads are known only by their pods, so a pod that was never made goes unseen',
    ),
  };
}

function sumOf(sets: Objects['replicaSets'][]): Omit<Objects['deployments'], 'metadata'> {
  const placed = sumBy(sets, ({ status }) => status?.replicas ?? 0);
  return {
    spec: { replicas: sumBy(sets, ({ spec }) => spec.replicas ?? 1) },
    status: {
      ...{ replicas: placed, updatedReplicas: placed },
      readyReplicas: sumBy(sets, ({ status }) => status?.readyReplicas ?? 0),
      conditions: sets.flatMap(({ status }) => status?.conditions ?? []),
    },
  };
}

function jobOf(names: Job['metadata'], pods: Pod[]): Job {
  // Of pods that were made in the same second, one that succeeded counts as the later.
  const last = maxBy(pods, (pod) => createdAt(pod) + Number(pod.status.phase === 'Succeeded'));
  const isDone = last?.status.phase === 'Succeeded' && !pods.some(isLive);
  const metadata = { ...names, creationTimestamp: last?.metadata.creationTimestamp };
  adoptRun(metadata);
  const conditions = isDone ? [{ type: 'Complete', status: 'True' }] : [];
  return { metadata, spec: {}, status: { startTime: metadata.creationTimestamp, conditions } };
}

/** A CronJob's failed runs stay listed after later ones. Without the CronJob, only the last to end counts. */
function dropEarlierRuns(lists: Lists): void {
  const pods = byOwner(lists.pods, 'Job');
  const podsOf = ({ metadata }: Job): Pod[] => pods.get(keyOf(metadata)) ?? [];
  const dropped = new Set<Job | Pod>(
    orphans(lists.jobs, 'CronJob', lists.cronJobs).flatMap(({ some }) =>
      some
        .filter((run) => !run.status?.active && !podsOf(run).some(isLive))
        .sort(
          (a, b) => createdAt(a) - createdAt(b) || a.metadata.name.localeCompare(b.metadata.name),
        )
        .slice(0, -1)
        .flatMap((run) => [run, ...podsOf(run)]),
    ),
  );
  lists.jobs = lists.jobs.filter((job) => !dropped.has(job));
  lists.pods = lists.pods.filter((pod) => !dropped.has(pod));
}

/** Whether some workload has more pods by its own status than were pasted. */
export function lacksPods(lists: Lists): boolean {
  const lacks = (kind: string, placed: [Metadata, number | null | undefined][]): boolean => {
    const pods = byOwner(lists.pods, kind);
    return placed.some(
      ([metadata, count]) => (pods.get(keyOf(metadata))?.filter(isLive).length ?? 0) < (count ?? 0),
    );
  };
  return (
    lacks(
      'DaemonSet',
      lists.daemonSets.map((one) => [one.metadata, one.status?.currentNumberScheduled]),
    ) ||
    REPLICATED.some(([kind, list]) =>
      lacks(
        kind,
        lists[list]
          .filter((one) => ownerOf(one)?.kind !== 'Deployment')
          .map((one) => [one.metadata, one.status?.replicas]),
      ),
    )
  );
}
