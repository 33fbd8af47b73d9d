// The real cloud, for the tests' own changes, and stallwatch watching it.
import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import { Http } from '@stallwatch/runtime';
import { expect, onTestFinished, vi } from 'vitest';
import { besideNova } from '../../packages/sources/src/openstack/catalog.ts';
import { cloudFor } from '../../packages/sources/src/openstack/clouds.ts';
import { Keystone } from '../../packages/sources/src/openstack/keystone.ts';
import { commandsFor } from '../support/advice.ts';
import { Inbox } from '../support/inbox.ts';
import { during, Product } from '../support/product.ts';

const { TEST_ADMIN_CLOUD, TEST_FLAVOR, TEST_IMAGE } = process.env;

export const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => /^(OS_|HOME$)/.test(name)),
);
export const adminEnv = { ...env, OS_CLOUD: TEST_ADMIN_CLOUD };

/** Gives a function that calls Nova, or another API, with this login. stallwatch itself only reads. */
export async function logIn(login = env) {
  const cloud = cloudFor({ name: 'test' }, login);
  const http = during(new Http({ timeout: 60_000, tls: cloud.tls }));
  const { token, urls, project } = await new Keystone(cloud, http, besideNova).session(
    new AbortController().signal,
  );
  const headers = {
    'x-auth-token': token,
    'content-type': 'application/json',
    'x-openstack-nova-api-version': '2.37',
  };
  const call = async (method, path, body, api = 'nova') => {
    const { status, text } = await http.send(`${urls[api]}/${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    if (status >= 300 && status !== 404) throw new Error(`${path}: ${status} ${text}`);
    return text.startsWith('{') ? JSON.parse(text) : undefined;
  };
  return Object.assign(call, { project });
}

/** Gives a function that creates a server, which is deleted when the test ends. */
export async function nova() {
  const call = await logIn();
  return async function create(name, flavor = TEST_FLAVOR, { hints, ...more } = {}) {
    const { flavors } = await call('GET', 'flavors');
    const flavorRef = flavors.find((one) => one.name === flavor)?.id ?? flavor;
    const server = { name, flavorRef, imageRef: TEST_IMAGE, networks: 'none', ...more };
    const { id } = (await call('POST', 'servers', { server, 'os:scheduler_hints': hints })).server;
    const remove = () => call('DELETE', `servers/${id}`);
    const show = async () => (await call('GET', `servers/${id}`)).server;
    onTestFinished(async () => {
      await remove();
      // The next test may count on the room.
      await vi.waitUntil(async () => !(await show()), { timeout: 60_000, interval: 300 });
    });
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

export const run = (command, login = env) =>
  promisify(exec)(command, { timeout: 60_000, env: { ...process.env, ...login } });

export async function watching({ asAdmin = false } = {}) {
  const login = asAdmin ? adminEnv : env;
  const inbox = during(await new Inbox().listen());
  const source = { name: 'cloud', type: 'openstack', interval: '2s', allProjects: asAdmin };
  const product = await during(new Product()).configure({
    sources: [{ ...source, include: ['stallwatch-test-*'] }],
    rules: {
      'provisioning-stalled': { after: '8s' },
      'removal-stalled': { after: '8s' },
      'provider-failed': { after: '0s' },
      'component-down': { after: '0s' },
    },
    resolveAfter: '1s',
    receivers: [inbox.receiver()],
  });
  await product.polled(await product.start([], login), 1);
  const alerts = (type) =>
    inbox.messages.filter((message) => message.type === type).flatMap(({ data }) => data.alerts);
  const label = ({ rule, subject, cause }) => `${rule} ${subject.name}: ${cause}`;
  const heard = (type) => alerts(`alert.${type}`).map(label).sort();
  const open = async () => (await product.alerts('open')).map(label).sort();
  const incidents = async () =>
    new Set((await product.alerts('open')).map((one) => one.incident)).size;
  const advice = async () => (await product.alerts('open')).map((one) => one.suggestion).join('\n');

  /** Runs all that the open alerts suggest, with the real client, and as an administrator only where they say so. */
  async function followAdvice() {
    // The receiver hears of an alert a moment before the store has it.
    await expect.poll(open).not.toEqual([]);
    const now = await product.alerts('open');
    const lines = now.flatMap(({ suggestion }) => suggestion.split('\n'));
    for (const command of commandsFor('openstack', now)) {
      const isForAdmin = lines.some((line) => line.endsWith(command) && /administrator/.test(line));
      if (!isForAdmin) await run(command, login);
      else if (TEST_ADMIN_CLOUD) await run(command, adminEnv);
    }
  }
  return Object.assign(heard, { open, incidents, advice, followAdvice });
}
