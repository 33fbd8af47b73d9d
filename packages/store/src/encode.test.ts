import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RowBuffer } from './encode.ts';

test('rows come out whole wherever a chunk ends, also in memory that is used again', () => {
  // Characters of one to four bytes, in lines that end at, just before and just after a chunk's end.
  const text = fc
    .tuple(
      fc.constantFrom('a', 'é', '€', '😀'),
      fc.constantFrom(0, 2 ** 14, 21_845, 2 ** 15, 2 ** 16),
      fc.integer({ min: -9, max: 3 }),
    )
    .map(([character, times, more]) => character.repeat(Math.max(0, times + more)));
  const spare = [];
  fc.assert(
    fc.property(fc.array(text, { maxLength: 4 }), (texts) => {
      const buffer = new RowBuffer({ text: '' }, spare);
      for (const text of texts) buffer.add({ text });
      const written = Buffer.concat(buffer.encode().buffers);
      expect(written.equals(Buffer.from(['text', ...texts, ''].join('\n')))).toBe(true);
      buffer.release();
    }),
    {
      seed: 20270102,
      numRuns: 100,
      examples: [[['a'.repeat(2 ** 16 - 5), 'b']], [['a'.repeat(2 ** 16 - 6), '']]],
    },
  );
});
