import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { configSchema } from '@stallwatch/app/config';
import { expect, test } from 'vitest';
import { during, Product, sharedByTests } from '../support/product.ts';

const ADMIN = 'the-admin-token-of-the-test';
const trustedProxy = { from: ['127.0.0.2/31'], userHeader: 'X-User', admins: ['ana', 'José'] };

const shared = sharedByTests(async () => {
  const product = await during(new Product()).configure({
    sources: [],
    trustedProxy,
    tokens: { admin: ADMIN },
  });
  await product.serve();
  return { product };
});

/** It comes from the proxy's address, unless `from` is another. */
function send(path, headers, { body, from = '127.0.0.3' } = {}) {
  return new Promise((resolve, reject) => {
    const options = {
      method: body ? 'POST' : 'GET',
      localAddress: from,
      agent: false,
      headers: { ...(body && { 'content-type': 'application/json' }), ...headers },
    };
    request(shared.product.url + path, options, async (reply) =>
      resolve({ status: reply.statusCode, headers: reply.headers, body: await json(reply) }),
    )
      .on('error', reject)
      .end(body && Buffer.from(JSON.stringify(body)));
  });
}

const silence = (headers, more) =>
  send('/v1/silences', headers, { body: { match: { name: 'c' }, duration: '1h', ...more } });
const ana = { 'x-user': 'ana' };

test('the header counts only from the listed addresses', async () => {
  expect((await send('/v1/alerts', ana)).status).toBe(200);
  const forwarded = { ...ana, 'x-forwarded-for': '127.0.0.3' };
  expect((await send('/v1/alerts', forwarded, { from: '127.0.0.1' })).status).toBe(401);
  expect((await send('/v1/alerts', {})).status).toBe(401);
  expect((await send('/v1/alerts', { 'x-user': '' })).status).toBe(401);
  expect((await send('/v1/alerts', { 'x-user': ['ana', 'bob'] })).status).toBe(400);
  expect((await send('/v1/alerts', { ...ana, host: 'rebound.example' })).status).toBe(403);
});

test('an admin acts under their own name, and no other', async () => {
  expect((await silence(ana)).body.author).toBe('ana');
  expect((await silence(ana, { author: 'ana' })).status).toBe(200);
  expect((await silence(ana, { author: 'kim' })).status).toBe(403);
  const inUtf8 = Buffer.from('José').toString('latin1');
  expect((await silence({ 'x-user': inUtf8 })).body.author).toBe('José');
});

test('any other user can only read, and no user can post heartbeats', async () => {
  for (const name of ['bob', 'Ana']) expect((await silence({ 'x-user': name })).status).toBe(403);
  expect((await send('/v1/heartbeats', ana, { body: { hostname: 'c' } })).status).toBe(401);
});

test("a token still works, and does not hide a user's name", async () => {
  const token = { authorization: `Bearer ${ADMIN}` };
  expect((await silence(token, { author: 'cron' })).body.author).toBe('cron');
  expect((await silence({ ...token, 'x-user': 'bob' }, { author: 'cron' })).status).toBe(403);
  expect((await silence({ ...token, 'x-user': 'bob' })).body.author).toBe('bob');
});

test.each([
  { origin: 'https://other.example' },
  { origin: 'null' },
  { 'sec-fetch-site': 'cross-site' },
  { 'sec-fetch-site': 'same-site' },
])("another site's page cannot act: %o", async (headers) => {
  expect((await silence({ ...ana, ...headers })).status).toBe(403);
});

test('a reply that users share names each as themselves', async () => {
  for (const name of ['ana', 'bob']) {
    const { headers } = await send('/v1/counts', { 'x-user': name, 'cache-control': 'max-stale' });
    expect(headers['stallwatch-user']).toBe(name);
  }
});

test.each([
  { from: [] },
  { from: ['proxy.example'] },
  { from: ['0.0.0.0/0'] },
  { from: ['10.0.0.0/33'] },
  { userHeader: 'Authorization' },
])('the configuration refuses %o', (keys) => {
  expect(configSchema.safeParse({ trustedProxy }).success).toBe(true);
  expect(configSchema.safeParse({ trustedProxy: { ...trustedProxy, ...keys } }).success).toBe(
    false,
  );
});
