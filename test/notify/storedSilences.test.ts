// Release 0.2 took a silence with patterns of any length and number, and its log still holds them.
import { silenceSchema } from '@stallwatch/core';
import { expect, test } from 'vitest';
import { Desk } from '../support/desk.ts';

test.each([
  ['300,000 patterns', [...Array.from({ length: 300_000 }, (_, n) => `node-${n}`), 'alder']],
  ['a million wildcards', `a${'*'.repeat(1e6)}r`],
  ['a pattern of a megabyte', ['x'.repeat(1e6), 'alder']],
])('a stored silence with %s loads, and holds back only what it fits', (_, name) => {
  const stored = { id: 's', alerts: [], startsAt: 0, endsAt: 1, author: 'kim', comment: '' };
  const { match } = silenceSchema.parse({ ...stored, match: { name } });
  const desk = new Desk('webhook').silence(match, '1h').alert('alder').alert('birch');
  expect(desk.wait('10m')).toEqual([expect.stringMatching(/ birch$/)]);
});
