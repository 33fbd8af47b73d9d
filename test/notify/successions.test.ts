// An ack passes to the alert that takes over, also where that is another subject's.
import { expect, test } from 'vitest';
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
