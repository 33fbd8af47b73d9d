import { expect, test } from 'vitest';
import { findPaced } from './pace.ts';

test('a loop that would never end by itself lets a timer run', async () => {
  function* forEver() {
    for (;;) yield 'item';
  }
  let hasRun = false;
  setTimeout(() => (hasRun = true));
  expect(await findPaced(forEver(), () => hasRun)).toBe('item');
});
