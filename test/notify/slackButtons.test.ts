import { receiverConfigSchema, Sender } from '@stallwatch/notify';
import { expect, test } from 'vitest';
import { certificateFor } from '../../packages/simulator/src/server.ts';
import { Desk } from '../support/desk.ts';
import { during } from '../support/product.ts';
import { TestProxy } from '../support/proxy.ts';
import { SlackApp } from '../support/slackApp.ts';

const soon = (read) => expect.poll(read, { interval: 10, timeout: 20_000 });

function messagesAbout(change) {
  const desk = new Desk('slack', { token: 'xoxb-simulated', channel: 'C01' });
  change(desk);
  return desk.sent;
}
const [OPENED] = messagesAbout((desk) => desk.alert('a').wait('1m'));

/** Listens with a handler that notes what it is told, after one message has been sent. */
async function listening(more = {}, slack = new SlackApp(), certificate = undefined) {
  during(await slack.listen(certificate));
  const keys = typeof more === 'function' ? more(slack) : more;
  const config = receiverConfigSchema.parse(slack.receiver(keys));
  const sender = during(new Sender(config, 'http://127.0.0.1'));
  await sender.send(OPENED);
  const seen = { clicks: [], downs: [], warnings: [], outcome: () => ({ result: 'acknowledged' }) };
  const handler = {
    act: async (click) => seen.clicks.push(click) && seen.outcome(),
    onDown: (reason) => seen.downs.push(reason),
    onUp() {},
    warn: (text) => seen.warnings.push(text),
  };
  const stop = new AbortController();
  const done = sender.answers.buttons.listen(handler, stop.signal);
  const { close } = during({ close: () => (stop.abort(), done) });
  return { slack, sender, seen, stop: close };
}

async function connected(...args) {
  const all = await listening(...args);
  await soon(() => all.slack.sockets.length).toBe(1);
  return all;
}

test('only a message about an open incident has buttons', async () => {
  const { slack, sender } = await connected();
  const later = messagesAbout((desk) => {
    desk.alert('old', { preexisting: true }).alert('a').wait('5h');
    desk.end('a').wait('1m');
  });
  for (const message of later) await sender.send(message);
  const counts = later.map(({ kind }, index) => [kind, slack.buttonsOf(index + 1).length]);
  expect(Object.fromEntries(counts)).toEqual({ opened: 2, digest: 0, reminder: 2, recovered: 0 });
});

test('a click that is delivered twice is acted on once, and each envelope is acknowledged', async () => {
  const { slack, seen } = await connected();
  const click = slack.clickOn(0, 'Acknowledge', 'ana');
  const ids = [slack.deliver(click), slack.deliver(click), slack.click(0, 'Silence', 'kim')];
  await soon(() => seen.clicks).toMatchObject([
    { verb: 'acknowledge', author: 'ana', incident: 'a', severity: 'critical', heldBy: '' },
    { verb: 'silence', author: 'kim' },
  ]);
  await soon(() => slack.receipts).toEqual(ids);
});

test("an incoming webhook's message takes clicks too, and a name stays text", async () => {
  const { slack } = await connected(({ origin }) => ({
    url: `${origin}/services/T0/B0/secret`,
    token: undefined,
    channel: undefined,
  }));
  slack.click(0, 'Acknowledge', '<!channel>');
  await soon(() => slack.textOf(0)).toContain('Acknowledged by ‹!channel>');
});

test('whoever clicked is told of a failure, and the buttons stay', async () => {
  const { slack, seen } = await connected();
  seen.outcome = () => Promise.reject(new Error('the log is down'));
  slack.click(0, 'Acknowledge', 'ana');
  await soon(() => slack.asides.join()).toContain('the log is down');
  expect(slack.textOf(0)).not.toContain('ana');
  expect(slack.buttonsOf(0)).toHaveLength(2);
});

test('what is not a click of ours does nothing, and breaks nothing', async () => {
  const { slack, seen } = await connected();
  const click = slack.clickOn(0, 'Acknowledge', 'ana');
  slack.sockets[0].send('not JSON');
  slack.deliver({ type: 'view_submission' });
  slack.deliver({ ...click, actions: [{ ...click.actions[0], value: '{' }] });
  slack.click(0, 'Acknowledge', 'kim');
  await soon(() => seen.clicks).toMatchObject([{ author: 'kim' }]);
});

test('a stop in the middle of connecting is no failure', async () => {
  const slack = new SlackApp();
  slack.intercept = ({ url }) =>
    url.pathname.endsWith('.open') ? new Promise(() => {}) : undefined;
  const { seen, stop } = await listening({}, slack);
  await soon(() => slack.calls.length).toBe(2);
  await stop();
  expect(seen.downs).toEqual([]);
});

test('when Slack asks for a new connection, the old one takes clicks until that is open', async () => {
  const { slack, seen } = await connected();
  const [old] = slack.sockets;
  slack.intercept = ({ url }) => {
    if (url.pathname.endsWith('.open')) slack.deliver(slack.clickOn(0, 'Silence', 'ana'), old);
  };
  slack.disconnect('warning');
  await soon(() => slack.opened === 2 && !slack.sockets.includes(old)).toBe(true);
  slack.click(0, 'Silence', 'kim');
  await soon(() => seen.clicks.map(({ author }) => author)).toEqual(['ana', 'kim']);
  expect(seen.downs).toEqual([]);
});

test.each([
  ['is cut', (slack) => slack.sockets[0].terminate()],
  ['answers no ping', (slack) => (slack.answersPings = false)],
])('a connection that %s is replaced', async (_, mishap) => {
  const { slack, seen } = await connected({ timeout: '1s' });
  mishap(slack);
  await soon(() => slack.opened).toBeGreaterThan(1);
  expect(seen.downs.length).toBeGreaterThan(0);
});

test.each([
  [{ refusal: 'link_disabled' }, {}, 'Socket Mode'],
  [{ refusal: 'too_many_websockets' }, {}, 'ten connections'],
  [{}, { appToken: 'xapp-mistyped' }, 'connections:write'],
])('says why no socket can be kept, and goes on trying: %o %o', async (state, keys, advice) => {
  const { seen } = await listening(keys, Object.assign(new SlackApp(), state));
  await soon(() => seen.downs.length).toBeGreaterThan(1);
  expect(seen.downs[0]).toContain(advice);
});

test("the socket goes through the receiver's proxy", async () => {
  const proxy = during(await new TestProxy().listen());
  const certificate = await certificateFor('slack.invalid');
  const app = Object.assign(new SlackApp(), { host: 'slack.invalid' });
  const keys = { proxy: proxy.origin, tls: { ca: certificate.cert } };
  const { slack } = await connected(keys, app, certificate);
  slack.click(0, 'Acknowledge', 'ana');
  await soon(() => slack.textOf(0)).toContain('Acknowledged by ana');
  expect(proxy.credentials).toEqual([]);
});
