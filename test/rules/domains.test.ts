import { matches } from '@stallwatch/core';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

const range = (n, from = 0) => Array.from({ length: n }, (_, index) => from + index);

/** Machines `shop/0`… with a unit and heartbeats each, placed as `[hypervisor, how many, zone]` says. */
function cloud(places, { admin = false, settings = {}, beating = true } = {}) {
  const s = new Scenario(settings, { fresh: true });
  s.openstack.admin = admin;
  const all = places.flatMap(([host, size, zone]) => range(size).map(() => [host, zone]));
  for (const [n, [host, zone]] of all.entries()) {
    const name = s.serving(`shop/${n}`, host, zone);
    s.juju.model('shop').addUnit(`web/${n}`, `${n}`).workload(`web/${n}`, 'active');
    if (beating) s.agents.set(name, {});
  }
  // The gateway goes on hearing somebody.
  s.agents.set('bastion', {});
  return s;
}

function lose(s, numbers, { heartbeats = true, juju = true } = {}) {
  for (const n of numbers) {
    if (heartbeats) s.agents.delete(`juju-shop-${n}`);
    if (juju)
      s.juju
        .model('shop')
        .connected(`${n}`, false)
        .workload(`web/${n}`, 'unknown', '', ['lost', '']);
  }
  return s;
}

function restore(s, numbers) {
  for (const n of numbers) {
    s.agents.set(`juju-shop-${n}`, {});
    s.juju.model('shop').connected(`${n}`, true).workload(`web/${n}`, 'active');
  }
  return s;
}

const THREE_HOSTS = [
  ['c1', 4],
  ['c2', 4],
  ['c3', 4],
];
const rules = (s) => s.alerts.map(({ rule }) => rule);
const incidents = (s) => new Set(s.alerts.map(({ incident }) => incident)).size;

describe('no blame', () => {
  test('for losses that are scattered', () => {
    const s = lose(cloud(THREE_HOSTS).run('3m'), [0, 4, 5, 8]).run('15m');
    expect([rules(s), incidents(s)]).toEqual([Array(4).fill('agent-lost'), 4]);
  });

  test('for losses on one host that are hours apart', () => {
    const s = cloud(THREE_HOSTS).run('3m');
    for (const n of [0, 1, 2]) lose(s, [n]).run('1h');
    expect(rules(s)).toEqual(Array(3).fill('agent-lost'));
  });

  test('for a host that reboots, twice', () => {
    const s = cloud(THREE_HOSTS).run('3m');
    for (let n = 0; n < 2; n++) restore(lose(s, range(4)).run('2m'), range(4)).run('15m');
    expect(s.alerts).toEqual([]);
  });

  test('without another host that is well', () => {
    const s = lose(cloud(THREE_HOSTS, { beating: false }).run('3m'), range(12)).run('15m');
    expect(s.open).toEqual(['control-plane-impaired shop']);
  });

  test('for agents that are lost while their heartbeats go on', () => {
    const s = lose(cloud(THREE_HOSTS).run('3m'), range(4), { heartbeats: false }).run('15m');
    expect(rules(s)).toEqual(Array(4).fill('agent-lost'));
  });

  test('for guests that somebody shut down', () => {
    const s = cloud(THREE_HOSTS).run('3m');
    for (const id of [...s.openstack.servers.keys()].slice(0, 4)) s.openstack.set(id, 'SHUTOFF');
    expect(rules(lose(s, range(4)).run('15m'))).toEqual(Array(4).fill('instance-missing'));
  });

  test('on a zone for one dead hypervisor and a stray loss', () => {
    const s = cloud([
      ['c1', 6, 'a'],
      ['c2', 3, 'a'],
      ['c3', 3, 'b'],
    ]).run('3m');
    expect(lose(s, range(7)).run('15m').open).toEqual(['agent-lost shop/6', 'host-down c1']);
  });
});

describe('host-down', () => {
  test.each([true, false])('is one alert that lists all that stood on it (admin: %s)', (admin) => {
    const s = cloud(
      [
        ['c1', 9],
        ['c2', 2],
      ],
      { admin },
    );
    s.openstack.place(s.openstack.create('unmanaged'), 'c1');
    s.openstack.set([...s.openstack.servers.keys()].at(-1), 'ACTIVE');
    s.run('3m').openstack.silentHosts.add('c1');
    const { alerts } = lose(s, range(9)).run('40m');
    expect(alerts).toMatchObject([{ rule: 'host-down', severity: 'critical', hosts: ['c1'] }]);
    expect(alerts[0].summary).toContain('9 of its 10 machines');
    expect(alerts[0].affected).toEqual(expect.arrayContaining(['shop/8', 'web/8', 'unmanaged']));

    s.openstack.silentHosts.clear();
    expect(restore(s, range(9)).run('10m').ended).toEqual(['host-down c1: recovered']);
  });

  test('is not taken for a fault of the gateway while Juju has yet to notice', () => {
    const s = lose(
      cloud([
        ['c1', 9],
        ['c2', 2],
      ]).run('3m'),
      range(9),
      { juju: false },
    ).run('4m');
    expect(rules(lose(s, range(9)).run('15m'))).toEqual(['host-down']);
  });

  test('is a warning while the guests live, hides none of their troubles, and turns critical', () => {
    const s = cloud(THREE_HOSTS, { admin: true }).run('3m');
    s.openstack.silentHosts.add('c1');
    expect(lose(s, [0]).run('10m').alerts).toMatchObject([
      { rule: 'host-down', severity: 'warning' },
      { rule: 'agent-lost', severity: 'critical' },
    ]);
    expect(lose(s, [1, 2, 3]).run('10m').alerts[0].severity).toBe('critical');
  });

  test('leaves a guest that was lost long before its own alert', () => {
    const s = lose(
      cloud([
        ['c1', 5],
        ['c2', 2],
      ]).run('3m'),
      [0],
    ).run('1h');
    expect(lose(s, range(4, 1)).run('10m').open).toEqual(['agent-lost shop/0', 'host-down c1']);
  });

  test('gives a guest that stays away its own alert once the host is back', () => {
    const s = lose(cloud(THREE_HOSTS).run('3m'), range(4)).run('10m');
    expect(restore(s, [0, 1, 2]).run('10m').open).toEqual(['agent-lost shop/3']);
  });

  test('hands over to the guests, not to the gateway or the model, when the host is back without them', () => {
    const s = cloud(
      [
        ['c1', 9],
        ['c2', 2],
      ],
      { admin: true },
    ).run('3m');
    s.openstack.silentHosts.add('c1');
    lose(s, range(9)).run('10m').openstack.silentHosts.clear();
    expect(new Set(rules(s.run('20m')))).toEqual(new Set(['host-down', 'agent-lost']));
  });

  test('of two hosts is two incidents, and of every host one', () => {
    for (const [hosts, expected] of [
      [['c1', 'c2'], 2],
      [['c1', 'c2', 'c3'], 1],
    ]) {
      const s = cloud(THREE_HOSTS, { admin: true }).run('3m');
      for (const host of hosts) s.openstack.silentHosts.add(host);
      expect([s.run('5m').alerts.length, incidents(s)]).toEqual([hosts.length, expected]);
    }
  });

  test('is retired, not recovered, when the guests are moved away', () => {
    const s = lose(cloud(THREE_HOSTS).run('3m'), range(4)).run('10m');
    for (const id of [...s.openstack.servers.keys()].slice(0, 4)) s.openstack.place(id, 'c2');
    expect(restore(s, range(4)).run('5m').ended).toEqual(['host-down c1: retired']);
  });

  test('stays open while its cell cannot be read', () => {
    const s = cloud(THREE_HOSTS, { admin: true }).run('3m');
    s.openstack.silentHosts.add('c1');
    lose(s, range(4)).run('10m');
    for (const id of [...s.openstack.servers.keys()].slice(0, 4)) s.openstack.unreachable.add(id);
    expect(s.run('10m').open).toEqual(['host-down c1', 'source-unreachable openstack']);
  });

  test('when switched off, leaves the model to be blamed', () => {
    const settings = { rules: { 'host-down': { enabled: false } } };
    const s = cloud(
      [
        ['c1', 9],
        ['c2', 2],
      ],
      { settings, beating: false },
    ).run('3m');
    expect(lose(s, range(9)).run('10m').open).toEqual(['control-plane-impaired shop']);
  });

  test('of a MAAS VM host needs no other, if the host itself is lost too', () => {
    const s = new Scenario({}, { fresh: true });
    for (const n of range(2)) s.maas.add(`vm${n}`, { pod: { id: 7, name: 'kvm' } });
    for (const [n, host] of ['vm0', 'vm1', 'kvm', 'other'].entries()) s.running(`lab/${n}`, host);
    s.run('3m');
    for (const n of range(3)) s.juju.model('lab').connected(`${n}`, false);
    expect(s.run('10m').alerts).toMatchObject([
      { rule: 'host-down', suggestion: expect.stringContaining('vm-host read 7') },
    ]);
  });
});

describe('across layers', () => {
  /** Hypervisors c1 to c3 in rack a and c4 in rack b are MAAS nodes, and each guest is a Nomad client. */
  function stack() {
    const s = cloud(
      [
        ['c1', 3, 'az-a'],
        ['c2', 3, 'az-a'],
        ['c3', 3, 'az-a'],
        ['c4', 3, 'az-b'],
      ],
      { admin: true },
    );
    for (const n of range(4, 1)) {
      s.maas.add(`c${n}`, { zone: { name: n < 4 ? 'rack-a' : 'rack-b' } });
      s.running(`undercloud/${n}`, `c${n}`);
    }
    const nodes = range(12).map((n) => s.nomad.addNode(`juju-shop-${n}`, n < 3 ? 'dc1' : 'dc2'));
    const job = s.nomad.addJob('api');
    const allocation = s.nomad.place(job, 0);
    const move = () => s.nomad.place(job, 0, { NodeID: nodes[11].ID });
    function kill(host) {
      const guests = range(3, 3 * (host - 1));
      s.juju.model('undercloud').connected(`${host}`, false);
      s.maas.machine(`c${host}`).power_state = 'error';
      s.openstack.silentHosts.add(`c${host}`);
      for (const n of guests) nodes[n].Status = 'down';
      allocation.ClientStatus = 'lost';
      lose(s, guests);
    }
    return { s: s.run('3m'), kill, move, job };
  }

  test('one dead box is one alert', () => {
    const { s, kill, move } = stack();
    kill(1);
    move();
    expect(rules(s.run('45m'))).toEqual(['host-down']);
    expect(s.alert.affected).toEqual(
      expect.arrayContaining(['undercloud/1', 'shop/2', 'web/2', 'api.app[0]']),
    );
    for (const match of [{ host: 'undercloud/1' }, { zone: 'rack-a' }, { zone: 'az-a' }])
      expect(matches(match, s.alert)).toBe(true);
  });

  test('a dead rack is one alert, not also its hypervisors, its availability zone and a datacenter', () => {
    const { s, kill, move } = stack();
    for (const host of [1, 2, 3]) kill(host);
    move();
    expect([s.run('45m').open, s.ended]).toEqual([['zone-down rack-a'], []]);
    expect(s.alert.affected).toContain('web/8');
  });

  test('a job that lost its replica with the box joins that incident', () => {
    const { s, kill, job } = stack();
    kill(1);
    s.nomad.block(job, { DimensionExhausted: { memory: 1 } });
    expect([rules(s.run('10m')).sort(), incidents(s)]).toEqual([
      ['host-down', 'placement-blocked'],
      1,
    ]);
  });

  test('so does one for which no replacement is even asked', () => {
    const { s, kill } = stack();
    kill(1);
    expect([rules(s.run('10m')).sort(), incidents(s)]).toEqual([
      ['host-down', 'replicas-missing'],
      1,
    ]);
  });

  test('`host` and `zone` find all that stands on one, and nothing else', () => {
    const { s } = stack();
    s.juju.model('shop').workload('web/4', 'error', 'hook failed: "install"');
    const fits = (match) => matches(match, s.alert);
    s.run('11m');
    expect(
      [
        { host: 'c2' },
        { host: 'shop/4' },
        { host: 'undercloud/2' },
        { zone: 'rack-a' },
        { zone: 'dc2' },
      ].every(fits),
    ).toBe(true);
    expect([{ host: 'c1' }, { host: 'shop/3' }, { zone: 'rack-b' }].some(fits)).toBe(false);
  });
});

test.each([
  ['one of two', 4, ['zone-down dc1']],
  ['both', 8, ['control-plane-impaired nomad']],
])('Nomad datacenters: %s', (_, lost, open) => {
  const s = new Scenario({}, { fresh: true });
  const nodes = range(8).map((n) => s.nomad.addNode(`n${n}`, n < 4 ? 'dc1' : 'dc2'));
  s.run('3m');
  for (const node of nodes.slice(0, lost)) node.Status = 'down';
  expect(s.run('10m').open).toEqual(open);
});

describe('control-plane-impaired', () => {
  test('takes a controller that has lost a member', () => {
    const s = new Scenario();
    for (const n of range(3)) s.running(`controller/${n}`, `node${n}`);
    s.run('1m').juju.model('controller').connected('1', false);
    expect(s.run('10m').alerts).toMatchObject([
      { rule: 'control-plane-impaired', summary: expect.stringContaining('1 of the 3') },
    ]);
  });

  test.each([
    [true, ['control-plane-impaired juju']],
    [false, ['agent-lost a/0', 'agent-lost b/0', 'agent-lost c/0']],
  ])('takes agents lost across models only if their heartbeats go on (%s)', (beating, open) => {
    const s = new Scenario();
    for (const model of 'abc')
      for (const n of range(3)) {
        s.running(`${model}/${n}`, `${model}${n}`);
        if (beating) s.agents.set(`${model}${n}`, {});
      }
    s.run('3m');
    for (const model of 'abc') s.juju.model(model).connected('0', false);
    expect(s.run('10m').open).toEqual(open);
  });
});

describe('an outage that changes', () => {
  const ids = (s) => [...s.openstack.servers.keys()];

  test('stays open when the last datacenter that was well dies too', () => {
    const s = new Scenario({}, { fresh: true });
    const nodes = range(8).map((n) => s.nomad.addNode(`n${n}`, n < 4 ? 'dc1' : 'dc2'));
    s.run('3m');
    for (const node of nodes.slice(0, 4)) node.Status = 'down';
    s.run('20m');
    for (const node of nodes.slice(4)) node.Status = 'down';
    expect(s.run('20m').ended.join()).not.toContain('recovered');
  });

  test('stays one alert while its guests are evacuated bit by bit', () => {
    const s = lose(cloud(THREE_HOSTS).run('3m'), range(4)).run('10m');
    for (const id of ids(s).slice(0, 2)) s.openstack.place(id, 'c2');
    expect(restore(s, [0, 1]).run('20m').alerts).toMatchObject([
      { rule: 'host-down', resolvedAt: null },
    ]);
  });

  test('gives way to one incident for the guests that are still off when their host is back', () => {
    const s = cloud(
      [
        ['c1', 9],
        ['c2', 4],
      ],
      { admin: true },
    ).run('3m');
    s.openstack.silentHosts.add('c1');
    lose(s, range(9)).run('10m').openstack.silentHosts.clear();
    for (const id of ids(s).slice(0, 9)) s.openstack.set(id, 'SHUTOFF');
    const open = s.run('20m').alerts.filter(({ resolvedAt }) => !resolvedAt);
    expect([open.length, incidents({ alerts: open })]).toEqual([9, 1]);
    expect(s.ended).toEqual(['host-down c1: superseded']);
  });

  test('is one incident for a zone whose hypervisors only the cloud misses', () => {
    const s = new Scenario({}, { fresh: true });
    s.openstack.admin = true;
    for (const n of range(16)) {
      const id = s.openstack.create(`vm${n}`);
      s.openstack.set(id, 'ACTIVE').place(id, `c${n}`, n < 12 ? 'az-a' : 'az-b');
    }
    s.run('3m');
    for (const n of range(12)) s.openstack.silentHosts.add(`c${n}`);
    expect(incidents(s.run('10m'))).toBe(1);
  });

  test('does not blame a host for three of its 43 guests', () => {
    const s = cloud(
      [
        ['c1', 3],
        ['c2', 3],
      ],
      { admin: true, beating: false },
    );
    for (const n of range(40)) {
      const id = s.openstack.create(`vm${n}`);
      s.openstack.set(id, 'ACTIVE').place(id, 'c1');
    }
    expect(rules(lose(s.run('3m'), range(3)).run('15m'))).toEqual(Array(3).fill('agent-lost'));
  });

  test('is not a new incident when hypervisors first become known, as after an upgrade', () => {
    const s = cloud(THREE_HOSTS, { admin: true });
    const unknown = ['hostId', 'host_status', 'OS-EXT-SRV-ATTR:host'];
    s.tamper = (_, data) =>
      JSON.parse(JSON.stringify(data, (key, value) => (unknown.includes(key) ? undefined : value)));
    s.run('3m').openstack.silentHosts.add('c1');
    const before = incidents(lose(s, range(4)).run('30m'));
    s.tamper = (_, data) => data;
    expect(incidents(s.run('15m'))).toBe(before);
  });
});

test('a matcher on one guest does not take in its dead hypervisor', () => {
  const { alert } = lose(cloud(THREE_HOSTS).run('5m'), range(4)).run('10m');
  expect(alert.evidence.map(({ name }) => name)).toContain('shop/0');
  expect(['shop/*', 'juju-shop-0', 'c1'].map((name) => matches({ name }, alert))).toEqual([
    false,
    false,
    true,
  ]);
});
