import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { copyStore, openStore } from '@stallwatch/store';
import { expect, test } from 'vitest';
import { alertingOn } from '../support/alerting.ts';
import { during, Product, ROOT } from '../support/product.ts';

const CEDAR = readFileSync(join(ROOT, 'docs/examples/cedar.ndjson'), 'utf8');

test('run waits for a command that has the data directory, and can be stopped meanwhile', async () => {
  const product = await during(new Product()).configure({ sources: [] });
  const db = await openStore({ dataDir: join(product.path, 'stallwatch-data') });
  const [stopped, run] = [product.spawn(['run']), product.spawn(['run'])];
  for (const one of [stopped, run])
    await one.until(() => one.stderr.includes('Waiting for another'));
  // A command gives up after a while, and run outlasts it.
  expect((await product.exec(['alerts'])).stderr).toContain('probably using it');
  expect(await stopped.stop()).toBe(0);
  await db.close();
  await run.until(() => run.stderr.includes('"Running '));
});

test('replay reads standard input into a data directory, and no other command takes it for rows', async () => {
  const product = during(new Product());
  const args = ['--data-dir', 'data', '--json'];
  const replayed = await product.exec(['replay', '-', ...args], { input: CEDAR });
  const alerts = JSON.parse(replayed.stdout);
  expect(alerts).not.toEqual([]);

  const input = '999999\tdefault\tnonsense\t8\t1\n';
  expect((await product.exec(['silence', 'name=x', ...args], { input })).code).toBe(0);
  expect(await product.json('alerts', '--data-dir', 'data')).toEqual(alerts);
  const sql = 'SELECT max(offset) < 9999 AS clean FROM stored_log';
  expect(await product.json('sql', sql, '--data-dir', 'data')).toEqual([{ clean: 1 }]);
});

test('replay reads /dev/stdin into a data directory', async () => {
  const product = during(new Product());
  // Node gives a child a socket, which cannot be opened by name as a shell's pipe can.
  product.wrapper = ['sh', '-c', 'cat | "$@"', 'sh'];
  const args = ['--data-dir', 'data'];
  const replayed = await product.command(['replay', '/dev/stdin', ...args], { input: CEDAR });
  expect(replayed).toMatchObject({ code: 0, stdout: expect.stringContaining('provider-failed') });
  const stored = await product.command(['alerts', ...args]);
  expect(stored.stdout).toContain('provider-failed');
});

test('replay uses the whole lines of a gzip file that is cut short, and says so', async () => {
  const product = during(new Product());
  const lines = CEDAR.trimEnd()
    .split('\n')
    .map((line) => gzipSync(`${line}\n`));
  const cut = product.write('cut.gz', Buffer.concat(lines).subarray(0, -20));
  expect(await product.command(['replay', cut])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('provider-failed'),
    stderr: expect.stringContaining('cut.gz is cut short'),
  });
});

test('backup copies an embedded instance, running or not, and alerting carries on from the copy', async () => {
  const { maas, inbox, product } = await alertingOn(['alder'], { resolveAfter: '0s' });
  const run = await product.start();
  await product.polled(run, 1);
  maas.set('alder', 'Failed deployment');
  await run.until(async () => (await product.get('/v1/deliveries')).items.length > 0);
  const copied = { code: 0, stdout: expect.stringContaining('Copied the history') };
  expect(await product.command(['backup', 'running'])).toMatchObject(copied);
  expect((await product.command(['backup', 'running'])).stderr).toContain('already holds history');
  expect((await fetch(`${product.url}/v1/rows/stored_log`)).status).toBe(404);
  await run.stop();
  expect(await product.command(['backup', 'stopped'])).toMatchObject(copied);
  expect(readdirSync(join(product.path, 'stopped'))).toEqual(['clickhouse']);

  for (const command of ['alerts', 'status']) {
    const original = await product.json(command);
    for (const copy of ['running', 'stopped'])
      expect(await product.json(command, '--data-dir', copy)).toEqual(original);
  }
  await product.start(['--data-dir', 'running']);
  maas.set('alder', 'Ready');
  await expect.poll(() => inbox.heard).toEqual(['opened alder', 'recovered alder']);
});

test('a backup that was cut short is refused, to commands and to run', async () => {
  const product = await during(new Product()).configure({ sources: [] });
  const db = await openStore({ dataDir: join(product.path, 'stallwatch-data') });
  const breaking = () => Readable.from([]).destroy(new Error('killed'));
  await expect(copyStore(breaking, db, () => {})).rejects.toThrow();
  await db.close();
  for (const command of ['alerts', 'run', 'rebuild'])
    expect(await product.command([command])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('was cut short'),
    });
});

test('a backup that is killed before it has its tables is refused too, and can be made again', async () => {
  const product = await during(new Product()).configure({ sources: [] });
  await (await product.serve()).stop();
  const backup = product.spawn(['backup', 'copy']);
  await backup.until(() => existsSync(join(product.path, 'copy')));
  await backup.stop('SIGKILL');
  for (const command of ['alerts', 'run'])
    expect(await product.command([command, '--data-dir', 'copy'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('was cut short'),
    });
  expect(await product.command(['backup', 'copy'])).toMatchObject({ code: 0 });
  expect(await product.json('sql', 'SELECT * FROM events', '--data-dir', 'copy')).not.toEqual([]);
});

test('a query that would take too much memory is stopped, and the instance goes on', async () => {
  const product = await during(new Product()).configure({ sources: [] });
  await product.serve();
  for (const query of [
    'SELECT range(50) FROM numbers(300000)',
    'SELECT uniqExact(toString(number)) FROM numbers(1e9)',
    `SELECT repeat('x', 100000) || toString(number) FROM numbers(100000)`,
  ])
    expect(await product.command(['sql', query])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('A query may take'),
    });
  const lifted = await product.command(['sql', 'SELECT 1 SETTINGS max_memory_usage = 0']);
  expect(lifted.stderr).toContain('readonly');
  expect(await product.json('sql', 'SELECT 1 AS one')).toEqual([{ one: 1 }]);
});
