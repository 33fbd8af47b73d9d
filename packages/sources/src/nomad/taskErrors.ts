// Ranks a task's events. Most say only that something happened, and a later one of those hides the one that says why.
import { MINUTE } from '@stallwatch/core';
import { millis, type Allocation, type Task } from './schema.ts';

export type TaskEvent = NonNullable<Task['Events']>[number];

/** A template often lacks a service for some seconds at an ordinary start. */
const MISSING_FOR = MINUTE;

const isMissing = ({ Type, DisplayMessage }: TaskEvent): boolean =>
  Type === 'Template' && Boolean(DisplayMessage?.startsWith('Missing:'));

function namesACause({ Type, DisplayMessage }: TaskEvent): boolean {
  const words = DisplayMessage ?? '';
  if (Type === 'Terminated') return words.includes('OOM Killed');
  if (Type === 'Killing') return /^(Template|Vault|Consul).*fail/i.test(words);
  return /^(Driver Failure|Setup Failure|Failed |Task hook failed|Disk Resources Exceeded)/.test(
    Type,
  );
}

/** Each "Missing" lists all that a template still lacks, so the last is the one that counts. */
const causeAmong = (events: TaskEvent[]): TaskEvent | undefined =>
  events.find(namesACause) ?? events.findLast(isMissing);

/**
 * The first event that says why a task does not run. What it got past in order to start, such as a pull that
 * worked at the second try, counts only if that made it miss its deployment's deadline.
 */
export function causeOf(task: Task | undefined): TaskEvent | undefined {
  const events = task?.Events ?? [];
  const start = events.findLastIndex(({ Type }) => Type === 'Started');
  const since = events.slice(start + 1);
  if (start < 0 || since.some(({ Type }) => Type === 'Terminated')) return causeAmong(since);
  const before = events.slice(0, start);
  const run = before.slice(before.findLastIndex(({ Type }) => Type === 'Started') + 1);
  const wasLate = run.some(({ Type }) => Type === 'Alloc Unhealthy');
  return since.find(namesACause) ?? (wasLate ? causeAmong(run) : undefined);
}

/** What the template of a task that has yet to start is waiting for. */
export function missingOf(task: Task): string | undefined {
  const events = task.State === 'pending' ? (task.Events ?? []) : [];
  const last = events.findLast(({ Type }) => Type !== 'Alloc Unhealthy');
  return last && isMissing(last) ? (last.DisplayMessage ?? undefined) : undefined;
}

export const inWords = ({ Type, DisplayMessage }: TaskEvent): string =>
  `${Type}: ${DisplayMessage ?? ''}`;

/** The first specific error among an allocation's tasks. */
export function errorOf(
  { TaskStates, DeploymentStatus }: Allocation,
  at: number,
): string | undefined {
  const isLasting = (event: TaskEvent): boolean =>
    DeploymentStatus?.Healthy === false || at - (millis(event.Time) ?? 0) >= MISSING_FOR;
  const [first] = Object.values(TaskStates ?? {})
    .flatMap((task) => causeOf(task) ?? [])
    .filter((event) => !isMissing(event) || isLasting(event))
    .sort((a, b) => a.Time - b.Time);
  return first && inWords(first);
}
