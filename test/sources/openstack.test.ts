import { MINUTE } from '@stallwatch/core';
import { certificateFor, Fleet } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { monotonicClock } from '../support/client.ts';
import { during, Product } from '../support/product.ts';
import { watch } from '../support/watch.ts';

async function cloud(settings = {}) {
  const { openstack, juju } = during(await new Fleet().listen());
  const ids = ['a', 'b', 'c', 'd'].map((name) => openstack.create(name));
  for (const id of ids) openstack.set(id, 'ACTIVE');
  const logins = () => openstack.calls.filter(({ method }) => method === 'POST').length;
  return { openstack: Object.assign(openstack, settings), juju, ids, logins };
}

test('follows markers on its own host, and keeps no user data', async () => {
  const { openstack } = await cloud({ pageSize: 2 });
  const [poll] = await watch([openstack.source()]);
  const { names, data, observed } = await poll();
  expect(names).toEqual(['a', 'b', 'c', 'd']);
  expect(JSON.stringify(data)).not.toContain('password-of-the-agent');
  // `updated` has moved meanwhile.
  expect((await poll()).observed).toEqual(observed);
});

test('starts the walk again when its marker has been archived', async () => {
  const { openstack, ids } = await cloud({ pageSize: 2 });
  openstack.intercept = ({ url }) =>
    void (url.searchParams.has('marker') && openstack.servers.delete(ids[2]));
  const [poll] = await watch([openstack.source()]);
  expect((await poll()).names).toEqual(['a', 'b', 'd']);
});

test.each([93, 65])(
  'tells a deleted server from one whose cell is down, at microversion 2.%i',
  async (microversion) => {
    const { openstack, ids } = await cloud({ microversion });
    openstack.servers.get(ids[1]).hostId = 'of-another-cell';
    const [poll] = await watch([openstack.source()]);
    await poll();
    openstack.remove(ids[0]);
    openstack.unreachable.add(ids[1]);
    expect(await poll()).toMatchObject({
      names: ['c', 'd'],
      unknown: [`openstack/machine/${ids[1]}`],
      coverage: { unread: [{ name: '1 server' }] },
    });
  },
);

test("a proxy's 404 does not confirm a deletion", async () => {
  const { openstack, ids } = await cloud();
  openstack.set(ids[0], 'ACTIVE', { task: 'deleting' });
  const [poll] = await watch([openstack.source()]);
  await poll();
  openstack.servers.delete(ids[0]);
  openstack.intercept = ({ url }) =>
    url.pathname.endsWith(ids[0]) ? { status: 404, body: '404 page not found' } : undefined;
  expect((await poll()).unknown).toEqual([`openstack/machine/${ids[0]}`]);
  openstack.intercept = undefined;
  expect(await poll()).toMatchObject({ unknown: [], names: ['b', 'c', 'd'] });
});

test.each(['', '/', '/v2.1/'])(
  "finds Nova's API from the catalog path '%s'",
  async (catalogPath) => {
    const { openstack } = await cloud({ catalogPath });
    const [poll] = await watch([openstack.source()]);
    expect((await poll()).names).toHaveLength(4);
  },
);

test('renews a token that is revoked before the first request to Nova', async () => {
  const { openstack, logins } = await cloud();
  openstack.intercept = ({ method }) =>
    void (method === 'GET' && logins() === 1 && openstack.tokens.clear());
  const [poll] = await watch([openstack.source()]);
  expect((await poll()).names).toHaveLength(4);
});

test('points at access rules when Nova refuses even a fresh token', async () => {
  const { openstack } = await cloud();
  openstack.intercept = ({ method }) => void (method === 'GET' && openstack.tokens.clear());
  const [poll] = await watch([openstack.source()]);
  expect((await poll()).fault.hint).toContain('access rules');
});

test('after a restart, asks about the servers that Juju claims', async () => {
  const { openstack, juju, ids } = await cloud({ microversion: 65 });
  juju.model('prod').addMachine('0').start('0', ids[1]);
  openstack.unreachable.add(ids[1]);
  const [pollJuju, poll] = await watch([juju.source(), openstack.source()]);
  await pollJuju();
  expect((await poll()).unknown).toEqual([`openstack/machine/${ids[1]}`]);
});

test('fetches a fault that the listing leaves out, once', async () => {
  const { openstack, ids } = await cloud();
  openstack.set(ids[0], 'ERROR', { fault: 'No valid host was found. ' });
  const [poll] = await watch([openstack.source()]);
  await poll();
  expect((await poll()).named('a').message).toBe('No valid host was found.');
  expect(openstack.calls.filter(({ url }) => url.pathname.endsWith(ids[0]))).toHaveLength(1);
});

test('keeps its token, and renews one that is revoked or about to expire', async () => {
  const pass = monotonicClock();
  const { openstack, ids, logins } = await cloud({ tokenLifeMs: 5 * MINUTE });
  // Three hosts are checked at once, and must share a login.
  for (const id of ids) openstack.servers.get(id).hostId = id;
  const [poll] = await watch([openstack.source()]);
  await poll();
  await poll();
  expect(logins()).toBe(1);
  openstack.tokens.clear();
  expect((await poll()).names).toHaveLength(4);
  expect(logins()).toBe(2);
  pass(4 * MINUTE);
  await poll();
  expect(logins()).toBe(3);
});

test('does not try a rejected password again at every poll', async () => {
  const { openstack, logins } = await cloud();
  const source = openstack.source();
  const [poll] = await watch([{ ...source, auth: { ...source.auth, password: 'wrong-password' } }]);
  await poll();
  expect((await poll()).fault.hint).toContain('Check the user, password');
  expect(logins()).toBe(1);
});

test('refuses an unscoped token, to which Nova would show nothing', async () => {
  const source = (await cloud()).openstack.source();
  const [poll] = await watch([{ ...source, auth: { ...source.auth, project_name: undefined } }]);
  expect((await poll()).fault.error).toBe('the login names no project');
});

test('logs in from clouds.yaml with secure.yaml, and from variables with an application credential', async () => {
  const { openstack } = await cloud();
  const home = during(new Product());
  home.write('clouds.yaml', {
    clouds: {
      lab: {
        auth: { 'auth-url': `${openstack.origin}/v3/`, username: 'u', tenant_name: 'lab' },
        endpoint_type: 'publicURL',
      },
    },
  });
  home.write('secure.yaml', { clouds: { lab: { auth: { password: openstack.secret } } } });
  const environments = [
    {
      OS_CLOUD: 'lab',
      OS_CLIENT_CONFIG_FILE: `${home.path}/clouds.yaml`,
      OS_CLIENT_SECURE_FILE: `${home.path}/secure.yaml`,
    },
    {
      OS_AUTH_URL: openstack.origin,
      OS_PROJECT_NAME: 'lab',
      OS_APPLICATION_CREDENTIAL_ID: 'id',
      OS_APPLICATION_CREDENTIAL_SECRET: openstack.secret,
    },
  ];
  for (const env of environments) {
    const [poll] = await watch([{ name: 'cloud', type: 'openstack' }], env);
    expect((await poll()).names).toHaveLength(4);
  }
});

test('reads the merge keys, nulls and ~ of a clouds.yaml', async () => {
  const { openstack } = await cloud();
  const home = during(new Product());
  home.write('ca.pem', (await certificateFor('keystone')).cert);
  home.write(
    'clouds.yaml',
    `clouds:
      other:
        auth: &login { auth_url: '${openstack.origin}', username: u, password: ${openstack.secret} }
      lab:
        auth: { <<: *login, project_name: lab }
        region_name: null
        cacert: ~/ca.pem`,
  );
  const env = { HOME: home.path, OS_CLIENT_CONFIG_FILE: `${home.path}/clouds.yaml` };
  const [poll] = await watch([{ name: 'cloud', type: 'openstack', cloud: 'lab' }], env);
  expect((await poll()).names).toHaveLength(4);
});

test("refuses to send Keystone an identity provider's password", async () => {
  const { openstack } = await cloud();
  const env = { OS_AUTH_URL: openstack.origin, OS_AUTH_TYPE: 'v3oidcpassword', OS_PASSWORD: 'sso' };
  await expect(watch([{ name: 'cloud', type: 'openstack' }], env)).rejects.toThrow(
    'application credential create',
  );
});
