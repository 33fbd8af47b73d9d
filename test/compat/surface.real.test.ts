import { expect, test } from 'vitest';
import { linesOf, RELEASES } from './samples.ts';
import { playScenario } from './scenario.ts';
import { missingFrom, surfaceOf } from './surface.ts';

test('every command, flag, key, route, field, column and metric of a release is still there', async () => {
  const surface = await surfaceOf(await playScenario());
  for (const release of RELEASES)
    expect(missingFrom(surface, linesOf(release, 'surface.txt.gz')), release).toEqual([]);
}, 300_000);
