import { expect, test } from 'vitest';
import { diagnose as diagnoseUnit } from '../../packages/sources/src/juju/diagnosis.ts';
import { diagnose as diagnoseMachine } from '../../packages/sources/src/maas/diagnosis.ts';

test('a hook that failed last month, and then passed, is not the first error of today’s', () => {
  const history = [
    { kind: 'juju-unit', status: 'error', info: 'hook failed: "install"' },
    { kind: 'juju-unit', status: 'executing', info: 'running install hook' },
    { kind: 'juju-unit', status: 'executing', info: 'running start hook' },
    { kind: 'juju-unit', status: 'idle', info: '' },
    { kind: 'workload', status: 'blocked', info: 'needs a database' },
  ];
  const unit = { phase: 'waiting', waitsFor: 'a person', message: 'needs a database' };
  expect(
    diagnoseUnit('web/0', unit, { status: {}, storage: new Map() }, history).error,
  ).toBeUndefined();
});

test('a rack whose HTTP is dead explains a machine that cannot fetch its image', () => {
  const service_set = Object.entries({ rackd: 'running', dhcpd: 'running', http: 'dead' }).map(
    ([name, status]) => ({ name, status }),
  );
  const region = {
    racks: new Map([['r1', { system_id: 'r1', hostname: 'rack-a', service_set }]]),
    rackId: (id) => id,
    images: { listed: [], incomplete: [] },
    probes: {},
  };
  const machine = { boot_interface: { vlan: { dhcp_on: true, primary_rack: 'r1' } } };
  const status = { name: 'Deploying', phase: 'provisioning' };
  const at = (message) => diagnoseMachine({ machine, status, history: {}, message }, region).remedy;
  expect(['Performing PXE boot', 'Loading ephemeral'].map(at)).toEqual(['rack', 'rack']);
});
