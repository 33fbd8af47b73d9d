import { join } from 'node:path';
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
