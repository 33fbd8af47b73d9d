import { expect, test } from 'vitest';
import { simulate } from './simulate.ts';
import { verdictViolations } from './verdicts.ts';

// `npm run simulate` runs many seeds, and `npm run test:real` shows that they repeat and can fail.
test('a seed of the simulation passes', () => {
  expect([...simulate(1).violations, ...verdictViolations(1)]).toEqual([]);
});
