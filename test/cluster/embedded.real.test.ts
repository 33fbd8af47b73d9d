import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { launch } from '../servers/process.ts';
import { Inbox } from '../support/inbox.ts';
import { during, Product } from '../support/product.ts';
import { audit } from './audit.ts';
import { Estate, newsIn } from './estate.ts';

/** What has been folded of the log. Its trimmed start, if any, is in the archive. */
const LOG = `SELECT * FROM (
  SELECT offset, body FROM stored_log FINAL WHERE offset <= (SELECT max(offset) FROM events)
  UNION ALL SELECT offset, body FROM events WHERE offset < (SELECT min(offset) FROM stored_log)) ORDER BY offset`;

test('twenty kills of the one process change nothing', async () => {
  const estate = during(await new Estate().listen());
  const inbox = during(await new Inbox().listen());
  const product = await during(new Product()).configure({
    ...estate.settings,
    receivers: [inbox.receiver()],
  });
  let run = await product.start();
  await product.polled(run, 8);
  estate.load([product.url]);

  for (let kills = 0; kills < 20; kills++) {
    estate.breakOne();
    const open = estate.broken.filter(
      (host) => !estate.mended.has(host) && newsIn(inbox).includes(`opened ${host}`),
    );
    if (estate.random() < 0.5 && open.length > 0) estate.mend(open[0]);
    const killAt = estate.steps + estate.pick([1, 3, 5, 7, 9]);
    await run.until(() => estate.steps >= killAt);
    await run.stop('SIGKILL');
    run = await product.start();
  }
  await run.until(() => estate.acknowledged.size > 20);
  await estate.rest();
  await product.polled(run, 8);
  await expect.poll(() => newsIn(inbox)).toEqual(estate.news);
  expect(await run.stop()).toBe(0);
  await audit({ product, estate, records: await product.json('sql', LOG) });
}, 400_000);

test('a full disk gives a clear error, and loses nothing that was acknowledged', async () => {
  const inbox = during(await new Inbox().listen());
  const product = await during(new Product()).configure({
    sources: [],
    receivers: [inbox.receiver()],
  });
  const notices = () => inbox.messages.map(({ type }) => type);
  mkdirSync(join(product.path, 'small'));
  // A small disk that only this process has mounted. We reach it through that process's root.
  const holder = launch(
    'unshare',
    ['-rm', 'sh', '-c', 'mount -t tmpfs -o size=24m small small && echo mounted && exec cat'],
    { cwd: product.path },
  );
  during({ close: () => holder.stop('SIGKILL') });
  await holder.until(() => holder.stdout.includes('mounted'));
  const filler = `/proc/${holder.child.pid}/root${product.path}/small/filler`;
  product.wrapper = [
    'nsenter',
    '-t',
    String(holder.child.pid),
    '-U',
    '-m',
    '--preserve-credentials',
    `--wd=/proc/${holder.child.pid}/cwd`,
  ];
  const start = () => product.start(['--data-dir', 'small/data']);

  const acknowledged = [];
  let sent = 0;
  const beat = async () => {
    const hostname = `host-${sent++}`;
    const { status } = await product.post('/v1/heartbeats', { hostname });
    if (status === 202) acknowledged.push(hostname);
    return status;
  };
  const allStored = () =>
    expect
      .poll(async () =>
        (await product.get('/v1/status?kind=machine')).items?.map(({ name }) => name),
      )
      .toEqual(expect.arrayContaining(acknowledged));

  const run = await start();
  expect(await beat()).toBe(202);
  expect(() => writeFileSync(filler, Buffer.alloc(24 * 2 ** 20))).toThrow('ENOSPC');
  await expect.poll(beat).toBe(503);
  expect(run.stderr).toContain('the disk that holds small/data is full. Free some space');
  expect((await fetch(`${product.url}/readyz`)).status).toBe(503);
  await expect.poll(notices).toEqual(['stallwatch.log-lost']);
  expect(inbox.messages[0].data.text).toContain('is full');
  rmSync(filler);
  await expect.poll(beat).toBe(202);
  await expect.poll(notices).toEqual(['stallwatch.log-lost', 'stallwatch.log-back']);
  await allStored();

  // Killed while it is full, it says so at the next start too.
  expect(() => writeFileSync(filler, Buffer.alloc(24 * 2 ** 20))).toThrow('ENOSPC');
  await expect.poll(beat).toBe(503);
  await run.stop('SIGKILL');
  const full = product.spawn(['run', '--data-dir', 'small/data']);
  await expect.poll(() => full.stderr).toContain('is full. Free some space');
  await full.stop('SIGKILL');
  rmSync(filler);
  await start();
  await allStored();
});
