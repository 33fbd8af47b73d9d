import { expect, test } from 'vitest';
import { Desk } from '../support/desk.ts';
import { during, Product } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';

const incident = { id: 'a', severity: 'critical' };

function acknowledged() {
  const desk = new Desk('webhook', { remindEvery: '1h' }).alert('a').alert('b', { incident: 'a' });
  const ack = (alert, author) =>
    desk.log({ type: 'acknowledged', alert, incident, author, comment: '' });
  desk.wait('1m');
  expect(ack('a', 'kim').wait('2h')).toEqual(['acknowledged a,b']);
  return { desk, ack };
}

test('a handover, through any alert of the incident, is announced under an id of its own', () => {
  const { desk, ack } = acknowledged();
  expect(ack('a', 'kim').wait('1m')).toEqual([]);
  expect(ack('b', 'sam').wait('1m')).toEqual(['acknowledged a,b']);
  const [first, second] = desk.sent.slice(-2);
  expect(second.acks).toMatchObject({ a: { author: 'sam' }, b: { author: 'sam' } });
  expect(second.id).not.toBe(first.id);
});

test('once an ack is undone the reminders resume, until the next', () => {
  const { desk, ack } = acknowledged();
  desk.log({ type: 'unacknowledged', alert: 'b', incident: 'a', author: 'sam' });
  expect(desk.wait('30m')).toEqual(['reminder a,b']);
  expect(ack('a', 'kim').wait('2h')).toEqual(['acknowledged a,b']);
});

test('the command says whom an ack was taken from, and can undo it', async () => {
  const s = new Scenario().deploying('prod/1', 'alder').run('1m');
  s.maas.set('alder', 'Failed deployment');
  const product = during(new Product());
  await product.command([
    'replay',
    product.write('r', s.run('3m').lines.join('\n')),
    '--data-dir',
    'D',
  ]);
  const ack = (...args) => product.command(['ack', s.alert.id, '--data-dir', 'D', ...args]);
  const unclaimed = () => product.json('incidents', '--unclaimed', '--data-dir', 'D');
  expect((await ack('--author', 'kim')).stderr).toBe('');
  expect((await ack('--author', 'sam')).stderr).toContain('kim had it until now');
  expect(await unclaimed()).toEqual([]);
  expect((await ack('--undo')).stdout).toContain('sam no longer has incident');
  expect(await unclaimed()).toHaveLength(1);
});
