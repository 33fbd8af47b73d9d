import { groupBy, maxBy, type Condition } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import { lookUp } from '../wire.ts';
import { allocationState, failingTask, isLive, isServing, taskToRead } from './allocations.ts';
import { isActive } from './deployments.ts';
import { diagnoseWait } from './diagnoses/waiting.ts';
import { isOpen } from './evaluations.ts';
import { unfitness, type Unfit } from './fitness.ts';
import type { JobParts } from './jobParts.ts';
import { failedForGood } from './runs.ts';
import { isBatch, type Allocation, type Job } from './schema.ts';
import { CLIENT_STATUSES } from './statuses.ts';
import { errorOf } from './taskErrors.ts';

export interface Replica {
  allocation: Allocation;
  state: Condition<'replica'>;
  /** It counts among its group's working replicas. */
  works: boolean;
}

/** Judges each of a job's allocations. */
export function replicasOf(job: Job, parts: JobParts, at: number): Replica[] {
  const slotOf = ({ Name, NodeID }: Allocation): string =>
    job.Type?.startsWith('sys') ? `${Name} ${NodeID ?? ''}` : Name;
  const slots = groupBy(parts.allocations, slotOf);
  const newestVersion =
    maxBy(parts.allocations, ({ JobVersion }) => JobVersion ?? 0)?.JobVersion ?? 0;
  const isRetrying = parts.evaluations.some(isOpen) || parts.deployments.some(isActive);

  return parts.allocations.map((allocation) => {
    const { CreateIndex, TaskGroup, NextAllocation } = allocation;
    const version = allocation.JobVersion ?? 0;
    const slot = slots.get(slotOf(allocation)) ?? [];
    const replaced =
      Boolean(NextAllocation) ||
      version < newestVersion ||
      slot.some((one) => one.CreateIndex > CreateIndex);
    const predecessors = slot
      .filter((one) => one.CreateIndex < CreateIndex)
      .sort((a, b) => a.CreateIndex - b.CreateIndex)
      .slice(-3);
    const own = allocationState(allocation, { replaced, predecessors, at });
    const unfit = unfitnessOf(allocation, job, parts, at);
    const task = taskToRead(allocation);
    const hasFailed = own.phase === 'failed' && allocation.ClientStatus === 'failed';
    const state = unfit && own.phase === 'running' ? withUnfitness(own, unfit) : own;
    const wait = isLive(allocation)
      ? diagnoseWait(allocation, predecessors.at(-1), parts.cluster)
      : undefined;
    const isWell = state.phase === 'running' && !state.flaw && !state.message && !state.attempt;
    const isOver = state.phase === 'finished' || state.phase === 'removing';
    return {
      allocation,
      works:
        isServing(allocation, at) &&
        (!unfit ||
          unfit.isUnseen === true ||
          (unfit.isInTime === true && takesOver(predecessors.at(-1)))),
      state: {
        detail: task || wait ? { task, ...wait?.detail } : undefined,
        diagnosis: wait && { text: wait.text },
        ...(!isWell &&
          !isOver && { error: errorOf(allocation, at), log: logOf(allocation, parts, at) }),
        updating: (isLive(allocation) && version < newestVersion) || undefined,
        version: `${TaskGroup} v${version}`,
        final: (hasFailed && !isRetrying && isGivenUp(allocation, job, parts, at)) || undefined,
        ...state,
      },
    };
  });
}

/** The log of a task that crashed, or else the response to a check that fails. */
function logOf(
  allocation: Allocation,
  { cluster, checks }: JobParts,
  at: number,
): Condition<'replica'>['log'] {
  const task = failingTask(allocation, at)?.name;
  if (task) {
    const read = lookUp(cluster.probes.logs ?? {}, allocation.ID);
    return read?.task === task
      ? { name: `the ${read.stream} of task ${task}`, text: read.text }
      : { name: `the log of task ${task}` };
  }
  const check = lookUp(checks, allocation.ID)?.results?.find(
    ({ Status, Mode }) => Status === 'failure' && Mode !== 'readiness',
  );
  return (
    check && {
      name: `the response to check "${check.Check.slice(0, 200)}"`,
      text: check.response || undefined,
    }
  );
}

function unfitnessOf(
  allocation: Allocation,
  job: Job,
  { specification, deployments, checks }: JobParts,
  at: number,
): Unfit | undefined {
  const { ID, JobVersion, TaskGroup, ClientStatus } = allocation;
  if (!isLive(allocation) || meaningOf(CLIENT_STATUSES, ClientStatus).phase !== 'running')
    return undefined;
  const deployment = maxBy(
    deployments.filter((one) => one.JobVersion === JobVersion),
    ({ CreateIndex }) => CreateIndex,
  );
  const hasFailed = deployment?.Status === 'failed';
  return unfitness(allocation, {
    group:
      specification && specification.version === JobVersion
        ? lookUp(specification.groups, TaskGroup)
        : undefined,
    checks: lookUp(checks, ID),
    rollout: deployment && isActive(deployment) ? 'active' : hasFailed ? 'failed' : undefined,
    isBatch: isBatch(job),
    at,
  });
}

function withUnfitness(own: Condition<'replica'>, { is, why }: Unfit): Condition<'replica'> {
  if (is === 'flawed') return { ...own, flaw: { text: why } };
  return is === 'unknown'
    ? { ...own, phase: 'unknown', message: why }
    : { ...own, phase: 'provisioning', status: 'starting', message: own.message ?? why };
}

/**
 * Whether a replica that is starting takes the place of a healthy one that was stopped, as in an update or a
 * drain. It then counts until its time is up. Otherwise every update of a lone replica that needs three
 * minutes to start would page as an outage.
 */
const takesOver = (before: Allocation | undefined): boolean =>
  before?.DesiredStatus === 'stop' &&
  /^(running|complete)$/.test(before.ClientStatus) &&
  before.DeploymentStatus?.Healthy !== false;

/** The lists are not one snapshot, so a failure can be listed a moment before the evaluation that retries it. */
const RETRY_LISTED_WITHIN = 10_000;

/** For a failed allocation of a job with no evaluation or deployment under way. */
function isGivenUp(allocation: Allocation, job: Job, parts: JobParts, at: number): boolean {
  const { FollowupEvalID, TaskStates } = allocation;
  if (!job.Type || parts.partial) return false;
  if (FollowupEvalID && !parts.evaluations.some(({ ID }) => ID === FollowupEvalID)) return false;
  const events = Object.values(TaskStates ?? {}).flatMap(({ Events }) => Events ?? []);
  const failedAt = events.length > 0 ? Math.max(...events.map(({ Time }) => Time / 1e6)) : at;
  // Saved output may simply lack the evaluations. A poll, which has the specification, does not.
  const showsRetries = parts.evaluations.length > 0 || parts.specification !== undefined;
  if (job.Status !== 'dead' && (!showsRetries || at - failedAt < RETRY_LISTED_WITHIN)) return false;
  return !parts.periodic || failedForGood(parts.periodic.schedule, failedAt);
}
