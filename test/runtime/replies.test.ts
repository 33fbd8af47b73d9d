import { createServer } from 'node:http';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { receiverConfigSchema, Sender } from '@stallwatch/notify';
import { Http } from '@stallwatch/runtime';
import { expect, test } from 'vitest';
import { during } from '../support/product.ts';
import { listening } from '../support/proxy.ts';
import { watch } from '../support/watch.ts';

const GOOD = gzipSync(JSON.stringify(Array.from({ length: 100 }, (_, n) => n)));
const DAMAGED = Buffer.concat([GOOD.subarray(0, -8), Buffer.alloc(8)]);

const sends =
  (body, encoding = 'gzip', status = 200) =>
  (response) =>
    response.writeHead(status, { 'content-encoding': encoding }).end(body);
const breaksOff = (encoding) => (response) =>
  response
    .writeHead(200, { 'content-encoding': encoding, 'content-length': GOOD.length })
    .write(GOOD.subarray(0, 30), () => response.destroy());
const hangs = (response) => response.writeHead(200).write('[');

async function serve(answer) {
  const handle = (request, response) => request.resume().on('end', () => answer(response));
  return during(await listening(createServer(handle))).origin;
}

async function deliver(answer, keys = { type: 'webhook' }) {
  const config = { name: 'chat', url: await serve(answer), timeout: '2s', ...keys };
  const sender = during(new Sender(receiverConfigSchema.parse(config), 'https://us.example'));
  return sender.send({ id: 'n', kind: 'test', key: 'n', at: 0, title: 'a', text: 'b' });
}

async function faultOfPoll(answer) {
  const source = { name: 'maas', type: 'maas', apiKey: 'a:b:c', timeout: '2s' };
  const [poll] = await watch([{ ...source, url: await serve(answer) }]);
  return (await poll()).fault;
}

const BAD_BODIES = [
  ['is empty gzip', sends(''), 'MAAS answered with an empty body'],
  ['is cut gzip', sends(GOOD.subarray(0, 30)), "the reply's gzip data is cut short"],
  ['is damaged gzip', sends(DAMAGED), "the reply's gzip data is damaged"],
  ['is not the gzip that it claims', sends('[1, 2]'), "the reply's gzip data is damaged"],
  ['is cut brotli', sends(brotliCompressSync(GOOD).subarray(0, 30), 'br'), 'br data is cut short'],
  ['has an unknown encoding', sends(GOOD, 'compress'), 'Content-Encoding'],
  ['breaks off', breaksOff('identity'), 'the reply was cut short'],
  ['breaks off in gzip', breaksOff('gzip'), 'the reply was cut short'],
  ['never ends', hangs, 'did not answer within 2s'],
  ['nests without end', sends(gzipSync('['.repeat(1e5) + ']'.repeat(1e5))), 'nests over 64 levels'],
];

test.each(BAD_BODIES)("a vendor's body that %s fails the poll", async (_, answer, error) => {
  expect(await faultOfPoll(answer)).toEqual({
    error: expect.stringContaining(error),
    hint: expect.any(String),
  });
});

test.each([...BAD_BODIES, ['is too large', sends(gzipSync(Buffer.alloc(2 ** 21)))]])(
  'a receiver has taken the message though its body %s',
  async (_, answer) => expect(await deliver(answer)).toEqual({ result: 'sent' }),
);

test("a refusal's status counts, whatever is wrong with its body", async () => {
  expect((await faultOfPoll(sends(DAMAGED, 'gzip', 401))).hint).toContain('`apiKey`');
  expect(await deliver(sends(DAMAGED, 'gzip', 404))).toMatchObject({ result: 'refused' });
  expect(await deliver(sends('', 'gzip', 503))).toMatchObject({ result: 'retry' });
});

test("Slack's verdict counts if it can be read, and otherwise its 200 does", async () => {
  const bot = { type: 'slack', token: 'xoxb-test', channel: 'ops' };
  const refusal = gzipSync(JSON.stringify({ ok: false, error: 'channel_not_found' }));
  expect(await deliver(sends(refusal.subarray(0, -4)), bot)).toMatchObject({ result: 'refused' });
  expect(await deliver(sends(refusal.subarray(0, 15)), bot)).toEqual({ result: 'sent' });
});

test.each([
  ['GZIP', gzipSync('héllo')],
  ['x-gzip', gzipSync('héllo')],
  ['deflate', deflateSync('héllo')],
  ['br', brotliCompressSync('héllo')],
  ['utf-8', 'héllo'],
])('a body with the encoding %s is read', async (encoding, body) => {
  const http = during(new Http({ timeout: 10_000 }));
  expect((await http.send(await serve(sends(body, encoding)))).text).toBe('héllo');
});

test('the limit on a reply holds once it is decompressed', async () => {
  const http = during(new Http({ timeout: 10_000, maxReplyBytes: 1000 }));
  const url = await serve(sends(gzipSync('x'.repeat(2000))));
  await expect(http.send(url)).rejects.toThrow('the reply is over 1000 bytes');
});

test.each([401, 403])("a receiver's %i is told in fixed words", async (status) => {
  const { error } = await deliver(sends('invalid_token: expected TRUE-SECRET', 'identity', status));
  expect(error).toBe(
    `answered ${status}: invalid_token. Check the receiver's \`url\` and credentials.`,
  );
});
