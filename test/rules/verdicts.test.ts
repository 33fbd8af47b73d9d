import { matches } from '@stallwatch/core';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

function withUnit() {
  const s = new Scenario().running('prod/0', 'oak');
  const prod = s.juju.model('prod').addUnit('db/0', '0').workload('db/0', 'active');
  return { s: s.run('2m'), prod };
}

/** A service with `size` healthy replicas on node c1. */
function withService(size = 1) {
  const s = new Scenario();
  const node = s.nomad.addNode('c1');
  const job = s.nomad.addJob('web');
  s.nomad.deploy(job, size, { HealthyAllocs: size }).deployment.Status = 'successful';
  const allocations = Array.from({ length: size }, (_, slot) => s.nomad.place(job, slot));
  return { s: s.run('2m'), node, job, allocations };
}

describe('whose alert it is', () => {
  test('a host that fails for its next tenant has a new alert', () => {
    const s = new Scenario().deploying('dev/1', 'maple');
    s.maas.set('maple', 'Failed deployment');
    s.run('3m').juju.model('dev').removeMachine('1');
    s.deploying('prod/9', 'maple').maas.set('maple', 'Failed deployment');
    expect([s.run('3m').open, s.ended]).toEqual([
      ['provider-failed prod/9'],
      ['provider-failed dev/1: retired'],
    ]);
    expect(s.alert.incident).toBe(s.alert.id);
  });

  test('an alert learns its model when the orchestrator answers late', () => {
    const s = new Scenario({}, { fresh: true }).deploying('staging/1', 'maple');
    s.maas.set('maple', 'Failed deployment');
    const { id } = s.run('3m', undefined, ['maas']).alert;
    expect(s.run('1m').alerts).toMatchObject([
      { id, subject: { name: 'staging/1', scope: 'staging' } },
    ]);
  });

  test('an orphan belongs to the model that it was made for', () => {
    const s = new Scenario().running('staging/0', 'elm').running('staging/1', 'oak').run('2m');
    s.juju.model('staging').removeMachine('1');
    expect(s.run('70m').open).toEqual(['instance-orphaned oak']);
    expect(matches({ model: 'staging' }, s.alert)).toBe(true);
  });
});

describe('trouble that must be heard of', () => {
  test('a node that is called ready, whose server is off and whose heartbeats have stopped', () => {
    const s = new Scenario();
    const id = s.openstack.create('c1');
    s.openstack.set(id, 'ACTIVE');
    s.nomad.addNode('c1');
    s.agents.set('c1', {}).set('bastion', {});
    s.run('3m').openstack.set(id, 'SHUTOFF');
    s.agents.delete('c1');
    expect(s.run('10m').alerts).toMatchObject([{ subject: { name: 'c1' }, severity: 'critical' }]);
  });

  test.each([
    (n) => `waiting for pod db-7d9f8b6c5d-x${n}k2p`,
    (n) => `request req-${`${n}`.padStart(8, 'a')}-1111-2222-3333-444455556666 is pending`,
  ])('a message with a new id at each poll is no progress, and no revision (%#)', (message) => {
    const { s, prod } = withUnit();
    const tell = (n) => prod.workload('db/0', 'waiting', message(n % 10));
    expect(s.run('90m', tell).open).toEqual(['workload-stalled db/0']);
    const { length } = s.changes;
    expect(s.run('20m', tell).changes).toHaveLength(length);
  });

  test.each([
    [
      'workload-stalled db/0',
      (prod) => prod.workload('db/0', 'active', '', ['executing', 'running stop hook']),
    ],
    ['workload-failed prod/0', (prod) => (prod.machine('0')['agent-status'].status = 'error')],
    ['workload-stalled db', (prod) => (prod.applications.db.status.status = 'blocked')],
    ['operation-stalled prod', (prod) => prod.setStatus('busy', 'migrating: importing model')],
    ['control-plane-impaired prod', (prod) => prod.setStatus('error', 'cannot reach the cloud')],
  ])('%s, while all else looks well', (alert, begin) => {
    const { s, prod } = withUnit();
    begin(prod);
    expect(s.run('130m').open).toEqual([alert]);
  });

  test('a system job that runs nowhere', () => {
    const { s } = withService();
    s.nomad.addJob('logs', { Type: 'system' });
    expect(s.run('20m').alerts).toMatchObject([
      { rule: 'replicas-missing', summary: 'logs runs nowhere.' },
    ]);
  });
});

describe('false alarms and false recoveries', () => {
  test('a drained node that returns is given time for its first heartbeat', () => {
    const s = new Scenario();
    const node = s.nomad.addNode('c1');
    s.agents.set('c1', {}).set('bastion', {});
    s.run('3m').agents.delete('c1');
    Object.assign(node, { Status: 'down', SchedulingEligibility: 'ineligible' });
    s.run('1h');
    const before = s.alerts.length;
    Object.assign(node, { Status: 'ready', SchedulingEligibility: 'eligible' });
    s.run('1m').agents.set('c1', {});
    expect(s.run('10m').alerts).toHaveLength(before);
  });

  test("a new machine is not stalled because the orchestrator's clock is behind", () => {
    const s = new Scenario();
    s.juju.now = () => s.now - 5 * 3_600_000;
    s.juju.model('prod');
    expect(s.run('1m').deploying('prod/0', 'oak').run('10m').alerts).toEqual([]);
  });

  test('an empty list of machines ends no alert, and loses no machine', () => {
    const s = new Scenario().deploying('prod/9', 'elm');
    for (const n of [0, 1, 2]) s.running(`prod/${n}`, `node${n}`);
    s.maas.set('elm', 'Failed deployment');
    s.run('3m').maas.machines.clear();
    expect([s.run('10m').open, s.ended]).toEqual([
      ['provider-failed prod/9', 'source-unreachable maas'],
      [],
    ]);
  });

  test('nor does an empty list of jobs', () => {
    const { s, job } = withService();
    s.nomad.block(job, { DimensionExhausted: { memory: 1 } });
    s.run('20m').nomad.lists.jobs = [];
    expect([s.run('10m').open, s.ended]).toEqual([
      expect.arrayContaining(['placement-blocked web']),
      [],
    ]);
  });

  test('nor an application that comes as only an error', () => {
    const { s, prod } = withUnit();
    prod.workload('db/0', 'error', 'hook failed: "install"');
    s.run('15m');
    prod.applications.db = { err: { message: 'charm not found' } };
    expect([s.run('10m').open, s.ended]).toEqual([
      expect.arrayContaining(['workload-failed db/0']),
      [],
    ]);
  });
});

describe('weight and words', () => {
  test('a service is critical soon after its last replica has gone, and not while one is left', () => {
    const { s, job, allocations } = withService(2);
    allocations[0].ClientStatus = 'lost';
    s.nomad.block(job, { DimensionExhausted: { memory: 1 } });
    expect(s.run('20m').alerts).toMatchObject([{ severity: 'warning' }]);
    allocations[1].ClientStatus = 'lost';
    expect(s.run('3m').alerts).toMatchObject([{ severity: 'critical' }]);
  });

  test('a rollback that worked is a warning, which says that the change did not ship', () => {
    const { s, job } = withService();
    Object.assign(s.nomad.deploy(job, 1, { HealthyAllocs: 0 }).deployment, {
      Status: 'failed',
      StatusDescription: 'Failed due to unhealthy allocations - rolling back to job version 0',
      JobVersion: 1,
    });
    Object.assign(s.nomad.deploy(job, 1, { HealthyAllocs: 1 }).deployment, {
      Status: 'successful',
      JobVersion: 2,
    });
    expect(s.run('1m').alerts).toMatchObject([
      {
        rule: 'deployment-failed',
        severity: 'warning',
        summary: expect.stringMatching(/rolled back|not ship/),
      },
    ]);
  });

  test('a dead node lists the replicas that were lost with it, and none that ended earlier', () => {
    const { s, node, allocations } = withService();
    s.nomad.place(s.nomad.addJob('old', { Stop: true }), 0, {
      ClientStatus: 'failed',
      DesiredStatus: 'stop',
    });
    s.run('1h');
    node.Status = 'down';
    Object.assign(allocations[0], { ClientStatus: 'lost', DesiredStatus: 'stop' });
    expect(s.run('10m').alerts.find(({ rule }) => rule === 'agent-lost').affected).toEqual([
      'web.app[0]',
    ]);
  });

  test('a job whose only node is drained is not told to add capacity', () => {
    const { s, node, job } = withService();
    node.SchedulingEligibility = 'ineligible';
    s.nomad.block(job, { NodesEvaluated: 0 });
    const { cause, suggestion } = s.run('20m').alert;
    expect(`${cause} ${suggestion}`).not.toMatch(/add capacity/i);
    expect(suggestion).toContain('eligibility -enable');
  });
});

describe('advice', () => {
  test.each([
    ['east', '-m east:admin/prod '],
    [undefined, /-m [\da-f-]{36} /],
  ])('cannot act on the wrong controller, when its name is %s', (controller, model) => {
    const { s, prod } = withUnit();
    s.juju.controller = controller;
    prod.workload('db/0', 'error', 'hook failed: "install"');
    for (const line of s.run('15m').alert.suggestion.split('\n')) expect(line).toMatch(model);
    expect(s.alert.suggestion).toMatch(/debug-log .* --no-tail/);
  });

  test('does not retry a machine that has an instance', () => {
    const s = new Scenario();
    s.juju.model('prod').addMachine('0').instance('0', 'pending', '', 'i-1').giveUp('0', 'boom');
    expect(s.run('5m').alert.suggestion).not.toContain('retry-provisioning');
  });

  test('on Kubernetes, is about pods', () => {
    const s = new Scenario();
    s.tamper = (_, data) => JSON.parse(JSON.stringify(data).replaceAll('"iaas"', '"caas"'));
    s.juju.model('k8s').addUnit('db/0', '0').workload('db/0', 'active').unit('db/0').machine = '';
    s.run('2m').juju.model('k8s').workload('db/0', 'unknown', '', ['lost', '']);
    expect(s.run('20m').alert.suggestion).toContain('kubectl -n k8s');
    expect(s.alert.suggestion).not.toMatch(/systemctl|remove-unit/);
  });

  test("restarts a machine's agent under either of its names", () => {
    const { s, prod } = withUnit();
    s.agents.set('oak', {});
    prod.connected('0', false);
    expect(s.run('10m').alert.suggestion).toContain('juju*d-machine-0');
  });
});
