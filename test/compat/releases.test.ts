import { EVENT_VERSION, readEvent, RELEASE } from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { Fleet } from '@stallwatch/simulator';
import { VENDORS } from '@stallwatch/sources';
import { describe, expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { during, keepOpen, Product, quickly } from '../support/product.ts';
import { jsonIn, pathOf, RELEASES, sampledInbox, unpacked } from './samples.ts';

const without = (object, ...keys) =>
  Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));

test('the current release knows its name, and has its samples', () => {
  expect(RELEASE).toBe(manifest.version.replace(/\.\d+$/, ''));
  expect(RELEASES).toContain(RELEASE);
});

test('the samples of 0.3 have labels, health, and the sources that it added', () => {
  const { output } = jsonIn('0.3', 'answers.ndjson').find(({ args }) => /health/.test(args));
  const valuesOf = (key) => output.map((row) => row[key]);
  expect(valuesOf('system')).toEqual(expect.arrayContaining(['kubernetes', 'ironic', 'custom']));
  expect(valuesOf('health')).toEqual(expect.arrayContaining(['well', 'changing', 'unwell']));
  expect(valuesOf('labels')).toContainEqual({ team: 'ci' });
});

describe.each(RELEASES)('from %s', (release) => {
  /** Commands, each with what it printed. */
  const answers = jsonIn(release, 'answers.ndjson');

  async function expectSameAnswers(product) {
    for (const { args, output } of answers) {
      const answer = await product.json(...args);
      const isHistory = args.join().includes('status_history');
      expect(
        isHistory ? answer.filter(wasStoredThen(output)) : answer,
        args.join(' '),
      ).toMatchObject(args.join().includes('FROM polls') ? output.map(withMoreChanges) : output);
    }
  }

  /** After a rebuild, a record whose health alone changed counts among a poll's changes too. */
  const withMoreChanges = (poll) => ({
    ...poll,
    changes: expect.toSatisfy((changes) => changes >= poll.changes),
  });

  /** A rebuild adds a row where only a record's health changed, which that release did not store. */
  const wasStoredThen = (stored) => (row, _, all) => {
    if (stored.some(({ id, version }) => id === row.id && version === row.version)) return true;
    const before = all
      .filter(({ id, at }) => id === row.id && at < row.at)
      .sort((a, b) => a.version - b.version)
      .at(-1);
    return before?.health === row.health || before?.status !== row.status;
  };

  test('a data directory gives the same answers, and so does a rebuild of it', async () => {
    const product = unpacked(release);
    await keepOpen(product);
    await expectSameAnswers(product);
    expect((await product.json('why', 'elm')).nodes[0].alerts).toMatchObject([
      { rule: 'provider-failed' },
    ]);
    expect((await product.command(['rebuild'])).code).toBe(0);
    await expectSameAnswers(product);
    const { events } = await product.json('backtest', '--from', '2026-12-02 09:00');
    expect(events).toBeGreaterThan(20);
  });

  test('a run resumes, and ends the open alert without announcing it again', async () => {
    const { maas } = during(await new Fleet().listen());
    const inbox = await sampledInbox();
    const product = await unpacked(release).configure({
      sources: [quickly(maas)],
      receivers: [inbox.receiver()],
      resolveAfter: '0s',
    });
    const [{ id }] = await product.json('alerts', '--open', '--search', 'elm');
    maas.add('elm');
    await product.serve();
    await expect.poll(() => inbox.heard).toEqual(['recovered elm']);
    expect(inbox.messages[0].data.alerts[0].id).toBe(id);
    expect(await product.json('sql', 'SELECT * FROM rejected')).toEqual([]);
  });

  test('a recording replays', async () => {
    const product = await during(new Product()).configure({
      rules: { 'provider-failed': { after: '0s' } },
    });
    expect(await product.json('replay', pathOf(release, 'recording.ndjson'))).toMatchObject([
      { rule: 'provider-failed', subject: { name: 'elm' } },
    ]);
  });

  test('every type of event is read whole, and folds to the same records', () => {
    const logged = jsonIn(release, 'events.ndjson');
    expect(new Set(logged.map(({ type }) => type)).size).toBeGreaterThanOrEqual(13);
    const fold = new Fold('default', VENDORS);
    for (const event of logged) {
      const read = readEvent(JSON.stringify(event));
      expect(read).toMatchObject({ ...without(event, 'observed', 'repeats'), v: EVENT_VERSION });
      if (event.repeats) expect(read.roll.left).toEqual(event.repeats.map((key) => [key, 0]));
      // These have moved within a record. The same answers after a rebuild show that they arrive.
      const kept = (event.observed ?? []).map((one) =>
        without(one, 'hypervisor', 'wants', 'owner', 'instanceId'),
      );
      expect(read.observed ?? []).toMatchObject(kept);
      fold.apply(read);
    }
    const { output } = answers.find(({ args }) => args.join() === 'status');
    const summary = ({ id, status, subject }) => `${id} ${status} ${subject}`;
    expect([...fold.site.all()].map(summary).sort()).toEqual(output.map(summary).sort());
  });
});

test('`stats` says that history from 0.1 needs a rebuild, until it has had one', async () => {
  const product = unpacked('0.1');
  expect((await product.json('stats')).caveats.join()).toContain('stallwatch rebuild');
  expect((await product.command(['rebuild'])).code).toBe(0);
  expect((await product.json('stats')).caveats.join()).not.toContain('stallwatch rebuild');
});

test('records from 0.1 that never change again still get the newer columns', async () => {
  const product = await unpacked('0.1').configure({ sources: [] });
  const hosts =
    "SELECT count() AS n FROM status WHERE system = 'maas' AND kind = 'machine' AND zone = ''";
  await product.json('ack', (await product.json('alerts', '--open'))[0].id);
  expect(await product.json('sql', hosts)).toEqual([{ n: 0 }]);
  expect(await product.json('sql', hosts.replace("zone = ''", "zone != ''"))).not.toEqual([
    { n: 0 },
  ]);
});
