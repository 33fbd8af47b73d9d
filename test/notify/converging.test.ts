import { DAY, MINUTE, SECOND } from '@stallwatch/core';
import { describe, expect, test } from 'vitest';
import { pagerduty } from '../../packages/notify/src/receivers/pagerduty.ts';
import { Desk } from '../support/desk.ts';

const SENT = { result: 'sent' };
const REFUSED = { result: 'refused', error: 'answered 401', reason: '401' };
const TIMEOUT = { result: 'retry', error: 'no answer' };

const answering = (desk, outcome) => Object.assign(desk, { answer: () => outcome });
const events = ({ sent, sender }) =>
  sent
    .flatMap((one) => pagerduty.requests(sender.config, { ...one, externalUrl: '' }))
    .map(({ body }) => `${body.event_action} ${body.dedup_key}`);
const gapsOf = (tried) => tried.slice(1).map(({ triedAt }, n) => triedAt - tried[n].triedAt);

describe.each(['pagerduty', 'webhook', 'slack', 'alertmanager'])('%s, which refuses', (type) => {
  function refusing() {
    const desk = new Desk(type).alert('old');
    desk.wait('1m');
    answering(desk, REFUSED).end('old').alert('new').wait('1h');
    return desk;
  }

  test('is shown as failing, and hears all once it is mended', () => {
    const desk = refusing();
    expect(desk.outbox.failing.get('ops')).toMatchObject({ reason: '401', waiting: 2 });
    expect(answering(desk, SENT).wait('15m').sort()).toEqual(['opened new', 'recovered old']);
    expect(desk.outbox.failing.size).toBe(0);
  });

  test('is still failing after a reload, and is tried at once', () => {
    const desk = refusing().configure();
    const { since } = desk.outbox.failing.get('ops');
    desk.wait('1s');
    expect(desk.outbox.failing.get('ops')).toMatchObject({ since });
    expect(answering(desk, SENT).configure().wait('1s')).toHaveLength(2);
  });

  test('hears the end of what it has open, however long that takes', () => {
    const desk = refusing();
    desk.now += 30 * DAY;
    desk.log({ type: 'tick', upSince: 0 }).outbox.prune([desk.sender]);
    expect(answering(desk, SENT).wait('15m')).toContain('recovered old');
  });
});

test('a refusal is tried again ever more seldom, but at least every 15 minutes', () => {
  const desk = answering(new Desk('webhook'), REFUSED).alert('a');
  desk.wait('3h');
  const gaps = gapsOf(desk.tried);
  expect(gaps).toEqual(gaps.toSorted((a, b) => a - b));
  expect([gaps[0], gaps.at(-1)]).toEqual([SECOND, 15 * MINUTE]);
});

test('what was refused is sent as it is by then, and not as it was', () => {
  const desk = answering(new Desk('pagerduty'), REFUSED);
  desk.alert('a', { severity: 'warning' }).alert('b').wait('1h');
  desk.alert('a', { severity: 'critical' }).end('b', 'superseded');
  expect(answering(desk, SENT).wait('1s')).toEqual(['opened a']);
  expect(desk.sent[0].alerts[0].severity).toBe('critical');
  expect(desk.wait('1h')).toEqual([]);
});

test.each([
  ['refuses', REFUSED],
  ['answers 500 to', { result: 'retry', error: 'answered 500', reason: '500' }],
])('a message that a receiver always %s holds up no other', (_, outcome) => {
  const desk = new Desk('pagerduty');
  desk.answer = ({ alerts }) => (alerts[0].id === 'bad' ? outcome : SENT);
  desk.alert('bad').wait('1h');
  expect(desk.alert('good').wait('11s')).toEqual(['opened good']);
  expect(desk.end('good').wait('1m')).toEqual(['recovered good']);
  expect(desk.outbox.failing.get('ops')).toMatchObject({ waiting: 1, alert: 'bad' });
});

test.each([
  ['refuses', [], REFUSED],
  ['refuses after a timeout', [TIMEOUT], REFUSED],
  ['answers 500 to', [], { result: 'retry', error: 'answered 500', reason: '500' }],
])('a webhook gets the rest of a batch with one alert that it %s', (_, first, outcome) => {
  const desk = new Desk('webhook');
  desk.answer = ({ alerts }) =>
    first.shift() ?? (alerts.some(({ id }) => id === 'c') ? outcome : SENT);
  for (const id of 'abcde') desk.alert(id, { incident: 'a' });
  desk.wait('5m');
  expect(desk.sent.flatMap(({ alerts }) => alerts.map(({ id }) => id)).sort()).toEqual([...'abde']);
});

test('a webhook hears the end of a batch that may have arrived, even in a silence', () => {
  const desk = answering(new Desk('webhook'), TIMEOUT).alert('a').alert('b', { incident: 'a' });
  desk.wait('1s');
  answering(desk, REFUSED).wait('1m');
  desk.silence({ name: '*' }, '1h').end('a');
  expect(answering(desk, SENT).wait('20m')).toEqual(['recovered a']);
});

test('an Alertmanager that takes only small bodies has every open alert repeated in time', () => {
  const desk = new Desk('alertmanager');
  const TOO_LARGE = { ...REFUSED, forContent: true };
  desk.answer = ({ alerts }) => (alerts.length > 50 ? TOO_LARGE : SENT);
  for (let n = 0; n < 120; n++) desk.alert(`m${n}`, { incident: 'm0' });
  desk.wait('1h');
  const lately = desk.tried.filter(
    ({ triedAt, alerts }) => triedAt > desk.now - 2 * MINUTE && alerts.length <= 50,
  );
  expect(new Set(lately.flatMap(({ alerts }) => alerts.map(({ id }) => id))).size).toBe(120);
});

test('a page that may have arrived is resolved, though it was refused later and has since ended', () => {
  const desk = answering(new Desk('pagerduty'), TIMEOUT).alert('a');
  desk.wait('20s');
  answering(desk, REFUSED).wait('5m');
  desk.end('a', 'superseded');
  answering(desk, SENT).wait('20m');
  expect(events(desk)).toEqual(['trigger a', 'resolve a']);
  expect(new Set(desk.tried.slice(0, -1).map(({ id }) => id)).size).toBe(1);
});

describe('a receiver with a new destination', () => {
  const OTHER = { routingKey: 'n'.repeat(32) };

  test.each([
    ['pagerduty', OTHER],
    ['pagerduty', { url: 'http://127.0.0.1/other' }],
    ['webhook', { url: 'http://127.0.0.1/other' }],
    ['webhook', { headers: { authorization: 'Key of-another-team' } }],
    ['mattermost', { channel: 'other' }],
  ])('hears of all that is open, and of nothing that is over: %s with %j', (type, keys) => {
    const desk = new Desk(type).alert('a').alert('b');
    desk.wait('1m');
    desk.end('b').wait('1m');
    expect(desk.configure(keys).wait('1m')).toEqual(['opened a']);
    expect(desk.configure({ ...keys, timeout: '5s' }).wait('1m')).toEqual([]);
  });

  test('hears the end of what the old one had open, since it may be the same service', () => {
    const desk = new Desk('pagerduty').alert('a');
    desk.wait('1m');
    answering(desk, REFUSED).end('a').wait('1m');
    expect(answering(desk, SENT).configure(OTHER).wait('1m')).toEqual(['recovered a']);
  });

  test('goes on where it was when it is changed back', () => {
    const desk = new Desk('pagerduty').alert('a').alert('b');
    desk.wait('1m');
    desk.configure(OTHER).wait('1m');
    desk.end('a').wait('3h');
    desk.log({ type: 'tick', upSince: 0 }).outbox.prune([desk.sender]);
    expect(desk.configure({}).wait('1m')).toEqual(['recovered a']);
  });

  test('is not given the old one’s thread', () => {
    const bot = { token: 'xoxb-token', channel: 'C1' };
    const desk = new Desk('slack', bot).alert('a');
    desk.wait('1m');
    desk.configure({ ...bot, channel: 'C2' }).wait('1m');
    desk.end('a').wait('1m');
    expect(desk.sent.map(({ thread }) => thread)).toEqual([undefined, undefined, 'thread 1']);
  });
});

describe('PagerDuty, which may swap two events with one key,', () => {
  test('gets a resolve only a while after its trigger', () => {
    const desk = new Desk('pagerduty', { groupWait: '0s' }).alert('a').end('a');
    desk.wait('1m');
    expect(events(desk)).toEqual(['trigger a', 'resolve a']);
    expect(gapsOf(desk.tried)).toEqual([5 * SECOND]);
  });

  test('pages again for an escalation that first goes to a new URL', () => {
    const desk = new Desk('pagerduty').alert('a', { severity: 'warning' });
    desk.wait('1m');
    answering(desk, REFUSED).alert('a', { severity: 'critical' }).wait('1m');
    answering(desk, SENT).configure({ url: 'http://127.0.0.1/other' }).wait('1m');
    desk.end('a').wait('1m');
    expect(events(desk)).toEqual(['trigger a', 'trigger a-2', 'resolve a', 'resolve a-2']);
  });

  test.each([
    ['had sent', true, ['resolve a']],
    ['had only queued', false, ['trigger a-2', 'resolve a', 'resolve a-2']],
  ])('is left with nothing open by an escalation that 0.2 %s', (_, wasSent, expected) => {
    const desk = new Desk('pagerduty').alert('a', { severity: 'warning' });
    desk.wait('1m');
    const about = { receiver: 'ops', alerts: ['a'] };
    const escalation = { ...about, id: 'one', kind: 'updated' };
    desk.alert('a', { severity: 'critical' }).log({ type: 'notification-queued', ...escalation });
    if (wasSent) desk.log({ type: 'notification-sent', ...escalation });
    desk.end('a').wait('1m');
    expect(events(desk).slice(1)).toEqual(expected);
  });

  test('has an escalated incident under its new key to the end', () => {
    const desk = new Desk('pagerduty').alert('a', { severity: 'warning' });
    desk.wait('1m');
    desk.alert('b', { incident: 'a' }).wait('1m');
    desk.end('b').wait('2m');
    desk.end('a').wait('1m');
    expect(events(desk)).toEqual(['trigger a', 'trigger a-2', 'resolve a', 'resolve a-2']);
  });
});
