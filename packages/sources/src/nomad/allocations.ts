import { maxBy, unique, withoutIds, type Condition } from '@stallwatch/core';
import { LONG_RUN, SLOW_LOOP, trialAfter, TRIES, USELESS_RUN } from '../crashLoops.ts';
import { meaningOf } from '../meaning.ts';
import { lookUp } from '../wire.ts';
import { millis, type Allocation, type Task } from './schema.ts';
import { CLIENT_STATUSES, DESIRED_STATUSES } from './statuses.ts';
import { causeOf, inWords, type TaskEvent } from './taskErrors.ts';

type State = Condition<'replica'>;

/** Nomad keeps only so many of a task's events. */
const EVENTS_KEPT = 10;

interface Crash {
  event: TaskEvent;
  at: number;
  /** How long the task had been running. */
  ranFor: number;
}

/** A task's crashes, and when it started if it has not crashed since. */
function historyOf(task: Task | undefined): { crashes: Crash[]; startedAt?: number } {
  const crashes: Crash[] = [];
  let startedAt: number | undefined;
  let askedToStop = false;
  const events = task?.Events ?? [];
  for (const [index, event] of events.entries()) {
    const { Type, ExitCode, DisplayMessage } = event;
    const at = millis(event.Time) ?? 0;
    // A template or a person may ask for a restart. When a health check does, the task has failed.
    if (Type === 'Restart Signaled') askedToStop = !DisplayMessage?.startsWith('healthcheck:');
    if (Type === 'Started') [startedAt, askedToStop] = [at, false];
    // Nomad restarts a task after a clean exit only if it was meant to keep running.
    const wasMeantToRun = /^(Not )?Restarting$/.test(events[index + 1]?.Type ?? '');
    const crashed =
      Type === 'Terminated'
        ? (Boolean(ExitCode) || wasMeantToRun) && !askedToStop
        : /^(Driver Failure|Setup Failure|Failed )/.test(Type);
    if (!crashed) continue;
    crashes.push({ event, at, ranFor: at - (startedAt ?? at) });
    startedAt = undefined;
  }
  return { crashes, startedAt };
}

/** `replaced` says that a newer allocation has its place. `predecessors` had that place before it, oldest first. */
export function allocationState(
  allocation: Allocation,
  { replaced, predecessors, at }: { replaced: boolean; predecessors: Allocation[]; at: number },
): State {
  const status = allocation.ClientStatus;
  const { phase } = meaningOf(CLIENT_STATUSES, status);
  const desired = meaningOf(DESIRED_STATUSES, allocation.DesiredStatus).phase;
  const tasks = Object.entries(allocation.TaskStates ?? {});
  const attempt = { kind: 'task', name: allocation.TaskGroup };
  const rescheduled = Boolean(allocation.RescheduleTracker?.Events?.length);
  const lineageOf = (name = ''): Task[] =>
    (rescheduled ? predecessors : []).flatMap(
      ({ TaskStates }) => lookUp(TaskStates ?? {}, name) ?? [],
    );

  if (phase === 'failed') {
    const [name, task] = tasks.find(([, { Failed }]) => Failed) ?? tasks[0] ?? [];
    const over = replaced || desired === 'removing';
    const since = millis(task?.Events?.at(-1)?.Time);
    return {
      phase: over ? 'finished' : phase,
      status,
      attempt,
      since,
      restarts: task?.Restarts || undefined,
      message: describeTask(name, task),
      inVain: (!over && task && failsAlike([...lineageOf(name), task])) || undefined,
    };
  }
  if (phase === 'finished')
    return {
      phase,
      status,
      message: status === 'lost' ? (allocation.DesiredDescription ?? '') : '',
    };
  if (desired === 'unknown')
    return { phase: desired, status, message: `its desired status is ${allocation.DesiredStatus}` };
  if (desired === 'removing') return { phase: desired, status };

  const earlier = (rescheduled && predecessors.at(-1)?.TaskStates) || {};
  for (const [name, task] of tasks) {
    const lineage = lineageOf(name);
    const since =
      crashLoopSince(task, lookUp(earlier, name), at) ?? slowLoopSince(task, lineage, at);
    if (since)
      return {
        phase: 'failed',
        status: 'restarting',
        attempt,
        since,
        restarts: task.Restarts || undefined,
        inVain: failsAlike([...lineage, task]) || undefined,
        message: describeTask(
          name,
          historyOf(task).crashes.length > 0 ? task : (lineage.at(-1) ?? task),
        ),
      };
  }
  const since = millis(allocation.CreateTime);
  const retrying =
    tasks.some(([, task]) => isOnTrial(task, at)) ||
    (rescheduled && isUnproven(allocation, earlier, at));
  return {
    phase,
    status,
    attempt: retrying ? { ...attempt, running: true } : undefined,
    since: phase === 'provisioning' && !hasRun(tasks) ? since : undefined,
    message: complaintOf(allocation),
  };
}

export const isLive = ({ DesiredStatus, ClientStatus }: Allocation): boolean =>
  DesiredStatus === 'run' && /^(pending|running)$/.test(ClientStatus);

export function isServing({ ClientStatus, TaskStates }: Allocation, at: number): boolean {
  const keepsDying = (task: Task): boolean => {
    const { crashes, startedAt = at } = historyOf(task);
    const runs = [...crashes.slice(-2).map(({ ranFor }) => ranFor), at - startedAt];
    return (
      crashes.length >= 2 && isOnTrial(task, at) && runs.every((ranFor) => ranFor < USELESS_RUN)
    );
  };
  return ClientStatus === 'running' && !Object.values(TaskStates ?? {}).some(keepsDying);
}

/** The task that crashed last, or else one that runs. One that has never started has no log. */
export function taskToRead({ TaskStates }: Allocation): string | undefined {
  const started = Object.entries(TaskStates ?? {}).filter((task) => hasRun([task]));
  return maxBy(started, ([, task]) =>
    task.Failed
      ? Infinity
      : (historyOf(task).crashes.at(-1)?.at ?? Number(task.State === 'running')),
  )?.[0];
}

/** The task whose log would tell why an allocation fails: one that ran, crashed, and has not run well since. */
export function failingTask(
  { TaskStates }: Allocation,
  at: number,
): { name: string; crashedAt: number } | undefined {
  const failing = Object.entries(TaskStates ?? {}).flatMap(([name, task]) => {
    if (task.State === 'running' && !task.Restarts) return [];
    const crash = historyOf(task).crashes.at(-1);
    const isFailing = task.State === 'dead' ? diedUnasked(task) : isOnTrial(task, at);
    return crash?.event.Type === 'Terminated' && isFailing
      ? { name, crashedAt: crash.at, task }
      : [];
  });
  // When one task fails for good, Nomad kills the others, and they too end with a status.
  return failing.find(({ task }) => task.Failed) ?? maxBy(failing, ({ crashedAt }) => crashedAt);
}

const hasRun = (tasks: [string, Task][]): boolean =>
  tasks.some(([, { Events }]) => Events?.some(({ Type }) => Type === 'Started'));

/** Whether the last thing that a dead task did was to crash, and not to finish or be stopped. */
export function diedUnasked(task: Task | undefined): boolean {
  const { crashes, startedAt } = historyOf(task);
  return crashes.length > 0 && startedAt === undefined;
}

/** Whether a task has crashed, and has not run well since. */
export function isOnTrial(task: Task, at: number): boolean {
  const { crashes, startedAt = at } = historyOf(task);
  return (
    task.State !== 'dead' && crashes.length > 0 && at - startedAt <= trialAfter(crashes.at(-1))
  );
}

/** Whether an allocation has yet to do better than the `earlier` tasks that it replaces. */
function isUnproven(allocation: Allocation, earlier: Record<string, Task>, at: number): boolean {
  if (allocation.ClientStatus === 'pending') return true;
  const [name = '', failed] = Object.entries(earlier).find(([, { Failed }]) => Failed) ?? [];
  const { startedAt = millis(allocation.CreateTime) ?? 0 } = historyOf(
    lookUp(allocation.TaskStates ?? {}, name),
  );
  return at - startedAt <= trialAfter(historyOf(failed).crashes.at(-1));
}

/** Whether the last of these tasks is down, and its place's last few tries all ended soon and in the same words. */
function failsAlike(lineage: Task[]): boolean {
  const last = lineage.flatMap((task) => historyOf(task).crashes).slice(-TRIES);
  return (
    diedUnasked(lineage.at(-1)) &&
    last.length === TRIES &&
    last.every(({ ranFor }) => ranFor <= LONG_RUN) &&
    unique(last.map(({ event }) => withoutIds(inWords(event)))).length === 1
  );
}

/** When a task began to crash, if it has done so twice in a row and has not run well since. */
function crashLoopSince(task: Task, earlier: Task | undefined, at: number): number | undefined {
  const crashes = [...historyOf(earlier).crashes, ...historyOf(task).crashes];
  const inARow = crashes.slice(crashes.findLastIndex(({ ranFor }) => ranFor > LONG_RUN) + 1);
  return inARow.length >= 2 && isOnTrial(task, at) ? inARow[0]?.at : undefined;
}

/** When a task began to crash, if it goes on doing so about twice an hour or more. */
function slowLoopSince(task: Task, earlier: Task[], at: number): number | undefined {
  const { crashes: own, startedAt = at } = historyOf(task);
  const crashes = [...earlier.flatMap((one) => historyOf(one).crashes), ...own];
  const inARow = crashes.slice(crashes.findLastIndex(({ ranFor }) => ranFor > SLOW_LOOP) + 1);
  const hasUnlisted =
    inARow.length === crashes.length &&
    (task.Events?.length ?? 0) >= EVENTS_KEPT &&
    (task.Restarts ?? 0) > own.length;
  if (task.State === 'dead' || inARow.length + Number(hasUnlisted) < 3) return undefined;
  const longest = Math.max(...inARow.map(({ ranFor }) => ranFor));
  return at - startedAt <= Math.min(2 * longest, SLOW_LOOP) ? inARow[0]?.at : undefined;
}

/** What keeps a live allocation from being healthy, as far as its tasks tell. */
export function complaintOf({
  ClientStatus,
  DeploymentStatus,
  TaskStates,
}: Allocation): string | undefined {
  if (DeploymentStatus?.Healthy && ClientStatus === 'running') return undefined;
  const tasks = Object.entries(TaskStates ?? {});
  const pending = tasks.filter(([, { State }]) => State === 'pending');
  const [name, waiting] = mostTelling(pending) ?? [];
  const [running] = tasks.find(([, { State }]) => State === 'running') ?? [];
  if (name && running && waiting?.Events?.length === 1)
    return `task ${name} has not started, and may be waiting for task ${running} to end`;
  if (name) return describeTask(name, waiting);
  const [late, task] = (DeploymentStatus?.Healthy === false && mostTelling(tasks)) || [];
  return describeTask(late, task);
}

const mostTelling = (tasks: [string, Task][]): [string, Task] | undefined =>
  tasks.find(([, task]) => causeOf(task)) ??
  tasks.find(([, task]) => historyOf(task).crashes.length > 0) ??
  tasks[0];

/** A task's first specific error, or else its last crash, or else its last event. What follows a crash seldom says why. */
export function describeTask(name: string | undefined, task: Task | undefined): string | undefined {
  const events = task?.Events ?? [];
  const last = events.at(-1);
  const cause = causeOf(task);
  const verdict = events.findLast(({ Type }) => Type === 'Alloc Unhealthy');
  const telling = cause ?? historyOf(task).crashes.at(-1)?.event ?? verdict ?? last;
  if (!name || !telling || !last) return undefined;
  const texts = unique(last.Type === 'Not Restarting' ? [telling, last] : [telling]).map(inWords);
  const isPast = cause && task?.State === 'running';
  return `task ${name}: ${isPast ? 'it started late, after ' : ''}${texts.join('; ')}`;
}
