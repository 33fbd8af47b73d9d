import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

const times = (n, action) => Array.from({ length: n }, (_, index) => action(index));

describe('a node that is released as soon as it fails', () => {
  /** The next tenant has it by the next poll, so some other rule is always pending on it. */
  function failFor(s, n) {
    s.deploying(`ci/${n}`, 'rowan').run('8m').maas.set('rowan', 'Failed deployment');
    s.poll().now += 30_000;
    s.juju.model('ci').removeMachine(`${n}`);
  }

  test('has one alert from its third failure, whoever has it, until it comes up', () => {
    const s = new Scenario();
    times(2, (n) => failFor(s, n));
    expect(s.alerts).toEqual([]);
    times(4, (n) => failFor(s, n + 2));
    expect(s.alerts).toMatchObject([{ rule: 'flapping', resolvedAt: null }]);
    expect(s.running('ci/9', 'rowan').run('3m').open).toEqual([]);
  });

  test('has none of its own if each failure had one', () => {
    const s = new Scenario({ rules: { 'provider-failed': { after: '0s' } } });
    times(4, (n) => failFor(s, n));
    expect(s.run('5m').alerts.filter(({ rule }) => rule === 'flapping')).toEqual([]);
  });

  test('has none if it works in between', () => {
    const s = new Scenario();
    times(6, (n) => {
      failFor(s, 2 * n);
      s.running(`ci/${2 * n + 1}`, 'rowan').run('2m');
      s.juju.model('ci').removeMachine(`${2 * n + 1}`);
    });
    expect(s.alerts).toEqual([]);
  });
});

describe('a unit', () => {
  function withUnit() {
    const s = new Scenario().running('prod/0', 'oak');
    const prod = s.juju.model('prod').addUnit('db/0', '0').workload('db/0', 'active');
    const stay = (length, ...status) => prod.workload('db/0', ...status) && s.run(length);
    return { s: s.run('2m'), stay };
  }
  const FAILED = ['error', 'hook failed: "update-status"'];

  test('that fails and heals three times in an hour has an alert, for an hour', () => {
    const { s, stay } = withUnit();
    times(3, () => [stay('2m', ...FAILED), stay('8m', 'active')]);
    expect(s.open).toEqual(['flapping db/0']);
    expect(s.run('1h').ended).toEqual(['flapping db/0: recovered']);
  });

  test('whose hook succeeds at its fourth try has none', () => {
    const { stay } = withUnit();
    const running = ['active', '', ['executing', 'running update-status hook']];
    times(3, () => [stay('1m', ...FAILED), stay('1m', ...running)]);
    expect(stay('20m', 'active').alerts).toEqual([]);
  });

  test('that runs the same hooks back to back is stalled, and one that rests between them is not', () => {
    const { s, stay } = withUnit();
    const hook = (name) => stay('1m', 'active', '', ['executing', `running ${name} hook`]);
    times(40, () => [hook('update-status'), stay('0m', 'active')]);
    expect(s.alerts).toEqual([]);
    times(20, () => [hook('config-changed'), hook('update-status')]);
    expect(s.open).toEqual(['workload-stalled db/0']);
  });
});

test('three servers that fail on one hypervisor, and are deleted at once, are its trouble', () => {
  const s = new Scenario();
  s.openstack.admin = true;
  s.serving('shop/0', 'compute-1');
  times(3, (n) => {
    const id = s.openstack.create(`ci-${n}`);
    s.openstack.place(id, 'compute-1').set(id, 'ERROR', { fault: 'no space left' });
    s.poll().now += 30_000;
    s.openstack.servers.delete(id);
    s.run('5m');
  });
  expect(s.open).toEqual(['flapping compute-1']);
});
