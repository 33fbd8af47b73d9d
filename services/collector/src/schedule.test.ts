import { expect, test } from 'vitest';
import { Schedule } from './schedule.ts';

/** When each poll is due, for polls that take so long and start so late. The first turn is at 3. */
function turns(...polls) {
  const schedule = new Schedule(3, 60);
  let due = 3;
  return polls.map(({ took = 1, late = 0 }) => (due = schedule.next(due + late, took)));
}

test('a poll that starts late or early does not move the later ones', () => {
  expect(turns({}, { late: 7 }, { late: -1 }, {})).toEqual([63, 123, 183, 243]);
});

test('after a slow poll the source rests, and then has its old turn again', () => {
  expect(turns({ took: 100 }, {}, {})).toEqual([203, 243, 303]);
});

test('a source that is always slow rests for as long as each poll takes, and no longer', () => {
  expect(turns({ took: 40 }, { took: 40 }, { took: 40 })).toEqual([83, 163, 243]);
});

test('turns that were missed are not made up for', () => {
  expect(turns({}, { late: 600 }, {}, {})).toEqual([63, 723, 783, 843]);
});
