import { DAY, HOUR, MINUTE } from '@stallwatch/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rangeAround, positionOf, scaleOf, timeAt } from '../../services/web/src/lanes/scale.ts';
import { parseLocalTime } from '../../services/web/src/time.ts';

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

test.each([
  ['2026-11-30 03:12', '2026-11-30T03:12:00Z'],
  ['2026-11-30T03:12:05.250+01:00', '2026-11-30T02:12:05.250Z'],
  ['2026-11-30 03:12:00 UTC+05:30', '2026-11-29T21:42:00Z'],
  ['2026-11-30', '2026-11-30T00:00:00Z'],
  ['3:12', '2026-12-01T03:12:00Z'],
  ['1h30m ago', '2026-12-24T22:30:00Z'],
  ...['', 'soon', '25:61', '2026-13-01', 'long ago'].map((typed) => [typed, undefined]),
])('reads the time "%s"', (typed, time) => {
  const [shown, present] = [Date.parse('2026-12-01T09:20Z'), Date.parse('2026-12-25T00:00Z')];
  expect(parseLocalTime(typed, shown, present)).toBe(time && Date.parse(time));
});
