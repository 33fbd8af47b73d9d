import { maxBy, type Condition } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { instant, lookUp } from '../wire.ts';
import { isLive } from './allocations.ts';
import { deploymentState, isActive, whatFollowed } from './deployments.ts';
import { diagnosePlacement } from './diagnoses/placement.ts';
import { blockage, stuckEvaluation } from './evaluations.ts';
import { serviceState, systemState } from './groups.ts';
import type { JobParts } from './jobParts.ts';
import { runsNowhere } from './probes/troubles.ts';
import { replicasOf, type Replica } from './replicas.ts';
import { timesOfRun } from './runs.ts';
import { isBatch, jobName, keyOf } from './schema.ts';
import type { Allocation, Evaluation, Job } from './schema.ts';
import { EVALUATION_STATUSES, JOB_STATUSES, JOB_TYPES } from './statuses.ts';

export function addJob(reading: ReadingBuilder, job: Job, parts: JobParts): void {
  const id = reading.id('job', keyOf(job));
  const scope = reading.id('namespace', job.Namespace);
  const name = jobName(job.Namespace, job.ID);
  const part = (kind: string, { ID }: { ID: string }) => ({
    id: reading.id(kind, ID),
    kind,
    ref: ID,
    parent: id,
    scope,
  });

  const replicas = replicasOf(job, parts, reading.at);
  for (const { allocation, state } of replicas) {
    reading.add({
      role: 'replica',
      name: allocation.Name,
      ...part('allocation', allocation),
      host: allocation.NodeID ? reading.id('machine', allocation.NodeID) : undefined,
      order: allocation.CreateIndex,
      ...state,
    });
  }
  for (const deployment of parts.deployments) {
    reading.add({
      role: 'rollout',
      ...part('deployment', deployment),
      name: `${name} v${deployment.JobVersion ?? 0}`,
      ...deploymentState(deployment, parts.allocations),
      followedBy: whatFollowed(deployment, job, parts),
    });
  }
  const { rolledBack, isResubmitted } = parts.submission ?? {};
  if (
    rolledBack &&
    !isResubmitted &&
    parts.deployments.every(({ JobVersion }) => JobVersion !== rolledBack)
  )
    reading.add({
      role: 'rollout',
      ...part('deployment', { ID: `${keyOf(job)}/${rolledBack}` }),
      ref: undefined,
      name: `${name} v${rolledBack}`,
      ...{ phase: 'failed', status: 'failed', groups: [], followedBy: 'a rollback' },
      message: 'It was rolled back, and its deployment has since been discarded',
    });

  const { periodic } = parts;
  const state = jobState(job, parts, replicas, reading.at);
  const launcher = job.Periodic || job.ParameterizedJob || undefined;
  const over = state.phase === 'stopped' || state.phase === 'finished';
  reading.add({
    id,
    role: 'workload',
    kind: 'job',
    name,
    ref: job.ID,
    parent: periodic?.id ?? scope,
    scope,
    order: job.CreateIndex ?? undefined,
    labels: job.Meta ?? undefined,
    updating: (!over && isUpdating(job, parts)) || undefined,
    ...(job.Type === 'service' && state.phase !== 'stopped' && serviceState(job, parts, replicas)),
    ...(job.Type === 'system' && !over && systemState(job, parts, replicas)),
    partial: parts.partial || undefined,
    launcher,
    wanted: isBatch(job) && !launcher ? 'done' : undefined,
    launches: parts.launches,
    ...(state.phase !== 'blocked' && !over && whyNowhere(job, parts)),
    ...(periodic && state.phase === 'running' && timesOfRun(job, periodic.schedule)),
    ...state,
    message:
      state.message ?? (state.phase === 'running' ? unseenChecks(parts, replicas) : undefined),
  });
}

function jobState(
  job: Job,
  { evaluations, deployments, allocations, partial, cluster, periodic }: JobParts,
  replicas: Replica[],
  at: number,
): Condition<'workload'> {
  if (job.Stop) return { phase: 'stopped', status: 'stopped', wanted: 'gone' };
  const blocked = blockage(job, evaluations);
  if (blocked) {
    const { failures, reason, ...told } = blocked;
    const { nodes, ...why } = diagnosePlacement(job, failures, allocations, cluster);
    return { phase: 'blocked', status: 'blocked', ...told, ...why, blockage: { reason, ...nodes } };
  }
  const status = job.Status;
  const { phase } = meaningOf(JOB_STATUSES, status);
  const failed = replicas.filter(({ state }) => state.phase === 'failed');
  if (phase === 'finished' && failed.length > 0)
    return {
      phase: 'failed',
      status,
      final: failed.every(({ state }) => state.final) || undefined,
      detail: isBatch(job) ? { batch: periodic ? 'periodic' : 'once' } : undefined,
    };
  const strange = strangeWord(job, evaluations);
  if (strange) return { phase: 'unknown', status, message: strange };
  if (phase !== 'finished') {
    const stuck = stuckEvaluation(evaluations, at);
    // A job that no scheduler has evaluated has no deployment or allocation, so the job itself shows the stall.
    if (stuck && !partial && replicas.length + deployments.length === 0)
      return { phase: 'blocked', status, ...stuck, blockage: { reason: stuck.message } };
    return { phase, status, message: stuck?.message };
  }
  // The list of jobs can be a moment older than that of allocations.
  if (replicas.some(({ allocation }) => isLive(allocation)))
    return { phase: 'provisioning', status };
  // A service that is dead without having failed was scaled to nothing. Once its allocations have
  // been collected, nothing here tells which it was.
  const scaledDown = !isBatch(job) && replicas.length > 0 && !partial;
  const cutShort = isBatch(job) ? whyUndone(job, allocations) : undefined;
  return { phase: scaledDown ? 'stopped' : 'finished', status, cutShort };
}

/** A batch job is just as `dead` if it fitted no node, and an allocation that was killed is `complete`. */
function whyUndone({ JobSummary }: Job, allocations: Allocation[]): string | undefined {
  const groups = Object.values(JobSummary?.Summary ?? {});
  if (
    allocations.length === 0 &&
    groups.length > 0 &&
    groups.every(({ Complete }) => Complete === 0)
  )
    return 'it has ended, and no allocation of it ran to its end';
  const wasKilled = ({ ClientStatus, DesiredStatus, TaskStates }: Allocation): boolean =>
    ClientStatus === 'lost' ||
    (DesiredStatus !== 'run' &&
      Object.values(TaskStates ?? {}).some(({ Events }) =>
        Events?.some(({ Type }) => Type === 'Killing'),
      ));
  const isReplaced = (one: Allocation): boolean =>
    allocations.some(
      ({ Name, CreateIndex, JobVersion }) =>
        CreateIndex > one.CreateIndex && (Name === one.Name || JobVersion !== one.JobVersion),
    );
  const killed = allocations.find((one) => wasKilled(one) && !isReplaced(one));
  return (
    killed && `its allocation ${killed.Name} was stopped before it ended, and was not replaced`
  );
}

function whyNowhere(job: Job, { allocations, cluster }: JobParts): Partial<Condition<'workload'>> {
  if (!runsNowhere(job, allocations)) return {};
  const { diagnosis, detail } = diagnosePlacement(job, undefined, allocations, cluster);
  return diagnosis ? { diagnosis, detail } : {};
}

function strangeWord({ Type }: Job, evaluations: Evaluation[]): string | undefined {
  if (Type && meaningOf(JOB_TYPES, Type).phase === 'unknown') return `its type is ${Type}`;
  const odd = evaluations.find(
    ({ Status }) => meaningOf(EVALUATION_STATUSES, Status).phase === 'unknown',
  );
  return odd && `an evaluation is ${odd.Status}`;
}

/** Said only of a job that looks well. An alert would quote it as Nomad's reason for the trouble. */
function unseenChecks(
  { specification, checks, deployments }: JobParts,
  replicas: Replica[],
): string | undefined {
  const groups = Object.values(specification?.groups ?? {});
  const working = replicas.filter(({ works }) => works);
  const wanted = groups.reduce((sum, { count }) => sum + (count ?? 0), 0);
  if (working.length < wanted || deployments.some(isActive)) return undefined;
  if (groups.some(({ consulChecks }) => consulChecks))
    return 'its checks are in Consul, and stallwatch does not see them';
  return working.some(({ allocation }) => lookUp(checks, allocation.ID)?.unread)
    ? 'stallwatch cannot read its checks'
    : undefined;
}

/** Whether the scheduler has yet to take up the last change, or an older version still runs without a deployment. */
function isUpdating(
  job: Job,
  { evaluations, deployments, allocations, submission }: JobParts,
): boolean {
  if (submission?.unread) return true;
  if (evaluations.some(({ Status, WaitUntil }) => Status === 'pending' && !instant(WaitUntil)))
    return true;
  if (deployments.some(({ JobSpecModifyIndex }) => JobSpecModifyIndex === job.JobModifyIndex))
    return false;
  const running = allocations.filter(({ ClientStatus }) => ClientStatus === 'running');
  const newest =
    submission?.version ?? maxBy(allocations, ({ JobVersion }) => JobVersion ?? 0)?.JobVersion;
  return job.Type !== 'batch' && running.some(({ JobVersion }) => JobVersion !== newest);
}
