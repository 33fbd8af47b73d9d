import { DAY, HOUR, MINUTE } from '@stallwatch/core';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  rangeAround,
  positionOf,
  scaleOf,
  ticksOf,
  timeAt,
} from '../../services/web/src/lanes/scale.ts';
import { readTime, timeOfDay } from '../../services/web/src/time.ts';

const instants = fc
  .uniqueArray(fc.oneof(fc.nat(HOUR), fc.nat(30 * DAY)), {
    minLength: 2,
    maxLength: 200,
    size: 'max',
  })
  .map((times) => times.sort((a, b) => a - b));

test('the axis fills the chart, and a position leads back to its time', () => {
  fc.assert(
    fc.property(instants, (times) => {
      const scale = scaleOf({ from: times[0], to: times.at(-1) }, times);
      expect(positionOf(scale, times[0])).toBe(0);
      expect(positionOf(scale, times.at(-1))).toBeCloseTo(1);
      for (const time of times) expect(timeAt(scale, positionOf(scale, time))).toBeCloseTo(time, 0);
    }),
  );
});

test('quiet weeks are collapsed, and an ordinary day is not', () => {
  const incident = [0, 12, 30].map((minutes) => 20 * DAY + minutes * MINUTE);
  const scale = scaleOf({ from: 0, to: 30 * DAY }, incident);
  expect(scale.map(({ collapsed }) => collapsed)).toEqual([false, true, false, true, false]);
  expect(positionOf(scale, incident[2]) - positionOf(scale, incident[0])).toBeGreaterThan(1 / 3);
  expect(
    scaleOf(
      { from: 0, to: DAY },
      [2, 6, 11, 15, 20].map((hours) => hours * HOUR),
    ),
  ).toHaveLength(1);
});

test('the first view of a long history holds the instant shown, and no more than a screenful', () => {
  fc.assert(
    fc.property(instants, fc.nat(), (times, pick) => {
      const anchor = times[pick % times.length];
      const { from, to } = rangeAround({ from: times[0], to: times.at(-1) }, times, anchor);
      expect(from <= anchor && anchor <= to).toBe(true);
      expect(times.filter((time) => time >= from && time < to).length).toBeLessThanOrEqual(40);
    }),
  );
});

const ms = (text) => Date.parse(`2026-${text}Z`);
const LIVE = {
  shown: ms('12-25T00:20'),
  now: ms('12-25T00:20'),
  first: 0,
  last: ms('12-25T00:20'),
};
const replay = (first, last) => ({ ...LIVE, shown: ms(last), first: ms(first), last: ms(last) });

test.each([
  ['2026-11-30 03:12', '11-30T03:12'],
  ['2026-11-30T03:12:05.250+01:00', '11-30T02:12:05.250'],
  ['2026-11-30 03:12 UTC+05:30', '11-29T21:42'],
  ['2026-11-30', '11-30T00:00'],
  ['yesterday 22:00', '12-24T22:00'],
  ['90 minutes ago', '12-24T22:50'],
  ['0:10', '12-25T00:10'],
  ['23:50', '12-24T23:50'],
  ['3:12', '12-01T03:12', { ...LIVE, shown: ms('12-01T09:20') }],
  ['23:50', '12-01T23:50', replay('12-01T09:00', '12-02T08:00')],
  ['23:50', '12-01T23:50', replay('12-01T09:00', '12-01T10:00')],
])('reads the time "%s" as %s', (typed, time, times = LIVE) => {
  expect(readTime(typed, times)).toBe(ms(time));
});

test.each([
  ...['', 'soon', '25:61', 'long ago'].map((typed) => [typed, 'not a time']),
  ...['2026-11-31', '2026-11-31 09:00', '2026-13-01'].map((typed) => [typed, 'no such date']),
  ...['tomorrow 02:00', 'in 5m', '2027-01-01'].map((typed) => [typed, 'in the future']),
])('refuses "%s": %s', (typed, why) => {
  expect(readTime(typed, LIVE)).toContain(why);
});

test('times are right across a change of daylight time', () => {
  vi.stubEnv('TZ', 'Europe/Berlin');
  onTestFinished(() => vi.unstubAllEnvs());
  const from = (shown, typed) => readTime(typed, { ...LIVE, shown: ms(shown) });
  // On 25 October 02:30 came twice, and on 29 March not at all.
  expect(from('10-25T00:10', '02:30')).toBe(ms('10-25T00:30'));
  expect(from('10-25T01:30', '2026-10-25 02:30:00.000')).toBe(ms('10-25T01:30'));
  expect(from('10-25T01:30', '2026-10-25 02:30 +02:00')).toBe(ms('10-25T00:30'));
  expect(from('10-25T12:00', '01:00')).toBe(ms('10-24T23:00'));
  expect(from('03-29T12:00', '02:30')).toContain('skipped');
  const week = scaleOf({ from: ms('10-22T00:00'), to: ms('10-29T00:00') }, []);
  expect(new Set(ticksOf(week, 8).map(timeOfDay))).toEqual(new Set(['00:00:00']));
});

test('a second that is typed as it is shown takes in what happened within it', () => {
  expect(readTime('2026-11-30 03:12:00 UTC', LIVE)).toBe(ms('11-30T03:12') + 999);
  expect(readTime('2026-11-30T03:12:00Z', LIVE)).toBe(ms('11-30T03:12'));
});
