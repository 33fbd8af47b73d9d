import { MINUTE } from '@stallwatch/core';
import { Fleet, noImage } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { Inbox } from '../support/inbox.ts';
import { during, Product, quickly } from '../support/product.ts';
import { skipAhead } from '../support/serve.ts';

/** A running stallwatch on a Juju, where `refuse` fails machines for a missing image. */
async function setUp(receivers, how = 'start') {
  const { juju } = during(await new Fleet().listen());
  const models = ['shop', 'billing', 'reports'].map((name) => juju.model(name));
  const product = await during(new Product()).configure({
    sources: [quickly(juju, { interval: '1s' })],
    rules: { 'provisioning-failed': { after: '0s' } },
    resolveAfter: '0s',
    receivers,
  });
  const run = await product[how]();
  await product.polled(run, 1);
  let made = 0;
  return {
    product,
    run,
    refuse(machines, image = 'focal') {
      for (const end = made + machines; made < end; made++)
        models[made % 3].addMachine(`${made}`).giveUp(`${made}`, noImage(image, []));
    },
    remove: (n) => models[n % 3].removeMachine(`${n}`),
    open: (size) =>
      run.until(async () =>
        (await product.get('/v1/incidents')).items.find(({ openAlerts }) => openAlerts === size),
      ),
  };
}

test('5,000 machines that fail in waves for one cause are one chat thread and one PagerDuty incident', async () => {
  const [slack, pager, discord] = await Promise.all(
    ['slack', 'pagerduty', 'discord'].map(async (type) => during(await new Inbox(type).listen())),
  );
  const soon = { groupWait: '100ms' };
  const { run, refuse, remove, open } = await setUp(
    [
      slack.receiver({ ...soon, token: 'xoxb-a-bot-token', channel: 'C1' }),
      pager.receiver(soon),
      discord.receiver(soon),
    ],
    'serve',
  );
  refuse(30);
  await run.until(() => [slack, pager, discord].every(({ messages }) => messages.length > 0));
  refuse(2470);
  await open(2500);
  refuse(2500);
  const incident = await open(5000);
  // A thread hears at most once a minute that its incident has grown.
  skipAhead(MINUTE);
  await run.until(() =>
    slack.messages.at(-1).text.includes('5000 machines in billing, reports and shop'),
  );
  await run.until(() => pager.messages.at(-1).payload.summary.includes('5000 machines'));
  for (let n = 0; n < 5000; n++) remove(n);
  await run.until(() => pager.messages.at(-1).event_action === 'resolve');
  await run.until(() =>
    [slack, discord].every(({ messages }) => JSON.stringify(messages.at(-1)).includes('RETIRED')),
  );

  const [first, ...replies] = slack.messages;
  expect(first.text).toMatch(
    /^CRITICAL: No focal image in MAAS: 30 machines in billing, reports and shop/,
  );
  expect(JSON.stringify(first.blocks)).toMatch(/boot-resources import.*retry-provisioning/);
  for (const reply of replies)
    expect(reply).toMatchObject({ thread_ts: '1700000000.1', reply_broadcast: false });
  expect(new Set(pager.messages.map(({ dedup_key: key }) => key))).toEqual(new Set([incident.id]));
  expect(pager.messages.filter(({ event_action: action }) => action === 'resolve')).toHaveLength(1);
  expect(discord.messages).toHaveLength(2);
  expect([slack, pager, discord].flatMap(({ refusals }) => refusals)).toEqual([]);
});

test('an incident is listed, acknowledged, silenced, reported on and backtested as one', async () => {
  const { product, refuse, remove, open, run } = await setUp([]);
  refuse(1);
  const { id } = await open(1);
  refuse(3);
  refuse(1, 'bionic');
  await open(4);
  remove(0);
  await open(3);
  const short = id.slice(0, 8);
  const stdout = async (...args) => (await product.command(args)).stdout;

  expect(await product.json('incidents')).toMatchObject([
    {
      id,
      title: 'No focal image in MAAS',
      size: '3 machines in billing, reports and shop',
      alerts: 4,
      resolvedAt: null,
    },
    { title: 'No bionic image in MAAS', alerts: 1 },
  ]);
  expect(await stdout('incidents', short)).toMatch(
    /^CRITICAL No focal image in MAAS: 3 machines[^]*boot-resources[^]*shop\/3/,
  );
  expect(
    await product.json(
      'sql',
      'SELECT title, alerts, open_alerts FROM incidents ORDER BY opened_at',
    ),
  ).toEqual([
    { title: 'No focal image in MAAS', alerts: 4, open_alerts: 3 },
    { title: 'No bionic image in MAAS', alerts: 1, open_alerts: 1 },
  ]);

  // Its first alert has ended, and the id still names the incident.
  expect(await stdout('ack', short)).toContain(`Acknowledged incident ${id}`);
  expect(await stdout('silence', short)).toContain('covers 3 open alerts');
  refuse(1);
  await open(4);
  const { items, hushes } = await product.get('/v1/alerts?state=open');
  expect(items.map((alert) => [alert.incident === id, hushes[alert.id]]).sort()).toMatchObject([
    [false, undefined],
    ...Array(4).fill([true, { acknowledgedBy: 'tester', silencedUntil: expect.any(String) }]),
  ]);
  expect((await product.get(`/v1/alerts?incident=${short}`)).items).toHaveLength(5);

  const report = await stdout('report', short);
  expect(report).toContain('## No focal image in MAAS: 5 machines in billing, reports and shop');
  expect(report).not.toContain('bionic');
  expect(await product.json('backtest')).toMatchObject({
    incidents: { before: 2, after: 2 },
    moved: [],
  });

  const before = await product.json('incidents');
  await run.stop();
  await product.command(['rebuild']);
  expect(await product.json('incidents')).toEqual(before);
});
