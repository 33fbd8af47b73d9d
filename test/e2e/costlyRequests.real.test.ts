// In `stallwatch run` the gateway and the alerter share a thread, which no request may hold.
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { alertingOn } from '../support/alerting.ts';
import { sharedByTests } from '../support/product.ts';

const many = (length, make) => Array.from({ length }, (_, n) => make(n));
const filesOf = (...contents) => ({
  files: contents.map((content, n) => ({ name: `file${n}`, base64: content.toString('base64') })),
});
/** 40 KB that take minutes to read. */
const SLOW = filesOf(...many(10, () => gzipSync(Buffer.alloc(4 * 2 ** 20, 'x\n'))));
const QUICK = filesOf(
  Buffer.from(JSON.stringify([{ ID: 's1', Name: 'web', Status: 'ERROR', Networks: {} }])),
);
const silenceOf = (more) => ({ match: { name: 'a' }, duration: '1h', author: 'kim', ...more });

async function running() {
  const setUp = await alertingOn(['alder']);
  const run = await setUp.product.start();
  await setUp.product.polled(run, 1);
  return { ...setUp, run };
}

const shared = sharedByTests(running);

test('while checks are under way, alerts are delivered, more checks are refused, and it can stop', async () => {
  const { product, maas, inbox, run } = await running();
  const replies = [];
  const checks = many(18, async () => replies.push(await product.post('/v1/check', SLOW)));
  await run.until(() => replies.length > 0);
  expect(replies[0].headers.has('retry-after')).toBe(true);

  maas.set('alder', 'Failed deployment');
  await run.until(() => JSON.stringify(inbox.messages).includes('alder'));
  expect(await product.get('/healthz')).toEqual({ status: 'ok' });
  expect((await product.post('/v1/backtest', {})).status).toBe(200);
  expect(replies.map(({ status }) => status)).toEqual([429]);

  expect(await run.stop()).toBe(0);
  await Promise.all(checks);
  expect(replies.map(({ status }) => status)).toEqual([429, ...Array(17).fill(503)]);
});

test('what a worker answers or refuses reaches the client', async () => {
  const { product, maas, run } = shared;
  const replyTo = async (request) => {
    const reply = await request;
    return [reply.status, await reply.json()];
  };
  expect(await replyTo(product.post('/v1/check', QUICK))).toMatchObject([
    200,
    { result: 'trouble' },
  ]);
  expect(await replyTo(product.post('/v1/check', filesOf(Buffer.from('\n'))))).toEqual([
    400,
    { error: expect.stringContaining('file0') },
  ]);
  expect(await replyTo(product.post('/v1/backtest', { config: { rulez: {} } }))).toEqual([
    400,
    { error: expect.stringContaining('rulez') },
  ]);
  expect((await fetch(`${product.url}/v1/why?name=nobody&at=now`)).status).toBe(404);

  maas.set('alder', 'Failed deployment');
  await run.until(async () => (await product.alerts()).length > 0);
  expect((await product.get('/v1/why?name=alder&at=now')).nodes[0].state).toBe('alert');
  const config = { ignore: [{ name: 'alder' }] };
  const { vanished } = await (await product.post('/v1/backtest', { config })).json();
  expect(vanished).toMatchObject([{ subject: { name: 'alder' } }]);
});

test('a request that would be costly to read is refused, and nothing is stored', async () => {
  const { product } = shared;
  const longDuration = `${'1'.repeat(100_000)}x`;
  const refusals = [
    ['/v1/silences', silenceOf({ match: { name: 'x'.repeat(1e6) } }), 400, /^match/],
    ['/v1/silences', silenceOf({ match: { name: many(10_001, String) } }), 400, /^match/],
    ['/v1/silences', silenceOf({ match: { name: many(501, (n) => `*${n}*`) } }), 400, /^match/],
    ['/v1/silences', silenceOf({ duration: longDuration }), 400, /^duration/],
    ['/v1/silences', silenceOf({ startsAt: longDuration }), 400, /^startsAt/],
    ['/v1/backtest', { config: { resolveAfter: longDuration } }, 400, /^config/],
    ['/v1/backtest', { config: { ignore: [{ name: 'x'.repeat(2e6) }] } }, 400, /^config/],
    ['/v1/check', { files: Array(100_000).fill({}) }, 413, /values/],
    ['/v1/heartbeats', { hostname: 'a', more: Array(600_000).fill({}) }, 413, /values/],
  ];
  for (const [path, body, status, error] of refusals) {
    const reply = await product.post(path, body);
    expect([reply.status, await reply.json()]).toEqual([
      status,
      { error: expect.stringMatching(error) },
    ]);
  }
  expect((await product.get('/v1/silences')).items).toEqual([]);
});

test('a preview of many names in a storm counts all, and guesses only at what is close', async () => {
  const hosts = many(300, (n) => `compute-${n}`);
  const { product, maas } = await alertingOn(hosts);
  const run = await product.serve();
  await product.polled(run, 1);
  for (const host of hosts) maas.set(host, 'Deploying');
  await run.until(async () => (await product.get('/v1/pending?limit=0')).total === 300);

  const name = ['compote-7', 'database', ...many(5000, (n) => `compute-${n}`)];
  const reply = await product.post('/v1/silences', silenceOf({ match: { name }, dryRun: true }));
  const { things, pending, warnings } = (await reply.json()).covers;
  expect([things.count, pending.count, warnings.length]).toEqual([300, 300, 4702]);
  expect(warnings[0]).toContain('name=compute-7');
  expect(warnings[1]).not.toContain('nearest');
});

test('a rule or a matcher that is like none gets no guess, but the choices', async () => {
  const { product } = shared;
  const { error } = await product.get('/v1/alerts?rule=oidc');
  const { stderr } = await product.command(['silence', 'oidc=a']);
  expect(error).toContain('provider-failed');
  expect(stderr).toContain('namespace');
  expect(error + stderr).not.toContain('Did you mean');
});
