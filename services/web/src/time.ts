// Times are shown and typed in the browser's zone.
import { formatDuration, iso, MINUTE, parseDuration } from '@stallwatch/core';
import { createContext } from 'preact';
import { useContext } from 'preact/hooks';

interface Clock {
  /** The instant that the page is rewound to. */
  at: number | undefined;
  /** The instant that the page shows: `at`, or the gateway's current time. */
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

const SHORT_DAY = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric' });
export const shortDate = (ms: number): string => SHORT_DAY.format(ms);

export function zoneAt(ms: number): string {
  const offset = offsetAt(ms);
  if (offset === 0) return 'UTC';
  return `UTC${offset < 0 ? '-' : '+'}${new Date(Math.abs(offset)).toISOString().slice(11, 16)}`;
}

export const fullTime = (ms: number): string => `${dateAndTime(ms)} ${zoneAt(ms)}`;

export const age = (since: string, until: number): string =>
  formatDuration(until - Date.parse(since));

export const TIME_HINT = 'Write a time such as 2026-12-01 09:12, 03:12 or 2h ago.';

const DATE_TIME =
  /^(\d{4}-\d\d-\d\d)?[ T]?(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)? ?(UTC|Z|(?:UTC)?[+-]\d\d:\d\d)?$/;

/** Parses a time that the user typed. One without a date is on the day being shown. */
export function parseLocalTime(typed: string, shown: number, present: number): number | undefined {
  const [, span] = /^(.+) ago$/.exec(typed.trim()) ?? [];
  const [, day, clock, zone = ''] = DATE_TIME.exec(typed.trim().toUpperCase()) ?? [];
  if (!(span ?? day ?? clock)) return undefined;
  const offset = zone === 'UTC' ? 'Z' : zone.replace('UTC', '');
  const ms = span
    ? present - (parseDuration(span) ?? NaN)
    : Date.parse(`${day ?? dateOf(shown)}T${(clock ?? '0:00').replace(/^\d:/, '0$&')}${offset}`);
  return ms >= 0 ? ms : undefined;
}
