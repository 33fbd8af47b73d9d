import { HOUR } from '@stallwatch/core';
import { describe, expect, test } from 'vitest';
import { POWER_STATES, STATES } from '../../packages/sources/src/ironic/statuses.ts';
import { commandsFor } from '../support/advice.ts';
import { buildOnMetal, runOnMetal, withIronic } from '../support/metal.ts';
import { holdEachChange } from '../support/wanted.ts';

const TIMEOUT = 'Timeout reached while waiting for callback';

/** Has polled a healthy fleet, and then makes a change. */
function after(change, s = withIronic()) {
  s.run('1m').now += 60_000;
  change(s.ironic, s);
  return s;
}

/** The newest alert's commands that change something, without the node's id. */
const changesIn = ({ alert }) =>
  commandsFor('openstack', [alert])
    .filter((command) => !/ (list|show) /.test(command))
    .map((command) => command.replace(/openstack (baremetal node )?| [\da-f-]{36}/g, ''));

describe('every word', () => {
  const changesOf = (table, apply) =>
    Object.entries({ ...table, 'a new word': {} }).map(([name, { asWanted }]) => ({
      name,
      asWanted,
      apply: ({ ironic }, pick) => apply(ironic, pick(['alder', 'birch']), name),
    }));
  holdEachChange(
    () => withIronic(),
    [
      ...changesOf(STATES, (ironic, node, word) => ironic.set(node, word)),
      ...changesOf(POWER_STATES, (ironic, node, power_state) =>
        ironic.set(node, 'active', { power_state }),
      ),
    ],
  );
});

describe('a failure', () => {
  test('keeps the error that Ironic clears, in its record and its alert', () => {
    const s = after((ironic) => ironic.fail('alder', 'deploy failed', TIMEOUT)).poll();
    s.ironic.change('alder', { last_error: null });
    s.run('2m');
    expect(s.open).toEqual(['provider-failed alder']);
    expect([s.alert.cause, s.named('alder')[0].message]).toEqual([
      expect.stringContaining(`Ironic: ${TIMEOUT}`),
      TIMEOUT,
    ]);
    expect(changesIn(s)).toEqual(['deploy', 'undeploy']);
  });

  test('of cleaning is not over until the maintenance that came with it is', () => {
    const s = after((ironic) => ironic.fail('alder', 'clean failed', 'bad disk', 'clean failure'));
    expect(changesIn(s.run('2m'))).toEqual(['maintenance unset && manage --wait && provide']);
    s.ironic.set('alder', 'manageable');
    expect(s.run('40m').open).toHaveLength(1);
    s.ironic.change('alder', { maintenance: false, fault: null });
    expect(s.run('10m').open).toEqual([]);
  });

  test('is as wanted once a person has set the node aside', () => {
    const s = after((ironic) => ironic.fail('alder', 'clean failed', 'timeout')).run('2m');
    s.ironic.change('alder', { maintenance: true, maintenance_reason: 'ticket 7' });
    expect([s.run('40m').open, s.ended.length]).toEqual([[], 1]);
  });

  test('to reach the BMC at `manage` shows only as an error on a node in enroll', () => {
    const s = after((ironic) => ironic.fail('alder', 'enroll', 'Failed to get power state'));
    expect([s.run('2m').open, changesIn(s)]).toEqual([['provider-failed alder'], ['manage']]);
  });

  test('under Metal3 is left to its BareMetalHost, and an instance that Nova lacks is no orphan', () => {
    const s = withIronic(['ironic', 'openstack', 'juju']);
    s.ironic.add('edge~w1', { provision_state: 'active', instance_uuid: 'uid-of-the-host' });
    expect(s.run('40m').alerts).toEqual([]);
    s.ironic.fail('edge~w1', 'deploy failed', TIMEOUT);
    expect([s.run('2m').alert.cause, changesIn(s)]).toEqual([
      expect.stringContaining('BareMetalHost edge/w1'),
      [],
    ]);
  });
});

describe('power', () => {
  test.each(['active', 'available', 'manageable'])('a BMC that is lost while %s', (state) => {
    const s = after((ironic) => ironic.set('alder', state).loseBmc('alder')).run('31m');
    expect(s.open).toEqual(['power-control-lost alder']);
    expect(s.alert.cause).toContain('Redfish connection failed');
    // The error stays for a while after the BMC is back.
    s.ironic.change('alder', { power_state: 'power on', maintenance: false, fault: null });
    // A manageable node is out of service, which the engine does not call a recovery.
    const end = state === 'manageable' ? 'retired' : 'recovered';
    expect(s.run('32m').ended).toEqual([`power-control-lost alder: ${end}`]);
  });

  test('an API that has no `fault` still shows a power failure', () => {
    const s = after((ironic) => ironic.loseBmc('alder').change('alder', { fault: undefined }));
    expect(s.run('31m').open).toEqual(['power-control-lost alder']);
  });

  test('a lock that a hanging BMC keeps held has an alert, and a brief one none', () => {
    const locked = { reservation: 'conductor-1', target_power_state: 'power on' };
    const s = after((ironic) => ironic.change('alder', locked).change('birch', locked)).run('7m');
    s.ironic.change('birch', { reservation: null, target_power_state: null });
    expect([s.run('9m').open, changesIn(s)]).toEqual([['operation-stalled alder'], []]);
    expect(s.alert.cause).toContain('Probably its BMC hangs');
  });

  test('what a lessee is not shown is neither an error nor a lock', () => {
    const s = after((ironic) =>
      ironic.set('alder', 'enroll', {
        last_error: '** Value Redacted - Requires baremetal:node:get:last_error permission. **',
        reservation: '** Redacted - requires baremetal:node:get:reservation permission. **',
      }),
    );
    expect(s.run('31m').alerts).toEqual([]);
  });
});

describe('cleaning', () => {
  const cleaningFor = (hours, step) => {
    const s = after((ironic) => ironic.set('alder', 'clean wait').heartbeat('alder', step)).poll();
    for (let quarter = 0; quarter < 4 * hours; quarter++) {
      s.now += HOUR / 4;
      s.ironic.heartbeat('alder', step);
      s.run('1m');
    }
    return s;
  };

  test('erasing may take hours, but not once its agent has stopped calling', () => {
    const s = cleaningFor(5, 'erase_devices');
    expect(s.alerts).toEqual([]);
    expect([s.run('40m').open, changesIn(s)]).toEqual([['operation-stalled alder'], ['abort']]);
    expect(s.alert.cause).toContain('Its agent has stopped calling');
  });

  test('heartbeats are no progress in another step', () => {
    expect(cleaningFor(3, 'create_configuration').alert).toMatchObject({
      rule: 'operation-stalled',
      cause: expect.stringContaining('will not end the step create_configuration'),
    });
  });

  test('never goes on in maintenance', () => {
    const s = after((ironic) => ironic.set('alder', 'clean wait', { maintenance: true }));
    expect([s.run('16m').open, changesIn(s)]).toEqual([
      ['operation-stalled alder'],
      ['maintenance unset', 'abort'],
    ]);
  });
});

describe('conductors', () => {
  const inRackB = () => {
    const s = withIronic();
    s.ironic.conductor('conductor-2:8090', 'rack-b');
    s.ironic.add('spruce', { conductor_group: 'rack-b' });
    return s;
  };
  const diesDeploying = (ironic) => {
    ironic.set('spruce', 'deploying', { reservation: 'conductor-2' });
    ironic.conductor('conductor-2:8090').alive = false;
  };
  const incidentsIn = (s) => new Set(s.alerts.map(({ incident }) => incident)).size;

  test('on SQLite one that reads as dead is well, with nodes or without', () => {
    const s = after((ironic) => (ironic.onSqlite = true)).run('10m');
    const empty = withIronic();
    empty.ironic.onSqlite = true;
    empty.ironic.nodes.clear();
    expect([s.alerts, empty.run('10m').alerts]).toEqual([[], []]);
  });

  test('the last of a group is critical, and hides no stall in another group', () => {
    const s = after(diesDeploying, inRackB()).run('6m');
    expect(s.alert).toMatchObject({ rule: 'component-down', severity: 'critical' });
    expect(s.alert.cause).toContain('1 node of group rack-b (spruce)');
    expect(incidentsIn(s.run('30m'))).toBe(1);
    s.ironic.set('alder', 'deploying');
    expect(s.run('31m').open).toContain('provisioning-stalled alder');
    expect(incidentsIn(s)).toBe(2);
  });

  test('one that has a successor is a warning, and is blamed for the lock that it left', () => {
    const s = inRackB();
    s.ironic.conductor('conductor-3', 'rack-b');
    after(diesDeploying, s).run('31m');
    expect(s.alerts).toMatchObject([
      { rule: 'component-down', severity: 'warning' },
      {
        cause: expect.stringContaining('locked by conductor conductor-2:8090, which is down'),
        suggestion: expect.stringContaining('SET reservation = NULL'),
      },
    ]);
    expect(incidentsIn(s)).toBe(1);
  });

  test('nodes in a group that never had one have an alert, until it has', () => {
    const s = after((ironic) => ironic.change('alder', { conductor_group: 'rakc-b' })).run('6m');
    expect(s.open).toEqual(['component-down the conductor of group rakc-b']);
    s.ironic.conductor('conductor-2', 'rakc-b');
    expect(s.run('10m').open).toEqual([]);
  });
});

describe.each([
  ['ironic', 'openstack', 'juju'],
  ['juju', 'openstack', 'ironic'],
])('under Nova and Juju, polled from %s', (...sources) => {
  function estate({ admin = true } = {}) {
    const s = withIronic(sources);
    s.openstack.admin = admin;
    const ids = ['1', '2', '3', '4'].map((n) => runOnMetal(s, `metal-${n}`, n));
    s.serving('prod/9', 'kvm-1');
    s.run('1m').now += 60_000;
    return Object.assign(s, { ids });
  }

  test('a failed deployment is one alert, with the node’s error and Nova’s command', () => {
    const s = estate();
    const id = buildOnMetal(s, 'elm', '5');
    s.run('3m').ironic.fail('elm', 'deploy failed', TIMEOUT);
    s.run('2m').openstack.set(id, 'ERROR', { fault: 'Build of instance aborted' });
    expect([s.run('40m').alerts.length, s.open]).toEqual([1, ['provider-failed prod/5']]);
    expect(s.alert.evidence.map(({ source }) => source)).toEqual(['juju', 'ironic', 'openstack']);
    expect([s.alert.cause, changesIn(s)]).toEqual([
      expect.stringContaining(TIMEOUT),
      ['server delete'],
    ]);
    expect(s.alert.suggestion).toContain(`openstack server delete ${id}`);
  });

  test('a stalled deployment is one alert, and the node’s steps are its progress', () => {
    const s = estate();
    buildOnMetal(s, 'elm', '5');
    s.run('20m').ironic.heartbeat('elm', 'write_image');
    expect(s.run('20m').alerts).toEqual([]);
    expect([s.run('12m').open, changesIn(s)]).toEqual([
      ['provisioning-stalled prod/5'],
      ['server delete'],
    ]);
    expect(s.alert.summary).toContain('Ironic says wait call-back');
  });

  test('a box that goes off is one alert, before Nova has noticed and after', () => {
    const s = estate();
    s.ironic.change('metal-1', { power_state: 'power off' });
    s.juju.model('prod').connected('1', false);
    expect([s.run('7m').open, changesIn(s)]).toEqual([
      ['instance-missing prod/1'],
      ['server reboot --hard'],
    ]);
    expect(s.alert.summary).toContain('Ironic says active (power off)');
    s.openstack.stop(s.ids[0], 'nova');
    expect(s.run('40m').alerts).toHaveLength(1);
  });

  test('a dead box whose BMC is lost too is one alert, which says so', () => {
    const s = estate();
    s.ironic.loseBmc('metal-1');
    s.juju.model('prod').connected('1', false);
    expect([s.run('40m').alerts.length, s.open]).toEqual([1, ['agent-lost prod/1']]);
    expect(s.alert.cause).toContain('Its BMC does not answer');
  });

  test.each([true, false])('their compute service is no hypervisor (admin: %s)', (admin) => {
    const s = estate({ admin });
    for (const n of ['1', '2', '3']) s.juju.model('prod').connected(n, false);
    expect(s.run('10m').open.join()).not.toContain('host-down');
    expect(JSON.stringify(s.alerts)).not.toMatch(/hypervisor/i);
  });

  test('a compute service that is down is one alert, and no outage of its servers', () => {
    const s = estate();
    for (const id of s.ids) {
      const server = s.openstack.servers.get(id);
      server.flavor = { original_name: 'metal' };
      server['OS-EXT-SRV-ATTR:hypervisor_hostname'] = '1ad50344-cd52-4f44-af06-2bcc4ec4782c';
    }
    s.openstack.silentHosts.add('ironic-compute');
    expect(s.run('40m').open).toEqual(['component-down nova-compute on ironic-compute']);
  });
});
