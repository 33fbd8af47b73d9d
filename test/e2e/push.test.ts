import { configSchema } from '@stallwatch/app';
import { DEFAULT_POLICY, MINUTE, project, Site, Writer } from '@stallwatch/core';
import { VENDORS } from '@stallwatch/sources';
import { describe, expect, test } from 'vitest';
import { PushFeed } from '../../services/gateway/src/pushFeed.ts';
import { during, Product, sharedByTests, silent } from '../support/product.ts';

const [TOKEN, OTHER, ADMIN, INGEST] = [...'toai'].map((letter) => letter.repeat(20));
const lab = { name: 'lab', type: 'custom', witness: 'provider', token: TOKEN };
const up = (id, more) => ({ id, phase: 'running', ...more });

describe('a running gateway', () => {
  const settings = {
    sources: [lab, { ...lab, name: 'other', witness: 'orchestrator', token: OTHER }],
    tokens: { admin: ADMIN, ingest: INGEST },
  };
  const shared = sharedByTests(async () => {
    const product = await during(new Product()).configure(settings);
    return { product, running: await product.serve() };
  });
  const bearer = (token) => ({ authorization: `Bearer ${token}` });
  const get = (path) => shared.product.get(path, bearer(ADMIN));
  const put = (body, { token = TOKEN, name = 'lab', ...headers } = {}) =>
    fetch(`${shared.product.url}/v1/sources/${name}/records`, {
      method: 'PUT',
      headers: { ...bearer(token), ...headers },
      body: Array.isArray(body) ? JSON.stringify(body) : body,
    });
  const healthOf = async (kind) =>
    (await get(`/v1/status?kind=${kind}`)).items?.map(({ name, health }) => `${name} ${health}`);

  test("takes only the source's own token, which opens nothing else", async () => {
    const tries = [{ token: '' }, { token: ADMIN }, { token: INGEST }, { token: OTHER }];
    const replies = await Promise.all([...tries, { name: 'lap' }].map((one) => put([], one)));
    expect(replies.map(({ status }) => status)).toEqual([401, 401, 401, 403, 404]);
    const { product } = shared;
    expect((await product.post('/v1/heartbeats', {}, bearer(TOKEN))).status).toBe(401);
    for (const path of ['/v1/status', '/v1/sources/lab/records'])
      expect((await fetch(product.url + path, { headers: bearer(TOKEN) })).status).toBe(401);
  });

  test('reads a list as programs really send it', async () => {
    const text = '\uFEFF[\r\n{"id": "café", "phase": "running"}\r\n]\r\n';
    for (const [body, type] of [
      [Buffer.from(text), 'application/x-www-form-urlencoded'],
      [Buffer.from(text, 'utf16le'), 'application/json'],
      [Buffer.from(text, 'utf16le').swap16(), undefined],
    ]) {
      expect((await put(body, type && { 'content-type': type })).status).toBe(200);
      expect((await get('/v1/sources/lab/records')).push.records).toEqual([up('café')]);
    }
  });

  test('names a bad record in the reply, the log, the status and doctor', async () => {
    await put([up('a', { kind: 'volume' }), up('b', { kind: 'volume' })]);
    const reply = await put([up('a', { kind: 'volume' }), up('b', { kind: 7 })]);
    const named = expect.stringContaining('record 2 (id b): `kind` is wrong');
    expect(await reply.json()).toEqual({ accepted: 1, rejected: 1, errors: [named] });
    await expect.poll(() => healthOf('volume')).toEqual(['a well', 'b unknown']);
    expect((await get('/v1/fleet?kind=volume')).total).toBe(2);
    expect(shared.running.stderr).toEqual(named);
    expect((await shared.product.command(['doctor', 'lab'])).stdout.replace(/\s+/g, ' ')).toEqual(
      named,
    );
  });

  test.each(
    [
      [400, '<html>', 'not valid JSON'],
      [400, '', 'there is no text'],
      [400, '{"id": "a", "phase": "running"}', 'not a JSON array'],
      [413, ' '.repeat(2 ** 23 + 1), 'over 8 MiB'],
    ].map(([status, body, why]) => ({ status, body, why })),
  )('removes nothing if $why', async ({ status, body, why }) => {
    await put([up('c', { kind: 'disk' })]);
    const reply = await put(body);
    expect([reply.status, (await reply.json()).error]).toEqual([
      status,
      expect.stringContaining(why),
    ]);
    await expect
      .poll(async () => (await get('/v1/status?kind=source&source=lab')).items)
      .toMatchObject([{ status: 'unreachable', message: expect.stringContaining(why) }]);
    expect(await healthOf('disk')).toEqual(['c unknown']);
  });

  test("finds a linked machine by either source's kind", async () => {
    await put([up('i-1', { kind: 'vm', instanceId: 1 })]);
    await put([up('ci/0', { kind: 'runner', instanceId: 1 })], { name: 'other', token: OTHER });
    for (const kind of ['runner', 'vm'])
      await expect
        .poll(async () => (await get(`/v1/fleet?kind=${kind}`)).items)
        .toMatchObject([{ name: 'ci/0', records: [{}, {}] }]);
  });

  test('gives a dry run the last list', async () => {
    await put([{ id: 'd', phase: 'failed' }]);
    expect(await shared.product.json('run', '--dry-run', '--source', 'lab')).toMatchObject([
      { rule: 'provider-failed' },
    ]);
  });

  test('takes only the new token after a reload', async () => {
    const token = 'n'.repeat(20);
    await shared.product.configure({ ...settings, sources: [{ ...lab, token }] });
    await shared.product.post('/v1/reload', {}, bearer(ADMIN));
    expect((await put([])).status).toBe(401);
    expect((await put([up('e', { kind: 'tape' })], { token })).status).toBe(200);
    await expect.poll(() => healthOf('tape')).toEqual(['e well']);
  });
});

describe('gateways that share a log', () => {
  function cluster() {
    const site = new Site('default', VENDORS);
    const [source] = configSchema.parse({ sources: [lab] }).sources;
    const [alerter, start] = [new Writer('default', 'alerter'), Date.now()];
    const sources = [{ ...source, system: 'custom', pushed: true }];
    const policy = { ...DEFAULT_POLICY, sources };
    project(site, alerter.stamp({ type: 'configured', policy }, start));
    const log = {
      isUp: true,
      async append(events) {
        if (!log.isUp) throw new Error('no broker');
        for (const event of events) project(site, event);
      },
    };
    return {
      log,
      site,
      gateway: () => new PushFeed(source, { log, logger: silent }),
      tick: (ms) => project(site, alerter.stamp({ type: 'tick', upSince: start }, start + ms)),
    };
  }

  test('each have the last word when they took the last push', async () => {
    const { site, gateway } = cluster();
    const [one, two] = [gateway(), gateway()];
    for (const [n, feed] of [one, two, one, one, two].entries()) {
      await feed.take(JSON.stringify([up(n)]));
      expect(site.ofSource('lab', 'machine').map(({ name }) => name)).toEqual([String(n)]);
    }
  });

  test('acknowledge nothing that the log lacks', async () => {
    const { log, gateway } = cluster();
    log.isUp = false;
    await expect(gateway().take('[]')).rejects.toMatchObject({ status: 503 });
  });

  test.each([true, false])('need not say that pushes stop, or never begin: %s', async (begun) => {
    const { site, gateway, tick } = cluster();
    if (begun) await gateway().take(JSON.stringify([up('a')]));
    tick(1.5 * MINUTE);
    expect(site.sourceRecord('lab').phase).not.toBe('lost');
    tick(2.5 * MINUTE);
    expect(site.sourceRecord('lab')).toMatchObject({
      phase: 'lost',
      message: expect.stringContaining('pushed'),
    });
    expect(site.ofSource('lab', 'machine')).toHaveLength(begun ? 1 : 0);
  });
});

test.each([
  [{ sources: [{ ...lab, token: undefined }] }, 'give a `command`'],
  [{ sources: [{ ...lab, command: ['true'] }] }, 'runs no command'],
  [{ sources: [{ ...lab, token: undefined, command: 'ls -l' }] }, 'a list of arguments'],
  [{ sources: [{ ...lab, token: 'short' }] }, '16 or more'],
  [{ sources: [lab], tokens: { read: TOKEN } }, 'another use'],
  [{ sources: [lab, { ...lab, name: 'twin' }] }, 'another use'],
])('the configuration %j is refused', (config, text) => {
  expect(configSchema.safeParse(config).error.issues[0].message).toContain(text);
});
