import { SECOND, type Observation } from '@stallwatch/core';
import {
  isNearClockChange,
  lastLaunch,
  LAUNCH_GRACE,
  nextLaunch,
  RETRIED_WITHIN,
  type Schedule as Cron,
} from '../cron.ts';
import { millis, type Allocation, type Job, type Schedule } from './schema.ts';

/** With no schedule, it takes this many evenly spaced runs to show one. */
const STEADY_RUNS = 4;

type Launches = Observation<'workload'>['launches'];

const cronOf = ({ Spec, Specs, TimeZone }: Schedule): Cron => ({
  expressions: Specs?.length ? Specs : [Spec ?? ''],
  timeZone: TimeZone,
});

/** A run's id tells when it was launched. */
const launchOf = ({ ID }: Job): number | undefined =>
  Number(/\/periodic-(\d{1,10})$/.exec(ID)?.[1]) * SECOND || undefined;

/** When a periodic job's run was launched, and how soon the next was due. */
export function timesOfRun(
  run: Job,
  schedule: Schedule | undefined,
): Pick<Observation<'workload'>, 'since' | 'period'> {
  const since = launchOf(run);
  if (!since) return {};
  const next = (schedule && nextLaunch(cronOf(schedule), since)) ?? Infinity;
  return { since, period: next < Infinity ? next - since : undefined };
}

/** Whether no launch is to follow soon after a run that failed at this time. */
export function failedForGood(schedule: Schedule | undefined, failedAt: number): boolean {
  if (!schedule) return false;
  const next = schedule.Enabled === false ? Infinity : nextLaunch(cronOf(schedule), failedAt);
  return next !== undefined && next - failedAt > RETRIED_WITHIN;
}

export interface Runs {
  runs: Job[];
  allocationsOf(run: Job): Allocation[];
  /** When its count of runs was last seen to rise. */
  launchedAt: number | undefined;
  /** By Nomad's clock. */
  now: number;
}

/** Unset where nothing is due: a parameterized job launches only when it is dispatched, even if it is periodic. */
export function launchesBySchedule(job: Job, schedule: Schedule, listed: Runs): Launches {
  if (job.Stop || job.ParameterizedJob || schedule.Enabled === false) return undefined;
  const { runs, launchedAt, now } = listed;
  const times = [launchedAt, ...runs.map(launchOf)];
  if (schedule.ProhibitOverlap !== false) {
    // Nomad skips a launch while a run lasts, and does not make up for it. So none is owed from before a run's end.
    const isHeld = runs.some(({ Status }) => Status !== 'dead');
    const ends = runs.flatMap((run) => listed.allocationsOf(run)).map(lastEventOf);
    times.push(isHeld ? lastLaunch(cronOf(schedule), now) : latest(ends));
  }
  const lastAt = latest(times);
  const due = lastLaunch(cronOf(schedule), now - LAUNCH_GRACE);
  const isOwed =
    due !== undefined &&
    due > (millis(job.SubmitTime) ?? 0) &&
    (due <= (lastAt ?? 0) || !isNearClockChange(cronOf(schedule), due));
  return { dueAt: isOwed ? due : undefined, lastAt };
}

/** For a recording that has no schedules. Runs from before the job last changed say nothing of its schedule now. */
export function launchesByCadence(job: Job, { runs, now }: Runs): Launches {
  if (job.Stop || job.ParameterizedJob) return undefined;
  const times = runs
    .flatMap((run) => launchOf(run) ?? [])
    .filter((time) => time >= (millis(job.SubmitTime) ?? 0))
    .sort((a, b) => a - b);
  const [first = 0, second = 0] = times;
  const period = second - first;
  const lastAt = times.at(-1) ?? 0;
  const isSteady = times.every((time, index) => time === first + index * period);
  if (times.length < STEADY_RUNS || !isSteady) return undefined;
  // A run that lasts may be what holds the next one back.
  if (runs.some(({ Status }) => Status !== 'dead')) return undefined;
  const missed = Math.max(0, Math.floor((now - LAUNCH_GRACE - lastAt) / period));
  return { dueAt: lastAt + missed * period, lastAt };
}

const lastEventOf = ({ TaskStates }: Allocation): number | undefined =>
  latest(Object.values(TaskStates ?? {}).map(({ Events }) => millis(Events?.at(-1)?.Time)));

const latest = (times: (number | undefined)[]): number | undefined =>
  times.reduce<number>((most, time = 0) => Math.max(most, time), 0) || undefined;
