import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shareOut } from './assigner.ts';

const partitions = fc.uniqueArray(fc.nat(15));
const holdings = fc.array(partitions, { minLength: 1, maxLength: 6 });
const sorted = (numbers) => numbers.toSorted((a, b) => a - b);

test('each partition goes to one member, and shares differ by one at most, whatever is held', () => {
  const property = fc.property(partitions, holdings, (all, held) => {
    const shares = shareOut(all, held);
    const sizes = shares.map(({ length }) => length);
    expect([shares.length, sorted(shares.flat())]).toEqual([held.length, sorted(all)]);
    expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThan(2);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('members keep what they hold, whichever others are away and in whatever order they join', () => {
  const groups = fc
    .tuple(partitions, holdings)
    .chain(([all, held]) =>
      fc.tuple(fc.constant(all), fc.shuffledSubarray(shareOut(all, held), { minLength: 1 })),
    );
  const property = fc.property(groups, ([all, present]) => {
    expect(shareOut(all, present)).toEqual(present.map((held) => expect.arrayContaining(held)));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a member that is back gets what it still holds from the one that stood in for it', () => {
  const [back, standIn] = [
    [0, 1],
    [0, 1, 2, 3],
  ];
  expect(shareOut([0, 1, 2, 3], [standIn, back])).toEqual([[2, 3], back]);
});
