import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '@stallwatch/core';
import { SimulatedIronic } from '@stallwatch/simulator';
import { SOURCE_TYPES } from '@stallwatch/sources';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratchDirectory } from '../servers/process.ts';
import { connect, monotonicClock } from '../support/client.ts';
import { during } from '../support/product.ts';
import { watch } from '../support/watch.ts';

async function fleetOf(size) {
  const ironic = during(await new SimulatedIronic().listen());
  for (let n = 0; n < size; n++) ironic.add(`node-${n}`, { updated_at: '2026-01-01T00:00:00Z' });
  return ironic;
}

function cloudsWith(entry) {
  const { path, remove } = scratchDirectory();
  onTestFinished(remove);
  const file = join(path, 'clouds.yaml');
  writeFileSync(file, JSON.stringify({ clouds: { lab: entry } }));
  return { OS_CLIENT_CONFIG_FILE: file, OS_CLOUD: 'lab' };
}

const discovered = (env) => SOURCE_TYPES.flatMap((type) => type.discover?.(env) ?? []);

const throughKeystone = ({ origin, secret }, scope) => ({
  auth: { auth_url: origin, username: 'stallwatch', password: secret, ...scope },
});

describe('logging in', () => {
  test.each([
    [
      'basic authentication',
      (ironic) => ({
        auth_type: 'http_basic',
        endpoint: `${ironic.origin}/v1`,
        auth: ironic.source().auth,
      }),
    ],
    ['a system scope', (ironic) => throughKeystone(ironic, { system_scope: 'all' })],
  ])('an entry of clouds.yaml with %s is discovered as Ironic alone', async (_, entryFor) => {
    const ironic = await fleetOf(1);
    const env = cloudsWith(entryFor(ironic));
    expect(discovered(env)).toEqual([{ type: 'ironic', name: 'ironic' }]);
    const [poll] = await watch(discovered(env), env);
    expect((await poll()).names).toEqual(['conductor-1', 'node-0']);
  });

  test('a login to a project, or a file that cannot be read, stays OpenStack’s alone', () => {
    const env = cloudsWith({ auth: { auth_url: 'http://127.0.0.1', project_name: 'lab' } });
    for (const one of [env, { ...env, OS_CLOUD: 'other' }])
      expect(discovered(one)).toEqual([{ type: 'openstack', name: 'openstack' }]);
    expect(discovered({ OS_AUTH_TYPE: 'none', OS_ENDPOINT: 'http://127.0.0.1' })).toEqual([]);
  });

  test('`url` alone, or `auth_type: none`, sends no password that the environment holds', async () => {
    const ironic = await fleetOf(1);
    const env = { OS_USERNAME: 'stallwatch', OS_PASSWORD: ironic.secret };
    const source = { name: 'metal', type: 'ironic' };
    const polls = [
      ...(await watch([{ ...source, url: ironic.origin }], env)),
      ...(await watch([source], { ...env, OS_AUTH_TYPE: 'none', OS_ENDPOINT: ironic.origin })),
    ];
    for (const poll of polls) expect((await poll()).fault.error).toContain('401');
    expect(ironic.calls.filter(({ headers }) => headers.authorization)).toEqual([]);
  });

  test('a project that sees no node is not all well', async () => {
    const ironic = await fleetOf(2);
    const login = throughKeystone(ironic, { project_name: 'lab' });
    const [poll] = await watch([{ name: 'metal', type: 'ironic', ...login }]);
    expect((await poll()).coverage.unread).toMatchObject([
      { error: 'the login sees none', hint: expect.stringContaining('system_scope') },
    ]);
    ironic.change('node-1', { owner: 'lab-id' });
    expect(await poll()).toMatchObject({
      names: ['node-1'],
      coverage: { seesAll: false, unread: [] },
    });
  });
});

test('an older Ironic is asked only what it has', async () => {
  const ironic = await fleetOf(1);
  const [poll] = await watch([ironic.source()]);
  await poll();
  ironic.version = 46;
  ironic.fail('node-0', 'deploy failed', 'timeout').change('node-0', { last_error: null });
  expect((await poll()).fault.error).toContain('406');
  expect((await poll()).names).toEqual(['node-0']);
  expect(ironic.calls.filter(({ url }) => url.pathname.endsWith('history'))).toEqual([]);
});

test('a listing goes on when the node that marks its page is removed', async () => {
  const ironic = await fleetOf(300);
  ironic.intercept = ({ url }) =>
    void (url.searchParams.has('marker') && ironic.nodes.delete('node-249'));
  const { data } = await (await connect(ironic.source()))();
  expect(data.nodes.map(({ name }) => name).sort()).toEqual([...ironic.nodes.keys()].sort());
  expect(data.nodes).toHaveLength(299);
});

test('a poll of a large fleet costs what changes, and misses neither a removal nor a lost conductor', async () => {
  const advance = monotonicClock();
  const ironic = await fleetOf(600);
  const [poll] = await watch([ironic.source()]);
  await poll();
  const whole = ironic.sentBytes;
  ironic.fail('node-599', 'clean failed', 'timeout');
  expect((await poll()).named('node-599').phase).toBe('failed');
  expect(ironic.sentBytes - whole).toBeLessThan(whole / 10);

  ironic.nodes.delete('node-599');
  for (let n = 100; n < 200; n++) ironic.set(`node-${n}`, 'cleaning');
  const { observed, named } = await poll();
  expect(observed.filter(({ status }) => status === 'cleaning')).toHaveLength(100);
  expect(named('node-599')).toBeUndefined();

  ironic.conductor('conductor-1').alive = false;
  await poll();
  advance(MINUTE);
  expect((await poll()).named('conductor-1').message).toContain('599 nodes');
});

test('the history is asked once for an error that has gone, and an older failure’s is not taken', async () => {
  const ironic = await fleetOf(2);
  ironic.now = () => Date.now() - 60 * MINUTE;
  ironic.fail('node-0', 'deploy failed', 'of an hour ago');
  ironic.now = Date.now;
  ironic.set('node-0', 'deploy failed');
  ironic.fail('node-1', 'deploy failed', 'no agent').change('node-1', { last_error: null });
  const [poll] = await watch([ironic.source()]);
  await poll();
  const { named } = await poll();
  expect([named('node-0').error, named('node-1').error]).toEqual([undefined, 'no agent']);
  expect(ironic.calls.filter(({ url }) => url.pathname.endsWith('history'))).toHaveLength(2);
});

test('conductors that cannot be read cost only themselves, as does a bad node', async () => {
  const ironic = await fleetOf(2);
  ironic.change('node-1', { provision_state: 7 });
  ironic.intercept = ({ url }) =>
    url.pathname === '/v1/conductors' ? { status: 500, body: {} } : undefined;
  const [poll] = await watch([ironic.source()]);
  expect(await poll()).toMatchObject({
    names: ['node-0'],
    coverage: { malformed: 1, unread: [{ name: 'conductors' }] },
  });
});

test('no secret is kept, not even from an error', async () => {
  const ironic = await fleetOf(1);
  ironic.fail('node-0', 'deploy failed', 'Cannot fetch https://bob:hunter2@images/a.raw: refused');
  ironic.change('node-0', {
    instance_info: { configdrive: 'hunter2' },
    deploy_step: { step: 'deploy', args: { password: 'hunter2' } },
  });
  const kept = JSON.stringify((await (await connect(ironic.source()))()).data);
  expect(kept).toContain('images/a.raw: refused');
  expect(kept).not.toMatch(/hunter2|user-of-the-bmc/);
});
