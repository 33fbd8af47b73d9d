import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Watcher } from '@stallwatch/collector';
import { redact } from '@stallwatch/runtime';
import { sourceConfigSchema } from '@stallwatch/sources';
import { expect, test } from 'vitest';
import { MACAROONS, registered } from '../support/jujuClient.ts';
import { watch } from '../support/watch.ts';

const SOURCE = { name: 'juju', type: 'juju' };

test("wait, doctor and a dry run log in with the client's cookie, and write nothing there", async () => {
  const { product, folder } = await registered();
  const files = () =>
    readdirSync(folder, { recursive: true }).map((name) =>
      name === 'cookies' ? name : readFileSync(join(folder, name), 'utf8'),
    );
  const before = files();
  expect(await product.json('doctor')).toContainEqual(
    expect.objectContaining({ level: 'note', text: expect.stringMatching(/cookie.*`password`/) }),
  );
  expect(await product.command(['run', '--dry-run'])).toMatchObject({ code: 0, stderr: '' });
  // Only a login shows which models there are.
  expect((await product.command(['wait', 'model=prodd'])).stderr).toMatch(/\bprod\b/);
  expect(files()).toEqual(before);
});

test('a collector does not, since it would go blind within a day', async () => {
  const { product } = await registered();
  const sources = [sourceConfigSchema.parse(SOURCE)];
  await expect(Watcher.forAll(sources, product.env, { purpose: 'watching' })).rejects.toThrow(
    '`password`',
  );
});

test.each([
  ['has expired', (cookie) => [{ ...cookie, Expires: '2020-01-01T00:00:00.5+01:00' }]],
  ["is another host's", (cookie) => [{ ...cookie, Domain: 'identity.example' }]],
  ['is damaged', (cookie) => [{ ...cookie, Value: '%%%' }]],
  ['is missing', () => null],
])('a cookie that %s is not sent', async (_, jarOf) => {
  const { product, juju } = await registered(jarOf);
  await expect(watch([SOURCE], product.env)).rejects.toThrow('`juju status`');
  expect(juju.calls).toEqual([]);
});

test('the cookie is not used for another user, and is hidden wherever it is echoed', async () => {
  const { product } = await registered();
  await expect(watch([{ ...SOURCE, user: 'kim' }], product.env)).rejects.toThrow('`password`');
  await watch([SOURCE], product.env);
  expect(redact(JSON.stringify(MACAROONS))).not.toContain(MACAROONS[0].s64);
});

test('a cookie that the controller no longer takes says how to renew it', async () => {
  const { product, juju } = await registered();
  juju.macaroons = undefined;
  const [poll] = await watch([SOURCE], product.env);
  expect((await poll()).fault.hint).toContain('`juju status`');
});
