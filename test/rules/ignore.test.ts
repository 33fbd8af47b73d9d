import { tuningOf, tuningSchema } from '@stallwatch/app';
import { expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

/** A job whose deployment stalls because it cannot be placed. */
function blockedIn(namespace, settings) {
  const s = new Scenario(settings);
  s.nomad.addNode('c1');
  const job = s.nomad.addJob('web', { Namespace: namespace });
  s.nomad.deploy(job, 1);
  s.nomad.block(job, { DimensionExhausted: { memory: 1 } });
  return s.run('1h');
}

test('a rule that is turned off hands its trouble to the next, and one that is ignored does not', () => {
  const off = { rules: { 'placement-blocked': { enabled: false } } };
  expect(blockedIn('staging', off).open).toEqual(['deployment-stalled staging/web']);
  for (const match of [
    { namespace: 'staging' },
    { namespace: 'staging', rule: 'placement-blocked' },
  ]) {
    expect(blockedIn('staging', { ignore: [match] }).alerts).toEqual([]);
    expect(blockedIn('shop', { ignore: [match] }).open).toEqual(['placement-blocked shop/web']);
  }
});

test('what runs on an ignored machine gets no alert in its place', () => {
  const s = new Scenario({ ignore: [{ name: 'oak' }] }).running('prod/0', 'oak');
  const prod = s.juju.model('prod').addUnit('db/0', '0').workload('db/0', 'active');
  s.run('2m');
  prod.connected('0', false).workload('db/0', 'unknown', '', ['lost', '']);
  expect([s.run('1h').alerts, [...s.fold.engine.pending()].flat()]).toEqual([[], []]);
});

test('a dead hypervisor is not ignored for one of its guests', () => {
  const s = new Scenario({ ignore: [{ name: 'shop/0' }] }, { fresh: true });
  s.openstack.admin = true;
  for (const n of [0, 1, 2, 3]) s.serving(`shop/${n}`, n < 3 ? 'c1' : 'c2');
  s.run('3m').openstack.silentHosts.add('c1');
  for (const n of ['0', '1', '2']) s.juju.model('shop').connected(n, false);
  expect(s.run('10m').open).toEqual(['host-down c1']);
});

test('an open alert is retired when it comes to be ignored, and opens anew when it no longer is', () => {
  const s = blockedIn('staging', {});
  const configure = (settings) =>
    s.send({ type: 'configured', policy: tuningOf(tuningSchema.parse(settings)) }).run('1m');
  expect(configure({ ignore: [{ name: 'staging/*' }] }).ended).toEqual([
    'placement-blocked staging/web: retired',
  ]);
  expect(s.open).toEqual([]);
  expect(configure({}).open).toEqual(['placement-blocked staging/web']);
});

test.each([{}, { rule: 'agent-lots' }, { severity: 'warning' }])('%j is refused', (match) => {
  expect(tuningSchema.safeParse({ ignore: [match] }).success).toBe(false);
});
