import { describe, expect, test } from 'vitest';
import { POWER_STATES, SERVICES, STATUSES } from '../../packages/sources/src/maas/statuses.ts';
import real from '../sources/maas-3.7/statuses.json' with { type: 'json' };
import { Scenario } from '../support/scenario.ts';
import { holdEachChange } from '../support/wanted.ts';

test('each status that a real MAAS 3.7 gave has a meaning', () => {
  expect(STATUSES.map(({ name }, status) => [status, name])).toEqual(
    real.map(({ status, status_name: name }) => [status, name]),
  );
});

test('so has each of POWER_STATE and SERVICE_STATUS, in the enums of canonical/maas', () => {
  expect(Object.keys(POWER_STATES).sort()).toEqual(['error', 'off', 'on', 'unknown']);
  expect(Object.keys(SERVICES).sort()).toEqual(['dead', 'degraded', 'off', 'running', 'unknown']);
});

const watching = (...sources) => Object.assign(new Scenario({}, { fresh: true }), { sources });

function alone(size = 2) {
  const s = watching('maas');
  for (let n = 0; n < size; n++) {
    s.maas.add(`m${n}`, { owner: 'bob' });
    s.maas.set(`m${n}`, 'Deployed');
  }
  s.maas.racks.serve('fabric-a', 'rack-a', 'rack-b');
  return s;
}

function underJuju(size) {
  const s = watching('juju', 'maas');
  for (let n = 0; n < size; n++) s.running(`prod/${n}`, `m${n}`);
  return s;
}

const setMachine = (fields) => (s, pick) =>
  Object.assign(pick([...s.maas.machines.values()]), fields);
const andANewOne = (table) => [...Object.entries(table), ['newfangled', {}]];

const statuses = [...STATUSES, { name: 'Newfangled' }].map(({ name, asWanted }, status) => ({
  name,
  asWanted,
  apply: setMachine({ status, status_name: name }),
}));
const powerStates = andANewOne(POWER_STATES).map(([state, { asWanted }]) => ({
  name: `power ${state}`,
  asWanted,
  apply: setMachine({ power_state: state }),
}));

describe('alone', () => {
  const services = ['rackd', 'dhcpd', 'tftp', 'agent'].flatMap((service) =>
    andANewOne(SERVICES).map(([status, { asWanted }]) => ({
      name: `${service} ${status}`,
      asWanted: service === 'rackd' && status !== 'running' ? undefined : asWanted,
      apply: (s, pick) => s.maas.racks.set(pick(['rack-a', 'rack-b']), service, status),
    })),
  );
  holdEachChange(alone, [...statuses, ...powerStates, ...services]);
});

describe('under Juju, which wants it deployed and on', () => {
  const stillWanted = ['Deployed', 'power on', 'power unknown'];
  holdEachChange(
    underJuju,
    [...statuses, ...powerStates].map((change) =>
      stillWanted.includes(change.name) ? change : { ...change, asWanted: undefined },
    ),
  );
});

describe('stays quiet', () => {
  test.each([
    ['a locked machine', (s) => (s.maas.machine('m0').locked = true)],
    ['a rack that serves no DHCP', (s) => s.maas.racks.add('rack-c')],
    ['a rack with no time service', (s) => s.maas.racks.set('rack-a', 'ntp_rack', 'dead')],
  ])('for %s', (_, change) => {
    const s = alone().run('2m');
    change(s);
    expect(s.run('70m').alerts).toEqual([]);
  });

  test('for a rack that restarts', () => {
    const s = alone().run('2m');
    s.maas.racks.disconnect('rack-a');
    s.run('3m').maas.racks.add('rack-a');
    expect(s.run('10m').alerts).toEqual([]);
  });
});

describe('a rack', () => {
  const deploying = (s) => {
    s.maas.add('alder');
    s.maas.set('alder', 'Deploying', 'Powering on');
    return s;
  };

  test('that is disconnected is one warning while its partner serves, and recovers', () => {
    const s = alone().run('2m');
    s.maas.racks.disconnect('rack-a');
    expect(s.run('6m').alerts).toMatchObject([
      { rule: 'component-down', severity: 'warning', summary: 'MAAS: rack-a is disconnected.' },
    ]);
    s.maas.racks.add('rack-a');
    expect(s.run('5m').ended).toEqual(['component-down rack-a: recovered']);
  });

  test('is critical once its partner is down too, and accounts for the deployments that stall', () => {
    const s = deploying(alone().run('2m'));
    s.maas.racks.disconnect('rack-a').set('rack-b', 'dhcpd', 'dead', 'exit-code');
    expect(s.run('40m').open).toEqual(['component-down rack-a', 'component-down rack-b']);
    expect(s.alert).toMatchObject({ severity: 'critical', affected: ['alder'] });
    expect(s.alerts.map(({ cause }) => cause).join()).toContain('dhcpd is dead (exit-code)');
  });

  test('that alone serves one VLAN of two is critical, and hides no stall', () => {
    const s = deploying(alone().run('2m'));
    s.maas.racks.serve('fabric-c', 'rack-c').set('rack-c', 'dhcpd', 'dead');
    expect(s.run('40m').open).toEqual(['component-down rack-c', 'provisioning-stalled alder']);
    expect(s.alerts[0]).toMatchObject({ severity: 'critical', affected: [] });
    expect(s.alerts[0].cause).toContain('fabric-c/untagged');
  });

  test('that cannot be read keeps its alert', () => {
    const s = alone().run('2m');
    s.maas.racks.disconnect('rack-a');
    s.run('6m').maas.racks.add('rack-a').fault = 500;
    expect(s.run('20m').open).toEqual(['component-down rack-a']);
  });
});

describe('failures between polls', () => {
  function ready() {
    const s = new Scenario();
    const id = s.maas.add('alder');
    const events = [];
    s.tamper = (source, data) =>
      source === 'maas' ? { ...data, failureEvents: { [id]: [...events] } } : data;
    return { s: s.run('1m'), id, fail: () => events.push(events.length + 1) };
  }

  test('open an alert at the third, with a command that MAAS accepts in each state', () => {
    const { s, id, fail } = ready();
    for (let n = 0; n < 3; n++) {
      expect(s.alerts).toEqual([]);
      fail();
      s.run('10m');
    }
    expect(s.open).toEqual(['flapping alder']);
    expect(s.alert.suggestion).toContain(
      `allocate system_id=${id} && maas $PROFILE machine mark-broken ${id}`,
    );
    s.maas.deploy('alder', {});
    expect(s.run('1m').alert.suggestion).toMatch(/: maas \S+ machine mark-broken .*owner, juju/);
    s.maas.set('alder', 'Failed deployment');
    expect(s.run('0m').alert.suggestion.match(/This alert ends/g)).toHaveLength(1);
  });

  test.each(['with', 'after'])(
    'do not count again one whose event came %s the poll that saw it',
    (when) => {
      const { s, id, fail } = ready();
      s.maas.set('alder', 'Failed deployment');
      if (when === 'with') fail();
      s.poll().now += 30_000;
      if (when === 'after') fail();
      s.maas.set('alder', 'Ready');
      expect(s.run('5m').fold.site.memory.of(`maas/machine/${id}`, 'failure')).toHaveLength(1);
    },
  );
});

test('a failed machine’s alert has its pool, tags and harmless annotations, and says how it ends', () => {
  const s = new Scenario();
  const annotations = { team: 'ci', password: 'hunter2', 'juju-machine-id': 'prod-machine-0' };
  s.maas.add('alder', {
    pool: { name: 'gpu' },
    tag_names: ['nvme'],
    workload_annotations: annotations,
  });
  s.maas.set('alder', 'Failed deployment');
  expect(s.run('2m').alert.labels).toEqual({ pool: 'gpu', 'tag.nvme': 'true', team: 'ci' });
  expect(s.alert.suggestion).toContain('ends when the machine is released');
});
