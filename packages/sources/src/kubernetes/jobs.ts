import { maxBy, type Condition } from '@stallwatch/core';
import { TRIES } from '../crashLoops.ts';
import { nextLaunch, RETRIED_WITHIN, type Schedule } from '../cron.ts';
import { instant } from '../wire.ts';
import type { Cluster } from './cluster.ts';
import { blockedBy, refused, removal, unobserved } from './diagnoses/workloads.ts';
import { conditionOf, isTrue, keyOf, nameOf } from './objects.ts';
import { addPod, isLive, judge, markReplaced, type Replica } from './pods.ts';
import type { CronJob, Job, Pod, StatusCondition } from './schema.ts';

export const createdAt = ({ metadata }: Job | Pod | CronJob): number =>
  instant(metadata.creationTimestamp) ?? 0;

/** `FailureTarget` comes first, while its pods are being stopped. */
export const failureOf = (job: Job): StatusCondition | undefined =>
  [conditionOf(job, 'Failed'), conditionOf(job, 'FailureTarget')].find(isTrue);

export function scheduleOf({ spec }: CronJob): Schedule {
  const [, zone, expression = ''] = /^(?:(?:CRON_)?TZ=(\S+) )?(.*)$/s.exec(spec.schedule) ?? [];
  return { expressions: [expression], timeZone: spec.timeZone ?? zone };
}

/** Adds a Job and its pods, and gives its id. */
export function addJob(
  job: Job,
  pods: Pod[],
  cronJob: CronJob | undefined,
  cluster: Cluster,
): string {
  const { metadata } = job;
  const { reading } = cluster;
  const id = reading.id('job', keyOf(metadata));
  const scope = cluster.scopeOf(metadata);
  const replicas = pods.map((pod) => judge(pod, cluster, true));
  const state = jobState(job, replicas, cronJob, cluster);
  const last = maxBy(pods.toReversed(), createdAt);
  const lastFailed = maxBy(
    pods.filter(({ status }) => status.phase === 'Failed'),
    createdAt,
  );
  const inVain = failsAlike(replicas) || undefined;
  for (const replica of replicas) {
    const { pod } = replica;
    const isOver = state.phase === 'finished' || state.phase === 'stopped';
    // Only the try that failed last matters, and only until there is another.
    const matters = state.phase === 'failed' ? pod === lastFailed : !isOver && pod === last;
    if (pod.status.phase === 'Failed' && replica.state.phase === 'failed') {
      if (matters) Object.assign(replica.state, { final: state.final, inVain });
      else markReplaced(replica);
    }
    const isLeftOver = !isLive(pod) && ['removing', 'lost'].includes(replica.state.phase);
    addPod(replica, isLeftOver ? undefined : id, cluster);
  }
  const next = cronJob && nextLaunch(scheduleOf(cronJob), createdAt(job));
  reading.add({
    id,
    role: 'workload',
    kind: 'job',
    name: nameOf(metadata),
    ref: metadata.name,
    parent: cronJob ? reading.id('cronjob', keyOf(cronJob.metadata)) : scope,
    scope,
    order: createdAt(job),
    wanted: 'done',
    labels: metadata.labels ?? undefined,
    period:
      state.phase === 'running' && next && next < Infinity ? next - createdAt(job) : undefined,
    ...state,
  });
  return id;
}

/** Whether its last few tries, one after another, each crashed in the same words. Pods that ran side by side are one try. */
function failsAlike(replicas: Replica[]): boolean {
  const last = replicas.toSorted((a, b) => createdAt(a.pod) - createdAt(b.pod)).slice(-TRIES);
  const isNextTry = ({ pod, state }: Replica, index: number): boolean =>
    state.attempt?.kind === 'container' &&
    state.message === last[0]?.state.message &&
    createdAt(pod) >= (last[index - 1]?.state.since ?? 0);
  return last.length === TRIES && last.every(isNextTry);
}

function jobState(
  job: Job,
  replicas: Replica[],
  cronJob: CronJob | undefined,
  cluster: Cluster,
): Condition<'workload'> {
  const { metadata, spec, status } = job;
  if (metadata.deletionTimestamp) return removal(metadata);
  if (isTrue(conditionOf(job, 'Complete'))) return { phase: 'finished', status: 'Complete' };
  const failure = failureOf(job);
  if (failure) {
    const since = instant(failure.lastTransitionTime);
    const next =
      cronJob && !cronJob.spec.suspend && nextLaunch(scheduleOf(cronJob), since ?? cluster.now);
    const isRetried = next && next - (since ?? cluster.now) <= RETRIED_WITHIN;
    const message = [failure.reason, failure.message].filter(Boolean).join(': ');
    return { phase: 'failed', status: 'Failed', since, message, final: !isRetried || undefined };
  }
  if (spec.suspend) return { phase: 'stopped', wanted: 'stopped', status: 'Suspended' };
  const blocked = replicas.find(({ state }) => state.phase === 'blocked');
  if (blocked) return blockedBy(blocked, cluster);
  if (status?.active || replicas.some(({ pod }) => isLive(pod)))
    return { phase: 'running', status: 'Running', since: cronJob && createdAt(job) };
  const pending = { phase: 'provisioning', status: 'Pending' } as const;
  const stage = `${status?.succeeded ?? 0} succeeded`;
  const refusal = cluster
    .warningsOn('Job', metadata)
    .find(({ reason }) => reason === 'FailedCreate');
  if (refusal?.message)
    return { ...pending, stage, ...refused(refusal.message, metadata.namespace) };
  return { ...pending, stage, ...(!status?.startTime && unobserved) };
}

/** A failed run can outlast the later ones that succeeded, since each kind has a history limit of its own. */
export const isMadeGood = (run: Job, { status }: CronJob): boolean =>
  (instant(status?.lastSuccessfulTime) ?? 0) >
  (instant(failureOf(run)?.lastTransitionTime) ?? Infinity);
