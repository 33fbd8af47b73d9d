import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { OBSERVATIONS } from '../model/observation.ts';
import { sparseUnion } from './compiled.ts';

test('a sparse schema gives what the plain one gives, and faults the same key', () => {
  const options = Object.values(OBSERVATIONS);
  const [quick, plain] = [sparseUnion('role', options), z.discriminatedUnion('role', options)];
  const keys = fc.constantFrom(
    ...options.flatMap(({ shape }) => Object.keys(shape)),
    'unheardOf',
    'constructor',
  );
  const values = fc.constantFrom(undefined, null, '', 'running', 7, true, ['a'], {
    user: 'u',
    x: 1,
  });
  const observations = fc.array(fc.tuple(keys, values), { maxLength: 2 }).map((pairs) => ({
    id: 'a',
    role: 'replica',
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
      expect(outcome(quick.safeParse(input))).toEqual(outcome(plain.safeParse(input)));
    }),
    { seed: 20261229, numRuns: 3000 },
  );
});
