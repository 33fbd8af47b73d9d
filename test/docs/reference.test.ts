import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { apiReference } from '../../scripts/reference/api.ts';
import { commandsReference } from '../../scripts/reference/commands.ts';
import { configurationReference } from '../../scripts/reference/configuration.ts';
import { metricsReference } from '../../scripts/reference/metrics.ts';

/** A page's introduction, above this line, is written by hand. */
const MARK = '<!-- `npm run reference` writes the rest of this page from the code. -->';

test.each([
  ['api.md', apiReference],
  ['commands.md', commandsReference],
  ['configuration.md', configurationReference],
  ['metrics.md', metricsReference],
])('docs/reference/%s is current (`npm run reference` writes it)', async (name, generate) => {
  const path = fileURLToPath(new URL(`../../docs/reference/${name}`, import.meta.url));
  const page = readFileSync(path, 'utf8');
  expect(page).toContain(MARK);
  await expect(`${page.split(MARK)[0]}${MARK}\n\n${generate()}\n`).toMatchFileSnapshot(path);
});
