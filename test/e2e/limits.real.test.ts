import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { Http } from '@stallwatch/runtime';
import { Fleet } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { during, Product, sharedByTests } from '../support/product.ts';

const shared = sharedByTests(async () => {
  const product = await during(new Product()).configure({ sources: [] });
  return { product, run: await product.start() };
});

test('past the number of agents, a new one is refused and the known ones go on', async () => {
  const product = await during(new Product()).configure({
    sources: [],
    heartbeats: { maxAgents: 2 },
  });
  const run = await product.serve();
  const post = (...names) =>
    product.post(
      '/v1/heartbeats',
      names.map((hostname) => ({ hostname })),
    );
  const advice = expect.stringContaining('Raise `heartbeats.maxAgents`');
  expect(await (await post('a', 'b', 'c')).json()).toEqual({
    accepted: 2,
    rejected: 1,
    errors: [advice],
  });
  await run.until(async () => (await product.get('/v1/status?kind=machine')).items.length === 2);
  await run.stop();
  await product.serve();
  // Each is answered only once it is logged, and by then the saved state is back.
  await post('a');
  const refused = await post('d');
  expect([refused.status, await refused.json()]).toEqual([429, { error: advice }]);
  expect(await (await post('a', 'b')).json()).toMatchObject({ accepted: 2 });
});

test('a body that is too large or too deep is refused with the limit', async () => {
  const { product } = shared;
  const errorOf = async (body) => (await (await product.post('/v1/heartbeats', body)).json()).error;
  const deep = JSON.parse('['.repeat(17) + ']'.repeat(17));
  expect(await errorOf({ hostname: 'a', deep })).toContain('over 16 levels');
  // Only the headers: the gateway hangs up on a client that is still sending.
  const headers = { 'content-type': 'application/json', 'content-length': 2 ** 23 + 1 };
  const large = request(`${product.url}/v1/heartbeats`, { method: 'POST', headers });
  large.on('error', () => {}).flushHeaders();
  const [reply] = await once(large, 'response');
  expect((await json(reply)).error).toContain('over 8388608 bytes');
});

test("a server's reply is cut off at the limit", async () => {
  const { maas } = during(await new Fleet().listen());
  maas.intercept = () => ({ body: 'x'.repeat(2000) });
  const http = during(new Http({ timeout: 10_000, maxReplyBytes: 1000 }));
  await expect(http.send(maas.origin)).rejects.toThrow('the reply is over 1000 bytes');
});

test('a heartbeat with a key that could reach a prototype spoils nothing', async () => {
  const { product, run } = shared;
  const beats = JSON.parse(`[
    {"hostname": "a", "__proto__": {"instanceId": "polluted"}},
    {"hostname": "b", "constructor": {"prototype": {"instanceId": "polluted"}}},
    {"hostname": "c", "checks": {"__proto__": {"disk": "polluted"}, "constructor": "ok"}},
    {"hostname": "d", "checks": {"constructor": {"prototype": "polluted"}, "__proto__": "polluted"}},
    {"__proto__": {"hostname": "polluted"}},
    {"hostname": "e", "constructor": null}
  ]`);
  const receipt = await (await product.post('/v1/heartbeats?site=default', beats)).json();
  expect(receipt).toMatchObject({ accepted: 5, rejected: 1 });
  const machines = async () =>
    (await product.get('/v1/status?kind=machine')).items.filter(({ name }) => name !== 'pine');
  await run.until(async () => (await machines()).length === 5);
  expect(JSON.stringify(await machines())).not.toContain('polluted');

  // Dropping a key of a silence would change what it covers.
  const match = JSON.parse('{"site": "default", "__proto__": {"name": "a"}}');
  const silence = await product.post('/v1/silences', { match, author: 'me', comment: 'why' });
  expect((await silence.json()).error).toContain('not valid JSON');
});

/** Gzip of `text` over and over, for `mebibytes`. */
const bomb = (text, mebibytes) =>
  Buffer.concat(Array(mebibytes).fill(gzipSync(Buffer.alloc(2 ** 20, text))));
const VARIED = Array.from({ length: 500 }, (_, n) => n).join(' ');

test.each([
  ['check', ' ', 'expands over 800 times'],
  ['replay', '\0', 'expands over 800 times'],
  ['check', VARIED, 'it holds over 256 MiB'],
  ['replay', VARIED, 'one of its lines holds over 256 MiB'],
])('%s refuses gigabytes in a small gzip (%#)', async (command, text, reason) => {
  const product = during(new Product());
  const { code, stderr } = await product.command([command, product.write('x', bomb(text, 4096))]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(reason)]);
});

test.each(['check', 'replay'])('%s refuses standard input that is still open', async (name) => {
  const command = during(new Product()).spawn([name, '-']);
  command.child.stdin.on('error', () => {}).write(bomb(' ', 32));
  expect(await command.exited).toBe(2);
  expect(command.stderr).toContain('Cannot read standard input');
});

test('check refuses a cut gzip, and replay skips a line that nests without end', async () => {
  const product = during(new Product());
  const cut = await product.command(['check', '-'], { input: gzipSync('[]').subarray(0, -1) });
  expect([cut.code, cut.stderr]).toEqual([2, expect.stringContaining('cut short')]);

  const line = (data) =>
    `{"at":"2026-01-05T10:00:00Z","source":"a","type":"heartbeat","data":${data}}\n`;
  const input = line('['.repeat(1e6) + ']'.repeat(1e6)) + line('[]');
  const deep = await product.command(['replay', '-'], { input });
  expect([deep.code, deep.stderr]).toEqual([
    0,
    expect.stringContaining('Skipped 1 malformed line'),
  ]);
});

test.each([
  ['Juju', (many) => ({ model: 'm', machines: { 0: { containers: { ...many } } } })],
  ['Nova', (many) => ({ servers: many })],
  ['MAAS', (many) => [{ system_id: 'a', status: 4 }, ...many]],
])('check refuses more records from %s than any fleet has', async (_, documentOf) => {
  const input = JSON.stringify(documentOf(Array(250_000).fill({})));
  const { code, stderr } = await during(new Product()).command(['check', '-'], { input });
  expect([code, stderr]).toEqual([2, expect.stringContaining('over 250,000')]);
});

test('check takes thousands of machines', async () => {
  const { maas } = new Fleet();
  const disk = (n) => ({ id: n, name: `sd${n}`, size: 2 ** 40, tags: ['ssd'], partitions: [] });
  const hardware = { blockdevice_set: Array.from({ length: 150 }, (_, n) => disk(n)) };
  for (let n = 0; n < 3000; n++) maas.add(`node${n}`, { ...hardware, system_id: `id${n}` });
  const product = during(new Product());
  const file = product.write('x.gz', gzipSync(JSON.stringify(maas.data().machines)));
  expect((await product.command(['check', file])).stdout).toContain('3000 maas records');
});

test('heartbeats are read as any other body is', async () => {
  const { product } = shared;
  async function statusOf(path, body, type = 'application/json') {
    const request = { method: 'POST', headers: { 'content-type': type }, body, duplex: 'half' };
    return (await fetch(product.url + path, request)).status;
  }
  const beat = '{"hostname":"pine"}';
  const inPieces = (...pieces) => ReadableStream.from(pieces.map((piece) => Buffer.from(piece)));
  expect(
    await Promise.all([
      statusOf('/v1/heartbeats', `\uFEFF${beat}`, 'Application/JSON; charset=utf-8'),
      statusOf('/v1/heartbeats', inPieces(beat.slice(0, 5), beat.slice(5))),
      statusOf('/v1/heartbeat%73?site=d%65fault', beat),
      statusOf('/v1/heartbeats', ''),
      statusOf('/v1/heartbeats?site=default&site=other', beat),
      statusOf('/v1/heartbeats?site=other', beat),
      statusOf('/v1/heartbeatsX', beat),
      statusOf('/v1/heartbeats', inPieces(' '.repeat(2 ** 23), ' ')),
      statusOf('/v1/heartbeats', beat, 'application/jsonl'),
    ]),
  ).toEqual([202, 202, 202, 400, 400, 404, 404, 413, 415]);
});
