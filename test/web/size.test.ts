import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../servers/process.ts';

test('the page stays small, which it would not with zod in it', () => {
  const assets = join(ROOT, 'dist', 'web', 'assets');
  const sizes = readdirSync(assets).map((name) => statSync(join(assets, name)).size);
  expect(sizes.reduce((a, b) => a + b)).toBeLessThan(200_000);
});
