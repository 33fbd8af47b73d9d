// Whether an allocation that Nomad calls running does its work.
import { MINUTE } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import { instant } from '../wire.ts';
import { complaintOf, describeTask, diedUnasked, isOnTrial } from './allocations.ts';
import { millis } from './schema.ts';
import type { Allocation, Check, Checks, GroupSpecification } from './schema.ts';
import { CHECK_STATUSES, TASK_STATES } from './statuses.ts';

/** Nomad's default `healthy_deadline`. A replica that no deployment watches gets as long to pass its checks. */
const STARTS_WITHIN = 5 * MINUTE;

/** Why it does not work. `starting` is on its way, and `unknown` has a word that we do not know, or checks that cannot be read. */
export interface Unfit {
  is: 'flawed' | 'starting' | 'unknown';
  why: string;
  /** Nothing shows that it fails, so it counts among the working replicas. Otherwise a firewall would page as an outage. */
  isUnseen?: boolean;
  /** It is starting, and its time for that is not up. */
  isInTime?: boolean;
}

interface Context {
  /** Of its own version, if that is known. */
  group: GroupSpecification | undefined;
  checks: Checks | undefined;
  /** How the last deployment of its version stands. */
  rollout: 'active' | 'failed' | undefined;
  isBatch: boolean;
  at: number;
}

/** Unset if it works, as far as can be seen. */
export function unfitness(allocation: Allocation, context: Context): Unfit | undefined {
  const found = [
    ...byTasks(allocation, context),
    ...byChecks(allocation, context),
    ...byDeployment(allocation, context),
  ];
  const worst =
    found.find(({ is }) => is === 'flawed') ?? found.find(({ isUnseen }) => !isUnseen) ?? found[0];
  return worst?.is === 'starting'
    ? { ...worst, isInTime: mayBeStarting(allocation, context) }
    : worst;
}

function byTasks({ TaskStates }: Allocation, { group, isBatch, at }: Context): Unfit[] {
  return Object.entries(TaskStates ?? {}).flatMap(([name, task]): Unfit | [] => {
    const { phase } = meaningOf(TASK_STATES, task.State);
    if (phase === 'unknown') return { is: 'unknown', why: `task ${name} is ${task.State}` };
    const lasts = group?.lasting.includes(name);
    // One that is restarting after a crash is judged by its crashes.
    if (phase === 'provisioning' && lasts && !isOnTrial(task, at))
      return { is: 'starting', why: `task ${name} has not started` };
    // Without the specification, a task that ended cleanly may be a prestart task that did its work.
    if (phase !== 'failed' || !(task.Failed || (lasts ?? (!isBatch && diedUnasked(task)))))
      return [];
    const last = describeTask(name, task)?.slice(`task ${name}: `.length, 500);
    return { is: 'flawed', why: `task ${name} is dead${last ? ` (${last})` : ''}` };
  });
}

function byChecks(allocation: Allocation, context: Context): Unfit[] {
  const { group, checks } = context;
  const isStarting = !checks?.passed && mayBeStarting(allocation, context);
  // Nomad leaves a readiness check (`on_update = "ignore"`) out of an allocation's health.
  const results = checks?.results?.filter(({ Mode }) => Mode !== 'readiness');
  if (!results) {
    if (isStarting && (group?.nomadChecks || (group?.consulChecks && context.rollout)))
      return [{ is: 'starting', why: 'its checks have yet to be seen to pass' }];
    return group?.nomadChecks && checks?.unread
      ? [{ is: 'unknown', isUnseen: true, why: `its checks cannot be read (${checks.unread})` }]
      : [];
  }
  return results.flatMap((check): Unfit | [] => {
    const { phase } = meaningOf(CHECK_STATUSES, check.Status);
    if (phase === 'running') return [];
    if (phase === 'failed') return { is: isStarting ? 'starting' : 'flawed', why: failure(check) };
    const why = `${nameOf(check)} is ${check.Status}`;
    return { is: phase === 'unknown' ? 'unknown' : 'starting', why };
  });
}

function mayBeStarting(allocation: Allocation, { rollout, at }: Context): boolean {
  if (typeof allocation.DeploymentStatus?.Healthy === 'boolean') return false;
  const age = at - (millis(allocation.CreateTime) ?? 0);
  // An age far below zero means that a clock is wrong, which must not put off an alert.
  return rollout ? rollout === 'active' : Math.abs(age) < STARTS_WITHIN;
}

const nameOf = ({ Check, Service }: Check): string =>
  `check "${Check.slice(0, 200)}"${Service ? ` of service ${Service.slice(0, 200)}` : ''}`;

const failure = (check: Check): string =>
  `${nameOf(check)} fails${check.StatusCode ? ` with status ${check.StatusCode}` : ''}`;

/** Nomad never takes back "unhealthy", so only checks that pass, or having none, can show that it works after all. */
function byDeployment(allocation: Allocation, { group, checks }: Context): Unfit[] {
  if (allocation.DeploymentStatus?.Healthy !== false) return [];
  if (group && !group.consulChecks && !group.nomadChecks) return [];
  if (!group && !checks && startedAfterVerdict(allocation)) return [];
  if (checks?.passed && !group?.consulChecks) return [];
  const complaint = complaintOf(allocation)?.slice(0, 500);
  const why = 'its deployment marked it unhealthy, and its checks have not been seen to pass';
  return [{ is: 'flawed', why: complaint ? `${why} (${complaint})` : why }];
}

/** Then it was marked for being late, as by a template that was missing, which says nothing of its checks. */
function startedAfterVerdict({ DeploymentStatus, TaskStates }: Allocation): boolean {
  const verdict = instant(DeploymentStatus?.Timestamp) ?? Infinity;
  return Object.values(TaskStates ?? {}).some(({ Events }) =>
    Events?.some(({ Type, Time }) => Type === 'Started' && (millis(Time) ?? 0) > verdict),
  );
}
