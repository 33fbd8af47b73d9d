import { expect, test } from 'vitest';
import { parseJujuConstraints } from './constraints.ts';

// This would take half an hour if the word were searched again from each of its letters.
test('a very long word among the constraints is passed over', () => {
  expect(parseJujuConstraints(`${'x'.repeat(1e6)} cores=4`)).toEqual(
    parseJujuConstraints('cores=4'),
  );
});
