import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

describe('instance-missing', () => {
  test.each([
    ['released', (s) => s.maas.set('larch', 'Ready')],
    ['deleted', (s) => s.maas.machines.delete('larch')],
    ['powered off', (s) => (s.maas.machine('larch').power_state = 'off')],
  ])(
    "fires on an instance %s behind Juju's back, and resolves when the machine is removed",
    (fate, act) => {
      const s = new Scenario().running('prod/3', 'larch').poll();
      s.juju.model('prod').connected('3', false);
      act(s);
      expect(s.run('5m').open).toEqual(['instance-missing prod/3']);
      expect(s.alert.cause).toContain(fate);
      s.juju.model('prod').removeMachine('3');
      expect(s.run('2m').ended).toEqual(['instance-missing prod/3: retired']);
    },
  );

  test('stays quiet on an instance that no watched provider ever listed', () => {
    const s = new Scenario();
    s.juju.model('prod').addMachine('0').start('0', 'i-elsewhere');
    expect(s.run('1h').alerts).toEqual([]);
  });

  test('needs a poll of each witness since the trouble began', () => {
    const s = new Scenario().running('prod/3', 'larch').run('1m');
    s.now += 60_000;
    s.maas.set('larch', 'Ready');
    s.outages.set('juju', 'connect ECONNREFUSED');
    expect(s.run('10m').open).toEqual(['source-unreachable juju']);
    s.outages.clear();
    expect(s.poll().open).toContain('instance-missing prod/3');
  });

  test('does not take a server in a cell that is down for deleted', () => {
    const s = new Scenario();
    const id = s.openstack.create('vm');
    s.openstack.set(id, 'ACTIVE');
    s.juju.model('prod').addMachine('0').start('0', id);
    s.poll().openstack.unreachable.add(id);
    expect(s.run('20m').open).toEqual(['source-unreachable openstack']);
  });
});

describe('instance-shared', () => {
  test('fires when two machines claim one node, suggests no removal that would release it, and resolves', () => {
    const s = new Scenario().running('old/0', 'elm').poll();
    s.juju.model('old').connected('0', false);
    expect(s.running('new/0', 'elm').run('5m').open).toHaveLength(1);
    expect(s.alert.rule).toBe('instance-shared');
    expect(s.alert.suggestion).toMatch(
      /^# .*juju remove-machine -m lab:admin\/old 0 --force --keep-instance$/m,
    );
    s.juju.model('old').removeMachine('0');
    expect(s.run('2m').alert.endReason).toBe('recovered');
  });

  test('stays quiet on a Nomad node that runs on a Juju machine', () => {
    const s = new Scenario().running('prod/0', 'elm');
    s.nomad.addNode('elm');
    expect(s.run('1h').alerts).toEqual([]);
  });
});

describe('instance-orphaned', () => {
  test('fires on a node that outlives its model, inspects before it releases, and resolves', () => {
    const s = new Scenario().running('old/0', 'maple').poll();
    s.juju.model('controller');
    s.juju.models.delete('old');
    expect(s.run('31m').open).toEqual(['instance-orphaned maple']);
    expect(s.alert.suggestion.split('\n')).toEqual([
      expect.stringMatching(/^maas .* read /),
      expect.stringMatching(/^# Only if.* release /),
    ]);
    s.maas.set('maple', 'Ready');
    expect(s.run('2m').ended).toEqual(['instance-orphaned maple: recovered']);
  });

  test.each([
    [true, 'ours', ['instance-orphaned maple']],
    [false, 'ours', []],
    [true, 'another controller', []],
  ])(
    'on a model that we never saw, with superuser %s and the tag of %s',
    (superuser, controller, open) => {
      const s = new Scenario({}, { fresh: true }).running('controller/0', 'anchor');
      s.juju.superuser = superuser;
      s.maas.add('maple');
      s.maas
        .deploy('maple', {
          ...s.juju.tags('unseen', '0'),
          ...(controller !== 'ours' && { 'juju-controller-uuid': controller }),
        })
        .set('maple', 'Deployed');
      expect(s.run('40m').open).toEqual(open);
    },
  );

  test('fires once our user can see that the model does not exist, though the node has not changed', () => {
    const s = new Scenario({}, { fresh: true }).running('controller/0', 'anchor');
    s.juju.superuser = false;
    s.maas.add('maple');
    s.maas.deploy('maple', s.juju.tags('unseen', '0')).set('maple', 'Deployed');
    expect(s.run('40m').open).toEqual([]);
    s.juju.superuser = true;
    expect(s.run('40m').open).toEqual(['instance-orphaned maple']);
  });

  test("stays quiet on a person's own node", () => {
    const s = new Scenario();
    s.maas.add('nutmeg', { owner: 'lab' });
    s.maas.set('nutmeg', 'Deployed');
    expect(s.run('1h').alerts).toEqual([]);
  });
});

describe('agent-lost', () => {
  test.each([
    [
      'heartbeats',
      (s) => s.agents.set('BIRCH.maas', {}),
      'The host is alive: it still sends heartbeats',
    ],
    [
      'a container',
      (s) => s.juju.model('prod').addMachine('1/lxd/0').start('1/lxd/0', 'juju-1-lxd-0'),
      'The host is alive: 1 container',
    ],
    ['the provider', () => {}, 'MAAS says Deployed, which shows power but not a working system'],
  ])('fires on a machine, says what %s can tell of the host, and resolves', (_, setUp, cause) => {
    const s = new Scenario().running('prod/1', 'birch');
    setUp(s);
    s.run('1h').juju.model('prod').connected('1', false);
    expect(s.run('4m').open).toEqual([]);
    expect(s.run('1m').open).toEqual(['agent-lost prod/1']);
    expect(s.alert.cause).toContain(cause);
    s.juju.model('prod').connected('1', true);
    expect(s.run('2m').ended).toEqual(['agent-lost prod/1: recovered']);
  });

  test('fires on a unit only when its machine is not the one at fault', () => {
    const s = new Scenario().running('prod/0', 'alder').running('prod/1', 'birch');
    const prod = s.juju.model('prod').addUnit('a/0', '0').addUnit('b/0', '1').connected('1', false);
    for (const unit of ['a/0', 'b/0']) prod.workload(unit, 'unknown', '', ['lost', '']);
    expect(s.run('5m').open).toEqual(['agent-lost a/0', 'agent-lost prod/1']);
  });

  test('fires when heartbeats stop, and is retired when the machine is forgotten', () => {
    const s = new Scenario();
    s.agents.set('pine', {});
    s.poll().agents.clear();
    expect(s.run('5m').alert).toMatchObject({
      rule: 'agent-lost',
      severity: 'warning',
      since: '2026-12-01T09:01:00.000Z',
    });
    expect(
      s.send({ type: 'forgotten', ids: [s.alert.subject.id], author: 'tester' }).ended,
    ).toEqual(['agent-lost pine: retired']);
    expect(s.run('10m').open).toEqual([]);
  });

  test('expects no heartbeat of a machine that was released, even once it is deployed again', () => {
    const s = new Scenario().running('prod/0', 'pine');
    s.agents.set('pine', {});
    s.poll().agents.clear();
    s.juju.model('prod').removeMachine('0');
    s.maas.set('pine', 'Ready');
    expect(s.run('10m').running('prod/1', 'pine').run('30m').alerts).toEqual([]);
  });

  test('does not count silence while nobody was listening', () => {
    const s = new Scenario();
    s.agents.set('pine', {});
    s.poll().agents.clear();
    s.now += 3_600_000;
    expect(s.run('4m').alerts).toEqual([]);
    expect(s.run('1m').open).toEqual(['agent-lost pine']);
  });

  test('stays quiet on a Nomad node that was drained and shut down, or has registered anew', () => {
    const s = new Scenario();
    Object.assign(s.nomad.addNode('retired'), {
      Status: 'down',
      SchedulingEligibility: 'ineligible',
      LastDrain: { Status: 'complete' },
    });
    Object.assign(s.nomad.addNode('rebuilt'), { Status: 'down', ID: 'its-old-id' });
    s.nomad.addNode('rebuilt');
    s.nomad.addNode('dead').Status = 'down';
    expect(s.run('10m').open).toEqual(['agent-lost dead']);
  });
});

describe('control-plane-impaired', () => {
  const fleetOf = (size) => {
    const s = new Scenario();
    for (let n = 0; n < size; n++) s.running(`prod/${n}`, `teak-${n}`);
    return s.poll();
  };

  test('is one alert for many lost agents, and its end restarts the clock of one that stays lost', () => {
    const s = fleetOf(5);
    for (const n of '012') s.juju.model('prod').connected(n, false);
    expect(s.run('10m').open).toEqual(['control-plane-impaired prod']);
    expect(s.alert.affected).toEqual(['prod/0', 'prod/1', 'prod/2']);
    for (const n of '01') s.juju.model('prod').connected(n, true);
    expect(s.run('6m').open).toEqual([]);
    expect(s.run('1m').open).toEqual(['agent-lost prod/2']);
  });

  test.each([
    [4, '012'],
    [6, '012'],
  ])('stays quiet when of %i machines %s are lost', (size, lost) => {
    const s = fleetOf(size);
    for (const n of lost) s.juju.model('prod').connected(n, false);
    expect(s.run('5m').open).toEqual([
      'agent-lost prod/0',
      'agent-lost prod/1',
      'agent-lost prod/2',
    ]);
  });

  test('stays quiet when machines were lost one by one, hours apart', () => {
    const s = fleetOf(5);
    for (const n of '012') s.run('1h').juju.model('prod').connected(n, false);
    expect(s.run('10m').open).not.toContain('control-plane-impaired prod');
  });

  test('fires on a suspended model, and on most Nomad nodes going down', () => {
    const s = fleetOf(1);
    s.juju.model('prod').setStatus('suspended', 'invalid cloud credential');
    for (const n of '01234') s.nomad.addNode(`node-${n}`).Status = 'down';
    expect(s.run('5m').open).toEqual([
      'control-plane-impaired nomad',
      'control-plane-impaired prod',
    ]);
  });
});

describe('source-unreachable', () => {
  test('fires after three minutes, resolves nothing meanwhile, and resolves', () => {
    const s = new Scenario().deploying('prod/1', 'spruce');
    s.maas.set('spruce', 'Failed deployment');
    s.run('1m').outages.set('maas', 'connect ECONNREFUSED');
    expect(s.run('2m').open).toEqual(['provider-failed prod/1']);
    expect(s.run('30m').open).toEqual(['provider-failed prod/1', 'source-unreachable maas']);
    s.outages.clear();
    expect(s.run('2m').ended).toEqual(['source-unreachable maas: recovered']);
  });

  test('stays quiet on a short outage', () => {
    const s = new Scenario();
    s.outages.set('maas', 'timeout');
    s.run('2m').outages.clear();
    expect(s.run('10m').alerts).toEqual([]);
  });

  test('names the model that cannot be read, and keeps its machines', () => {
    const s = new Scenario().running('prod/0', 'alder').poll();
    s.juju.model('prod').fault = { error: 'permission denied' };
    expect(s.run('1h').open).toEqual(['source-unreachable juju']);
    expect(s.alert.cause).toContain('prod: permission denied');
    expect(s.named('prod/0')).toHaveLength(1);
  });

  test('fires on a source whose polls stop coming, but not after our own downtime', () => {
    const s = new Scenario();
    s.now += 3_600_000;
    expect(s.run('3m', undefined, ['juju', 'openstack', 'nomad']).alerts).toEqual([]);
    expect(s.run('1m', undefined, ['juju', 'openstack', 'nomad']).open).toEqual([
      'source-unreachable maas',
    ]);
  });

  test('is one alert when most heartbeats stop together', () => {
    const s = new Scenario();
    for (const n of '012345') s.agents.set(`host-${n}`, {});
    s.poll();
    for (const n of '0123') s.agents.delete(`host-${n}`);
    expect(s.run('20m').open).toEqual(['source-unreachable heartbeats']);
  });

  test.each([
    [
      'a Juju user loses a model',
      'juju',
      (s) => [(s.juju.superuser = false), s.juju.models.delete('prod')],
    ],
    [
      'a MAAS key loses its rights',
      'maas',
      (s) => [(s.maas.admin = false), s.maas.machines.delete('alder')],
    ],
  ])('takes nothing for gone when %s, until it is forgotten', (_, source, act) => {
    const s = new Scenario().running('prod/0', 'alder').poll();
    act(s);
    expect(s.run('1h').open).toEqual([`source-unreachable ${source}`]);
    const ids = s.named(source === 'juju' ? 'prod' : 'alder').map(({ id }) => id);
    expect(s.send({ type: 'forgotten', ids, author: 'tester' }).run('2m').open).toEqual([]);
  });
});
