import { createServer } from 'node:http';
import { join } from 'node:path';
import { Http } from '@stallwatch/runtime';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { certificateFor } from '../../packages/simulator/src/server.ts';
import { blocksOf, read } from '../docs/pages.ts';
import { startNginx } from '../servers/nginx.ts';
import { freePort } from '../servers/process.ts';
import { alertingOn } from '../support/alerting.ts';
import { during, quickly, sharedByTests } from '../support/product.ts';
import { listening } from '../support/proxy.ts';
import { button, expectText, useBrowser } from './browser.ts';

const MANUAL = read('docs/deployment.md');
const INGEST = 'the-ingest-token-of-the-test';
const [ANA, KIM, BOB] = ['ana', 'kim', 'bob'].map((name) => `${name}@example.com`);

/** Stands in for oauth2-proxy. Its cookie is simply the user's name. */
function signInService({ url, headers }, response) {
  const [, user] = /session=([^;]+)/.exec(headers.cookie ?? '') ?? [];
  if (url !== '/oauth2/auth') response.end('Sign in');
  else response.writeHead(user ? 202 : 401, user && { 'x-auth-request-email': user }).end();
}

const front = {};
const shared = sharedByTests(async () => {
  const { maas, product } = await alertingOn(['alder']);
  const port = await freePort();
  front.url = `https://localhost:${port}`;
  const example = blocksOf(MANUAL, 'yaml').find((one) => one.includes('trustedProxy'));
  await product.configure({
    sources: [quickly(maas)],
    rules: { 'provider-failed': { after: '0s' } },
    externalUrl: front.url,
    trustedProxy: parse(example).trustedProxy,
    tokens: { ingest: INGEST },
  });
  maas.set('alder', 'Failed deployment');
  const run = await product.start();

  const signIn = during(await listening(createServer(signInService)));
  const { cert, key } = await certificateFor('localhost');
  product.write('cert.pem', cert);
  product.write('key.pem', key);
  const server = blocksOf(MANUAL, 'nginx')[0]
    .replace('listen 443', `listen 127.0.0.1:${port}`)
    .replaceAll('/etc/stallwatch', join(product.path))
    .replaceAll('http://127.0.0.1:9470', product.url)
    .replaceAll('http://127.0.0.1:4180', signIn.origin);
  during(await startNginx(server, port));

  const http = during(new Http({ timeout: 30_000, tls: { ca: cert } }));
  const send = (path, user, { body, ...headers } = {}) =>
    http.send(front.url + path, {
      method: body ? 'POST' : 'GET',
      body: body && JSON.stringify(body),
      headers: {
        cookie: user && `session=${user}`,
        'content-type': 'application/json',
        ...headers,
      },
    });
  const alert = await run.until(
    async () => JSON.parse((await send('/v1/alerts', BOB)).text).items[0],
  );
  return { product, send, alert };
});
const open = useBrowser(front);

function pageOf(user) {
  const cookie = { name: 'session', value: user, domain: 'localhost', path: '/' };
  const storageState = { cookies: [cookie], origins: [] };
  return open(`/alerts/${shared.alert.id}`, { storageState, ignoreHTTPSErrors: true });
}

test('a visitor cannot choose a name, by any path', async () => {
  const { send, alert, product } = shared;
  const claim = { 'x-forwarded-user': ANA };
  const ack = `/v1/alerts/${alert.id}/ack`;
  expect((await send('/v1/alerts', undefined, claim)).status).toBe(302);
  expect((await send(ack, BOB, { ...claim, body: {} })).status).toBe(403);
  expect((await send(ack, KIM, { ...claim, body: { author: ANA } })).status).toBe(403);
  expect((await send('/v1/sources/maas/records', undefined, claim)).status).toBe(401);
  expect((await fetch(`${product.url}/v1/alerts`)).status).toBe(401);
});

test("another site's page cannot act with an admin's cookie", async () => {
  const { send } = shared;
  expect((await send('/v1/reload', ANA, { origin: 'https://a.example', body: {} })).status).toBe(
    403,
  );
  expect((await send('/v1/reload', ANA, { origin: front.url, body: {} })).status).toBe(200);
});

test('machines post heartbeats with their token, and no sign-in', async () => {
  const beat = { authorization: `Bearer ${INGEST}`, body: { hostname: 'birch' } };
  expect((await shared.send('/v1/heartbeats', undefined, beat)).status).toBe(202);
});

test('the page asks for no token and no name, and offers a reader no action', async () => {
  for (const [user, verb] of [
    [ANA, 'Acknowledge'],
    [KIM, 'Take over'],
  ]) {
    const page = await pageOf(user);
    await button(page, verb).click();
    const dialog = page.getByRole('dialog');
    await expectText(dialog).toContain(`signed in as ${user}`);
    expect(await dialog.locator('[name=author]').count()).toBe(0);
    await button(dialog, verb).click();
    await expectText(page.getByLabel('Who has it')).toContain(`${user} has had this`);
  }

  const page = await pageOf(BOB);
  await expectText(page.getByLabel('Who has it')).toContain(KIM);
  await expectText(page.locator('header').first()).toContain(BOB);
  expect(await page.getByRole('button', { name: /Take over|Silence|Undo/ }).count()).toBe(0);

  await page.context().clearCookies();
  await expectText(page.locator('main')).toContain('sign-in has ended');
});
