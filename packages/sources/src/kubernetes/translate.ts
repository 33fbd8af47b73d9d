import { groupBy, unique } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { instant, stageFromMessage } from '../wire.ts';
import { addClaim } from './claims.ts';
import { Cluster } from './cluster.ts';
import { addCronJobs } from './cronJobs.ts';
import { addJob, isMadeGood } from './jobs.ts';
import { LIST_NAMES, LISTS, resourceOf, type ListName } from './lists.ts';
import { addNodes } from './nodes.ts';
import { controllerOf, finalizersOf, isTrue, keyOf } from './objects.ts';
import { addPod, isLive, judge, markReplaced } from './pods.ts';
import {
  ofDaemonSet,
  ofDeployment,
  ofReplicaSet,
  ofStatefulSet,
  type Controller,
} from './rollouts.ts';
import type { Data, Metadata, Objects, Pod } from './schema.ts';
import { NAMESPACE_PHASES } from './statuses.ts';
import { addWorkload } from './workloads.ts';

/** `deployment prod/web` */
const handleOf = (
  kind: string,
  { namespace, name }: Pick<Metadata, 'name' | 'namespace'>,
): string => `${kind.toLowerCase()} ${keyOf({ namespace, name })}`;

function ownerOf({ metadata }: { metadata: Metadata }): string {
  const { kind = '', name = '' } = controllerOf(metadata) ?? {};
  return handleOf(kind, { namespace: metadata.namespace, name });
}

export function translate(data: Data, reading: ReadingBuilder): void {
  const cluster = new Cluster(data, reading);
  noteCoverage(data, reading);
  addNodes(cluster);
  const watched = addNamespaces(cluster);
  const all = <Name extends Exclude<ListName, 'nodes' | 'namespaces' | 'events'>>(
    name: Name,
  ): Objects[Name][] => cluster.all(name).filter(({ metadata }) => watched.has(metadata.namespace));

  const sets = groupBy(all('replicaSets'), ownerOf);
  const deployments = new Set(
    all('deployments').map(({ metadata }) => handleOf('deployment', metadata)),
  );
  const unclaimed = groupBy(all('pods'), (pod) => deploymentOf(pod, deployments) ?? ownerOf(pod));
  /** The record that needs each claim. */
  const users = new Map<string, string>();
  const noteClaims = (pods: Pod[], user: string): void => {
    for (const pod of pods)
      for (const [, claim] of isLive(pod) ? cluster.claimsOf(pod) : [])
        if (claim) users.set(keyOf(claim.metadata), user);
  };
  const takePods = (kind: string, metadata: Metadata): Pod[] => {
    const handle = handleOf(kind, metadata);
    const pods = unclaimed.get(handle) ?? [];
    unclaimed.delete(handle);
    return pods;
  };

  const controllers: Controller[] = [
    ...all('deployments').map((one) =>
      ofDeployment(one, sets.get(handleOf('deployment', one.metadata)) ?? []),
    ),
    ...all('statefulSets').map((one) => ofStatefulSet(one, cluster)),
    ...all('daemonSets').map((one) => ofDaemonSet(one, cluster)),
    ...all('replicaSets')
      .filter((one) => controllerOf(one.metadata)?.kind !== 'Deployment' && one.spec.replicas !== 0)
      .map(ofReplicaSet),
  ];
  for (const controller of controllers) {
    const pods = takePods(controller.kind, controller.metadata);
    noteClaims(pods, addWorkload(controller, pods, cluster));
  }

  const cronJobs = new Map(all('cronJobs').map((one) => [handleOf('cronjob', one.metadata), one]));
  const runs = groupBy(all('jobs'), ownerOf);
  addCronJobs(
    [...cronJobs].map(([handle, cronJob]) => ({ cronJob, runs: runs.get(handle) ?? [] })),
    cluster,
  );
  for (const job of all('jobs')) {
    const cronJob = cronJobs.get(ownerOf(job));
    const pods = takePods('job', job.metadata);
    if (!cronJob || !isMadeGood(job, cronJob))
      noteClaims(pods, addJob(job, pods, cronJob, cluster));
  }

  for (const pod of [...unclaimed.values()].flat()) addLonePod(pod, cluster);
  for (const claim of all('persistentVolumeClaims'))
    addClaim(claim, users.get(keyOf(claim.metadata)), cluster);
}

/** A ReplicaSet is named for its Deployment and its pods' hash, so this needs no list of those. */
function ownerNameOf({ metadata }: Pod): string | undefined {
  const { kind, name } = controllerOf(metadata) ?? {};
  const hash = metadata.labels?.['pod-template-hash'];
  return kind === 'ReplicaSet' && hash ? name?.slice(0, -hash.length - 1) : name;
}

function deploymentOf(pod: Pod, deployments: Set<string>): string | undefined {
  const name = ownerNameOf(pod);
  if (!name || name === controllerOf(pod.metadata)?.name) return undefined;
  const handle = handleOf('deployment', { namespace: pod.metadata.namespace, name });
  return deployments.has(handle) ? handle : undefined;
}

/** A pod with no workload that we know: a bare or static one, or an operator's. */
function addLonePod(pod: Pod, cluster: Cluster): void {
  const runsOnce = pod.spec.restartPolicy !== 'Always' && Boolean(pod.spec.restartPolicy);
  const replica = judge(pod, cluster, runsOnce);
  const { kind = '' } = controllerOf(pod.metadata) ?? {};
  if (pod.metadata.deletionTimestamp) replica.state.outlives = ownerNameOf(pod);
  else if (runsOnce && !kind) replica.state.wanted = 'done';
  // A pod that has ended is its controller's to judge. Otherwise each red build of a CI system would have an alert.
  // One of a Job that we cannot read is all that shows that Job.
  if (pod.status.phase === 'Failed' && replica.state.phase === 'failed' && kind !== 'Job') {
    if (kind) markReplaced(replica);
    else replica.state.final = true;
  }
  addPod(replica, undefined, cluster);
}

function noteCoverage({ forbidden = [], only, context }: Data, reading: ReadingBuilder): void {
  const { coverage } = reading;
  coverage.context = context ?? undefined;
  coverage.seesAll = only ? false : undefined;
  for (const { list, namespace } of forbidden) {
    const { kind } = LISTS[list];
    if (!kind) continue;
    const part = {
      name: `${resourceOf(list)}${namespace ? ` in ${namespace}` : ''}`,
      scope: reading.list(kind, namespace ?? undefined),
      error: 'the account may not list them',
      hint: `Give its role \`list\` and \`watch\` on ${resourceOf(list)}. If it should not have that, add them to the source's \`skip\`.`,
    };
    // Too little is left without pods for that to pass in silence.
    if (list === 'pods') reading.unread(part);
    else (coverage.forbidden ??= []).push(part);
  }
}

/** Gives the names of those whose objects are to be added. */
function addNamespaces(cluster: Cluster): Set<string> {
  const { reading, data } = cluster;
  const listed = new Map(cluster.all('namespaces').map((one) => [one.metadata.name, one]));
  // Lists of different kinds are not of one moment, and that of namespaces may be forbidden.
  const inUse = LIST_NAMES.filter((name) => name !== 'events').flatMap((name) =>
    unique(cluster.all(name).map(({ metadata }) => (metadata as Metadata).namespace ?? '')),
  );
  const watched = new Set<string>();
  for (const name of data.only ?? unique([...listed.keys(), ...inUse])) {
    const id = reading.id('namespace', name);
    if (!name || !reading.wants(id, [name])) continue;
    watched.add(name);
    const { metadata, status } = listed.get(name) ?? {};
    const word = status?.phase ?? 'Active';
    const { phase } = meaningOf(NAMESPACE_PHASES, word);
    const obstacles = (status?.conditions ?? [])
      .filter(isTrue)
      .flatMap(({ message }) => message ?? []);
    const text = obstacles.join('. ') || (metadata && finalizersOf(metadata));
    reading.add({
      ...{ id, role: 'scope', kind: 'namespace', name, scope: id, phase, status: word },
      labels: metadata?.labels ?? undefined,
      ...(phase === 'removing' && {
        since: obstacles.length > 0 ? undefined : instant(metadata?.deletionTimestamp),
        stage: stageFromMessage(obstacles.join(' ')),
        diagnosis: text ? { text } : undefined,
        detail: {
          suspect: /DiscoveryFailure/.test(status?.conditions?.find(isTrue)?.type ?? '')
            ? 'api service'
            : 'content',
        },
      }),
    });
  }
  return watched;
}
