import { HOUR, MINUTE, SECOND } from '@stallwatch/core';
import { Cron } from 'croner';

/** For a launch to be listed, even if the cluster is electing a leader just then. */
export const LAUNCH_GRACE = 2 * MINUTE;
/** A failed run whose next is due within this time is as good as retried. */
export const RETRIED_WITHIN = 10 * MINUTE;

export interface Schedule {
  expressions: string[];
  timeZone?: string | null;
  /** In minutes, where there is no `timeZone`. Default: 0. */
  utcOffset?: number;
}

/** Infinity if there is none. Unset if the schedule cannot be understood. */
export function nextLaunch(schedule: Schedule, after: number): number | undefined {
  const times = timesBy(schedule, (cron) => cron.nextRun(new Date(after)));
  return times && Math.min(...times);
}

/** Working back through a time zone is slow, and the answer holds until the next launch. */
const lastLaunches = new Map<string, { last: number; next: number }>();

/** The last time, up to `until`, that the schedule names. */
export function lastLaunch(schedule: Schedule, until: number): number | undefined {
  const key = JSON.stringify(schedule);
  let known = lastLaunches.get(key);
  if (!known || until < known.last || until >= known.next) {
    const before = new Date(Math.floor(until / SECOND + 1) * SECOND);
    const last = Math.max(...(timesBy(schedule, (cron) => cron.previousRuns(1, before)[0]) ?? []));
    if (lastLaunches.size >= 10_000) lastLaunches.clear();
    lastLaunches.set(key, (known = { last, next: nextLaunch(schedule, until) ?? Infinity }));
  }
  return known.last > 0 && known.last <= until ? known.last : undefined;
}

/** A scheduler skips a launch in the hour that summer time leaves out, where croner moves it. */
export function isNearClockChange({ timeZone }: Schedule, time: number): boolean {
  if (!timeZone || timeZone === 'UTC') return false;
  const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  const offsetAt = (at: number): string | undefined => format.formatToParts(at).at(-1)?.value;
  return offsetAt(time - 2 * HOUR) !== offsetAt(time + 2 * HOUR);
}

function timesBy(
  { expressions, timeZone, utcOffset = 0 }: Schedule,
  pick: (cron: Cron) => Date | null | undefined,
): number[] | undefined {
  const zone = timeZone ? { timezone: timeZone } : { utcOffset };
  try {
    return expressions
      .slice(0, 100)
      .flatMap((spec) => pick(new Cron(patternOf(spec), zone))?.getTime() ?? []);
  } catch {
    return undefined;
  }
}

function patternOf(spec: string): string {
  const fields = spec.trim().split(/\s+/);
  // croner would take a lone word for a date.
  if (fields.length < 5 && !spec.startsWith('@')) throw new Error('not a cron expression');
  // Of six fields, Nomad takes the last for the year, and croner the first for the second.
  return (fields.length === 6 ? ['0', ...fields] : fields).join(' ').replaceAll('?', '*');
}
