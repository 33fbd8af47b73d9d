import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

const fresh = () => new Scenario({}, { fresh: true });

/** Changes one source's replies from now on. */
function tamper(s, name, change) {
  s.tamper = (source, data) => {
    if (source === name) change(data);
    return data;
  };
  return s;
}

describe('a MAAS key that sees only free machines', () => {
  function limited() {
    const s = fresh();
    s.maas.admin = false;
    s.maas.add('alder');
    return tamper(s, 'maas', (data) => {
      Object.assign(data, {
        agentNames: {},
        machines: data.machines.filter(({ owner }) => !owner),
      });
    }).run('1m');
  }

  test('does not miss the one that Juju takes', () => {
    expect(limited().running('prod/0', 'alder').run('20m').alerts).toEqual([]);
  });

  test('still misses one that was released from under Juju, when another user takes it', () => {
    const s = limited().running('prod/0', 'alder').run('1m');
    s.juju.model('prod').connected('0', false);
    s.maas.set('alder', 'Ready');
    s.run('6m').maas.machine('alder').owner = 'bob';
    expect(s.run('10m').alerts).toMatchObject([{ rule: 'instance-missing', resolvedAt: null }]);
  });
});

describe('instance-orphaned', () => {
  test('stays quiet on a model that has migrated to another controller', () => {
    const s = new Scenario().running('controller/0', 'anchor').running('prod/0', 'alder').poll();
    s.juju.models.delete('prod');
    s.maas.machine('alder').owner_data['juju-controller-uuid'] = 'another';
    expect(s.run('35m').alerts).toEqual([]);
  });

  test.each([
    ['machine', ({ models }) => (models[1].status.machines[0] = 7)],
    ['model summary', ({ models }) => (models[1].summary.status = 7)],
    ['model without an id', ({ models }) => (models[1] = 7)],
  ])('waits while a malformed %s may be what claims the instance', (_, spoil) => {
    const s = fresh().running('controller/0', 'anchor').running('prod/0', 'alder');
    s.maas.add('stray');
    s.maas.deploy('stray', s.juju.tags('prod', '9')).set('stray', 'Deployed');
    expect(tamper(s, 'juju', spoil).run('35m').alerts).toEqual([]);
    expect(tamper(s, 'juju', () => {}).run('30m').open).toEqual(['instance-orphaned stray']);
  });

  test('does not recover because a machine has become malformed', () => {
    const s = new Scenario().running('prod/0', 'alder').running('prod/1', 'birch').poll();
    s.juju.model('prod').removeMachine('1');
    tamper(s.run('30m'), 'juju', ({ models }) => (models[0].status.machines[0] = 7));
    expect(s.run('5m').open).toEqual(['instance-orphaned birch']);
  });
});

describe('a malformed Nomad record', () => {
  test.each([[{ TaskStates: 7 }], [{ JobID: 7 }]])('is no missing replica: %j', (damage) => {
    const s = new Scenario();
    const job = s.nomad.addJob('web');
    s.nomad.deploy(job, 1, { HealthyAllocs: 1 }).deployment.Status = 'successful';
    const allocation = s.nomad.place(job, 0);
    s.poll();
    Object.assign(allocation, damage);
    expect(s.run('20m').alerts).toEqual([]);
    s.nomad.lists.allocations = [];
    expect(s.run('15m').open).toEqual(['replicas-missing web']);
  });

  test.each([[{ FailedTGAllocs: 7 }], [{ JobID: 7 }]])('unblocks no job: %j', (damage) => {
    const s = new Scenario();
    const job = s.nomad.addJob('web', { JobSummary: { Summary: { app: { Queued: 1 } } } });
    const evaluation = s.nomad.block(job, {});
    s.run('5m');
    Object.assign(evaluation, damage);
    expect(s.run('5m').open).toEqual(['placement-blocked web']);
    evaluation.Status = 'complete';
    s.nomad.place(job, 0);
    expect(s.run('2m').ended).toEqual(['placement-blocked web: recovered']);
  });
});

describe('what the first poll could not read', () => {
  const marks = (s) => s.alerts.map(({ rule, preexisting }) => [rule, preexisting]);

  function withUnreadModel() {
    const s = fresh();
    const prod = s.juju.model('prod').addMachine('0').giveUp('0', 'no');
    prod.fault = { error: 'timeout' };
    return { s, prod };
  }

  test('has its own first read, after which trouble is news', () => {
    const { s, prod } = withUnreadModel();
    s.run('1m').now += 30_000;
    prod.fault = undefined;
    s.run('2m').now += 30_000;
    prod.fault = { error: 'timeout' };
    s.poll().now += 30_000;
    prod.addMachine('1').giveUp('1', 'no').fault = undefined;
    expect(marks(s.run('1m'))).toEqual([
      ['provisioning-failed', true],
      ['provisioning-failed', false],
    ]);
  });

  test('does not bring up a failure that was made up for long ago', () => {
    const s = fresh();
    const job = s.nomad.addJob('web');
    s.nomad.deploy(job, 0).deployment.Status = 'failed';
    s.nomad.deploy(job, 1).deployment.Status = 'successful';
    s.nomad.place(job, 0);
    const unread = {
      jobs: [],
      deployments: [],
      namespaces: [{ name: 'default', error: 'timeout' }],
    };
    tamper(s, 'nomad', (data) => Object.assign(data, unread)).poll().now += 60_000;
    expect(tamper(s, 'nomad', () => {}).run('5m').alerts).toEqual([]);
  });

  test('is itself preexisting, but a longer outage of the whole source is news', () => {
    const { s } = withUnreadModel();
    s.run('5m').outages.set('juju', 'timeout');
    s.run('1m').outages.clear();
    expect(marks(s.run('5m'))).toEqual([['source-unreachable', true]]);
    s.outages.set('juju', 'timeout');
    expect(s.run('3m').alerts).toMatchObject([
      { preexisting: true, endReason: 'superseded' },
      { preexisting: false, resolvedAt: null },
    ]);
  });
});

test('a deployment that fails after a preexisting failure is news, and inherits no ack', () => {
  const s = fresh();
  const job = s.nomad.addJob('web');
  s.nomad.deploy(job, 1).deployment.Status = 'failed';
  s.run('5m').now += 60_000;
  s.nomad.deploy(job, 1).deployment.Status = 'failed';
  expect(s.run('5m').alerts).toMatchObject([
    { preexisting: true, endReason: 'superseded', supersededBy: s.alert.id },
    { rule: 'deployment-failed', preexisting: false, resolvedAt: null },
  ]);
  expect(s.changes.flatMap(({ inherits = [] }) => inherits)).toEqual([]);
});
