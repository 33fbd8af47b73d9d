import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { during, Product, sharedByTests } from '../support/product.ts';

const tokens = { ingest: 'ingest-0123456789', admin: 'admin-01234567890' };
const settings = { sources: [], tokens, heartbeats: { silentAfter: '1s', streamsPerAddress: 2 } };
const shared = sharedByTests(async () => {
  const product = await during(new Product()).configure(settings);
  await product.serve();
  return { product };
});

let addresses = 1;

function open({ token = tokens.ingest, from = `127.0.0.${++addresses}` } = {}) {
  const headers = { 'content-type': 'application/x-ndjson', authorization: `Bearer ${token}` };
  const options = { method: 'POST', headers, localAddress: from, agent: false };
  const stream = request(`${shared.product.url}/v1/heartbeats`, options).on('error', () => {});
  onTestFinished(() => void stream.destroy());
  const reply = once(stream, 'response').then(
    async ([one]) => ({ status: one.statusCode, ...(await json(one)) }),
    () => undefined,
  );
  return Object.assign(stream, { reply });
}

const line = (hostname, disk) => `${JSON.stringify({ hostname, checks: { disk } })}\n`;

async function stateOf(name) {
  const headers = { authorization: `Bearer ${tokens.admin}` };
  const { items } = await shared.product.get('/v1/status?kind=machine', headers);
  const machine = items.find((one) => one.name === name);
  return machine && `${machine.status}, ${machine.message}`;
}

test('each line counts as it comes, an empty one repeats the last, and an open connection is no heartbeat', async () => {
  const stream = open();
  stream.write(line('pine', 'ok'));
  await expect.poll(() => stateOf('pine')).toBe('silent, disk: ok');
  stream.write('\r\n');
  await expect.poll(() => stateOf('pine')).toBe('alive, disk: ok');
  const bytes = Buffer.from(line('pine', 'übervoll'));
  for (const byte of bytes) stream.write(Buffer.of(byte));
  await expect.poll(() => stateOf('pine')).toBe('silent, disk: übervoll');
  expect(await stream.end().reply).toMatchObject({ status: 202, accepted: 3, streamed: true });
});

test('lines that come all at once are taken, and are not said to be streamed', async () => {
  const { reply } = open().end(`\uFEFF${line('oak', 'ok')}\n${line('elm', 'ok').trim()}`);
  expect(await reply).toMatchObject({ status: 202, accepted: 3, streamed: false });
  await expect.poll(() => Promise.all(['oak', 'elm'].map(stateOf))).not.toContain(undefined);
});

test.each([
  ['{\n', 400],
  ['\n', 400],
  [`[${line('a', 'ok').trim()}]\n`, 400],
  ['x'.repeat(70_000), 413],
  [line('a', 'ok') + '\n'.repeat(10_000), 413],
])('what is no heartbeat ends the stream with an error (%#)', async (text, status) => {
  const stream = open();
  stream.write(text);
  expect((await stream.reply).status).toBe(status);
  await once(stream, 'close');
});

test('one address may keep only so many open, and gets a place back when one is cut', async () => {
  const from = '127.0.1.1';
  const [first, second] = [open({ from }), open({ from })];
  first.write(line('first', 'ok'));
  second.write(line('second', 'ok'));
  await expect.poll(() => Promise.all(['first', 'second'].map(stateOf))).not.toContain(undefined);
  const statusFrom = async (address) =>
    (await open({ from: address }).end(line('third', 'ok')).reply).status;
  expect([await statusFrom(from), await statusFrom('127.0.1.2')]).toEqual([429, 202]);
  first.destroy();
  await expect.poll(() => statusFrom(from)).toBe(202);
  expect(await statusFrom(from)).toBe(202);
});

test('a stream needs the token, and ends at its next beat once that is withdrawn', async () => {
  expect((await open({ token: 'wrong' }).end('\n').reply).status).toBe(401);
  const stream = open();
  stream.write(line('ash', 'ok'));
  await expect.poll(() => stateOf('ash')).toBeDefined();
  const { product } = shared;
  const reload = async (ingest) => {
    await product.configure({ ...settings, tokens: { ...tokens, ingest } });
    expect((await product.command(['reload'])).code).toBe(0);
  };
  await reload('another-0123456789');
  onTestFinished(() => reload(tokens.ingest));
  stream.write('\n');
  expect((await stream.reply).status).toBe(401);
});
