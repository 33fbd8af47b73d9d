// Opt-in, as cloud.openstack.test.ts is.
import { expect, onTestFinished, test } from 'vitest';
import { during, Product } from '../support/product.ts';
import { adminEnv, env, logIn, nova } from './cloud.ts';

const { TEST_ADMIN_CLOUD, TEST_IMAGE, TEST_UNPLACEABLE_FLAVOR } = process.env;

async function wait(...args) {
  const { code, stdout, stderr } = await during(new Product()).exec(
    ['wait', '--timeout', '60s', '--json', ...args],
    { env },
  );
  if (!stdout) throw new Error(stderr);
  return { code, ...JSON.parse(stdout) };
}

test.skipIf(!TEST_IMAGE || !TEST_UNPLACEABLE_FLAVOR)(
  'a failed build fails at once, and not the next server of its name, whose teardown is then seen',
  async () => {
    const create = await nova();
    const old = await create('stallwatch-test-web', TEST_UNPLACEABLE_FLAVOR);
    const failed = await wait(`id=${old.id}`);
    expect(failed).toMatchObject({
      code: 1,
      alerts: [{ cause: expect.stringMatching(/no host for flavor/) }],
    });
    expect(failed.seconds).toBeLessThan(30);

    const server = await create('stallwatch-test-web');
    expect(await wait(`id=["${server.id}"]`)).toMatchObject({ code: 0, total: 1 });
    await old.remove();
    await expect.poll(old.status).toBeUndefined();
    expect(await wait('name=stallwatch-test-web.example.com')).toMatchObject({ code: 0, total: 1 });

    expect(await wait(`id=${server.id}`, '--until', 'gone', '--timeout', '12s')).toMatchObject({
      code: 124,
    });
    await server.remove();
    expect(await wait(`id=${server.id}`, '--until', 'gone')).toMatchObject({ code: 0 });
    expect(await server.status()).toBeUndefined();
  },
  240_000,
);

test.skipIf(!TEST_IMAGE || !TEST_ADMIN_CLOUD)(
  'two of three do not pass when the quota has refused the third',
  async () => {
    const [create, user, admin] = [await nova(), await logIn(), await logIn(adminEnv)];
    const path = `os-quota-sets/${user.project.id}`;
    onTestFinished(() => admin('DELETE', path));
    await admin('PUT', path, { quota_set: { instances: 2 } });
    // Nova counts a server only once it has a cell.
    for (const n of [1, 2])
      await expect.poll((await create(`stallwatch-test-pool-${n}`)).status).toBe('ACTIVE');
    await expect(create('stallwatch-test-pool-3')).rejects.toThrow(/Quota/);
    const pool = ['name=stallwatch-test-pool-*', '--count'];
    expect(await wait(...pool, '2')).toMatchObject({ code: 0 });
    expect(await wait(...pool, '3', '--timeout', '15s')).toMatchObject({
      code: 124,
      up: 2,
      total: 3,
    });
  },
  240_000,
);
