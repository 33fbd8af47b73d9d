import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Index } from '../index.ts';

test('an index agrees with a plain set, as a key grows past a list and shrinks again', () => {
  const step = fc.tuple(fc.constantFrom('add', 'add', 'delete'), fc.nat(60).map(String));
  const property = fc.property(fc.array(step, { minLength: 300, maxLength: 400 }), (steps) => {
    const [index, plain] = [new Index(), new Set()];
    const emptying = steps.map(([, id]) => ['delete', id]);
    for (const [action, id] of [...steps, ...emptying]) {
      index[action]('key', id);
      plain[action](id);
      expect([index.count('key'), ...index.get('key')]).toEqual([plain.size, ...[...plain].sort()]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 5 });
});
