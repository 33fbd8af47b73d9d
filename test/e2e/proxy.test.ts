import { join } from 'node:path';
import { Fleet } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { certificateFor } from '../../packages/simulator/src/server.ts';
import { Inbox } from '../support/inbox.ts';
import { during, Product } from '../support/product.ts';
import { TestProxy } from '../support/proxy.ts';

async function pinged(product, watchdog, env) {
  const inbox = during(await new Inbox().listen());
  // An empty body that is labelled gzip, as some servers label every reply.
  inbox.intercept = () => ({ headers: { 'content-encoding': 'gzip' }, body: '' });
  const url = `http://switch.invalid:${inbox.port}/ping`;
  await product.configure({ sources: [], watchdog: { url, interval: '200ms', ...watchdog } });
  const run = await product.start([], env);
  await run.until(() => inbox.calls.length > 1);
  expect(run.output).not.toContain('Could not ping');
  expect(await run.stop()).toBe(0);
}

test("the watchdog pings through the environment's proxy", async () => {
  const proxy = during(await new TestProxy().listen());
  await pinged(during(new Product()), {}, { HTTP_PROXY: proxy.origin });
});

test("the watchdog's key wins over NO_PROXY, and may name a proxy that speaks TLS", async () => {
  const certificate = await certificateFor('localhost');
  const proxy = during(await new TestProxy().listen(certificate));
  const product = during(new Product());
  const ca = join(product.path, product.write('ca.pem', certificate.cert));
  const env = { NO_PROXY: '*', NODE_EXTRA_CA_CERTS: ca };
  await pinged(product, { proxy: `https://localhost:${proxy.port}` }, env);
});

test('doctor shows the route of each source, receiver and the watchdog, and no password', async () => {
  const proxy = during(await new TestProxy().listen());
  const { maas, nomad } = during(await new Fleet().listen());
  const address = `127.0.0.1:${proxy.port}`;
  const product = await during(new Product()).configure({
    sources: [maas.source(), { ...nomad.source(), proxy: `http://us:pw1@${address}` }],
    receivers: [
      { name: 'far', type: 'webhook', url: 'http://far.invalid/hook' },
      { name: 'near', type: 'webhook', url: 'http://near.invalid/hook' },
      { name: 'bot', type: 'slack', token: 'xoxb-token', channel: 'ops' },
    ],
    watchdog: { url: 'http://switch.invalid/ping' },
  });
  const env = {
    HTTP_PROXY: `http://us:pw1@${address}`,
    HTTPS_PROXY: `socks5://us:pw1@${address}`,
    NO_PROXY: 'near.invalid',
  };
  const { code, stdout } = await product.command(['doctor'], { env });
  expect(stdout).toMatch(/maas: .*direct/);
  expect(stdout).toMatch(new RegExp(`nomad: .*${address}.*\`proxy\``));
  expect(stdout).toMatch(new RegExp(`far: .*${address}.*HTTP_PROXY`));
  expect(stdout).toMatch(/near: .*direct/);
  expect(stdout).toMatch(/problem +bot: HTTPS_PROXY/);
  expect(stdout).toMatch(new RegExp(`watchdog: .*${address}.*HTTP_PROXY`));
  expect(stdout).not.toContain('pw1');
  expect(code).toBe(1);
});

test("a command's token goes through STALLWATCH_PROXY, and never the environment's proxy", async () => {
  const proxy = during(await new TestProxy().listen());
  const token = 'a-token-that-is-long-enough';
  const product = await during(new Product()).configure({ sources: [], tokens: { read: token } });
  await product.start();
  // The proxy takes this name for loopback. The command's own lookups fail without asking DNS.
  const url = product.url.replace('127.0.0.1', 'gateway.invalid');
  const noDns = product.write(
    'noDns.cjs',
    `require('node:dns').lookup = (...args) =>
      process.nextTick(args.at(-1), Object.assign(new Error('no such name'), { code: 'ENOTFOUND' }));`,
  );
  const env = { STALLWATCH_TOKEN: token, NODE_OPTIONS: `--require=./${noDns}` };
  const alerts = (more) => product.command(['alerts', '--url', url], { env: { ...env, ...more } });

  expect(await alerts({ HTTP_PROXY: proxy.origin })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('STALLWATCH_PROXY'),
  });
  expect(proxy.sockets.size).toBe(0);
  expect(await alerts({ STALLWATCH_PROXY: proxy.origin })).toMatchObject({ code: 0 });
  expect(proxy.credentials).toContain(`Bearer ${token}`);
});
