import { createHmac, randomUUID } from 'node:crypto';
import { receiverConfigSchema, Sender } from '@stallwatch/notify';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { signature } from '../../packages/notify/src/receivers/webhook.ts';
import { Inbox, RECEIVER_TYPES } from '../support/inbox.ts';
import { during } from '../support/product.ts';
import { altered, HOSTILE, notice, notification } from './messages.ts';

const CHATS = ['slack', 'mattermost', 'teams', 'discord', 'googlechat'];

async function receiver(type, more) {
  const inbox = during(await new Inbox(type).listen());
  const sender = during(
    new Sender(receiverConfigSchema.parse(inbox.receiver(more)), 'https://stallwatch.example'),
  );
  return { inbox, sender };
}

function textsIn(value) {
  if (typeof value === 'string') return [value];
  return Object.values(value ?? {}).flatMap(textsIn);
}

/** All the text that `type` is sent for a message, without Markdown's escapes. */
async function shown(type, message) {
  const { inbox, sender } = await receiver(type);
  await sender.send(message);
  return textsIn(inbox.messages).join('\n').replaceAll('\\', '');
}

describe.each(RECEIVER_TYPES)('%s', (type) => {
  const one = notification(1);

  test('says what is stuck, what each witness says, the cause and the command', async () => {
    const { inbox, sender } = await receiver(type);
    expect(await sender.send(one)).toMatchObject({ result: 'sent' });
    const text = textsIn(inbox.messages).join('\n').replaceAll('\\', '');
    for (const part of [
      'prod/0',
      'pending',
      'Failed deployment',
      'Installation failed',
      'db/0',
      'machine release cedar0',
    ])
      expect(text).toContain(part);
    if (type === 'webhook')
      expect(inbox.messages[0].data.alerts).toEqual(JSON.parse(JSON.stringify(one.alerts)));
    else
      for (const link of [`/alerts/${one.key}`, '/runbook/provider-failed'])
        expect(text).toContain(`https://stallwatch.example${link}`);
    if (CHATS.includes(type)) expect(text).toContain('Going on for 14m');
  });

  test.each(['<&>_*'.repeat(500), '漢😀'.repeat(900)])(
    'fits the limits with long text of every kind, in every kind of message (%#)',
    async (text) => {
      const { inbox, sender } = await receiver(type);
      const wordy = (base) =>
        altered(base, {
          summary: text.repeat(2),
          affected: [text],
          evidence: Array(8).fill({ ...base.alerts[0].evidence[0], status: text }),
          suggestion: Array(40)
            .fill(`echo ${text.replaceAll('<', '').slice(0, 90)}`)
            .join('\n'),
        });
      for (const size of [1, 40]) {
        const base = wordy(notification(size, text, text.slice(0, 250)));
        for (const kind of sender.capabilities.kinds)
          await sender.send({ ...base, id: randomUUID(), kind });
      }
      for (const kind of ['test', 'log-lost', 'log-back']) await sender.send(notice(kind));
      expect(inbox.refusals).toEqual([]);
      expect(inbox.messages.length).toBeGreaterThan(8);
    },
  );

  test('retries what may pass, gives up on what will not, and follows no redirect', async () => {
    const { inbox, sender } = await receiver(type);
    const elsewhere = during(await new Inbox().listen());
    const outcome = (status, headers) => {
      inbox.intercept = ({ url }) => ({
        status,
        headers,
        body: `no such hook: ${url.href.replace(/\?.*/, '')}`,
      });
      return sender.send(one);
    };
    expect(await outcome(429, { 'retry-after': '7' })).toMatchObject({
      result: 'retry',
      waitMs: 7000,
    });
    for (const status of [408, 500, 503]) expect((await outcome(status)).result).toBe('retry');
    for (const status of [400, 403, 404, 410])
      expect((await outcome(status)).result).toBe('refused');
    expect((await outcome(404)).error).not.toContain('a-secret-path');
    expect((await outcome(307, { location: elsewhere.origin })).result).toBe('refused');
    expect(elsewhere.calls).toEqual([]);
    await inbox.close();
    expect(await sender.send(one)).toMatchObject({
      result: 'retry',
      error: expect.not.stringContaining('a-secret-path'),
    });
    expect((await sender.send(one)).reason).toBe('ECONNREFUSED');
  });
});

test.each(CHATS)('in %s, vendor text pings nobody and forms no link', async (type) => {
  const { inbox, sender } = await receiver(type);
  for (const kind of sender.capabilities.kinds)
    await sender.send({ ...notification(1, HOSTILE, HOSTILE), id: kind, kind });
  const text = textsIn(inbox.messages).join('\n');
  expect(text).toContain('evil');
  expect(text).not.toMatch(
    /<!channel|@everyone|@here|<users|<at>|https:\/\/evil|www2?\.evil|evil\.example\/|tel:|pay\]\(|\{\{/,
  );
  expect(text).not.toContain('\u001B');
  if (type === 'discord') expect(inbox.messages[0].allowed_mentions).toEqual({ parse: [] });
});

test.each(CHATS)('in %s, 500 failures are one message that gives the count', async (type) => {
  const { inbox, sender } = await receiver(type);
  await sender.send(notification(500));
  expect(textsIn(inbox.messages).join()).toContain(
    'MAAS says “Installation failed”: 500 machines in prod',
  );
});

test('services that answer in their own way are understood', async () => {
  const answered = async (type, answer, more) => {
    const { inbox, sender } = await receiver(type, more);
    inbox.intercept = () => answer;
    return sender.send(notification(1));
  };
  const bot = { token: 'xoxb-test-token', channel: 'C1' };
  expect(await answered('mattermost', { status: 501, body: '' })).toMatchObject({
    result: 'refused',
  });
  expect(await answered('discord', { status: 429, body: { retry_after: 1.5 } })).toMatchObject({
    result: 'retry',
    waitMs: 1500,
  });
  expect(await answered('discord', { status: 429, body: { retry_after: 1e9 } })).toMatchObject({
    result: 'retry',
    waitMs: 3_600_000,
  });
  expect(
    await answered('discord', {
      headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset-after': '2' },
      body: {},
    }),
  ).toEqual({ result: 'sent', waitMs: 2000 });
  expect(
    await answered('slack', { body: { ok: false, error: 'channel_not_found' } }, bot),
  ).toMatchObject({ result: 'refused' });
  expect(
    await answered('slack', { body: { ok: false, error: 'internal_error' } }, bot),
  ).toMatchObject({ result: 'retry' });
});

test.each(RECEIVER_TYPES)(
  '%s gets a message that it refuses again, without details',
  async (type) => {
    const { inbox, sender } = await receiver(type);
    inbox.intercept = ({ body }) =>
      /Installation|machine release/.test(body) ? { status: 403, body: 'blocked' } : undefined;
    const one = notification(1);
    expect(await sender.send(one)).toMatchObject({ result: 'sent' });
    expect([inbox.calls.length, inbox.refusals]).toEqual([2, []]);
    for (const part of ['prod/0', one.alerts[0].id])
      expect(textsIn(inbox.messages).join()).toContain(part);
  },
);

test('a refusal that cannot be for its content brings no second request', async () => {
  const { inbox, sender } = await receiver('discord');
  inbox.intercept = () => ({ status: 404, body: '' });
  expect(await sender.send(notification(1))).toMatchObject({ result: 'refused', reason: '404' });
  expect(inbox.calls).toHaveLength(1);
});

test('a webhook is signed as Standard Webhooks asks', async () => {
  // The specification's own test vector.
  const secret = 'whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw';
  const signed = {
    id: 'msg_p5jXN8AQM9LWM0D4loKWxJek',
    timestamp: '1614265330',
    body: '{"test": 2432232314}',
  };
  expect(signature(secret, signed)).toBe('v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=');

  const { inbox, sender } = await receiver('webhook', { secret });
  await sender.send(notification(1));
  const [{ headers, body }] = inbox.calls;
  const digest = createHmac('sha256', Buffer.from(secret.slice(6), 'base64')).update(
    `message-1.${headers['webhook-timestamp']}.${body}`,
  );
  expect(headers).toMatchObject({
    'webhook-id': 'message-1',
    'webhook-signature': `v1,${digest.digest('base64')}`,
  });
});

test("a webhook's own headers replace ours, whatever their case", async () => {
  const { inbox, sender } = await receiver('webhook', {
    headers: { 'User-Agent': 'night-shift' },
  });
  await sender.send(notice('test'));
  expect(inbox.calls[0].headers['user-agent']).toBe('night-shift');
});

test.each(CHATS)('in %s, a command is shown exactly or not at all', async (type) => {
  const exact = 'juju status -m kim@example.com/prod';
  const suggestion = `juju status -m '<!channel>'\n${exact}\njuju status -m '\`id\`'`;
  const text = await shown(type, altered(notification(1), { suggestion }));
  expect(text).toContain(exact);
  expect(text.match(/juju status/g)).toHaveLength(1);
});

describe('wording', () => {
  const two = notification(2);
  const [a, b] = two.alerts;
  const endedAfter = (alert, minutes) => ({
    ...alert,
    resolvedAt: new Date(Date.parse(alert.since) + minutes * 60_000).toISOString(),
  });

  test('a late message suggests no remedy for a machine that has recovered', async () => {
    const text = await shown('slack', { ...two, alerts: [endedAfter(a, 5)] });
    expect(text).toContain('It lasted 5m, and has since ended');
    expect(text).not.toContain('machine release');
    expect(await shown('slack', { ...two, alerts: [endedAfter(a, 5), b] })).toContain(
      'machine release cedar1',
    );
  });

  test('a recovery says how long the trouble lasted', async () => {
    const recovered = (...alerts) => shown('slack', { ...two, kind: 'recovered', alerts });
    expect(await recovered(endedAfter(a, 5))).toContain('prod/0 recovered after 5m.');
    expect(await recovered(endedAfter(a, 90), endedAfter(b, 5))).toContain('after 5m to 1h 30m.');
  });

  test('acks that go out together name each author', async () => {
    const acks = { [a.id]: { author: 'kim', comment: '' }, [b.id]: { author: 'lee', comment: '' } };
    expect(await shown('slack', { ...two, kind: 'acknowledged', acks })).toContain(
      'kim is on it. lee is on it.',
    );
  });
});

describe('threads', () => {
  const one = { ...notification(1), thread: '1.1' };
  const followUps = [
    { ...one, id: 'update', kind: 'updated' },
    { ...one, id: 'reminder', kind: 'reminder' },
    { ...one, id: 'escalation', kind: 'updated', formerSeverity: { [one.key]: 'warning' } },
  ];

  test('Slack shows a reminder or an escalation in the channel too', async () => {
    const { inbox, sender } = await receiver('slack', { token: 'xoxb-test-token', channel: 'C1' });
    for (const message of followUps) await sender.send(message);
    expect(inbox.messages).toMatchObject([
      { thread_ts: '1.1', reply_broadcast: false },
      { thread_ts: '1.1', reply_broadcast: true },
      { thread_ts: '1.1', reply_broadcast: true, text: expect.stringMatching(/^NOW CRITICAL/) },
    ]);
  });

  test('Google Chat gives them threads of their own, and shows a repeat once', async () => {
    const { inbox, sender } = await receiver('googlechat');
    for (const message of [...followUps, ...followUps]) await sender.send(message);
    expect(inbox.messages.map(({ thread }) => thread.threadKey)).toEqual([
      one.key,
      'reminder',
      'escalation',
    ]);
  });
});

test("Discord's title is outside the embed, where escapes work", async () => {
  const { inbox, sender } = await receiver('discord');
  await sender.send({ ...notice('test'), title: 'db_1' });
  expect(inbox.messages[0].content).toBe('**db\\_1**');
  expect(inbox.messages[0].embeds[0].title).toBeUndefined();
});

test('Teams is sent no more than its flow can post', async () => {
  vi.useFakeTimers({ toFake: ['Date', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  const { inbox, sender } = await receiver('teams');
  for (let n = 0; n < 25; n++) await sender.send(notice('test'));
  expect(await sender.send(notice('test'))).toMatchObject({ result: 'retry', waitMs: 300_000 });
  vi.advanceTimersByTime(300_000);
  await sender.send(notice('test'));
  expect(inbox.refusals).toEqual([]);
  expect(inbox.messages).toHaveLength(26);
});

test('PagerDuty is left alone for 30s once its rate limit is reached', async () => {
  const { inbox, sender } = await receiver('pagerduty');
  inbox.now = () => 0;
  for (let n = 0; n < 120; n++) await sender.send(notice('log-lost'));
  expect(await sender.send(notice('log-lost'))).toMatchObject({ result: 'retry', waitMs: 30_000 });
});

test.each([
  ['acknowledged', { open: 1, unacknowledged: 1 }, []],
  ['acknowledged', { open: 1, unacknowledged: 0 }, ['acknowledge']],
  ['recovered', { open: 1, unacknowledged: 1 }, []],
  ['recovered', { open: 1, unacknowledged: 0 }, ['acknowledge']],
  ['closed', { open: 0, unacknowledged: 0 }, ['resolve']],
])("a group's PagerDuty incident: one is %s, with others %j", async (kind, others, actions) => {
  const { inbox, sender } = await receiver('pagerduty');
  await sender.send({ ...notification(1), kind, others });
  expect(inbox.messages.map((event) => event.event_action)).toEqual(actions);
});

test.each([
  [{ type: 'slack', channel: '#ops' }, 'A webhook has its own channel'],
  [{ name: 'constructor' }, 'this name is reserved'],
  [{ secret: 'hunter2' }, 'use 24 bytes or more'],
])('the configuration %j is refused', (keys, advice) => {
  const config = { name: 'ops', type: 'webhook', url: 'http://127.0.0.1/hook', ...keys };
  expect(() => receiverConfigSchema.parse(config)).toThrow(advice);
});
