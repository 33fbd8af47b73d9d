import { setTimeout } from 'node:timers/promises';
import { Alerter, NoticeBook, Notices, runWatchdog } from '@stallwatch/alerter';
import { DEFAULT_POLICY, Writer } from '@stallwatch/core';
import { EmbeddedLog, follow, WatchedLog } from '@stallwatch/log';
import { monotonic, Problems, runTasks } from '@stallwatch/runtime';
import { VENDORS } from '@stallwatch/sources';
import { Archive, logTable, openStore, SnapshotStore } from '@stallwatch/store';
import { expect, onTestFinished, test } from 'vitest';
import { embedded } from '../servers/stores.ts';
import { silent as logger } from '../support/product.ts';

/** An alerter that starts 5,000 events behind. `disk.pace` is 'slow', 'stuck' or 'fast'. */
async function startBehind(disk) {
  const backend = await embedded();
  const db = await openStore(backend.settings);
  const [table, writer, at] = [logTable(db), new Writer('north', 'earlier'), Date.now()];
  await new EmbeddedLog(table, logger).append(
    Array.from({ length: 5000 }, () => writer.stamp({ type: 'tick', upSince: at }, at)),
  );
  const read = async (offset) => {
    do await setTimeout(20);
    while (disk.pace === 'stuck');
    return (await table.read(offset)).slice(0, disk.pace === 'slow' ? 2 : undefined);
  };
  const log = new WatchedLog(new EmbeddedLog({ ...table, read }, logger));

  const notices = [];
  const sender = {
    config: { name: 'pager' },
    capabilities: {},
    destination: '',
    countSent() {},
    send: async (notice) => (notices.push(notice), { result: 'sent' }),
  };
  const shared = { log, logger, problems: new Problems(), tickEvery: 100, after: 2000 };
  const alerter = new Alerter(shared, { ...shared, senders: [], policyFor: () => DEFAULT_POLICY });
  const stored = { snapshots: new SnapshotStore(db), archive: new Archive(db), vendors: VENDORS };
  const book = new NoticeBook(`${backend.settings.dataDir}/notices.json`, logger);
  const own = { services: ['alerter'], interval: 1000, logUse: { at: monotonic() } };
  const stop = new AbortController();
  const running = runTasks(
    [
      (signal) => follow({ ...shared, ...stored, followers: [alerter], sites: ['north'] }, signal),
      (signal) => runWatchdog({ ...shared, ...own }, alerter, signal),
      (signal) => new Notices(sender, { ...shared, book, startedAt: 0 }).run(signal),
    ],
    stop.signal,
  );
  onTestFinished(async () => {
    disk.pace = 'fast';
    stop.abort();
    await running;
    await db.close().then(backend.stop);
  });
  return { notices, problems: shared.problems };
}

test('an alerter that is working through a backlog says so, and does not blame the log', async () => {
  const disk = { pace: 'slow' };
  const { notices } = await startBehind(disk);
  await expect
    .poll(() => notices[0])
    .toMatchObject({
      kind: 'log-lost',
      title: 'stallwatch cannot keep up',
      text: expect.stringMatching(/backlog of events in site north.* split the site/),
    });

  disk.pace = 'fast';
  await expect
    .poll(() => notices[1])
    .toMatchObject({ kind: 'log-back', title: 'Over: stallwatch cannot keep up' });
});

test('one that stops reading has lost its log, though the log still answers', async () => {
  const disk = { pace: 'slow' };
  const { problems } = await startBehind(disk);
  const titles = () => problems.list().map(({ title }) => title);
  await expect.poll(titles).toEqual(['cannot keep up']);
  disk.pace = 'stuck';
  await expect.poll(titles).toEqual(['has lost its log']);
});
