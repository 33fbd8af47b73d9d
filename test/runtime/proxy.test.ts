import dns from 'node:dns';
import { getEventListeners } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { receiverConfigSchema, Sender } from '@stallwatch/notify';
import { describeFault, faultOf, Http, proxySchema, redact, routeOfKey } from '@stallwatch/runtime';
import { Fleet } from '@stallwatch/simulator';
import { sourceConfigSchema } from '@stallwatch/sources';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { agentFor } from '../../packages/runtime/src/network/agents.ts';
import { proxyVariable } from '../../packages/runtime/src/network/proxy.ts';
import { certificateFor } from '../../packages/simulator/src/server.ts';
import { Inbox } from '../support/inbox.ts';
import { during, Product } from '../support/product.ts';
import { silentServer, TestProxy } from '../support/proxy.ts';
import { watch } from '../support/watch.ts';

/** The proxy knows every name. We know only this one, and no lookup leaves the process. */
const NEAR = 'near.invalid';
const FAR = 'chat.invalid';
let isDnsUp;

beforeEach(() => {
  const { lookup } = dns;
  isDnsUp = true;
  vi.spyOn(dns, 'lookup').mockImplementation((host, ...rest) => {
    if ((host === NEAR && isDnsUp) || host === '127.0.0.1') return lookup('127.0.0.1', ...rest);
    const error = Object.assign(new Error(`getaddrinfo ENOTFOUND ${host}`), { code: 'ENOTFOUND' });
    process.nextTick(rest.at(-1), error);
  });
});
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

const startProxy = async (more) => during(await Object.assign(new TestProxy(), more).listen());
const both = (proxy) => ({ http_proxy: proxy, https_proxy: proxy, no_proxy: 'other.invalid' });
const squidSays = (status) => ({ status, headers: { 'x-squid-error': 'X 0' } });
const notice = { id: 'n', kind: 'test', key: 'n', at: 0, title: 'a', text: 'b' };

async function deadProxy() {
  const proxy = await new TestProxy().listen();
  proxy.close();
  return proxy;
}

/** A receiver at `host`, and a function that sends it a message. */
async function chat(scheme, host, { env = {}, ...keys } = {}) {
  const certificate = scheme === 'https' ? await certificateFor(host) : undefined;
  const inbox = during(await new Inbox().listen(certificate));
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const url = `${scheme}://${host}:${inbox.port}/hook`;
  const config = inbox.receiver({ url, tls: { ca: certificate?.cert }, ...keys });
  const sender = during(new Sender(receiverConfigSchema.parse(config), 'https://us.example'));
  return { inbox, send: () => sender.send(notice) };
}

describe.each(['http', 'https'])('a receiver on %s', (scheme) => {
  test("is reached through the environment's proxy, which alone learns its login", async () => {
    const proxy = await startProxy({ login: 'us:p@ss/100%' });
    const env = both(`us:p%40ss%2F100%@127.0.0.1:${proxy.port}`);
    const { inbox, send } = await chat(scheme, FAR, { env });
    expect(await send()).toEqual({ result: 'sent' });
    const authority = `${FAR}:${inbox.port}`;
    expect(proxy.asked).toEqual([
      scheme === 'http' ? `POST http://${authority}/hook` : `CONNECT ${authority}`,
    ]);
    expect(inbox.calls[0].headers.host).toBe(authority);
    expect(inbox.calls[0].headers).not.toHaveProperty('proxy-authorization');
    expect(redact(`p@ss/100% ${btoa(proxy.login)}`)).toBe('[secret] [secret]');
  });

  test.each([
    ['is dead', deadProxy, `ECONNREFUSED.*address in ${scheme}_proxy`],
    ['has an unknown name', () => ({ origin: 'proxy.invalid:1' }), `address in ${scheme}_proxy`],
    ['never answers', async () => during(await silentServer()), 'proxy.*did not answer'],
    ['is SOCKS', () => ({ origin: 'socks5://127.0.0.1:1080' }), `${scheme}_proxy is not`],
    ['is no URL', () => ({ origin: 'http://us:12#hunter2@127.0.0.1' }), `${scheme}_proxy is not`],
    ['wants a login', () => startProxy({ login: 'a:b' }), '407.*wants a login'],
    ['refuses', () => startProxy({ refusal: squidSays(403) }), '403.*Have the proxy allow'],
    ['cannot reach it', () => startProxy({ refusal: squidSays(503) }), '503.*the server is up'],
  ])("gets nothing directly if the environment's proxy %s", async (_, start, advice) => {
    const proxy = await start();
    const { inbox, send } = await chat(scheme, NEAR, { env: both(proxy.origin), timeout: '2s' });
    const { result, error } = await send();
    expect([result, inbox.calls]).toEqual(['retry', []]);
    expect(error).toMatch(new RegExp(advice));
    expect(error).not.toContain('hunter2');
  });

  test('is reached through the proxy again once that has recovered', async () => {
    const proxy = await startProxy({ login: 'a:b' });
    const { send } = await chat(scheme, NEAR, { env: both(proxy.origin) });
    expect(await send()).toMatchObject({ result: 'retry' });
    proxy.login = undefined;
    expect([await send(), proxy.asked.length]).toEqual([{ result: 'sent' }, 2]);
  });

  test('in NO_PROXY is not tried through the proxy when it cannot be reached', async () => {
    const proxy = await startProxy();
    const { send } = await chat(scheme, FAR, { env: { ...both(proxy.origin), no_proxy: FAR } });
    expect([(await send()).result, proxy.asked]).toEqual(['retry', []]);
  });

  test('uses only the proxy of its key, and says what is wrong with that', async () => {
    const [proxy, other] = [await startProxy({ login: 'a:b' }), await startProxy()];
    const { inbox, send } = await chat(scheme, NEAR, {
      env: both(other.origin),
      proxy: `http://us:mistyped-password@127.0.0.1:${proxy.port}`,
    });
    expect(await send()).toMatchObject({
      result: 'retry',
      error: `could not reach ${NEAR}:${inbox.port} through the proxy 127.0.0.1:${proxy.port}: it answered 407. The proxy wants a login. Check the user:password@ in \`proxy\`.`,
    });
    expect([inbox.calls, other.asked]).toEqual([[], []]);
  });

  test('uses no proxy with `proxy: false`', async () => {
    const proxy = await startProxy();
    const { send } = await chat(scheme, NEAR, { env: both(proxy.origin), proxy: false });
    expect([await send(), proxy.asked]).toEqual([{ result: 'sent' }, []]);
  });
});

test("a forwarded message is retried after Squid's own refusal, but not after the receiver's", async () => {
  const proxy = await startProxy({ refusal: squidSays(403) });
  const { inbox, send } = await chat('http', FAR, { env: both(proxy.origin) });
  expect(await send()).toMatchObject({ result: 'retry' });
  proxy.refusal = undefined;
  inbox.intercept = () => ({ status: 404, body: 'no_service' });
  expect(await send()).toMatchObject({
    result: 'refused',
    error: expect.stringMatching(`404 through the proxy 127.0.0.1:${proxy.port}: no_service`),
  });
});

test("a tunnel checks the server's certificate against the server's name", async () => {
  const proxy = await startProxy();
  const certificate = await certificateFor('localhost');
  const inbox = during(await new Inbox().listen(certificate));
  const send = (tls) =>
    during(new Http({ timeout: 10_000, proxy: proxy.origin, tls }))
      .send(inbox.origin, { method: 'POST', body: '{}' })
      .then(
        ({ status }) => status,
        (error) => describeFault(faultOf(error)),
      );
  expect(await send({})).toContain('`tls.ca`');
  expect(await send({ ca: certificate.cert })).toContain('`tls.serverName`');
  expect(await send({ ca: certificate.cert, serverName: 'localhost' })).toBe(200);
});

test('closing a client ends a tunnel whose handshake is still under way', async () => {
  const [proxy, server] = [await startProxy(), during(await silentServer())];
  const http = new Http({ timeout: 60_000, proxy: proxy.origin });
  const sent = http.send(`https://${FAR}:${server.port}`).catch(faultOf);
  await expect.poll(() => [...server.sockets][0]?.bytesRead).toBeGreaterThan(0);
  await http.close();
  await sent;
  await expect.poll(() => [...server.sockets][0].destroyed, { timeout: 5000 }).toBe(true);
});

test("a proxy's untrusted certificate is not taken for the server's", async () => {
  const proxy = during(await new TestProxy().listen(await certificateFor('localhost')));
  const { send } = await chat('https', FAR, { proxy: `https://127.0.0.1:${proxy.port}` });
  const { error } = await send();
  expect(error).toContain('NODE_EXTRA_CA_CERTS');
  expect(error).not.toContain('tls.ca');
});

test('a server that is silent at the end of a tunnel is not blamed on the proxy', async () => {
  const [proxy, { port }] = [await startProxy(), during(await silentServer())];
  const http = during(new Http({ timeout: 1000, proxy: proxy.origin }));
  const { hint } = await http.send(`https://${FAR}:${port}`).catch(faultOf);
  expect(hint).not.toContain('the proxy is up');
});

test.each([
  ['http', 'directly'],
  ['https', 'directly'],
  ['http', 'by a proxy'],
  ['https', 'by a proxy'],
])('a closed %s connection made %s is not kept in memory', async (scheme, how) => {
  const certificate = scheme === 'https' ? await certificateFor('localhost') : undefined;
  const inbox = during(await new Inbox().listen(certificate));
  const route = routeOfKey(how !== 'directly' && (await startProxy()).origin);
  const { signal } = new AbortController();
  const agent = during(
    agentFor(route, new URL(inbox.origin), {
      tls: { rejectUnauthorized: false },
      timeout: 10_000,
      signal,
    }),
  );
  const { body } = await agent.request({
    origin: inbox.origin,
    path: '/',
    method: 'POST',
    body: '{}',
    reset: true,
  });
  await body.dump();
  await expect.poll(() => getEventListeners(signal, 'abort')).toEqual([]);
});

describe.each(['juju', 'maas', 'nomad', 'openstack'])('the source %s', (type) => {
  async function sourceAt(host) {
    const simulator = during(await new Fleet().listen())[type];
    return JSON.parse(JSON.stringify(simulator.source()).replaceAll('127.0.0.1', host));
  }

  test.each([NEAR, '127.0.0.1'])("at %s does not use the environment's proxy", async (host) => {
    const proxy = await startProxy();
    const [poll] = await watch([await sourceAt(host)], both(proxy.origin));
    expect([(await poll()).fault, proxy.asked]).toEqual([undefined, []]);
  });

  test('that cannot be reached does not use it either, and points to `proxy`', async () => {
    const proxy = await startProxy();
    const [poll] = await watch([await sourceAt(FAR)], both(proxy.origin));
    expect((await poll()).fault.hint).toMatch(/https?_proxy is set.*`proxy`/);
    expect(proxy.sockets.size).toBe(0);
  });

  test.each([
    ['the environment has none', {}, {}],
    ['NO_PROXY names it', {}, { ...both('proxy.invalid:1'), no_proxy: FAR }],
    ['its key is false', { proxy: false }, both('proxy.invalid:1')],
  ])('that cannot be reached suggests no proxy if %s', async (_, keys, env) => {
    const [poll] = await watch([{ ...(await sourceAt(FAR)), ...keys }], env);
    expect((await poll()).fault.hint).not.toMatch(/proxy/i);
  });

  test('is read through the proxy of its key, where only that knows its name', async () => {
    const proxy = await startProxy({ login: 'us:secret' });
    const keys = { proxy: `http://us:secret@127.0.0.1:${proxy.port}` };
    const [poll] = await watch([{ ...(await sourceAt(FAR)), ...keys }]);
    expect((await poll()).fault).toBeUndefined();
  });

  test('uses the proxy of its key even on loopback, and no other way', async () => {
    const proxy = await startProxy();
    const [poll] = await watch([{ ...(await sourceAt('127.0.0.1')), proxy: proxy.origin }]);
    expect((await poll()).fault).toBeUndefined();
    proxy.refusal = { status: 403 };
    // Juju's client keeps its tunnels, which a proxy does not check again.
    if (type === 'juju') for (const socket of proxy.sockets) socket.destroy();
    expect((await poll()).fault.error).toContain(`through the proxy 127.0.0.1:${proxy.port}`);
  });
});

test("one failed connection does not send a MAAS key to the environment's proxy", async () => {
  const proxy = await startProxy();
  const { maas } = during(await new Fleet().listen());
  const source = { ...maas.source(), url: `http://${NEAR}:${maas.port}/MAAS` };
  const [poll] = await watch([source], { HTTP_PROXY: proxy.origin });
  const outcomes = [];
  for (isDnsUp of [false, true, true]) {
    const { fault } = await poll();
    outcomes.push({ failed: fault !== undefined, leaked: proxy.credentials.length });
  }
  expect(outcomes).toEqual([
    { failed: true, leaked: 0 },
    { failed: false, leaked: 0 },
    { failed: false, leaked: 0 },
  ]);
});

test("the endpoint in Keystone's catalog takes the source's route", async () => {
  const proxy = await startProxy();
  const { openstack } = during(await new Fleet().listen());
  const catalog = [
    {
      type: 'compute',
      endpoints: [{ interface: 'public', url: `http://${FAR}:${openstack.port}/v2.1` }],
    },
  ];
  const token = { expires_at: '2100-01-01T00:00:00Z', project: { id: 'p' }, catalog };
  openstack.intercept = ({ url }) =>
    url.pathname.endsWith('auth/tokens')
      ? { status: 201, headers: { 'x-subject-token': 't' }, body: JSON.stringify({ token }) }
      : undefined;
  const keyed = { ...openstack.source(), name: 'keyed', proxy: proxy.origin };
  const [direct, proxied] = await watch([openstack.source(), keyed], both(proxy.origin));
  expect([(await direct()).fault.error, proxy.asked]).toEqual([expect.stringContaining(FAR), []]);
  await proxied();
  expect(proxy.asked).toContainEqual(expect.stringContaining(`GET http://${FAR}`));
});

test('a unix socket takes no proxy', async () => {
  const socketPath = join(during(new Product()).path, 'socket');
  during(createServer((_, response) => response.end('here')).listen(socketPath));
  const proxy = await startProxy();
  const options = { timeout: 10_000, socketPath, useEnvProxy: true, env: both(proxy.origin) };
  expect((await during(new Http(options)).send(`http://${FAR}`)).text).toBe('here');
  const source = { name: 'n', type: 'nomad', url: `unix://${socketPath}`, proxy: proxy.origin };
  expect(sourceConfigSchema.safeParse(source).error.message).toContain('unix socket');
});

test.each([
  ['http://a.example', '', true],
  ['http://a.example', '*', false],
  ['http://a.example', 'b.example, A.Example', false],
  ['http://a.example.', 'example', false],
  ['http://a.example', '.example', false],
  ['http://a.example', '*.example', false],
  ['http://a.example', '.a.example', false],
  ['http://ba.example', 'a.example', true],
  ['http://a.example', 'a.example:80', false],
  ['wss://a.example', 'a.example:443', false],
  ['http://a.example:81', 'a.example:80', true],
  ['http://192.0.2.7', '192.0.2.7', false],
  ['http://192.0.2.7', '2.7', true],
  ['http://192.0.2.7', '192.0.2.0/29', false],
  ['http://192.0.2.8', '192.0.2.0/29', true],
  ['http://192.0.2.7', '192.0.2.0/99,/,.,:,[]', true],
  ['http://[2001:db8::7]', '2001:db8:0::7', false],
  ['http://[2001:db8::7]', '2001:db8::/32', false],
  ['http://[2001:db8::7]:81', '[2001:db8::7]:81', false],
  ['http://[2001:db8::7]', '[2001:db8::7]:81', true],
  ['http://localhost', '', false],
  ['http://127.8.0.1', '', false],
  ['http://[::1]', '', false],
  ['http://[::ffff:127.0.0.1]', '', false],
])('%s with NO_PROXY=%s is proxied: %s', (url, list, proxied) => {
  const env = { HTTP_PROXY: 'p:1', HTTPS_PROXY: 'p:1', NO_PROXY: list };
  expect(proxyVariable(new URL(url), env) !== undefined).toBe(proxied);
});

test('each scheme has its own variable, and lower case wins unless it is empty', () => {
  const secure = new URL('https://a.example');
  expect(proxyVariable(secure, { HTTP_PROXY: 'p:1' })).toBeUndefined();
  expect(proxyVariable(secure, { https_proxy: 'p:1', HTTPS_PROXY: 'q:1' })).toBe('https_proxy');
  expect(proxyVariable(secure, { https_proxy: '', HTTPS_PROXY: 'q:1' })).toBe('HTTPS_PROXY');
});

test.each([true, '', 'none', 'socks5://p:1080', 'http://us:12#34@p:3128'])(
  '`proxy: %s` is refused',
  (value) => expect(proxySchema.safeParse(value).error.issues[0].message).toContain('or false'),
);
