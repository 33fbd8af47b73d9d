import { Cron } from 'croner';
import type { Maintenance, Schedule } from '../../model/maintenance.ts';
import { storable } from '../../util/time.ts';

/** `* * * * *` never stops. What is left over becomes another window, which begins as this one ends. */
const MAX_STARTS_JOINED = 300;

/**
 * Gives the first start after a time, or Infinity. As with cron, a time that the clocks skip starts when they
 * change, and one that they repeat starts once. Throws if the schedule cannot be understood.
 */
export function startsOf({ cron, timeZone }: Schedule): (after: number) => number {
  // croner is slow in any named time zone, UTC included.
  const zone = timeZone === 'UTC' ? { utcOffset: 0 } : { timezone: timeZone };
  const parsed = new Cron(cron, { mode: '5-part', ...zone });
  return (after) => parsed.nextRun(new Date(after))?.getTime() ?? Infinity;
}

export interface Window {
  startsAt: number;
  endsAt: number;
}

/** What is left of the window that is open at `from`, or else the next. Windows that touch are one. */
export function windowFrom(entry: Maintenance, from: number): Window | undefined {
  const startAfter = startsOf(entry);
  const first = startAfter(from - entry.for);
  let last = first;
  for (let joined = 1; joined < MAX_STARTS_JOINED && last < Infinity; joined++) {
    const next = startAfter(last);
    if (next > last + entry.for) break;
    last = next;
  }
  const [startsAt, endsAt] = [Math.max(first, from), storable(last + entry.for)];
  return startsAt < endsAt ? { startsAt, endsAt } : undefined;
}
