import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

const inUse = () => new Scenario().running('prod/0', 'alder').run('1m');

function power(s, state) {
  s.maas.machine('alder').power_state = state;
  return s;
}

function beating(s) {
  // A second machine keeps the gateway reporting.
  s.agents.set('alder', {}).set('other', {});
  return s.run('1m');
}

describe('power-control-lost', () => {
  test('fires when a BMC has not answered for 30m, and resolves after as long', () => {
    const s = power(inUse(), 'error');
    s.maas.machine('alder').status_message = "Failed to query node's BMC - Login failed.";
    expect(s.run('29m').open).toEqual([]);
    expect(s.run('1m').alert).toMatchObject({
      rule: 'power-control-lost',
      severity: 'warning',
      cause: expect.stringContaining('Login failed'),
      suggestion: expect.stringContaining('query-power-state'),
    });
    expect(power(s, 'on').run('29m').ended).toEqual([]);
    expect(s.run('1m').ended).toEqual(['power-control-lost prod/0: recovered']);
  });

  test('stays quiet on a query that fails now and then', () => {
    const s = inUse();
    s.run('2h', (minute) => power(s, minute % 10 ? 'on' : 'error'));
    expect(s.alerts).toEqual([]);
  });

  test('stays quiet on a machine that somebody marked broken', () => {
    const s = new Scenario();
    s.maas.add('alder', { status: 8, power_state: 'error' });
    expect(s.run('1h').alerts).toEqual([]);
  });

  test.each([
    ['is connected', inUse],
    ['is beating', () => beating(inUse())],
  ])('gives one warning for a BMC that flickers about a machine that %s', (_, start) => {
    const s = start();
    for (const between of ['on', 'error', 'on'])
      power(power(s, 'off').run('10m'), between).run('20m');
    expect(s.alerts).toMatchObject([
      { rule: 'power-control-lost', severity: 'warning', resolvedAt: null },
    ]);
  });

  test('hides neither a lost agent nor a unit in trouble', () => {
    const s = power(beating(inUse()), 'off').run('10m');
    s.juju.model('prod').addUnit('db/0', '0');
    expect(s.run('31m').open).toEqual(['power-control-lost prod/0', 'workload-stalled db/0']);
    s.juju.model('prod').connected('0', false);
    expect(s.run('5m').open).toEqual(['agent-lost prod/0']);
  });

  test('does not hide heartbeats that stopped long before', () => {
    const s = beating(inUse());
    s.agents.delete('alder');
    power(s.run('20m'), 'off').run('20m');
    expect(s.alerts).toMatchObject([{ rule: 'agent-lost', resolvedAt: null }]);
  });
});

describe('a machine that really is off', () => {
  test('pages once its agent is lost, though its BMC had been wrong', () => {
    const s = power(inUse(), 'off').run('10m');
    s.juju.model('prod').connected('0', false);
    expect(s.run('5m').alert).toMatchObject({ rule: 'instance-missing', severity: 'critical' });
    expect(s.ended).toEqual(['power-control-lost prod/0: superseded']);
  });

  test('pages when its heartbeats stop, though the orchestrator has not noticed', () => {
    const s = power(beating(inUse()), 'off');
    s.agents.delete('alder');
    expect(s.run('8m').alerts).toMatchObject([{ rule: 'instance-missing', severity: 'critical' }]);
  });

  test('does not recover because its BMC stops answering', () => {
    const s = power(inUse(), 'off');
    s.juju.model('prod').connected('0', false);
    power(s.run('6m'), 'error').run('40m');
    expect(s.alerts).toMatchObject([{ rule: 'instance-missing', resolvedAt: null }]);
  });
});
