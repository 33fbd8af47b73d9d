import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../util/time.ts';
import { WallClock } from './wallClock.ts';

test('a clock that is put right but stays an hour behind has stepped by that hour, and silences move with it', () => {
  const clock = new WallClock();
  const steps = [
    clock.step(10 * DAY, -DAY, 'backward'),
    clock.step(10 * DAY + MINUTE, -HOUR, 'measured'),
    clock.step(10 * DAY + HOUR, DAY, 'measured'),
  ];
  expect([clock.offset, steps.reduce((sum, { measured }) => sum + measured, 0)]).toEqual([
    -HOUR,
    -HOUR,
  ]);
});
