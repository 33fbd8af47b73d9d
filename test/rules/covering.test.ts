import { Fold } from '@stallwatch/rules';
import { VENDORS } from '@stallwatch/sources';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

const viaJson = (value) => JSON.parse(JSON.stringify(value));

/** The scenario gives the same alerts with a restart before every event. */
function expectToSurviveRestarts(s) {
  let fold = new Fold('default', VENDORS);
  const changes = s.events.flatMap((event) => {
    fold = new Fold('default', VENDORS, viaJson(fold.save()));
    return fold.apply(event);
  });
  expect(viaJson(changes)).toEqual(viaJson(s.changes));
}

describe('trouble with no alert, on a witness that cannot be read', () => {
  test('stops covering the units on the machine, and its agent', () => {
    const s = new Scenario().deploying('prod/0', 'alder').run('2m');
    s.outages.set('maas', '401');
    const prod = s.deployed('prod/0', 'alder').juju.model('prod').addUnit('db/0', '0');
    prod.workload('db/0', 'error', 'hook failed: "install"');
    expect(s.run('10m').open).toEqual(['source-unreachable maas', 'workload-failed db/0']);
    prod.connected('0', false);
    expect(s.run('5m').open).toEqual(['agent-lost prod/0', 'source-unreachable maas']);
    expectToSurviveRestarts(s);
  });

  test('goes on covering through a failed poll or two, and no longer', () => {
    const s = new Scenario().running('prod/0', 'alder').poll();
    s.maas.machine('alder').status = 17; // Entering rescue mode
    s.juju.model('prod').connected('0', false);
    s.run('6m').outages.set('maas', 'timeout');
    s.run('2m').outages.clear();
    expect(s.run('3m').alerts).toEqual([]);
    s.outages.set('maas', 'timeout');
    expect(s.run('3m').open).toEqual(['agent-lost prod/0', 'source-unreachable maas']);
    expectToSurviveRestarts(s);
  });
});

describe('many losses together', () => {
  test('cover their stragglers, and no loss that came long before or after', () => {
    const s = new Scenario();
    const nodes = [...'0123456789'].map((n) => s.nomad.addNode(`n${n}`));
    const lose = (numbers, duration) => {
      for (const n of numbers) nodes[n].Status = 'down';
      return s.run(duration);
    };
    lose('9', '15m');
    lose('01234', '4m');
    lose('5', '4m');
    lose('6', '15m');
    expect(lose('7', '5m').open).toEqual([
      'agent-lost n7',
      'agent-lost n9',
      'control-plane-impaired nomad',
    ]);
    expect(s.ended).toEqual([]);
    expect(s.alerts[1].affected.toSorted()).toEqual([...'0123456'].map((n) => `n${n}`));
    expectToSurviveRestarts(s);
  });

  test('cover the units on those machines', () => {
    const s = new Scenario();
    for (const n of '01234') s.running(`prod/${n}`, `teak-${n}`);
    const prod = s.juju.model('prod').addUnit('db/0', '0').workload('db/0', 'active');
    s.run('20m');
    for (const n of '012') prod.connected(n, false);
    prod.workload('db/0', 'unknown', '', ['lost', '']);
    expect(s.run('10m').open).toEqual(['control-plane-impaired prod']);
  });

  test('of heartbeats leave an older silence its own alert', () => {
    const s = new Scenario();
    for (const n of '0123456') s.agents.set(`host-${n}`, {});
    s.poll().agents.delete('host-6');
    s.run('20m');
    for (const n of '0123') s.agents.delete(`host-${n}`);
    expect(s.run('10m').open).toEqual(['agent-lost host-6', 'source-unreachable heartbeats']);
  });
});

test("a lost Nomad agent does not cover a Juju unit's failure on the same machine", () => {
  const s = new Scenario().running('prod/0', 'alder');
  const prod = s.juju.model('prod').addUnit('db/0', '0').workload('db/0', 'active');
  s.nomad.addNode('alder').Status = 'down';
  expect(s.run('5m').alert.affected).toEqual([]);
  prod.workload('db/0', 'error', 'hook failed: "install"');
  expect(s.run('10m').open).toEqual(['agent-lost prod/0', 'workload-failed db/0']);
});

describe('once a machine is given up', () => {
  function lost() {
    const s = new Scenario().running('prod/0', 'alder').poll();
    return { s, prod: s.juju.model('prod').connected('0', false) };
  }

  test('its alert does not wait for its disks to be erased', () => {
    const { s, prod } = lost();
    s.run('5m').maas.set('alder', 'Disk erasing');
    prod.removeMachine('0');
    expect(s.run('2m').ended).toEqual(['agent-lost prod/0: retired']);
  });

  test('it stays missing when a person deploys it again', () => {
    const { s, prod } = lost();
    s.maas.set('alder', 'Ready');
    s.run('5m').maas.machine('alder').owner = 'bob';
    s.maas.set('alder', 'Deployed');
    expect(s.run('10m').alerts).toMatchObject([
      { rule: 'instance-missing', summary: expect.stringContaining('for bob'), resolvedAt: null },
    ]);
    prod.removeMachine('0');
    expect(s.run('2m').ended).toEqual(['instance-missing prod/0: retired']);
  });

  test('a drained Nomad node that is shut down owes no heartbeats', () => {
    const s = new Scenario();
    const node = s.nomad.addNode('worker');
    s.agents.set('worker', {});
    s.poll().agents.clear();
    const drained = { SchedulingEligibility: 'ineligible', LastDrain: { Status: 'complete' } };
    Object.assign(node, { Status: 'down', ...drained });
    expect(s.run('10m').alerts).toEqual([]);
  });
});

test('deleting a failed server is not suggested while it sends heartbeats', () => {
  const s = new Scenario();
  s.openstack.set(s.openstack.create('db1'), 'ERROR', { fault: 'live migration failed' });
  expect(s.run('1m').alert.suggestion).toContain('server delete');
  s.agents.set('db1', {});
  expect(s.run('1m').alert.suggestion).not.toContain('server delete');
});
