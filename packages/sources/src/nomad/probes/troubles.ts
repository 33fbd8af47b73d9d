// Chooses, from the lists alone, what deserves a closer look.
import { groupBy, maxBy, MINUTE } from '@stallwatch/core';
import { failingTask, isLive } from '../allocations.ts';
import { awaitsItsNode } from '../diagnoses/waiting.ts';
import { byJob, keyOf, millis } from '../schema.ts';
import type { Allocation, Evaluation, Job, Node } from '../schema.ts';

/** Each is judged against every node at every poll, so in a storm only the newest are. */
const MOST_JOBS = 100;
const LOGS_OF_A_GROUP = 2;
/** Every allocation is pending for a moment. */
const STANDS_STILL_AFTER = MINUTE;

export interface Lists {
  /** Those that are watched. */
  jobs: Job[];
  allocations: Allocation[];
  evaluations: Evaluation[];
  nodes: Node[];
}

export interface Trouble {
  job: Job;
  allocations: Allocation[];
  /** It is blocked, or is a system job that runs nowhere. */
  isUnplaced: boolean;
  waiting: Allocation[];
  crashed: Allocation[];
}

/** Those that `isAwaited` come first, and then the newest. */
export function troublesIn(lists: Lists, isAwaited: (job: Job) => boolean, now: number): Trouble[] {
  const allocationsOf = byJob(lists.allocations);
  const blockedOf = byJob(lists.evaluations.filter(({ Status }) => Status === 'blocked'));
  const troubles = lists.jobs.flatMap((job) => {
    if (job.Stop) return [];
    const allocations = allocationsOf.get(keyOf(job)) ?? [];
    const blocked = blockedOf.get(keyOf(job)) ?? [];
    const isUnplaced = blocked.length > 0 || runsNowhere(job, allocations);
    const waiting = allocations.filter(
      (one) =>
        awaitsItsNode(one) && Math.abs(now - (millis(one.CreateTime) ?? 0)) > STANDS_STILL_AFTER,
    );
    const crashed = crashedAmong(job, allocations, now);
    if (!isUnplaced && waiting.length + crashed.length === 0) return [];
    const newest = maxBy([...blocked, ...waiting, ...crashed], (one) => one.CreateIndex);
    const order = newest?.CreateIndex ?? job.JobModifyIndex ?? 0;
    return { job, allocations, isUnplaced, waiting, crashed, order };
  });
  return troubles
    .sort((a, b) => Number(isAwaited(b.job)) - Number(isAwaited(a.job)) || b.order - a.order)
    .slice(0, MOST_JOBS);
}

/** A system job that fits no node gets no blocked evaluation. */
export const runsNowhere = ({ Type }: Job, allocations: Allocation[]): boolean =>
  Type === 'system' && !allocations.some((one) => isLive(one) || one.ClientStatus === 'failed');

/** The newest of each group, since replicas that fail together write the same. */
function crashedAmong({ Type }: Job, allocations: Allocation[], now: number): Allocation[] {
  const failing = allocations.filter(
    (one) => one.DesiredStatus === 'run' && !one.NextAllocation && failingTask(one, now),
  );
  const isReplaced = ({ Name, CreateIndex }: Allocation): boolean =>
    !Type?.startsWith('sys') &&
    allocations.some((one) => one.Name === Name && one.CreateIndex > CreateIndex);
  return [...groupBy(failing, ({ TaskGroup }) => TaskGroup).values()].flatMap((group) =>
    group
      .sort((a, b) => b.CreateIndex - a.CreateIndex)
      .slice(0, LOGS_OF_A_GROUP)
      .filter((one) => !isReplaced(one)),
  );
}
