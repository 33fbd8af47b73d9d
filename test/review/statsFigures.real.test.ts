import { afterAll, beforeAll, expect, test } from 'vitest';
import { Product } from '../support/product.ts';
import { twoMonths } from './twoMonths.ts';

const product = new Product();
const command = (...args) => product.command(['stats', '--data-dir', 'data', ...args]);
const stats = (...args) => product.json('stats', '--data-dir', 'data', ...args);
beforeAll(() =>
  product.command([
    'replay',
    product.write('r', twoMonths().lines.join('\n')),
    '--data-dir',
    'data',
  ]),
);
afterAll(() => product.close());

test('each zone has its rate and all three outcomes, and attempts with no zone have a row', async () => {
  const { total, groups } = await stats('--month', '2025-12', '--by', 'zone');
  expect(total).toMatchObject({ attempts: 45, succeeded: 29, failed: 7, abandoned: 9 });
  expect(groups).toMatchObject([
    { group: 'east', attempts: 40, failed: 3, abandoned: 9, successRate: 0.7, p50Seconds: 120 },
    { group: 'west', attempts: 3, failed: 2, abandoned: 0, successRate: 1 / 3 },
    { group: '', attempts: 2, failed: 2, successRate: 0 },
  ]);
  const { stdout } = await command('--month', '2025-12', '--by', 'zone');
  expect(stdout).toMatch(/east +40 +3 +9 +70% [^]*\(no zone\) +2 +2 +0 +0%/);
});

test('machines are ranked by what did not succeed, and then by their rate', async () => {
  const { groups, offenders, from } = await stats('--month', '2026-01', '--by', 'machine');
  expect(from).toBe('2026-01-01T00:00:00.000Z');
  for (const rows of [groups, offenders])
    expect(rows.slice(0, 3).map(({ group }) => group)).toEqual(['hangs', 'lemon', 'flaky']);
});

test('a gap of two sites is given for each, and only as far as it is in the period', async () => {
  const caveatOf = async (...args) => (await stats(...args)).caveats[0];
  expect(await caveatOf()).toMatch(/1h at site default and for 1h at site north/);
  expect(await caveatOf('--month', '2026-01')).toMatch(
    /30m at site default and for 30m at site north/,
  );
});

test.each([[['--month', '2026-13']], [['--month', '2026-01', '--from', '7d']]])(
  '%j is refused',
  async (args) => {
    expect(await command(...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('month'),
    });
  },
);
