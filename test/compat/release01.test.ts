// What release 0.1 wrote. Never change these files: a later release must open them as they are.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventSchema } from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { Fleet } from '@stallwatch/simulator';
import { VENDORS } from '@stallwatch/sources';
import { expect, test } from 'vitest';
import { Inbox } from '../support/inbox.ts';
import { during, Product, quickly, ROOT } from '../support/product.ts';

const pathOf = (name) => join(ROOT, 'test/compat/0.1', name);
const linesOf = (name) => readFileSync(pathOf(name), 'utf8').trim().split('\n').map(JSON.parse);

/** Commands, each with what it printed. */
const answers = linesOf('answers.ndjson');

/**
 * Two replayed days, and then a live run that was killed: the log has events after its last
 * snapshot, and there is an open alert on elm that a webhook has been told of.
 */
function unpacked() {
  const product = during(new Product());
  execFileSync('tar', ['-xzf', pathOf('data.tar.gz'), '-C', product.path]);
  return product;
}

async function expectSameAnswers(product) {
  for (const { args, output } of answers)
    expect(await product.json(...args), args.join(' ')).toMatchObject(output);
}

test('a data directory from 0.1 gives the same answers, and so does a rebuild of it', async () => {
  const product = unpacked();
  await expectSameAnswers(product);
  expect((await product.json('stats')).caveats.join()).toContain('stallwatch rebuild');
  expect((await product.json('why', 'elm')).nodes[0].alerts).toMatchObject([
    { rule: 'provider-failed' },
  ]);
  expect((await product.command(['rebuild'])).code).toBe(0);
  expect((await product.json('stats')).caveats.join()).not.toContain('stallwatch rebuild');
  await expectSameAnswers(product);
  expect((await product.json('backtest', '--from', '2026-12-02 09:00')).events).toBeGreaterThan(20);
});

test('a run resumes from a 0.1 data directory, and ends its open alert without announcing it again', async () => {
  const { maas } = during(await new Fleet().listen());
  const inbox = during(await new Inbox().listen());
  const product = await unpacked().configure({
    sources: [quickly(maas)],
    receivers: [inbox.receiver()],
    resolveAfter: '0s',
  });
  const [{ id }] = await product.json('alerts', '--open', '--rule', 'provider-failed');
  maas.add('elm');
  await product.start();
  await expect.poll(() => inbox.heard).toEqual(['recovered elm']);
  expect(inbox.messages[0].data.alerts[0].id).toBe(id);
  expect(await product.json('sql', 'SELECT * FROM rejected')).toEqual([]);
});

test('records from 0.1 that never change again still get the newer columns', async () => {
  const product = await unpacked().configure({ sources: [] });
  const hosts =
    "SELECT count() AS n FROM status WHERE system = 'maas' AND kind = 'machine' AND zone = ''";
  await product.json('ack', (await product.json('alerts', '--open'))[0].id);
  expect(await product.json('sql', hosts)).toEqual([{ n: 0 }]);
  expect(await product.json('sql', hosts.replace("zone = ''", "zone != ''"))).not.toEqual([
    { n: 0 },
  ]);
});

test('every type of event from 0.1 is read whole, and folds to the same records', () => {
  const logged = linesOf('events.ndjson');
  expect(new Set(logged.map(({ type }) => type)).size).toBe(13);
  const fold = new Fold('default', VENDORS);
  for (const event of logged) {
    expect(eventSchema.parse(event)).toMatchObject(event);
    fold.apply(eventSchema.parse(event));
  }
  const { output } = answers.find(({ args }) => args.join() === 'status');
  const summary = ({ id, status, subject }) => `${id} ${status} ${subject}`;
  expect([...fold.site.all()].map(summary).sort()).toEqual(output.map(summary).sort());
});
