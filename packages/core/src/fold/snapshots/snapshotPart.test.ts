import { expect, test } from 'vitest';
import { z } from 'zod';
import { addPiece, DamagedStore, piecesOf, SnapshotPart } from '../../index.ts';

const second = new SnapshotPart('hosts', { names: z.string() }, [({ old }) => ({ names: old })]);
const third = new SnapshotPart('hosts', { hosts: z.object({ name: z.string() }) }, [
  ({ old }) => ({ names: old }),
  ({ names }) => ({ hosts: names.map((name) => ({ name })) }),
]);

function stored(pieces) {
  const saved = {};
  for (const piece of pieces) addPiece(saved, piece);
  return saved;
}

test('parts that use one name for a section stay apart, however many pieces they take', () => {
  const other = new SnapshotPart('other', { names: z.number() }, []);
  const names = Array.from({ length: 4500 }, (_, n) => `host-${n}`);
  const saved = stored(piecesOf({ ...second.save({ names }), ...other.save({ names: [1] }) }));
  expect([second.load(saved), other.load(saved)]).toEqual([{ names }, { names: [1] }]);
});

test('a part goes through each migration that it has not had', () => {
  const expected = { hosts: [{ name: 'alder' }] };
  expect(third.load(stored(['["old",["alder"]]']))).toEqual(expected);
  expect(third.load(stored(piecesOf(second.save({ names: ['alder'] }))))).toEqual(expected);
});

test('a part from a newer release is refused, and is not taken for damage', () => {
  expect(() => second.load(third.save({ hosts: [] }))).toThrow('Upgrade this one');
});

test.each([
  [
    'an item of the wrong shape',
    [...piecesOf(third.save({ hosts: [{ name: 7 }] }))],
    'hosts.hosts.name',
  ],
  ['what its migration cannot take', ['["unknown",[1]]'], 'cannot be migrated'],
  ['a piece that is cut short', ['{"part":"hosts","vers'], 'malformed'],
])('%s is damage', (_, pieces, text) => {
  const load = () => third.load(stored(pieces));
  expect(load).toThrow(DamagedStore);
  expect(load).toThrow(text);
});
