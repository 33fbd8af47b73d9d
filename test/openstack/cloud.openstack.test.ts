// Opt-in: `npm run test:openstack` tries the cloud that the OS_* variables name. See docs/testing.md#opt-in-suites.
import { exec, execSync } from 'node:child_process';
import { promisify } from 'node:util';
import { Http } from '@stallwatch/runtime';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cloudFor } from '../../packages/sources/src/openstack/config.ts';
import { Keystone } from '../../packages/sources/src/openstack/keystone.ts';
import { commandsFor } from '../support/advice.ts';
import { connect, readEverything, traffic } from '../support/client.ts';
import { Inbox } from '../support/inbox.ts';
import { during, Product } from '../support/product.ts';
import { random } from '../support/random.ts';

const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => /^(OS_|HOME$)/.test(name)),
);
const {
  TEST_FLAVOR,
  TEST_IMAGE,
  TEST_PAUSE_COMPUTE,
  TEST_RESUME_COMPUTE,
  TEST_UNPLACEABLE_FLAVOR,
} = process.env;

/** Nova, for the test's own changes. stallwatch itself only reads. */
async function nova() {
  const cloud = cloudFor({ name: 'test' }, env);
  const http = during(new Http({ timeout: 60_000, tls: cloud.tls }));
  const { token, computeUrl } = await new Keystone(cloud, http).session(
    new AbortController().signal,
  );
  const headers = {
    'x-auth-token': token,
    'content-type': 'application/json',
    'x-openstack-nova-api-version': '2.37',
  };
  const call = async (method, path, body) => {
    const { status, text } = await http.send(`${computeUrl}/${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    if (status >= 300 && status !== 404) throw new Error(`${path}: ${status} ${text}`);
    return text && JSON.parse(text);
  };
  return async function create(name, flavor = TEST_FLAVOR) {
    const { flavors } = await call('GET', 'flavors');
    const flavorRef = flavors.find((one) => one.name === flavor)?.id ?? flavor;
    const { id } = (
      await call('POST', 'servers', {
        server: { name, flavorRef, imageRef: TEST_IMAGE, networks: 'none' },
      })
    ).server;
    const remove = () => call('DELETE', `servers/${id}`);
    onTestFinished(remove);
    const show = async () => (await call('GET', `servers/${id}`)).server;
    return {
      id,
      remove,
      status: async () => (await show())?.status,
      isSettled: () =>
        show().then((now) => now?.status !== 'BUILD' && !now?.['OS-EXT-STS:task_state']),
      rename: (name) => call('PUT', `servers/${id}`, { server: { name } }),
      act: (action) => call('POST', `servers/${id}/action`, { [action]: null }),
    };
  };
}

async function watching() {
  const inbox = during(await new Inbox().listen());
  const after = { after: '8s' };
  const product = await during(new Product()).configure({
    sources: [{ name: 'cloud', type: 'openstack', interval: '1s', include: ['stallwatch-test-*'] }],
    rules: {
      'provisioning-stalled': after,
      'removal-stalled': after,
      'provider-failed': { after: '0s' },
    },
    resolveAfter: '1s',
    receivers: [inbox.receiver()],
  });
  await product.polled(await product.start([], env), 1);
  const alerts = (type) =>
    inbox.messages.filter((message) => message.type === type).flatMap(({ data }) => data.alerts);
  const heard = (type) =>
    alerts(`alert.${type}`)
      .map(({ rule, subject, cause }) => `${rule} ${subject.name}: ${cause}`)
      .sort();
  /** Runs all that the open alerts suggest, with the real client. */
  async function followAdvice() {
    // The receiver hears of an alert a moment before the store has it.
    const commands = async () => commandsFor('openstack', await product.alerts('open'));
    await expect.poll(commands).not.toEqual([]);
    for (const command of await commands()) await promisify(exec)(command, { timeout: 60_000 });
  }
  return Object.assign(heard, { followAdvice });
}

test('logs in and reads the servers', async () => {
  const { code, stdout } = await during(new Product()).command(['doctor'], { env });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/ok +openstack: Read /)]);
});

const source = { name: 'cloud', type: 'openstack' };
const ours = ({ data }) => data.servers.filter(({ name }) => name?.startsWith('stallwatch-test-'));

describe.skipIf(!TEST_IMAGE)('with servers of its own', () => {
  test('reading changes ends in the same state as reading everything', async () => {
    const create = await nova();
    await create('stallwatch-test-bystander');
    const poll = await connect(source, { env });
    await poll();
    const sent = traffic();
    const next = random(1);
    const servers = [];
    for (let step = 0; step < 20; step++) {
      const choice = Math.floor(next() * 5);
      let server = servers[Math.floor(next() * servers.length)];
      if (!server || (choice < 2 && servers.length < 4)) {
        const flavor = choice === 0 ? TEST_UNPLACEABLE_FLAVOR : undefined;
        servers.push((server = await create(`stallwatch-test-${step}`, flavor)));
      } else if (choice === 2) await servers.splice(servers.indexOf(server), 1)[0].remove();
      else {
        const action = { ACTIVE: 'os-stop', SHUTOFF: 'os-start' }[await server.status()];
        await (action && choice > 2
          ? server.act(action)
          : server.rename(`stallwatch-test-${step}`));
      }
      await poll();
      await expect.poll(server.isSettled, { interval: 200 }).toBe(true);
      const changes = await poll();
      expect(changes.restAgeMs).toBeDefined();
      const everything = await readEverything(source, { env });
      expect(ours(changes), `step ${step}`).toEqual(ours(everything));
    }
    expect(sent.some(({ url }) => url.searchParams.has('changes-since'))).toBe(true);
  }, 600_000);

  test.skipIf(!TEST_UNPLACEABLE_FLAVOR)(
    "a build that fails alerts with Nova's fault, and is retired by the suggested delete",
    async () => {
      const [create, heard] = [await nova(), await watching()];
      const server = await create('stallwatch-test-failed', TEST_UNPLACEABLE_FLAVOR);
      await expect
        .poll(() => heard('opened'))
        .toEqual([
          expect.stringMatching(/^provider-failed stallwatch-test-failed: .*No valid host/),
        ]);
      await heard.followAdvice();
      await expect.poll(server.status).toBeUndefined();
      await expect.poll(() => heard('closed')).toHaveLength(1);
    },
  );

  test.skipIf(!TEST_PAUSE_COMPUTE)(
    'a stalled build and a stalled delete alert, and end when the host is back',
    async () => {
      const create = await nova();
      const doomed = await create('stallwatch-test-delete');
      await expect.poll(doomed.status, { interval: 500 }).toBe('ACTIVE');
      const heard = await watching();

      execSync(TEST_PAUSE_COMPUTE);
      onTestFinished(() => void execSync(TEST_RESUME_COMPUTE));
      await create('stallwatch-test-build');
      await doomed.remove();
      const both = [
        expect.stringMatching(/^provisioning-stalled stallwatch-test-build/),
        expect.stringMatching(/^removal-stalled stallwatch-test-delete/),
      ];
      await expect.poll(() => heard('opened')).toEqual(both);
      await heard.followAdvice();
      execSync(TEST_RESUME_COMPUTE);
      await expect.poll(() => [...heard('closed'), ...heard('recovered')].sort()).toEqual(both);
    },
  );
});
