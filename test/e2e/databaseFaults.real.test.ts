import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { clickhouseConfigSchema, openStore } from '@stallwatch/store';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { during, Product } from '../support/product.ts';

const HANGS = 'does not answer, not even at /ping';
const MINIMAL = {
  sources: [],
  receivers: [{ name: 'r', type: 'webhook', url: 'http://127.0.0.1:1' }],
};

const storeOn = async (config) =>
  during(await openStore({ clickhouse: clickhouseConfigSchema.parse(config) }));

describe('on a ClickHouse server', () => {
  let clickhouse;
  beforeAll(async () => void (clickhouse = await startFront()));
  afterAll(() => clickhouse.stop());

  function freeze() {
    clickhouse.freeze();
    onTestFinished(clickhouse.thaw);
  }

  test('a slow query is left to finish, and so are those that wait for a connection', async () => {
    const db = await storeOn(clickhouse.config);
    await db.query('SELECT 1');
    const slow = 'SELECT sleepEachRow(1) FROM numbers(8) SETTINGS max_block_size = 1';
    const queries = [slow, ...Array.from({ length: 12 }, () => 'SELECT 1')];
    expect((await Promise.all(queries.map((sql) => db.query(sql))))[0]).toHaveLength(8);
  });

  test('while it hangs, heartbeats and reads get 503, and that time is not counted as silence', async () => {
    const product = await during(new Product()).configure({
      ...MINIMAL,
      clickhouse: clickhouse.config,
    });
    const beat = async (hostname) => (await product.post('/v1/heartbeats', { hostname })).status;
    const run = await product.start();
    await expect.poll(() => beat('pine')).toBe(202);

    freeze();
    const frozenAt = Date.now();
    const read = fetch(`${product.url}/v1/status`);
    expect(await beat('oak')).toBe(503);
    expect([(await read).status, await (await read).text()]).toEqual([
      503,
      expect.stringContaining(HANGS),
    ]);

    clickhouse.thaw();
    await expect.poll(() => beat('later')).toBe(202);
    const db = await storeOn(clickhouse.config);
    const [{ body }] = await db.query(`SELECT body FROM stored_log WHERE body LIKE '%"later"%'`);
    expect(JSON.parse(body).upSince).toBeGreaterThan(frozenAt);

    freeze();
    const other = await during(new Product()).configure({
      ...MINIMAL,
      clickhouse: clickhouse.config,
    });
    const [stopped, doctor, started] = await Promise.all([
      run.stop(),
      other.exec(['doctor']),
      other.start(),
    ]);
    expect([stopped, await started.stop()]).toEqual([0, 0]);
    expect(doctor).toMatchObject({ code: 1, stdout: expect.stringContaining(HANGS) });
  });
});

/** A stand-in for a server, which answers what `answer` knows and leaves the rest hanging. */
async function standIn(answer) {
  const queries = [];
  const server = createServer(async (request, response) => {
    const sql = await text(request);
    queries.push(sql);
    answer(sql, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { queries, config: { url: `http://127.0.0.1:${server.address().port}` } };
}

const withVersion = (version) => (sql, response) =>
  response.end(sql.includes('version()') ? `${JSON.stringify({ version })}\n` : '');

test('a reply that stops half-way is given up on', async () => {
  const { config } = await standIn((sql, response) => {
    if (sql.includes('half')) response.write('{"n":1}\n');
    else if (sql !== '') withVersion('26.7.1.1')(sql, response);
  });
  const db = await storeOn(config);
  await db.query('SELECT 1');
  const dump = async () => {
    for await (const rows of db.dump('SELECT half')) expect(String(rows)).toBe('{"n":1}\n');
  };
  const failure = { name: 'RemoteError', message: expect.stringContaining(HANGS) };
  expect(await Promise.allSettled([db.query('SELECT half'), dump()])).toMatchObject([
    { reason: failure },
    { reason: failure },
  ]);
  await db.query('SELECT 1');
});

test.each(['25.8.2.1', '25.10.1.3', '26.1.1.1', '25.8.16.10001.altinitystable'])(
  'ClickHouse %s is taken',
  async (version) => {
    const db = await storeOn((await standIn(withVersion(version))).config);
    expect(await db.query('SELECT 1')).toEqual([]);
  },
);

test.each(['25.7.4.11', '24.12.1.1'])('ClickHouse %s is refused untouched', async (version) => {
  const { config, queries } = await standIn(withVersion(version));
  const product = await during(new Product()).configure({ ...MINIMAL, clickhouse: config });
  const message = expect.stringContaining(
    `ClickHouse ${version} is too old for stallwatch. Upgrade the server to 25.8`,
  );
  expect(await product.command(['run'])).toMatchObject({ code: 2, stderr: message });
  expect(await product.command(['doctor'])).toMatchObject({ code: 1, stdout: message });
  expect(queries.filter((sql) => sql !== '' && !sql.includes('version()'))).toEqual([]);
});

test.each([
  ['as one more row', '{"exception": "Code: 241. DB::Exception: Memory limit exceeded."}\n'],
  ['as plain text', 'Code: 241. DB::Exception: Memory limit exceeded.\n'],
])('a backup fails if an old server reports an error in mid-reply, %s', async (_, error) => {
  const clickhouse = await startFront();
  onTestFinished(clickhouse.stop);
  const front = createServer(async (request, response) => {
    const body = await text(request);
    const { method, headers } = request;
    const { authorization } = headers;
    const reply = await fetch(clickhouse.config.url + request.url, {
      method,
      body,
      headers: { authorization },
    });
    const isCut = body.includes('FROM stored_events SETTINGS');
    response.writeHead(reply.status).end((await reply.text()) + (isCut ? error : ''));
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void front.close());
  const url = `http://127.0.0.1:${front.address().port}`;
  const product = await during(new Product()).configure({
    clickhouse: { ...clickhouse.config, url },
  });
  const { code, stderr } = await product.command(['backup', 'copy']);
  expect([code > 0, stderr]).toEqual([true, expect.stringContaining('Memory limit exceeded')]);
  expect(
    (await product.command(['alerts', '--data-dir', 'copy', '--config', '/dev/null'])).stderr,
  ).toContain('cut short');
});
