import { createServer } from 'node:https';
import { Http } from '@stallwatch/runtime';
import { Fleet } from '@stallwatch/simulator';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { certificateFor } from '../../packages/simulator/src/server.ts';
import { during, Product, quickly } from '../support/product.ts';
import { listening, silentServer } from '../support/proxy.ts';
import { watch } from '../support/watch.ts';

/** Longer than any test may take, so that a timer which is left behind fails it. */
const timeout = '1h';

test('a request that is called off before it starts leaves no timer', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const { origin } = during(await silentServer());
  const http = during(new Http({ timeout: 1000 }));
  await expect(http.send(origin, { signal: AbortSignal.abort() })).rejects.toThrow('aborted');
  expect(vi.getTimerCount()).toBe(0);
});

test.each(['run', 'record'])(
  '%s ends when stopped between the requests of a poll',
  async (name) => {
    const { maas } = during(await new Fleet().listen());
    maas.add('alder');
    maas.set('alder', 'Deploying');
    // After this request fails, the poll goes on to ask for the version.
    maas.intercept = ({ url }) =>
      url.pathname.endsWith('users/') ? new Promise(() => {}) : undefined;
    const product = await during(new Product()).configure({
      sources: [quickly(maas, { timeout })],
    });
    const command = product.spawn([name]);
    await command.until(() => maas.calls.some(({ url }) => url.pathname.endsWith('users/')));
    expect(await command.stop()).toBe(0);
  },
);

test.each([
  ['a TLS handshake', (port) => ({ type: 'nomad', url: `https://127.0.0.1:${port}` })],
  ["Juju's handshake", (port) => ({ type: 'juju', endpoints: [`127.0.0.1:${port}`] })],
  [
    'a tunnel',
    (port) => ({ type: 'juju', endpoints: ['a.invalid:1'], proxy: `127.0.0.1:${port}` }),
  ],
  ['a proxy', (port) => ({ type: 'nomad', url: 'http://a.invalid', proxy: `127.0.0.1:${port}` })],
])('a command ends when stopped while it waits for %s', async (_, sourceAt) => {
  const server = during(await silentServer());
  const source = sourceAt(server.port);
  const login = source.type === 'juju' && { user: 'u', password: 'p' };
  const product = await during(new Product()).configure({
    sources: [{ name: 'one', timeout, ...source, ...login }],
  });
  const command = product.spawn(['record']);
  await command.until(() => server.sockets.size > 0);
  expect(await command.stop()).toBe(0);
});

test('a controller that ignores our goodbye is hung up on', async () => {
  const { cert, key } = await certificateFor('juju-apiserver');
  const server = createServer({ cert, key });
  let connection;
  new WebSocketServer({ server }).on('connection', (socket, request) => {
    connection = request.socket;
    socket.close = () => {};
    socket.on('message', () => socket.send('{"request-id": 1, "error": "permission denied"}'));
  });
  const endpoints = [`127.0.0.1:${during(await listening(server)).port}`];
  const login = { endpoints, user: 'u', password: 'p', tls: { ca: cert } };
  const [poll] = await watch([{ name: 'juju', type: 'juju', ...login }]);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  expect((await poll()).fault.error).toContain('refused');
  vi.advanceTimersByTime(1000);
  vi.useRealTimers();
  await expect.poll(() => connection.destroyed).toBe(true);
});

test('a command ends after polling every kind of source', async () => {
  const fleet = during(await new Fleet().listen());
  const sources = fleet.all.map((simulator) => quickly(simulator, { timeout }));
  const product = await during(new Product()).configure({ sources });
  expect((await product.exec(['record', '--for', '1s'])).code).toBe(0);
  expect((await product.exec(['doctor'])).code).toBeLessThan(2);
});
