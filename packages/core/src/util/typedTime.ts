import { iso, parseDuration, storable } from './time.ts';

export const TIME_HINT =
  'write a time such as 2026-12-01T09:12:00Z, "2026-12-01 09:12", 03:12, "2h ago" or "in 30m"';

const WORDS: Record<string, string> = {
  sec: 's',
  second: 's',
  min: 'm',
  minute: 'm',
  hr: 'h',
  hour: 'h',
  day: 'd',
  week: 'w',
};
const ABSOLUTE =
  /^(?:(\d{4})-(\d\d)-(\d\d)|(today|yesterday|tomorrow))?[ t]?(?:(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)?)? ?(z|utc|(?:utc)?[+-]\d\d:?\d\d)?$/;

/** A time as people type it. One that names no zone is in this machine's. */
export function parseTime(typed: string, now: number): number | undefined {
  const text = typed.trim().toLowerCase();
  const time = text === 'now' ? now : (relative(text, now) ?? absolute(text, now));
  return time === storable(time ?? 0) ? time : undefined;
}

/** A time that can only be in the past, such as the start of a period. There `30d` means 30 days ago. */
export const parsePastTime = (typed: string, now: number): number | undefined =>
  parseTime(typed, now) ?? parseTime(`${typed} ago`, now);

/**
 * How many milliseconds later than `typed` an instant can be and still be shown as that. An event that shows as
 * 11:44:31 came some way into that second. RFC 3339 is for programs, and is exact.
 */
export const slackOf = (typed: string): number =>
  /(?:^|\s)\d\d?:\d\d:\d\d(?![.\d])/.test(typed) ? 999 : 0;

function relative(text: string, now: number): number | undefined {
  const [, ahead, ago] = /^(?:in (.+)|(.+) ago)$/.exec(text) ?? [];
  const ms = parseDuration(
    (ahead ?? ago ?? '').replace(
      /(second|minute|hour|sec|min|hr|day|week)s?/g,
      (_, word: string) => WORDS[word] ?? '',
    ),
  );
  return ms === undefined ? undefined : now + (ahead ? ms : -ms);
}

function absolute(text: string, now: number): number | undefined {
  const [, year, month, day, word, hour, minute = '0', second = '0', fraction = '', zone] =
    ABSOLUTE.exec(text) ?? [];
  if (
    !(year ?? word ?? hour) ||
    Number(hour ?? 0) > 23 ||
    Number(minute) > 59 ||
    Number(second) > 59
  )
    return undefined;
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)/.exec(zone ?? '') ?? [];
  const offset = (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;

  const today = new Date(zone ? now + offset : now);
  const [y, m, d] = year
    ? [Number(year), Number(month) - 1, Number(day)]
    : zone
      ? [today.getUTCFullYear(), today.getUTCMonth(), today.getUTCDate()]
      : [today.getFullYear(), today.getMonth(), today.getDate()];
  if (new Date(Date.UTC(y, m, d)).getUTCMonth() !== m) return undefined;
  const clock = [
    Number(hour ?? 0),
    Number(minute),
    Number(second),
    Number(fraction.padEnd(3, '0').slice(0, 3)),
  ] as const;
  const on = (shift: number): number =>
    zone
      ? Date.UTC(y, m, d + shift, ...clock) - offset
      : new Date(y, m, d + shift, ...clock).getTime();

  if (year ?? word) return on(word === 'yesterday' ? -1 : word === 'tomorrow' ? 1 : 0);
  // A bare time of day is the last one that there was.
  return on(0) <= now ? on(0) : on(-1);
}

/** `2026-12-01 09:12:00 +01:00`, in this machine's zone. It can be given back to any command. */
export function localTime(time: string | number): string {
  const date = new Date(time);
  const offset = -date.getTimezoneOffset();
  const wall = iso(date.getTime() + offset * 60_000)
    .slice(0, 19)
    .replace('T', ' ');
  return `${wall} ${offset === 0 ? 'UTC' : `${offset < 0 ? '-' : '+'}${iso(Math.abs(offset) * 60_000).slice(11, 16)}`}`;
}

/** The first and last millisecond of a calendar month such as `2026-11`, in UTC. */
export function parseMonth(typed: string): { from: number; to: number } | undefined {
  const [, year, month] = /^(2[01]\d\d)-(0[1-9]|1[0-2])$/.exec(typed.trim())?.map(Number) ?? [];
  return year && month
    ? { from: Date.UTC(year, month - 1), to: Date.UTC(year, month) - 1 }
    : undefined;
}
