// An ack passes to the alert that takes over, also where that is another subject's.
import { tuningOf, tuningSchema } from '@stallwatch/app';
import { iso } from '@stallwatch/core';
import { describe, expect, test } from 'vitest';
import { cardOf } from '../../packages/notify/src/card.ts';
import { Desk } from '../support/desk.ts';
import { Scenario } from '../support/scenario.ts';

/** Kim acks and silences the alert of a lost guest, and then its hypervisor's alert takes over. */
function hypervisorDies(severity) {
  const s = new Scenario({ rules: { 'agent-lost': { after: '1m', severity } } });
  for (let n = 0; n < 8; n++) s.serving(`shop/${n}`, n < 4 ? 'c1' : 'c2');
  const shop = s.juju.model('shop');
  s.run('3m', (minute) => minute === 3 && shop.connected('0', false)).run('1m');
  const [guest] = s.alerts;
  const desk = new Desk('slack');
  for (const change of s.changes.splice(0)) desk.take(change);
  desk.hush(guest).wait('1m');
  for (const n of ['1', '2', '3']) shop.connected(n, false);
  s.run('10m');
  for (const change of s.changes) desk.take(change);
  expect(s.ended).toEqual(['agent-lost shop/0: superseded']);
  expect(s.open).toEqual(['host-down c1']);
  return { desk, host: s.alert };
}

test('an equally critical successor has the ack, and is announced in spite of the silence', () => {
  const { desk, host } = hypervisorDies('critical');
  expect(desk.outbox.acks.of(host)).toMatchObject({ author: 'kim' });
  expect(desk.wait('10h').filter((one) => one.endsWith(host.id))).toEqual([`opened ${host.id}`]);
});

test('a worse one has neither', () => {
  const { desk, host } = hypervisorDies('warning');
  expect(desk.outbox.acks.of(host)).toBeUndefined();
});

test.each([
  ['one that somebody has already', {}, 'sam'],
  ['a new failure, from one that was there at the first poll', { preexisting: true }, undefined],
])('it does not pass to %s', (_, fields, author) => {
  const desk = new Desk('slack').alert('unit', fields).alert('machine');
  desk.log({ type: 'acknowledged', alert: 'unit', author: 'kim', comment: '' });
  if (author) desk.log({ type: 'acknowledged', alert: 'machine', author, comment: '' });
  desk.alert('unit', { resolvedAt: '2026', endReason: 'superseded', supersededBy: 'machine' });
  expect(desk.outbox.acks.of(desk.outbox.tracked.get('machine').alert)?.author).toBe(author);
});

describe('a thread whose successor chat never hears of', () => {
  const supersede = (desk, old, id, fields) =>
    desk
      .alert(id, { incident: 'a', severity: 'warning', ...fields })
      .alert(old, { resolvedAt: iso(desk.now), endReason: 'superseded', supersededBy: id });
  /** Lets hours pass as the alerter does, which drops what it no longer needs. */
  const hours = (desk, length) =>
    Array.from({ length }).flatMap(() => {
      desk.outbox.prune([desk.sender]);
      return desk.wait('1h');
    });
  /** `a` was told an hour before nine quiet hours, of which one has passed. */
  function night(type = 'slack') {
    const desk = new Desk(type);
    const window = { match: { severity: 'warning' }, cron: '0 22 * * *', for: '9h' };
    desk.now = Date.parse('2027-01-01T21:00Z');
    desk.policy = tuningOf(tuningSchema.parse({ maintenance: [window] }));
    desk.configure().alert('a', { severity: 'warning' }).wait('2h');
    return desk;
  }

  test.each(['recovered', 'retired'])('ends after a window in which the last was %s', (how) => {
    const desk = night();
    expect(hours(supersede(desk, 'a', 'b'), 2)).toEqual([]);
    expect(hours(supersede(desk, 'b', 'c'), 2)).toEqual([]);
    expect(hours(desk.end('c', how), 3)).toEqual([]);
    expect(hours(desk, 5)).toEqual(['closed a']);
    expect(desk.sent.at(-1).thread).toBe('thread 0');
    expect(cardOf(desk.sent.at(-1)).title).toMatch(/^ENDED/);
    expect(desk.outbox.tracked.size).toBe(0);
  });

  test('does not, if the successor outlasts the window and tells its own end', () => {
    const desk = night();
    expect(hours(supersede(desk, 'a', 'b'), 9)).toEqual(['joined b', 'reminder b']);
    expect(hours(desk.end('b'), 4)).toEqual(['recovered b']);
    expect(desk.outbox.tracked.size).toBe(0);
  });

  test('ends when a successor that was routed elsewhere does', () => {
    const desk = new Desk('slack', { match: { severity: 'warning' } });
    desk.alert('a', { severity: 'warning' }).wait('1m');
    expect(hours(supersede(desk, 'a', 'b', { severity: 'critical' }), 3)).toEqual([]);
    expect(desk.end('b').wait('1m')).toEqual(['closed a']);
  });

  test('is no matter for a pager, which is told at once', () => {
    const desk = night('pagerduty');
    expect(hours(supersede(desk, 'a', 'b'), 1)).toEqual(['closed a']);
    expect(hours(desk.end('b'), 9)).toEqual([]);
  });
});
