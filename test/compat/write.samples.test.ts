// Writes the samples of a new release: `npm run samples`. CONTRIBUTING.md says when.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { eventSchema, RELEASE, unique, Writer } from '@stallwatch/core';
import { expect, test } from 'vitest';
import { jsonIn, pathOf, RELEASES, sampledInbox } from './samples.ts';
import { playScenario } from './scenario.ts';
import { surfaceOf } from './surface.ts';

const ndjson = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');

/** Types of event that the scenario does not bring about. None of these changes a record. */
function rareEvents({ at }) {
  const source = 'maas';
  const poller = {
    source,
    system: 'maas',
    witness: 'provider',
    startedAt: at,
    tookMs: 1,
    nextInMs: 1,
  };
  const failure = { since: at, error: 'answered 503', reason: '503', waiting: 0, alert: '' };
  const writer = new Writer('default', 'constructed');
  return [
    { type: 'poll-progress', ...poller, progress: 'listing every machine' },
    { type: 'poll-part', source, observed: [], removed: [], unknown: [], excluded: [] },
    { type: 'full-poll-wanted', source, ignored: { writer: 'another', seq: 2 } },
    { type: 'heartbeats-wanted', agents: ['oak'] },
    { type: 'state-wanted' },
    { type: 'restated', from: '~', alerts: [], silences: [], records: [], failing: {} },
    { type: 'receiver-status', receiver: 'another', failure },
    {
      type: 'notification-refused',
      id: 'n',
      receiver: 'another',
      kind: 'opened',
      alerts: [],
      error: 'answered 400',
    },
  ].map((payload) => writer.stamp(payload, at));
}

test(`writes the samples of ${RELEASE}`, async () => {
  expect(
    RELEASES,
    'Raise the version first, or remove the samples of an unreleased one',
  ).not.toContain(RELEASE);
  const surface = await surfaceOf(await playScenario());

  const { product, run, maas, polled, alert } = await playScenario(await sampledInbox());
  await product.json('silence', 'name=oak', '-m', 'new disks');
  await product.json('ack', alert);
  await product.json('ack', alert, '--undo');
  const recording = join(product.path, 'recording.ndjson');
  const recorder = product.spawn(['record', recording]);
  const hasEachSource = () =>
    existsSync(recording) &&
    polled.every((one) =>
      readFileSync(recording, 'utf8').includes(`"source":"${one.source().name}"`),
    );
  await recorder.until(hasEachSource);
  expect(await recorder.stop('SIGINT')).toBe(0);
  for (const phase of ['failed', 'running']) {
    maas.intercept = () => (phase === 'failed' ? { status: 503, body: '' } : undefined);
    await run.until(
      async () =>
        (await product.get('/v1/status?source=maas&kind=source')).items[0].phase === phase,
    );
  }
  // With the sources silent, the tables come to rest before the kill, and so agree with the archive.
  for (const simulator of polled) simulator.intercept = () => new Promise(() => {});
  await product.json('forget', 'fir');
  const atRest = `SELECT (SELECT count() FROM polls) = countIf(type IN ('poll', 'poll-failed'))
    AND countIf(type = 'forgotten') = 1 AND (SELECT count() FROM status WHERE name = 'fir') = 0 AS yes FROM events`;
  await run.until(async () => (await product.json('sql', atRest))[0].yes);
  await run.stop('SIGKILL');
  execFileSync(
    'tar',
    ['-czf', 'data.tar.gz', '--owner=0', '--group=0', '--exclude=*.sock', 'stallwatch-data'],
    { cwd: product.path },
  );

  // The same questions as ever, and some that only a newer release can answer.
  const questions = [
    ...jsonIn('0.1', 'answers.ndjson').map(({ args }) => args),
    ['incidents'],
    ['sql', 'SELECT * FROM attempts ORDER BY ALL'],
    ['sql', 'SELECT id, system, health, labels FROM status ORDER BY id'],
    ['sql', 'SELECT id, labels FROM alerts ORDER BY id'],
  ];
  const answers = [];
  for (const args of questions) answers.push({ args, output: await product.json(...args) });
  const rows = await product.json('sql', 'SELECT body FROM events ORDER BY epoch, offset');
  const logged = rows.map(({ body }) => JSON.parse(body));
  const events = [...logged, ...rareEvents(logged.at(-1))];
  expect(unique(events.map(({ type }) => type)).sort()).toEqual(
    eventSchema.options.map(({ shape }) => shape.type.value).sort(),
  );

  mkdirSync(pathOf(RELEASE));
  for (const name of ['data.tar.gz', 'recording.ndjson'])
    cpSync(join(product.path, name), pathOf(RELEASE, name));
  writeFileSync(pathOf(RELEASE, 'answers.ndjson'), ndjson(answers));
  writeFileSync(pathOf(RELEASE, 'events.ndjson'), ndjson(events));
  writeFileSync(pathOf(RELEASE, 'surface.txt.gz'), gzipSync(`${surface.join('\n')}\n`));
}, 300_000);
