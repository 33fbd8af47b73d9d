import { Fleet } from '@stallwatch/simulator';
import { request } from 'undici';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { during, Product, quickly } from '../support/product.ts';

const tokens = {
  ingest: { east: 'ingest-east-0123456789', west: 'ingest-west-0123456789' },
  read: 'read-0123456789abcdef',
  admin: 'admin-0123456789abcdef',
};
const as = (token) => ({ authorization: `Bearer ${token}` });
const product = new Product();
const fleet = new Fleet().running('prod/0', 'alder');

beforeAll(async () => {
  await fleet.listen();
  await product.configure({
    tokens,
    sources: [quickly(fleet.maas, { site: 'east' })],
    heartbeats: { silentAfter: '2s' },
    rules: { 'agent-lost': { after: '0s' } },
  });
  await product.start();
});
afterAll(() => Promise.all([product.close(), fleet.close()]));

test('each token does its own job and no other', async () => {
  const statuses = async (token) => [
    (await product.post('/v1/heartbeats', [], as(token))).status,
    (await fetch(`${product.url}/v1/alerts`, { headers: as(token) })).status,
    (
      await product.post(
        '/v1/silences',
        { match: { name: 'x' }, duration: '1h', author: 'a' },
        as(token),
      )
    ).status,
  ];
  expect(await statuses('wrong')).toEqual([401, 401, 401]);
  expect(await statuses(tokens.ingest.east)).toEqual([202, 401, 401]);
  expect(await statuses(tokens.read)).toEqual([403, 200, 403]);
  expect(await statuses(tokens.admin)).toEqual([403, 200, 200]);
  expect((await product.post('/v1/heartbeats?site=west', [], as(tokens.ingest.east))).status).toBe(
    403,
  );
});

test('SQL is taken through the socket, and never over the network', async () => {
  expect(await product.json('sql', 'SELECT 1 AS one')).toEqual([{ one: 1 }]);
  expect((await product.post('/v1/sql', { query: 'SELECT 1' }, as(tokens.admin))).status).toBe(404);
});

test('commands reach it by --url, with the token from the environment', async () => {
  const alerts = (env) => product.command(['alerts', '--url', product.url, '--json'], { env });
  expect(await alerts({})).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('STALLWATCH_TOKEN'),
  });
  expect((await alerts({ STALLWATCH_TOKEN: tokens.read })).code).toBe(0);
});

test('a bad heartbeat is reported and the rest is used, and what is too much is refused', async () => {
  const post = (body) => product.post('/v1/heartbeats', body, as(tokens.ingest.west));
  expect(await (await post([{ hostname: 'pine' }, { host: 'oak' }])).json()).toEqual({
    accepted: 1,
    rejected: 1,
    errors: [expect.stringContaining('heartbeat 2, hostname')],
  });
  expect((await post({ hostname: 'x'.repeat(256) })).status).toBe(400);
  expect((await post(Array(10_001).fill({ hostname: 'x' }))).status).toBe(413);
  const raw = (body, type = 'application/json') =>
    fetch(`${product.url}/v1/heartbeats`, {
      method: 'POST',
      body,
      headers: { ...as(tokens.ingest.west), 'content-type': type },
    });
  expect((await raw('['.repeat(100_000) + ']'.repeat(100_000))).status).toBe(400);
  expect(await (await raw('{')).json()).toEqual({
    error: expect.stringContaining('not valid JSON'),
  });
  expect((await raw('{}', 'text/plain')).status).toBe(415);

  // pine says no more, and so is missed until it is forgotten.
  const states = async () =>
    (await product.json('alerts', '--site', 'west')).map(({ subject, endReason }) => [
      subject.name,
      endReason,
    ]);
  await expect.poll(states).toEqual([['pine', null]]);
  expect((await product.command(['forget', 'pine'])).stdout).toBe('Forgot pine (heartbeats).\n');
  await expect.poll(states).toEqual([['pine', 'retired']]);
});

test('what a source still lists cannot be forgotten', async () => {
  expect(await product.command(['forget', 'alder'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('maas still lists alder'),
  });
});

test('the OpenAPI document describes the routes that there are', async () => {
  const { paths } = await product.get('/openapi.json');
  expect(paths['/v1/status'].get.parameters.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['at', 'limit', 'cursor']),
  );
  expect(paths['/v1/sql']).toBeUndefined();
  for (const [path, methods] of Object.entries(paths)) {
    for (const method of Object.keys(methods)) {
      expect([
        path,
        (await fetch(product.url + path.replace('{id}', 'x'), { method: method.toUpperCase() }))
          .status,
      ]).toEqual([path, 401]);
    }
  }
});

test('without tokens it listens only on loopback, and refuses other hosts and other sites', async () => {
  const open = await during(new Product()).configure({ sources: [] });
  expect(await open.command(['run', '--listen', '0.0.0.0:0'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('needs tokens'),
  });
  await open.serve();
  expect(
    (await request(`${open.url}/v1/alerts`, { headers: { host: 'rebound.example' } })).statusCode,
  ).toBe(403);
  expect((await open.post('/v1/heartbeats', [], { origin: 'https://other.example' })).status).toBe(
    403,
  );
  expect((await open.post('/v1/heartbeats', [], { origin: open.url })).status).toBe(202);
});
