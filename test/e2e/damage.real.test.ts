import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { alertingOn } from '../support/alerting.ts';
import { during, Product, sharedByTests } from '../support/product.ts';

/** A directory with a snapshot from each of two runs, and an open alert on alder from the second. */
const original = sharedByTests(async () => {
  const made = await alertingOn(['alder', 'birch'], { resolveAfter: '0s' });
  const { maas, inbox, product } = made;
  let run = await product.serve();
  await product.polled(run, 1);
  await run.stop();
  run = await product.serve();
  maas.set('alder', 'Failed deployment');
  await run.until(async () => (await product.get('/v1/deliveries')).items.length > 0);
  await run.stop();
  return { ...made, machines: structuredClone(maas.machines), messages: [...inbox.messages] };
});

/** A copy of that directory, with MAAS and the receiver as they were then. */
function withHistory() {
  const { maas, inbox, notices, machines, messages } = original;
  maas.machines = structuredClone(machines);
  inbox.messages = [...messages];
  const product = during(new Product());
  cpSync(original.product.path, product.path, { recursive: true, verbatimSymlinks: true });
  product.url = original.product.url;

  /** The files of a table's parts that `where` picks. */
  async function filesOf(table, where = '1') {
    const parts = await product.json(
      'sql',
      `SELECT path FROM system.parts WHERE table = '${table}' AND ${where}`,
    );
    return parts
      .map(({ path }) => join(path.startsWith('/') ? '' : product.path, path, 'data.bin'))
      .filter((file) => existsSync(file));
  }
  return { maas, inbox, product, filesOf, notices };
}

const cutShort = (file) => truncateSync(file, Math.floor(statSync(file).size / 2));
const scramble = (file) =>
  writeFileSync(
    file,
    readFileSync(file).map((byte) => byte ^ 0x55),
  );

const NEWEST = `partition = (SELECT max(id) FROM stored_snapshots)`;

test.each([
  ['the newest snapshot is cut short', cutShort, [['stored_snapshot_pieces', NEWEST]]],
  ['every snapshot is scrambled', scramble, [['stored_snapshot_pieces']]],
  ['the list of snapshots is lost', cutShort, [['stored_snapshots']]],
])(
  'when %s, alerting goes on from older data and nothing is announced twice',
  async (_, spoil, parts) => {
    const { maas, inbox, product, filesOf } = withHistory();
    const files = (await Promise.all(parts.map((part) => filesOf(...part)))).flat();
    expect(files).not.toEqual([]);
    files.forEach(spoil);

    const run = await product.serve();
    maas.set('birch', 'Failed deployment');
    await run.until(() => inbox.heard.includes('opened birch'));
    maas.set('alder', 'Ready');
    await run.until(() => inbox.heard.includes('recovered alder'));
    expect(inbox.heard).toEqual(['opened alder', 'opened birch', 'recovered alder']);
    expect((await fetch(`${product.url}/readyz`)).status).toBe(200);
    await run.stop();
    expect(await product.json('alerts')).toHaveLength(2);
  },
);

test('people are told of a damaged snapshot', async () => {
  const { product, filesOf, notices } = withHistory();
  (await filesOf('stored_snapshot_pieces', NEWEST)).forEach(cutShort);
  const run = await product.serve();
  await run.until(() => notices().length > 0);
  expect(notices()[0].text).toContain('Cannot read the snapshot of site default');
  expect((await product.command(['doctor'])).stdout).toMatch(/note +snapshots: .*damaged/);
});

test.each([
  ['cut short', cutShort],
  ['scrambled', scramble],
])(
  'a part of the alerts that is %s is named and never read as "no alerts", until a rebuild mends it',
  async (_, spoil) => {
    const { product, filesOf } = withHistory();
    const alerts = await product.json('alerts');
    (await filesOf('stored_alerts')).forEach(spoil);

    expect(await product.command(['alerts'])).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('stallwatch rebuild'),
    });
    expect(await product.command(['doctor'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/problem +store: The table stored_alerts .*stallwatch rebuild/),
    });
    expect((await product.command(['rebuild'])).code).toBe(0);
    expect(await product.json('alerts')).toEqual(alerts);
    expect((await product.command(['doctor'])).code).toBe(0);
  },
);

test('a running instance with a damaged table still alerts, says so, and is not ready', async () => {
  const { maas, inbox, product, filesOf, notices } = withHistory();
  (await filesOf('stored_alerts')).forEach(cutShort);
  const run = await product.serve();
  maas.set('birch', 'Failed deployment');
  await run.until(() => notices().length > 0 && inbox.heard.includes('opened birch'));
  expect(notices()[0].text).toContain('stored_alerts');
  for (const path of ['/readyz', '/v1/alerts'])
    expect((await fetch(product.url + path)).status).toBe(503);
});

test('people are told when a query meets a wrong checksum', async () => {
  const { product, filesOf, notices } = withHistory();
  (await filesOf('stored_alerts')).forEach(scramble);
  const run = await product.serve();
  expect((await fetch(`${product.url}/v1/alerts`)).status).toBe(503);
  await run.until(() => notices().some(({ text }) => /damaged/.test(text)));
});

test('a rebuild changes nothing if the archive is damaged, unless the loss is accepted', async () => {
  const { product, filesOf } = withHistory();
  (await filesOf('stored_events', 'active ORDER BY name LIMIT 1')).forEach(cutShort);
  for (const command of ['alerts', 'rebuild'])
    expect(await product.command([command])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/stored_events.*restore a backup.*--accept-loss/),
    });
  expect((await product.command(['rebuild', '--accept-loss'])).code).toBe(0);
  expect((await product.command(['alerts'])).code).toBe(0);
});

test('a rebuild that was killed is not taken for an empty history', async () => {
  const { product } = withHistory();
  const alerts = await product.json('alerts');
  const rebuild = product.spawn(['rebuild']);
  const files = () =>
    readdirSync(join(product.path, 'stallwatch-data/clickhouse'), { recursive: true });
  await rebuild.until(() => files().some((name) => /mutation_\d+\.txt$/.test(name)));
  await rebuild.stop('SIGKILL');

  expect(await product.command(['alerts'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('A rebuild has not finished'),
  });
  await product.command(['rebuild']);
  expect(await product.json('alerts')).toEqual(alerts);
});
