import { HOUR, SECOND } from '@stallwatch/core';
import { Cron } from 'croner';
import type { Schedule } from './schema.ts';

/** Infinity if there is none. Unset if the schedule cannot be understood. */
export function nextLaunch(schedule: Schedule, after: number): number | undefined {
  const times = timesBy(schedule, (cron) => cron.nextRun(new Date(after)));
  return times && Math.min(...times);
}

/** Working back through a time zone is slow, and the answer holds until the next launch. */
const lastLaunches = new Map<string, { last: number; next: number }>();

/** The last time, up to `until`, that the schedule names. */
export function lastLaunch(schedule: Schedule, until: number): number | undefined {
  const key = JSON.stringify([schedule.Spec, schedule.Specs, schedule.TimeZone]);
  let known = lastLaunches.get(key);
  if (!known || until < known.last || until >= known.next) {
    const before = new Date(Math.floor(until / SECOND + 1) * SECOND);
    const last = Math.max(...(timesBy(schedule, (cron) => cron.previousRuns(1, before)[0]) ?? []));
    if (lastLaunches.size >= 10_000) lastLaunches.clear();
    lastLaunches.set(key, (known = { last, next: nextLaunch(schedule, until) ?? Infinity }));
  }
  return known.last > 0 && known.last <= until ? known.last : undefined;
}

/** Nomad skips a launch in the hour that summer time leaves out, where croner moves it. */
export function isNearClockChange({ TimeZone }: Schedule, time: number): boolean {
  if (!TimeZone || TimeZone === 'UTC') return false;
  const format = new Intl.DateTimeFormat('en', { timeZone: TimeZone, timeZoneName: 'longOffset' });
  const offsetAt = (at: number): string | undefined => format.formatToParts(at).at(-1)?.value;
  return offsetAt(time - 2 * HOUR) !== offsetAt(time + 2 * HOUR);
}

function timesBy(
  { Spec, Specs, TimeZone }: Schedule,
  pick: (cron: Cron) => Date | null | undefined,
): number[] | undefined {
  try {
    return (Specs?.length ? Specs.slice(0, 100) : [Spec ?? '']).flatMap(
      (spec) => pick(new Cron(patternOf(spec), { timezone: TimeZone || 'UTC' }))?.getTime() ?? [],
    );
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
