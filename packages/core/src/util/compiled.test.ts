import fc from 'fast-check';
import { expect, test } from 'vitest';
import { observationSchema } from '../model/resource.ts';
import { sparse } from './compiled.ts';

test('a sparse schema gives what the plain one gives, and faults the same key', () => {
  const quick = sparse(observationSchema);
  const keys = fc.constantFrom(...Object.keys(observationSchema.shape), 'unheardOf', 'constructor');
  const values = fc.constantFrom(undefined, null, '', 'running', 7, true, ['a'], {
    user: 'u',
    x: 1,
  });
  const observations = fc.array(fc.tuple(keys, values), { maxLength: 2 }).map((pairs) => ({
    id: 'a',
    kind: 'unit',
    name: 'a',
    phase: 'lost',
    status: '',
    ...Object.fromEntries(pairs),
  }));
  const outcome = ({ data, error }) =>
    data ?? error.issues.map(({ path, message }) => [path, message]);
  fc.assert(
    fc.property(fc.oneof(observations, values), (input) => {
      expect(outcome(quick.safeParse(input))).toEqual(outcome(observationSchema.safeParse(input)));
    }),
    { seed: 20261229, numRuns: 3000 },
  );
});
