import { Watcher } from '@stallwatch/collector';
import { HOUR, MINUTE } from '@stallwatch/core';
import { SimulatedJuju } from '@stallwatch/simulator';
import { sourceConfigSchema } from '@stallwatch/sources';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { certificateFor } from '../../packages/simulator/src/server.ts';
import { during, Product } from '../support/product.ts';
import { silentServer, TestProxy } from '../support/proxy.ts';
import { watch } from '../support/watch.ts';

async function controller(version = '3.6.8') {
  const juju = during(await Object.assign(new SimulatedJuju(), { version }).listen());
  juju
    .model('prod')
    .addMachine('0')
    .start('0', 'abc123')
    .addMachine('0/lxd/1')
    .addUnit('db/0', '0/lxd/1')
    .addUnit('nrpe/0', 'db/0');
  juju.model('staging');
  return juju;
}

test.each([
  ['2.9.51', 'Client.FullStatus v6'],
  ['3.6.8', 'Client.FullStatus v8'],
  ['4.0.1', 'ModelManager.ListModelSummaries v11'],
])('logs in to Juju %s and reads every model, container and subordinate', async (version, call) => {
  const juju = await controller(version);
  const [poll] = await watch([juju.source()]);
  const { names, named, coverage } = await poll();
  expect(names).toEqual([
    'db',
    'db/0',
    'nrpe',
    'nrpe/0',
    'prod',
    'prod/0',
    'prod/0/lxd/1',
    'staging',
  ]);
  expect(named('nrpe/0').host).toBe(named('prod/0/lxd/1').id);
  // With no name for the controller, only the UUID cannot mean another controller's model.
  expect(named('prod').ref).toBe(named('prod').uuid);
  expect(coverage).toMatchObject({ seesAll: true, controller: juju.uuid, unread: [] });
  expect(juju.calls.map(({ method }) => method)).toContain(call);
});

test('a user who is not a superuser lists its own models on Juju 4', async () => {
  const juju = Object.assign(await controller('4.0.1'), { superuser: false });
  const [poll] = await watch([juju.source()]);
  expect(await poll()).toMatchObject({
    names: expect.arrayContaining(['prod/0']),
    coverage: { seesAll: false, unread: [] },
  });
});

test('a container whose agent never started has a host name, for its heartbeats to find', async () => {
  const juju = await controller();
  juju.model('prod').instance('0/lxd/1', 'running', 'Container started', 'juju-5e2f1a-0-lxd-1');
  const [poll] = await watch([juju.source()]);
  const { named } = await poll();
  expect([named('prod/0/lxd/1').hostname, named('prod/0').hostname]).toEqual([
    'juju-5e2f1a-0-lxd-1',
    undefined,
  ]);
});

test('a refused login says what to check, and not the password', async () => {
  const [poll] = await watch([{ ...(await controller()).source(), password: 'not-the-password' }]);
  expect((await poll()).fault).toEqual({
    error: 'Login was refused: invalid entity name or password',
    hint: 'Check `user` and `password`.',
  });
});

test('a controller signed by another authority is not sent the password', async () => {
  const [juju, other] = [await controller(), await controller()];
  const [poll] = await watch([{ ...juju.source(), tls: other.source().tls }]);
  expect((await poll()).fault.hint).toContain('tls.ca');
  expect(juju.calls).toEqual([]);
});

test('moves on to the next endpoint', async () => {
  const [juju, dead] = [await controller(), await controller()];
  await dead.close();
  const [poll] = await watch([
    { ...juju.source(), endpoints: [...dead.source().endpoints, ...juju.source().endpoints] },
  ]);
  expect((await poll()).names).toContain('prod/0');
});

test('a model that hangs is reported, is no longer waited for, and is read again when it is back', async () => {
  const juju = await controller();
  juju.model('staging').fault = 'hang';
  const [poll] = await watch([{ ...juju.source(), timeout: '4s' }]);
  const first = await poll();
  expect(first.names).toContain('prod/0');
  expect(first.coverage.unread).toMatchObject([
    { name: 'staging', error: expect.stringContaining('did not answer within 4s') },
  ]);

  const asked = () =>
    juju.calls.filter(
      ({ method, url }) =>
        method.includes('FullStatus') && url.pathname.includes(juju.model('staging').uuid),
    ).length;
  await poll();
  await poll();
  // Both polls ended while one more request was still hanging.
  expect(asked()).toBe(2);
  juju.model('staging').fault = undefined;
  await expect.poll(async () => (await poll()).coverage.unread).toEqual([]);
});

test('an excluded model is not even asked for', async () => {
  const juju = await controller();
  const [poll] = await watch([{ ...juju.source(), exclude: ['pro*'] }]);
  expect((await poll()).names).toEqual(['staging']);
  expect(juju.calls.filter(({ url }) => url.pathname.includes(juju.model('prod').uuid))).toEqual(
    [],
  );
});

test("takes its login from Juju's client files", async () => {
  const { endpoints, tls, user, password } = (await controller()).source();
  const home = during(new Product());
  home.write('controllers.yaml', {
    'current-controller': 'lab',
    controllers: { lab: { 'api-endpoints': endpoints, 'ca-cert': tls.ca } },
  });
  home.write('accounts.yaml', { controllers: { lab: { user, password } } });
  const env = { JUJU_DATA: home.path };
  const [poll] = await watch([{ name: 'juju', type: 'juju' }], env);
  expect((await poll()).names).toContain('prod/0');
  await expect(watch([{ name: 'juju', type: 'juju', controller: 'lob' }], env)).rejects.toThrow(
    'no controller "lob" (it has lab)',
  );
  for (const choice of [{ JUJU_CONTROLLER: 'other' }, { JUJU_MODEL: 'other:admin/prod' }]) {
    await expect(watch([{ name: 'juju', type: 'juju' }], { ...env, ...choice })).rejects.toThrow(
      'no controller "other"',
    );
  }
});

const callsOf = (juju, request) => juju.calls.filter(({ method }) => method.includes(request));

/** Polls once, and forgets the calls that this made. */
async function polled(juju, keys = {}) {
  const [poll] = await watch([{ ...juju.source(), ...keys }]);
  await expectAllRead(poll);
  juju.calls.length = 0;
  return poll;
}

async function expectAllRead(poll) {
  const { fault, coverage, names } = await poll();
  expect([fault, coverage?.unread]).toEqual([undefined, []]);
  expect(names).toContain('prod/0');
}

/** Moves the monotonic clock on. */
function letPass(ms) {
  const now = performance.now.bind(performance);
  const spy = vi.spyOn(performance, 'now').mockImplementation(() => now() + ms);
  onTestFinished(() => spy.mockRestore());
}

const never = () => new Promise(() => {});

describe('kept connections', () => {
  test.each(['2.9.51', '3.6.8', '4.0.1'])('a steady poll of %s needs no login', async (version) => {
    const juju = await controller(version);
    const poll = await polled(juju);
    juju.model('prod').addMachine('1');
    letPass(10 * MINUTE);
    expect((await poll()).names).toContain('prod/1');
    expect(juju.calls.map(({ method }) => method.split(/[. ]/)[1])).toEqual([
      ...['Ping', 'Ping', 'Ping'],
      ...['ListModelSummaries', 'GetControllerAccess', 'FullStatus', 'FullStatus'],
    ]);
  });

  test('a restart of the controller between polls costs only logins', async () => {
    const juju = await controller();
    const poll = await polled(juju);
    await juju.close();
    await Object.assign(juju, { version: '4.0.1' }).listen();
    await expectAllRead(poll);
    await expect.poll(() => juju.openSockets).toBe(3);
  });

  test.each(['between polls', 'in mid-poll'])(
    'connections that die silently %s are replaced after one wait, not one each',
    async (when) => {
      const juju = await controller();
      for (let n = 0; n < 10; n++) juju.model(`model-${n}`);
      const poll = await polled(juju, { timeout: when === 'in mid-poll' ? '2s' : '1h' });
      if (when === 'between polls') juju.silenceSockets();
      else
        juju.interceptCall = (request) => {
          if (request !== 'FullStatus') return;
          juju.interceptCall = undefined;
          juju.silenceSockets();
        };
      await expectAllRead(poll);
      // Only the three calls that were under way went to a dead connection.
      expect(callsOf(juju, 'FullStatus')).toHaveLength(when === 'in mid-poll' ? 12 + 3 : 12);
      await expectAllRead(poll);
      await expect.poll(() => juju.openSockets).toBe(13);
    },
  );

  test('a slow model is not asked twice, and its late reply is not taken for a later one', async () => {
    const juju = await controller();
    const poll = await polled(juju, { timeout: '2s' });
    const old = { response: structuredClone(juju.model('prod').fullStatus()) };
    let reply;
    juju.interceptCall = (request, model) => {
      if (model !== 'prod') return;
      if (request === 'FullStatus' && !reply) return new Promise((resolve) => (reply = resolve));
      // The reply comes just as the client makes its next call.
      reply?.(old);
    };
    expect((await poll()).coverage.unread).toMatchObject([
      { name: 'prod', error: expect.stringContaining('did not answer within 2s') },
    ]);
    expect([callsOf(juju, 'FullStatus').length, callsOf(juju, 'Login')]).toEqual([2, []]);
    juju.model('prod').addMachine('1');
    await expect.poll(async () => (await poll()).names).toContain('prod/1');
  });

  test('the socket of a model that goes is closed', async () => {
    const juju = await controller();
    const poll = await polled(juju);
    juju.models.delete('staging');
    await poll();
    await expect.poll(() => juju.openSockets).toBe(2);
  });

  test('at most 200 models keep a socket, and the others are still read', async () => {
    const juju = await controller();
    for (let n = 0; n < 203; n++) juju.model(`model-${n}`);
    await expectAllRead(await polled(juju));
    expect([callsOf(juju, 'Login').length, callsOf(juju, 'FullStatus').length]).toEqual([5, 205]);
    await expect.poll(() => juju.openSockets).toBe(201);
  });

  test('closing ends every socket, and does not wait for a model that hangs', async () => {
    const juju = await controller();
    const config = sourceConfigSchema.parse({ ...juju.source(), timeout: '1h' });
    const [watcher] = await Watcher.forAll([config], {});
    for (const fault of [{ error: 'broken' }, 'hang']) {
      juju.model('staging').fault = fault;
      await watcher.poll(new AbortController().signal);
    }
    await watcher.client.close();
    await expect.poll(() => juju.openSockets).toBe(0);
  });

  test("a proxy's tunnels are kept too", async () => {
    const proxy = during(await new TestProxy().listen());
    await expectAllRead(await polled(await controller(), { proxy: proxy.origin }));
    expect(proxy.asked).toHaveLength(3);
  });
});

describe('a change of access', () => {
  test('to a model shows at the next poll, with no new login to the controller', async () => {
    const juju = Object.assign(await controller(), { superuser: false });
    const poll = await polled(juju);
    juju.model('staging').granted = false;
    expect((await poll()).names).not.toContain('staging');
    juju.model('staging').granted = true;
    expect((await poll()).names).toContain('staging');
    expect(callsOf(juju, 'Login')).toHaveLength(1);
  });

  test.each(['2.9.51', '3.6.8', '4.0.1'])('to Juju %s shows at the next poll', async (version) => {
    const juju = await controller(version);
    juju.model('staging').granted = false;
    const poll = await polled(juju);
    for (const superuser of [false, true]) {
      juju.superuser = superuser;
      const { names, coverage } = await poll();
      expect([names.includes('staging'), coverage.seesAll]).toEqual([superuser, superuser]);
      expect(coverage.unread).toEqual([]);
    }
  });

  test('by a new password shows within an hour, and ends every session', async () => {
    const juju = await controller();
    const poll = await polled(juju);
    juju.password = 'another';
    await expectAllRead(poll);
    letPass(HOUR + MINUTE);
    expect((await poll()).fault.error).toContain('invalid entity name or password');
    await expect.poll(() => juju.openSockets).toBe(0);
  });
});

describe('a controller of several machines', () => {
  async function pair() {
    const juju = await controller();
    return [juju, during(await juju.addPeer())];
  }

  test('is read through a learned address when the configured one is lost, and back', async () => {
    const [juju, peer] = await pair();
    const poll = await polled(juju);
    await juju.close();
    await expectAllRead(poll);
    await juju.listen();
    await peer.close();
    await expectAllRead(poll);
  });

  test('is reached without waiting for an address that says nothing', async () => {
    const [juju, silent] = [await controller(), during(await silentServer())];
    const endpoints = [`127.0.0.1:${silent.port}`, ...juju.source().endpoints];
    await polled(juju, { endpoints, timeout: '1h' });
    await expect.poll(() => [...silent.sockets].every((one) => one.destroyed)).toBe(true);
  });

  test.each([
    ['refuses logins', () => ({ error: 'login failed - maintenance in progress' })],
    ['fails calls', (request) => (/Login|Ping/.test(request) ? undefined : { error: 'i/o' })],
    ['answers only pings', (request) => (request === 'Ping' ? undefined : never())],
  ])('is read through another when one %s', async (_, interceptCall) => {
    const [juju] = await pair();
    const poll = await polled(juju, { timeout: '2s' });
    juju.interceptCall = interceptCall;
    await expectAllRead(poll);
    await expect.poll(() => juju.openSockets).toBe(0);
  });

  test('has a model read through another when one fails it', async () => {
    const [juju] = await pair();
    juju.interceptCall = (_, model) => (model === 'prod' ? { error: 'i/o' } : undefined);
    await polled(juju);
  });

  test('is sent a wrong password only once', async () => {
    const [juju, peer] = await pair();
    const endpoints = [juju, peer].flatMap((one) => one.source().endpoints);
    const [poll] = await watch([{ ...juju.source(), endpoints, password: 'not-the-password' }]);
    expect((await poll()).fault.error).toContain('invalid entity name');
    expect(juju.calls.length + peer.calls.length).toBe(1);
  });

  test('that is all down is reported by its configured address', async () => {
    const [juju, peer] = await pair();
    const poll = await polled(juju);
    await juju.close();
    await expectAllRead(poll);
    await peer.close();
    expect((await poll()).fault.error).toContain(`ECONNREFUSED 127.0.0.1:${juju.port}`);
  });

  test.each([
    ['has another authority', 'local-cloud', true],
    ["is the machine's own", 'local-machine'],
    ['is link-local', 'link-local'],
    ['cannot be checked, with `tls.insecure`', 'local-cloud', false, { tls: { insecure: true } }],
  ])('sends no password to a learned address that %s', async (_, scope, isForeign, keys) => {
    const juju = await controller();
    const certificate = isForeign ? await certificateFor('juju-apiserver') : juju.certificate;
    const other = during(await Object.assign(new SimulatedJuju(), { certificate }).listen());
    juju.servers = [{ port: other.port, scope }];
    const tls = { ...juju.source().tls, ...keys?.tls };
    const poll = await polled(juju, { tls });
    await juju.close();
    expect((await poll()).fault.error).toContain('ECONNREFUSED');
    expect(other.calls).toEqual([]);
  });
});

describe('a summary that is only an error', () => {
  const summaryError = 'filling in status for missing cloud credential: key hunter2';
  const error = 'Juju could not summarise it: missing cloud credential';

  test('is an unread model, under the name that it had, until it is back', async () => {
    const juju = await controller('4.0.1');
    const poll = await polled(juju);
    juju.model('prod').summaryError = summaryError;
    for (const { coverage, named, data } of [await poll(), await poll()]) {
      expect(coverage).toMatchObject({
        unread: [{ name: 'prod', scope: named('prod').id, error }],
        malformed: 0,
      });
      expect(JSON.stringify(data)).not.toContain('hunter2');
    }
    juju.model('prod').summaryError = undefined;
    await expectAllRead(poll);
  });

  test.each(['was never listed', 'fails as another is deleted'])(
    'has no name, and lets nothing count as deleted, if the model %s',
    async (how) => {
      const juju = await controller('4.0.1');
      const [poll] = await watch([juju.source()]);
      if (how !== 'was never listed') await poll();
      juju.model('prod').summaryError = summaryError;
      if (how === 'was never listed') await poll();
      juju.models.delete('staging');
      expect(await poll()).toMatchObject({
        incomplete: true,
        coverage: { unread: [{ name: 'an unnamed model', error }] },
      });
    },
  );
});

describe('during an upgrade', () => {
  async function upgrading() {
    const juju = await controller();
    const poll = await polled(juju);
    await juju.close();
    await Object.assign(juju, { upgrading: true }).listen();
    return [juju, poll];
  }

  test('the models of the last list are read afresh, and a new list is used afterwards', async () => {
    const [juju, poll] = await upgrading();
    juju.model('prod').addMachine('1').setStatus('suspended');
    const { names, named, coverage } = await poll();
    expect([names.includes('prod/1'), named('prod').phase]).toEqual([true, 'suspended']);
    expect(coverage).toMatchObject({ seesAll: true, unread: [] });
    juju.upgrading = false;
    juju.model('new');
    expect((await poll()).names).toContain('new');
  });

  test('that goes on too long, the list is reported as unread', async () => {
    const [, poll] = await upgrading();
    letPass(16 * MINUTE);
    expect(await poll()).toMatchObject({
      names: expect.arrayContaining(['prod/0']),
      coverage: { unread: [{ name: 'the list of models', hint: expect.stringMatching(/stuck/) }] },
    });
  });

  test('a first poll fails, since there is no list to use', async () => {
    const [poll] = await watch([Object.assign(await controller(), { upgrading: true }).source()]);
    expect((await poll()).fault.error).toContain('upgrade in progress');
  });
});

test.each([
  ['admin', /user admin\. Juju's client seldom saves one: .* Set `password`/],
  ['ann@external', /user ann@external\. .* browser.* `juju add-user`/],
])('says why %s has no saved password, and what to do', async (user, advice) => {
  const home = during(new Product());
  const { endpoints } = (await controller()).source();
  home.write('controllers.yaml', { controllers: { lab: { 'api-endpoints': endpoints } } });
  home.write('accounts.yaml', { controllers: { lab: { user } } });
  const source = { name: 'juju', type: 'juju', controller: 'lab' };
  await expect(watch([source], { JUJU_DATA: home.path })).rejects.toThrow(advice);
});
