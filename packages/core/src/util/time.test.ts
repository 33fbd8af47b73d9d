import { expect, test, vi } from 'vitest';
import { formatDuration, iso, matchesGlob, parseDuration, parseTime } from '../index.ts';

const now = Date.parse('2026-12-02T08:00:00Z');

test.each([
  ['2026-12-01T09:12:00Z', '2026-12-01T09:12:00.000Z'],
  ['2026-12-01T09:12:00.5-05:30', '2026-12-01T14:42:00.500Z'],
  ['2026-12-01 09:12', '2026-12-01T08:12:00.000Z'],
  ['2026-07-01 09:12', '2026-07-01T07:12:00.000Z'],
  ['2026-12-01 09:12:06 UTC', '2026-12-01T09:12:06.000Z'],
  ['2026-12-01 09:12:06 +01:00', '2026-12-01T08:12:06.000Z'],
  ['2026-12-01', '2026-11-30T23:00:00.000Z'],
  ['03:12', '2026-12-02T02:12:00.000Z'],
  ['23:00', '2026-12-01T22:00:00.000Z'],
  ['Yesterday 03:12', '2026-12-01T02:12:00.000Z'],
  ['tomorrow 02:00', '2026-12-03T01:00:00.000Z'],
  ['2h ago', '2026-12-02T06:00:00.000Z'],
  ['1 hour 30 minutes ago', '2026-12-02T06:30:00.000Z'],
  ['in 3h', '2026-12-02T11:00:00.000Z'],
])('in Paris, "%s" is %s', (typed, expected) => {
  vi.stubEnv('TZ', 'Europe/Paris');
  expect(iso(parseTime(typed, now))).toBe(expected);
});

test.each(['', 'Z', '12', '01/02/2026', '2026-02-30', '2026-12-01 25:00', '2 ago', '0001-01-01'])(
  '"%s" is no time',
  (typed) => {
    expect(parseTime(typed, now)).toBeUndefined();
  },
);

test('durations are read and written', () => {
  expect(['90s', '1h30m', '0s', '5', 'm', '-1s'].map(parseDuration)).toEqual([
    90_000,
    5_400_000,
    0,
    undefined,
    undefined,
    undefined,
  ]);
  expect([0, 59_000, 3_605_000, 93_600_000].map(formatDuration)).toEqual([
    '0s',
    '59s',
    '1h',
    '1d 2h',
  ]);
});

test('a pattern must fit the whole text', () => {
  expect(
    [
      ['a*a', 'a'],
      ['a*a', 'AbA'],
      ['*b*', 'abc'],
      ['a.', 'ab'],
      ['b', 'abc'],
    ].map(([pattern, text]) => matchesGlob(pattern, text)),
  ).toEqual([false, true, true, false, false]);
});
