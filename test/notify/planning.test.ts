import { describe, expect, test } from 'vitest';
import { plan } from '../../packages/notify/src/plan.ts';
import { alertmanager } from '../../packages/notify/src/receivers/alertmanager.ts';
import { pagerduty } from '../../packages/notify/src/receivers/pagerduty.ts';
import { Desk } from '../support/desk.ts';

const FAILED = {
  id: 'a',
  name: 'a',
  kind: 'machine',
  role: 'machine',
  health: 'unwell',
  source: 'juju',
  witness: 'orchestrator',
  phase: 'failed',
  status: 'error',
  message: '',
  since: null,
};

describe('grouping', () => {
  test("an incident's alerts within groupWait are one message, and two causes never are", () => {
    const desk = new Desk('slack').alert('a');
    expect(desk.wait('9s')).toEqual([]);
    desk.alert('b', { incident: 'a', scope: 'staging', rule: 'agent-lost' }).alert('c').alert('d');
    expect(desk.wait('1s')).toEqual(['opened a,b']);
    expect(desk.wait('1h')).toEqual(['opened c', 'opened d']);
  });

  test.each([
    ['slack', 1],
    ['pagerduty', 1],
    ['webhook', 5],
  ])('500 machines in 50 models make few messages to %s', (type, messages) => {
    const desk = new Desk(type);
    for (let n = 0; n < 500; n++) desk.alert(`m${n}`, { incident: 'm0', scope: `model-${n % 50}` });
    expect(desk.wait('1m')).toHaveLength(messages);
    expect(desk.sent.flatMap(({ alerts }) => alerts)).toHaveLength(500);
  });

  test('a webhook can ask for smaller messages', () => {
    const desk = new Desk('webhook', { maxAlerts: 2 });
    for (const id of 'abc') desk.alert(id, { incident: 'a' });
    expect(desk.wait('1s')).toEqual(['opened a,b', 'opened c']);
  });

  test('new trouble does not wait behind a backlog of follow-ups', () => {
    const desk = new Desk('pagerduty', { groupWait: '0s' });
    for (let n = 0; n < 30; n++) desk.alert(`m${n}`).wait('1s');
    desk.wait('1m');
    for (let n = 0; n < 30; n++) desk.end(`m${n}`);
    const { due } = plan(desk.outbox, desk.sender, {
      now: desk.now,
      preexistingDeadlines: () => [],
    });
    for (const payload of due) desk.log(payload);
    const sent = desk.alert('new').wait('1s');
    expect(sent).toHaveLength(31);
    expect(sent.indexOf('opened new')).toBe(10);
  });

  test('a duplicate event, or the same plan from another owner, sends nothing twice', () => {
    const desk = new Desk('webhook').alert('a');
    const { due } = plan(desk.outbox, desk.sender, {
      now: desk.now,
      preexistingDeadlines: () => [],
    });
    expect(desk.log(due[0]).log(due[0]).wait('1s')).toEqual(['opened a']);
    expect(
      desk
        .log(due[0])
        .log({ type: 'alert', alert: desk.sent[0].alerts[0], revision: 1 })
        .wait('1h'),
    ).toEqual([]);
  });
});

test.each([
  [{ match: { severity: 'critical', model: 'prod' } }, 'a'],
  [{ match: { rule: ['agent-*', 'x'] } }, 'c'],
  [{ match: { site: 'default', source: 'juju' }, except: { namespace: 'prod' } }, 'b'],
  [{ match: { name: ['a', 'c'] }, except: { severity: 'warning' } }, 'a'],
  [{ match: { site: 'paris' } }, 'd'],
])('routing by %j', (routing, id) => {
  const desk = new Desk('slack', routing)
    .alert('a')
    .alert('b', { scope: 'staging' })
    .alert('c', { rule: 'agent-lost', severity: 'warning' })
    .alert('d', { site: 'paris', scope: 'lab' });
  expect(desk.wait('1m')).toEqual([`opened ${id}`]);
});

describe('an incident', () => {
  const A = { incident: 'a' };
  const BOT = { url: undefined, token: 'xoxb-token', channel: 'C1' };
  const actions = ({ sent, sender }) =>
    sent
      .flatMap((one) => pagerduty.requests(sender.config, { ...one, externalUrl: '' }))
      .map(({ body }) => `${body.event_action} ${body.dedup_key}`);

  test('that grows goes on in its thread, once a minute at most', () => {
    const desk = new Desk('slack', BOT).alert('a');
    desk.wait('10s');
    for (const id of 'bcd') expect(desk.alert(id, A).wait('15s')).toEqual([]);
    expect(desk.wait('15s')).toEqual(['joined b,c,d']);
    expect(desk.sent[1]).toMatchObject({
      thread: 'thread 0',
      incident: { size: '4 machines in prod', escalates: false },
    });
    expect(desk.end('d').wait('1m')).toEqual(['recovered d']);
    expect(desk.sent[2].thread).toBe('thread 0');
  });

  test('is updated every 15 minutes in chat without threads, reminded of once, and ended at once', () => {
    const desk = new Desk('slack', { remindEvery: '1h' }).alert('a');
    desk.wait('10s');
    expect(desk.alert('b', A).wait('14m')).toEqual([]);
    expect(desk.wait('1h')).toEqual(['joined b', 'reminder a,b']);
    expect(desk.end('a').end('b').wait('10s')).toEqual(['recovered a,b']);
  });

  test('that becomes critical pages again, but only the first time', () => {
    const desk = new Desk('pagerduty').alert('a', { severity: 'warning' });
    desk.wait('10s');
    expect(desk.alert('b', A).wait('10s')).toEqual(['joined b']);
    desk.alert('c', A).wait('5m');
    desk.alert('a', { severity: 'critical' }).wait('5m');
    expect(actions(desk)).toEqual([
      'trigger a',
      'trigger a-2',
      'resolve a',
      'trigger a-2',
      'trigger a-2',
    ]);
  });

  test('stays open in PagerDuty when its only announced alert ends before the next is announced', () => {
    const desk = new Desk('pagerduty').alert('a');
    desk.wait('10s');
    desk.end('a').wait('5s');
    desk.alert('b', A).wait('5m');
    expect(actions(desk)).toEqual(['trigger a', 'trigger a']);
    desk.end('b').wait('10s');
    expect(actions(desk).at(-1)).toBe('resolve a');
  });

  test('that was there at the first poll pages when a new alert joins it', () => {
    const desk = new Desk('pagerduty').alert('a', { preexisting: true });
    expect(desk.alert('b', A).wait('1m')).toEqual(['opened b']);
  });

  test('gives a webhook every alert as opened', () => {
    const desk = new Desk('webhook').alert('a');
    desk.wait('1s');
    expect(desk.alert('b', A).wait('1s')).toEqual(['opened b']);
  });

  test('passes an ack and a silence on to later alerts, but not to worse ones', () => {
    const incident = { id: 'a', severity: 'warning' };
    const desk = new Desk('webhook', { remindEvery: '1h' }).alert('a', { severity: 'warning' });
    const silence = {
      id: 's',
      alerts: ['a'],
      incident,
      startsAt: desk.now,
      endsAt: desk.now + 600_000,
    };
    desk
      .log({ type: 'acknowledged', alert: 'a', incident, author: 'kim', comment: '' })
      .log({ type: 'silenced', silence });
    expect(
      desk
        .alert('b', { ...A, severity: 'warning' })
        .alert('c', A)
        .wait('1m'),
    ).toEqual(['opened c']);
    expect(desk.wait('90m')).toEqual(['opened a,b', 'reminder c']);
  });
});

describe('following up', () => {
  test('reminds at an interval until somebody acknowledges', () => {
    const desk = new Desk('slack', { remindEvery: '1h' }).alert('a');
    expect(desk.wait('150m')).toEqual(['opened a', 'reminder a', 'reminder a']);
    expect(
      desk.log({ type: 'acknowledged', alert: 'a', author: 'kim', comment: '' }).wait('9h'),
    ).toEqual([]);
    expect(desk.end('a').wait('1m')).toEqual(['recovered a']);
  });

  test.each([
    ['slack', ['closed b']],
    ['pagerduty', ['closed a', 'closed b']],
    ['alertmanager', ['closed a', 'closed b']],
  ])('a superseded or retired alert is never announced to %s as recovered', (type, messages) => {
    const desk = new Desk(type);
    for (const id of 'ab') desk.alert(id).wait('1m');
    expect(desk.end('a', 'superseded').end('b', 'retired').wait('1m')).toEqual(messages);
  });

  test("with a bot token, updates and the resolution go into the first message's thread", () => {
    const desk = new Desk('slack', { token: 'xoxb-token', channel: 'C1' }).alert('a');
    desk.wait('1m');
    expect(desk.alert('a', { cause: 'attempt 2' }).wait('1m')).toEqual([]);
    desk.alert('a', { evidence: [FAILED] }).wait('6m');
    desk.end('a').wait('1m');
    expect(desk.sent.map(({ kind, thread }) => [kind, thread])).toEqual([
      ['opened', undefined],
      ['updated', 'thread 0'],
      ['recovered', 'thread 0'],
    ]);
  });

  test('plain chat hears of no update but a warning that becomes critical', () => {
    const desk = new Desk('discord').alert('a', { severity: 'warning' });
    desk.wait('1m');
    expect(desk.alert('a', { evidence: [FAILED] }).wait('1m')).toEqual([]);
    expect(desk.alert('a', { severity: 'critical' }).wait('1m')).toEqual(['updated a']);
  });

  test('an escalation is not put off by changes that are no news', () => {
    const desk = new Desk('discord', { groupWait: '5m' }).alert('a', { severity: 'warning' });
    desk.wait('5m');
    const sent = [1, 2, 3, 4, 5].flatMap((n) =>
      desk.alert('a', { severity: 'critical', cause: `attempt ${n}` }).wait('1m'),
    );
    expect(sent).toEqual(['updated a']);
  });

  test('an ack does not swallow an escalation that comes with it', () => {
    const desk = new Desk('googlechat').alert('a', { severity: 'warning' });
    desk.wait('1m');
    desk
      .alert('a', { severity: 'critical' })
      .log({ type: 'acknowledged', alert: 'a', author: 'kim', comment: '' });
    expect(desk.wait('1m')).toEqual(['acknowledged a', 'updated a']);
  });

  test('an alert that ended unannounced is not counted as still open', () => {
    const desk = new Desk('slack');
    for (const id of 'abc') desk.alert(id, { incident: 'a' });
    desk.wait('1m');
    desk.end('a', 'superseded').end('b').wait('15m');
    expect(desk.sent.at(-1).others.open).toBe(1);
  });

  test('a PagerDuty incident stays open until its last alert ends', () => {
    const desk = new Desk('pagerduty').alert('a').alert('b', { incident: 'a' });
    desk.wait('1m');
    for (const id of 'ab') desk.end(id).wait('1m');
    expect(desk.sent.map(({ key, others }) => [key, others.open])).toEqual([
      ['a', 0],
      ['a', 1],
      ['a', 0],
    ]);
  });

  test('an alert that came and went while a receiver was away arrives in order', () => {
    expect(new Desk('webhook').alert('a').end('a').wait('1s')).toEqual(['opened a', 'recovered a']);
  });

  test('nobody is told of a replay', () => {
    const desk = new Desk('webhook');
    expect(desk.alert('a', { replayed: true }).wait('1h')).toEqual([]);
  });
});

describe('preexisting trouble', () => {
  test('goes out as one digest once the last deadline has passed, and never reminds', () => {
    const desk = new Desk('slack').alert('a', { preexisting: true });
    desk.pending = [desk.now + 900_000, desk.now + 7_200_000];
    expect(desk.wait('15m')).toEqual([]);
    desk
      .alert('b', { preexisting: true, rule: 'removal-stalled', scope: 'staging' })
      .pending.shift();
    expect(desk.wait('2d')).toEqual(['digest a,b']);
  });

  test('is one digest, even of thousands', () => {
    const desk = new Desk('slack');
    for (let n = 0; n < 3000; n++) desk.alert(`m${n}`, { preexisting: true });
    expect(desk.wait('1h')).toHaveLength(1);
  });

  test('pages nobody', () => {
    expect(new Desk('pagerduty').alert('a', { preexisting: true }).wait('2d')).toEqual([]);
  });
});

describe('silences', () => {
  test('hold an alert back, and it is announced if it outlasts them', () => {
    const desk = new Desk('slack')
      .silence({ model: 'prod' }, '1h')
      .alert('a')
      .alert('b')
      .alert('c', { scope: 'staging' });
    expect(desk.wait('30m')).toEqual(['opened c']);
    expect(desk.end('b').wait('29m')).toEqual([]);
    expect(desk.wait('2m')).toEqual(['opened a']);
  });

  test('may start in the future', () => {
    const desk = new Desk('slack', { remindEvery: '1h' })
      .silence({ name: '*' }, '5h', '30m')
      .alert('a');
    expect(desk.wait('5h')).toEqual(['opened a']);
    expect(desk.wait('31m')).toEqual(['reminder a']);
  });

  test('never keep a PagerDuty incident from closing', () => {
    const desk = new Desk('pagerduty').alert('a');
    desk.wait('1m');
    expect(desk.silence({ name: 'a' }, '1h').end('a').wait('1m')).toEqual(['recovered a']);
  });

  test('pass, with the ack, to the alert that supersedes', () => {
    const desk = new Desk('slack')
      .silence({ rule: 'provisioning-stalled' }, '1h')
      .alert('old', { rule: 'provisioning-stalled' });
    desk
      .log({ type: 'acknowledged', alert: 'old', author: 'kim', comment: '' })
      .alert('new', { inherits: ['old'] })
      .end('old', 'superseded');
    expect(desk.wait('59m')).toEqual([]);
    expect(desk.wait('2d')).toEqual(['opened new']);
    expect(desk.sent[0].acks.new.author).toBe('kim');
  });

  test('pass, with the ack, down a line of alerts that are logged together', () => {
    const desk = new Desk('slack').silence({ name: 'a' }, '1h').alert('a');
    desk.log({ type: 'acknowledged', alert: 'a', author: 'kim', comment: '' });
    const successor = (id, old) => ({ alert: { id, subject: {}, evidence: [] }, inherits: [old] });
    expect(
      desk.outbox.carryOver([successor('b', 'a'), successor('c', 'b')], desk.now),
    ).toMatchObject([
      { alert: 'b', author: 'kim' },
      { alert: 'c', author: 'kim' },
      { silence: { alerts: ['b', 'c'] } },
    ]);
  });

  test('take effect, and end, when they are replaced', () => {
    const desk = new Desk('webhook').silence({ name: 'b' }, '1h').alert('a');
    const due = () =>
      plan(desk.outbox, desk.sender, { now: desk.now, preexistingDeadlines: () => [] }).due;
    expect(due()).toHaveLength(1);
    desk.silence({ name: 'a' }, '1h');
    expect(due()).toEqual([]);
    desk.silence({ name: 'a' }, '0s');
    expect(due()).toHaveLength(1);
  });
});

describe('an ack and a silence by id', () => {
  const warned = (type) => {
    const desk = new Desk(type).alert('a', { severity: 'warning' });
    desk.wait('1m');
    desk.hush({ id: 'a', incident: 'a', severity: 'warning' }).wait('1m');
    return desk;
  };
  const successor = (severity) => ({ severity, incident: 'a', inherits: ['a'] });

  test.each(['slack', 'pagerduty', 'alertmanager'])('hide no worse successor from %s', (type) => {
    const desk = warned(type).alert('b', successor('critical')).end('a', 'superseded');
    expect(desk.wait('1m').join()).toMatch(/(opened|joined) b/);
    expect(desk.sent.findLast(({ alerts }) => alerts[0].id === 'b').acks).toEqual({});
  });

  test('pass to a successor that is no worse', () => {
    const desk = warned('slack').alert('b', successor('warning')).end('a', 'superseded');
    expect(desk.wait('5h')).toEqual([]);
  });

  test('stop covering a warning that becomes critical', () => {
    expect(warned('slack').alert('a', { severity: 'critical' }).wait('1m')).toEqual(['updated a']);
  });
});

test('Alertmanager is told to end the labels that an alert had before it learned its model', () => {
  const desk = new Desk('alertmanager').alert('a', { scope: null });
  desk.wait('1m');
  desk.alert('a', { subject: { ...desk.sent[0].alerts[0].subject, scope: 'staging' } }).wait('1m');
  const told = desk.sent
    .slice(1)
    .flatMap((message) =>
      alertmanager.requests(desk.sender.config, { ...message, externalUrl: '' }),
    );
  const [former, current] = told[0].body;
  expect(Object.values(current.labels)).toContain('staging');
  expect(Object.values(former.labels)).not.toContain('staging');
  expect(former.endsAt < current.endsAt).toBe(true);
});

test('PagerDuty is not resolved while a member that has just joined is open', () => {
  const desk = new Desk('pagerduty').alert('a');
  desk.wait('2m');
  desk.alert('b', { incident: 'a' }).wait('20s');
  desk.alert('c', { incident: 'a' }).end('a').end('b').wait('5m');
  const actions = desk.sent.flatMap((message) =>
    pagerduty.requests(desk.sender.config, { ...message, externalUrl: '' }),
  );
  expect(actions.map(({ body }) => body.event_action)).not.toContain('resolve');
});
