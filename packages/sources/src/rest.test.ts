import { Readable } from 'node:stream';
import { tryParseJson } from '@stallwatch/runtime';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { listReader } from './rest.ts';

const SEEDED = { seed: 20261229, numRuns: 1000 };

const read = (pieces) => listReader('MAAS', (item) => item)(Readable.from(pieces));

function cut(text, size) {
  const pieces = [];
  for (let at = 0; at < text.length; at += size) pieces.push(text.slice(at, at + size));
  return pieces;
}

const awkward = fc.string({ unit: fc.constantFrom(...'[]{},"\\ a') });
const lists = fc.array(
  fc.oneof(awkward, fc.dictionary(awkward, fc.array(awkward)), fc.jsonValue()),
);
const sizes = fc.integer({ min: 1, max: 40 });

test('a list reads the same wherever it is cut', () =>
  fc.assert(
    fc.asyncProperty(lists, sizes, fc.nat(2), async (list, size, indent) => {
      const text = JSON.stringify(list, null, indent);
      expect(await read(cut(text, size))).toEqual(JSON.parse(text));
    }),
    SEEDED,
  ));

test('a damaged list is refused, unless it is still a list', () =>
  fc.assert(
    fc.asyncProperty(
      lists,
      sizes,
      fc.nat(),
      fc.nat(3),
      awkward,
      async (list, size, place, lost, added) => {
        const whole = JSON.stringify(list);
        const at = place % whole.length;
        const text = whole.slice(0, at) + added + whole.slice(at + lost);
        const json = tryParseJson(text);
        const result = await read(cut(text, size)).catch(() => 'refused');
        expect(result).toEqual(Array.isArray(json) ? json : 'refused');
      },
    ),
    SEEDED,
  ));

test.each([
  ['', 'answered with an empty body'],
  ['[1,]', 'did not answer with JSON'],
  ['[,1]', 'did not answer with JSON'],
  ['[1,2', 'did not answer with JSON'],
  ['<p>[1,2]</p>', 'did not answer with JSON'],
  ['{"a":1,"b":[2,3]}', 'did not answer with a list'],
  [`[1,${'['.repeat(64)}`, 'nests over 64 levels'],
])('%j is refused', (text, reason) => expect(read(cut(text, 1))).rejects.toThrow(reason));

test('an item is parsed before the rest of the list has come', async () => {
  const parsed = [];
  async function* pieces() {
    yield '[{"n":1},{"n"';
    expect(parsed).toEqual([{ n: 1 }]);
    yield ':2}]';
  }
  await listReader('MAAS', (item) => parsed.push(item))(pieces());
  expect(parsed).toEqual([{ n: 1 }, { n: 2 }]);
});
