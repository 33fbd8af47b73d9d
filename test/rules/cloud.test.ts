import { describe, expect, test } from 'vitest';
import { healthyCloud, serverNamed } from '../support/cloud.ts';

const cloud = (options) => healthyCloud(options).run('2m');
const stop = (s, by, ...names) => {
  for (const name of names) s.openstack.stop(serverNamed(s, name).id, by);
};
const editData = (s, edit) => {
  s.tamper = (source, data) => {
    if (source === 'openstack') edit(data);
    return data;
  };
};
/** Takes a host down or up, with all that runs on it. */
function power(s, host, isOn) {
  const { services, agents } = s.openstack;
  for (const one of services) if (one.host.startsWith(host)) one.state = isOn ? 'up' : 'down';
  for (const one of agents) if (one.host.startsWith(host)) one.alive = isOn;
}

describe('a server with no port', () => {
  test('is quiet in a cloud with no networks, and in data that does not tell', () => {
    for (const addresses of [{}, undefined]) {
      const s = healthyCloud();
      for (const server of s.openstack.servers.values()) server.addresses = addresses;
      expect(s.run('40m').alerts).toEqual([]);
    }
  });

  test('is quiet if it is stopped, or has a port without an address', () => {
    const s = cloud();
    serverNamed(s, 'a-0').addresses = { provider: [] };
    serverNamed(s, 'a-1').addresses = {};
    stop(s, 'user', 'a-1');
    expect(s.run('40m').alerts).toEqual([]);
  });

  test('alerts until it has one again, and says so', () => {
    const s = cloud();
    serverNamed(s, 'a-0').addresses = {};
    expect(s.run('32m').open).toEqual(['not-as-wanted a-0']);
    expect(s.alert.summary).toContain('no port');
    expect(s.alert.suggestion).toContain('This alert ends when the server is given a port');
    serverNamed(s, 'a-0').addresses = { private: [] };
    expect(s.run('5m').ended).toEqual(['not-as-wanted a-0: recovered']);
  });

  test('alerts when every server has lost the port that it had', () => {
    const s = cloud({ size: 1 });
    for (const server of s.openstack.servers.values()) server.addresses = {};
    expect(s.run('32m').open).toHaveLength(2);
  });
});

describe('servers that are off', () => {
  test.each([
    ['a user stopped them all', 'user', ['a-0', 'a-1', 'a-2', 'a-3']],
    ['one powered itself off', 'nova', ['a-0']],
    ['two on each host did', 'nova', ['a-0', 'a-1', 'b-0', 'b-1']],
  ])('are quiet if %s', (_, by, names) => {
    const s = cloud();
    stop(s, by, ...names);
    expect(s.run('40m').alerts).toEqual([]);
  });

  test('are quiet if they went off one by one, or while most of their neighbours ran on', () => {
    const s = cloud({ size: 7 });
    stop(s, 'nova', 'b-0', 'b-1', 'b-2');
    s.run('45m', (minute) => minute % 6 === 0 && stop(s, 'nova', `a-${minute / 6 - 1}`));
    expect(s.run('35m').alerts).toEqual([]);
  });

  test.each([true, false])('alert if Nova found them off together (admin: %s)', (admin) => {
    const s = cloud({ admin });
    stop(s, 'nova', 'a-0', 'a-1', 'a-2');
    expect(s.run('7m').open).toEqual([0, 1, 2].map((n) => `instance-missing a-${n}`));
    expect(new Set(s.alerts.map(({ incident }) => incident)).size).toBe(1);
    expect(s.alert.cause).toContain('Nova found it powered off');
    for (const name of ['a-0', 'a-1']) s.openstack.set(serverNamed(s, name).id, 'ACTIVE');
    expect(s.run('5m').open).toEqual(['instance-missing a-2']);
  });

  test('do not include one that a user stopped just after its host came back', () => {
    const s = cloud();
    power(s, 'cmp-1', false);
    s.run('5m');
    power(s, 'cmp-1', true);
    stop(s, 'user', 'a-0');
    stop(s, 'nova', 'a-1');
    expect(s.run('10m').open).toEqual(['instance-missing a-1']);
    expect(s.ended).toEqual(['host-down cmp-1: superseded']);
    expect(s.alert.suggestion).toContain(`server start ${serverNamed(s, 'a-1').id}`);
    expect(s.alert.suggestion.match(/This alert ends/g)).toHaveLength(1);
  });
});

describe('the control plane', () => {
  test.each(['cmp-1', 'cmp-3'])('is quiet about %s, disabled and then turned off', (host) => {
    const s = cloud();
    s.openstack.service('nova-compute', host).status = 'disabled';
    power(s.run('2m'), host, false);
    expect(s.run('40m').alerts).toEqual([]);
  });

  test('is quiet about a restart', () => {
    const s = cloud();
    power(s, 'ctl', false);
    power(s.run('3m'), 'ctl', true);
    expect(s.run('40m').alerts).toEqual([]);
  });

  test('warns of one scheduler, and pages for the last, with the builds that it holds up', () => {
    const s = cloud();
    s.openstack.service('nova-scheduler', 'ctl-1').state = 'down';
    expect(s.run('6m').alerts).toMatchObject([{ rule: 'component-down', severity: 'warning' }]);
    s.openstack.service('nova-scheduler', 'ctl-2').state = 'down';
    s.openstack.create('new');
    expect(s.run('40m').open).toEqual(
      [1, 2].map((n) => `component-down nova-scheduler on ctl-${n}`),
    );
    expect(s.alert).toMatchObject({ severity: 'critical', affected: ['new'] });
    expect(new Set(s.alerts.map(({ incident }) => incident)).size).toBe(1);
  });

  describe('with no conductor, through which the hosts report,', () => {
    const set = (s, state, binary) => {
      for (const one of s.openstack.services) if (one.binary === binary) one.state = state;
      return s;
    };
    const cutOff = (options) =>
      set(set(cloud(options), 'down', 'nova-compute').run('1m'), 'down', 'nova-conductor');

    test.each([false, true])('is one incident, and blames no host (Juju: %s)', (underJuju) => {
      const s = cutOff({ underJuju }).run('40m');
      set(set(s, 'up', 'nova-conductor').run('1m'), 'up', 'nova-compute').run('10m');
      expect(s.alerts.filter(({ rule }) => rule !== 'component-down')).toEqual([]);
      expect(new Set(s.alerts.map(({ incident }) => incident)).size).toBe(1);
      expect(s.open).toEqual([]);
    });

    test('tells of a host whose guests are lost meanwhile', () => {
      const s = cutOff({ underJuju: true }).run('20m');
      for (const n of ['0', '1', '2', '3']) s.juju.model('prod').connected(n, false);
      expect(s.run('6m').open).toContain('host-down cmp-1');
      expect(s.open).not.toContain('host-down cmp-2');
    });

    test('tells of a host that stays down afterwards', () => {
      const s = cutOff().run('20m');
      set(set(s, 'up', 'nova-conductor'), 'up', 'nova-compute');
      s.openstack.service('nova-compute', 'cmp-2').state = 'down';
      expect(s.run('7m').open).toEqual(['host-down cmp-2']);
    });
  });

  test('says how to end the alert of a host that was renamed, and calls that no recovery', () => {
    const s = cloud();
    const stale = Object.assign(s.openstack.service('nova-conductor', 'old'), { state: 'down' });
    expect(s.run('6m').alert.suggestion).toContain(`compute service delete ${stale.id}`);
    expect(s.alert.suggestion).toContain('its entry is deleted');
    s.openstack.services.pop();
    expect(s.run('5m').ended).toEqual(['component-down nova-conductor on old: retired']);
  });

  test('pages when every host is disabled, until one is enabled', () => {
    const s = cloud();
    for (const n of [1, 2, 3]) s.openstack.service('nova-compute', `cmp-${n}`).status = 'disabled';
    expect(s.run('6m').alerts).toMatchObject([{ severity: 'critical' }]);
    expect(s.alert.cause).toContain('cmp-1 is disabled');
    s.openstack.service('nova-compute', 'cmp-3').status = 'enabled';
    expect(s.run('5m').ended).toEqual(['component-down nova-compute: recovered']);
  });

  test('warns of a host that disabled itself', () => {
    const s = cloud();
    Object.assign(s.openstack.service('nova-compute', 'cmp-1'), {
      status: 'disabled',
      disabled_reason: 'AUTO: Connection to libvirt lost',
    });
    expect(s.run('6m').open).toEqual(['component-down nova-compute on cmp-1']);
  });

  test.each([
    ['cmp-1', ['host-down cmp-1']],
    ['cmp-3', ['component-down nova-compute on cmp-3']],
    ['cmp', ['component-down nova-compute on cmp-3', 'host-down cmp-1', 'host-down cmp-2']],
  ])('has one alert for each dead host of %s, whatever ran on it', (host, alerts) => {
    const s = cloud();
    power(s, host, false);
    expect(s.run('40m').open).toEqual(alerts);
    power(s, host, true);
    expect(s.run('10m').ended).toEqual(alerts.map((one) => `${one}: recovered`));
  });

  test('tells of an agent that stays down after its host is back', () => {
    const s = cloud();
    power(s, 'cmp-2', false);
    s.run('10m').openstack.service('nova-compute', 'cmp-2').state = 'up';
    expect(s.run('3m').open).not.toContainEqual(expect.stringContaining('component-down'));
    expect(s.run('4m').open).toEqual([
      'component-down neutron-openvswitch-agent on cmp-2.example.org',
    ]);
  });

  test('keeps an alert open while its list cannot be read', () => {
    const s = cloud();
    s.openstack.service('cinder-volume', 'ctl-1@ceph').state = 'down';
    editData(s.run('6m'), (data) => (data.controlPlane.cinder = {}));
    expect(s.run('40m').open).toEqual(['component-down cinder-volume on ctl-1@ceph']);
  });

  test('does not vouch for a listing that suddenly has no servers', () => {
    const s = cloud({ size: 5 });
    editData(s, (data) => (data.servers = []));
    expect(s.run('10m').named('a-0')).toHaveLength(1);
  });
});

test.each([
  ['ERROR', 'the server is deleted'],
  ['VERIFY_RESIZE', 'the resize is confirmed or reverted'],
])('the alert of a server in %s says what ends it', (status, words) => {
  const s = cloud({ size: 1 });
  s.openstack.set(serverNamed(s, 'a-0').id, status);
  expect(s.run('125m').alert.suggestion).toContain(`# This alert ends when ${words}`);
});
