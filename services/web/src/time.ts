// Times are shown and typed in the browser's zone.
import { formatDuration, iso, MINUTE, parseTime, slackOf } from '@stallwatch/core';
import { createContext } from 'preact';
import { useContext } from 'preact/hooks';

interface Clock {
  /** The instant that the page is rewound to. */
  at: number | undefined;
  /** The instant that the page shows: `at`, or the gateway's current time, or the end of stored history. */
  now: number;
}

export const ClockContext = createContext<Clock>({ at: undefined, now: 0 });
export const useClock = (): Clock => useContext(ClockContext);

/** The `at` parameter for an API query: undefined while the page is live. */
export function useAtParam(): string | undefined {
  const { at } = useClock();
  return at === undefined ? undefined : iso(at);
}

export const offsetAt = (ms: number): number => -new Date(ms).getTimezoneOffset() * MINUTE;

const local = (ms: number): string => new Date(ms + offsetAt(ms)).toISOString();

export const dateOf = (ms: number): string => local(ms).slice(0, 10);
export const timeOfDay = (ms: number): string => local(ms).slice(11, 19);
export const dateAndTime = (ms: number): string => `${dateOf(ms)} ${timeOfDay(ms)}`;

/** As in "Dec 1". To set up `Intl` for that would hold up each load of the page. */
export const shortDate = (ms: number): string =>
  `${new Date(ms).toDateString().slice(4, 7)} ${new Date(ms).getDate()}`;

export function zoneAt(ms: number): string {
  const offset = offsetAt(ms);
  if (offset === 0) return 'UTC';
  return `UTC${offset < 0 ? '-' : '+'}${new Date(Math.abs(offset)).toISOString().slice(11, 16)}`;
}

export const fullTime = (ms: number): string => `${dateAndTime(ms)} ${zoneAt(ms)}`;

export const age = (since: string, until: number): string =>
  formatDuration(until - Date.parse(since));

const HINT = 'Write a time such as 2026-12-01 09:12, 03:12, yesterday 22:00 or 90 minutes ago.';

interface Times {
  shown: number;
  /** By the gateway's clock. */
  now: number;
  /** Where the history begins and ends. "Yesterday" and "ago" count back from its end. */
  first: number;
  last: number;
}

/** Reads a time as the commands do, in the browser's zone. Gives it, or what is wrong with it. */
export function readTime(typed: string, times: Times): number | string {
  const time = exactTime(typed.trim(), times);
  return typeof time === 'string' ? time : Math.min(time + slackOf(typed), times.now);
}

function exactTime(text: string, times: Times): number | string {
  const time = /^\d\d?:\d\d/.test(text) ? timeOfShownDay(text, times) : parseTime(text, times.last);
  if (time === undefined)
    return /^\d{4}-\d\d-\d\d/.test(text)
      ? `There is no such date or time. ${HINT}`
      : `That is not a time. ${HINT}`;
  if (time > times.now) return 'That is in the future. Choose an earlier time.';
  const [clock] = /\d\d?:\d\d(?=[\d:.]*$)/.exec(text.replace(/[+-]\d\d:\d\d$/, 'z')) ?? [];
  if (!clock) return time;
  if (!timeOfDay(time).startsWith(clock.padStart(5, '0')))
    return `The clocks skipped ${clock} that day. Choose a time before or after.`;
  // An hour comes twice when the clocks go back.
  const again = [30, 60]
    .map((minutes) => time + minutes * MINUTE)
    .find((later) => dateAndTime(later) === dateAndTime(time));
  return again && again <= times.now && Math.abs(again - times.shown) < Math.abs(time - times.shown)
    ? again
    : time;
}

/** On the day shown or, if the history does not reach so far, the day before. */
function timeOfShownDay(text: string, { shown, now, first, last }: Times): number | undefined {
  const [sameDay, dayBefore] = ['today', 'yesterday'].map((day) =>
    parseTime(`${day} ${text}`, shown),
  );
  if (sameDay === undefined || dayBefore === undefined || sameDay <= last) return sameDay;
  return dayBefore >= first || sameDay > now ? dayBefore : sameDay;
}
