import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { deliveringTo } from '../support/alerting.ts';
import { Inbox } from '../support/inbox.ts';
import { PagerDuty } from '../support/pagerDuty.ts';
import { during, Product } from '../support/product.ts';
import { SlackApp } from '../support/slackApp.ts';

const watchdog = { after: '1s' };
const hushOf = async (product, id) => (await product.get(`/v1/incidents/${id}`)).hush;
const noticesIn = ({ messages }) =>
  messages.filter(({ type }) => type.startsWith('stallwatch.')).map(({ data }) => data.title);

test('people acknowledge, take over and silence in Slack, across a reload', async () => {
  const slack = during(await new SlackApp().listen());
  const receivers = [slack.receiver(), slack.receiver({ name: 'other', match: { name: 'none' } })];
  const { product, run, fail, mend, firstAlert } = await deliveringTo(receivers, {
    ownProcess: true,
  });
  fail('alder');
  const { incident } = await firstAlert();
  await run.until(() => slack.messages[0] && slack.sockets[0]);
  const holds = (name) => async () => (await hushOf(product, incident))?.acknowledgedBy === name;
  const late = slack.clickOn(0, 'Acknowledge', 'kim');

  slack.click(0, 'Acknowledge', 'ana');
  await run.until(holds('ana'));
  await run.until(() => slack.textOf(0).includes('Acknowledged by ana'));
  await run.until(() => slack.messages[1]?.text.includes('ana is on it'));
  slack.deliver(late);
  await run.until(() => slack.asides[0]?.includes('ana has this'));

  const silence = slack.clickOn(0, 'Silence', 'kim');
  slack.deliver(silence);
  await run.until(() => slack.textOf(0).includes('Silenced by kim'));

  expect((await product.command(['reload'])).code).toBe(0);
  await run.until(() => slack.opened === 2 && slack.sockets.length === 1);
  // The new connection has not seen this click, just as another alerter would not have.
  slack.deliver(silence);
  slack.click(0, 'Take over', 'kim');
  await run.until(holds('kim'));
  await run.until(() => /Silenced by kim.*Acknowledged by kim/.test(slack.textOf(0)));
  expect(await product.json('silence', '--list')).toMatchObject([{ author: 'kim', incident }]);

  mend('alder');
  await run.until(async () => (await product.alerts('open')).length === 0);
  slack.click(0, 'Take over', 'ana');
  await run.until(() => slack.buttonsOf(0).length === 0 && slack.asides.length === 2);
  expect(await run.stop()).toBe(0);
  expect(run.output).not.toContain(slack.appToken);
});

test('a click on a warning that has become critical does nothing until it is made again', async () => {
  const slack = during(await new SlackApp().listen());
  const rulesFor = (severity) => ({ 'provider-failed': { after: '0s', severity } });
  const { product, run, fail, firstAlert } = await deliveringTo([slack.receiver()], {
    rules: rulesFor('warning'),
  });
  fail('alder');
  const { incident } = await firstAlert();
  await run.until(() => slack.messages[0] && slack.sockets[0]);
  const config = JSON.parse(readFileSync(join(product.path, 'stallwatch.yaml'), 'utf8'));
  await product.configure({ ...config, rules: rulesFor('critical') });
  await product.post('/v1/reload', {});
  await run.until(async () => (await firstAlert()).severity === 'critical' && slack.opened === 2);

  slack.click(0, 'Acknowledge', 'ana');
  await run.until(() => slack.asides[0]?.includes('critical'));
  expect(await hushOf(product, incident)).toBeNull();
  slack.click(0, 'Acknowledge', 'ana');
  await run.until(async () => (await hushOf(product, incident))?.acknowledgedBy === 'ana');
});

test('whoever clicks while the database is down is told so, and can click again once it is back', async () => {
  const clickhouse = await startFront();
  during({ close: clickhouse.stop });
  const slack = during(await new SlackApp().listen());
  const { product, run, fail, firstAlert } = await deliveringTo([slack.receiver()], {
    clickhouse: clickhouse.config,
    ownProcess: true,
  });
  fail('alder');
  const { incident } = await firstAlert();
  await run.until(() => slack.messages[0] && slack.sockets[0]);
  await clickhouse.kill();
  slack.click(0, 'Acknowledge', 'ana');
  await run.until(() => slack.asides[0]?.includes('could not acknowledge'));
  expect(slack.asides[0]).not.toContain(clickhouse.config.password);
  expect(slack.textOf(0)).not.toContain('Acknowledged');

  await clickhouse.start();
  expect(await hushOf(product, incident)).toBeNull();
  slack.click(0, 'Acknowledge', 'kim');
  await run.until(async () => (await hushOf(product, incident))?.acknowledgedBy === 'kim');
});

test('people are told when the socket cannot be kept, and when it is back', async () => {
  const slack = during(await new SlackApp().listen());
  const inbox = during(await new Inbox().listen());
  slack.refusal = 'link_disabled';
  const { run } = await deliveringTo([slack.receiver(), inbox.receiver()], { watchdog });
  await run.until(() => slack.messages[0]?.text.includes('Socket Mode'));
  slack.refusal = undefined;
  await run.until(() => noticesIn(inbox).length === 2);
  expect(noticesIn(inbox).join('|')).toMatch(/clicks from slack\|Over: .*clicks from slack/);
});

test('an ack in PagerDuty reaches stallwatch and chat, and ends when it times out', async () => {
  const pagerDuty = during(await new PagerDuty().listen());
  const slack = during(await new SlackApp().listen());
  const inbox = during(await new Inbox().listen());
  const { product, run, fail, mend, firstAlert } = await deliveringTo(
    [pagerDuty.receiver(), slack.receiver(), inbox.receiver()],
    { watchdog },
  );
  await product.polled(run, 1);
  expect(pagerDuty.reads).toEqual([]);
  fail('alder');
  const { incident } = await firstAlert();
  await run.until(() => pagerDuty.open.has(incident));
  pagerDuty.acknowledge(incident, 'Ana Ruiz');
  await run.until(() => slack.messages[1]?.text.includes('Ana Ruiz is on it'));
  await run.until(async () => (await hushOf(product, incident))?.acknowledgedBy === 'Ana Ruiz');
  pagerDuty.set(incident, 'triggered');
  await run.until(async () => !(await hushOf(product, incident)));
  expect(pagerDuty.messages.map((one) => one.event_action)).toEqual(['trigger']);

  pagerDuty.apiKey = 'rotated';
  await run.until(() => /cannot read acks/.test(noticesIn(inbox)[0]));
  mend('alder');
  await run.until(() => /^Over/.test(noticesIn(inbox)[1]));
  const reads = pagerDuty.reads.length;
  await product.polled(run, 1);
  await product.polled(run, 1);
  expect(pagerDuty.reads).toHaveLength(reads);
});

test('people are told of a PagerDuty key that sees none of our incidents, and when it does', async () => {
  const [ours, other] = [
    during(await new PagerDuty().listen()),
    during(await new PagerDuty().listen()),
  ];
  const inbox = during(await new Inbox().listen());
  const receivers = [ours.receiver({ apiUrl: other.origin }), inbox.receiver()];
  const { run, fail } = await deliveringTo(receivers, { watchdog });
  fail('alder');
  await run.until(() => /cannot read acks/.test(noticesIn(inbox)[0]));
  expect(JSON.stringify(inbox.messages.at(-1))).toContain('`apiKey` is of the same account');
  other.incidents = ours.incidents;
  await run.until(() => /^Over/.test(noticesIn(inbox)[1]));
});

test('doctor tries both credentials, and opens no socket', async () => {
  const pagerDuty = during(await new PagerDuty().listen());
  const slack = during(await new SlackApp().listen());
  const product = await during(new Product()).configure({
    sources: [],
    receivers: [
      pagerDuty.receiver(),
      pagerDuty.receiver({ name: 'bad-key', apiKey: 'a-mistyped-key' }),
      slack.receiver(),
      slack.receiver({ name: 'bad-token', appToken: 'xapp-mistyped' }),
    ],
  });
  const diagnoses = await product.json('doctor');
  const about = (key) =>
    diagnoses.filter(({ text }) => text.includes(key)).map((one) => `${one.subject} ${one.level}`);
  expect(about('apiKey')).toEqual(['pagerduty ok', 'bad-key problem']);
  expect(about('appToken')).toEqual(['slack ok', 'bad-token problem']);
  expect(slack.opened).toBe(0);
});
