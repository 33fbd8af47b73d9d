import { SimulatedMaas } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { verdicts } from './support.ts';

const active = { current: 'active' };

/** As `juju status --format json` prints it. */
const status = ({ machine = {}, applications = {}, offer = active }) => ({
  model: { name: 'prod', controller: 'lab' },
  machines: { 0: { 'juju-status': { current: 'started' }, 'instance-id': 'i-0', ...machine } },
  applications: {
    web: {
      'application-status': active,
      units: {
        'web/0': { 'juju-status': { current: 'idle' }, 'workload-status': active, machine: '0' },
      },
    },
    ...applications,
  },
  'application-endpoints': {
    logs: { url: 'admin/shared.logs', 'application-status': offer, relations: { logs: ['web'] } },
  },
});

test.each([
  [{}, 'clear'],
  [{ applications: { idle: { 'application-status': { current: 'waiting' } } } }, 'clear'],
  [{ offer: { current: 'terminated' } }, 'not-as-wanted web'],
  [{ machine: { 'modification-status': { current: 'error' } } }, 'not-as-wanted prod/0'],
])('Juju’s status with %j is %s', async (change, verdict) => {
  expect(await verdicts(status(change))).toEqual([verdict]);
});

test('an application whose units were left out of a paste is not taken to have none', async () => {
  const excerpt = { web: { 'application-status': { current: 'blocked' } } };
  expect(await verdicts(excerpt)).not.toEqual(['clear']);
});

test('MAAS’s list of rack controllers shows one that is disconnected', async () => {
  const { racks } = new SimulatedMaas();
  racks.add('rack-a').add('rack-b').disconnect('rack-b');
  expect(await verdicts(racks.list(true).body)).toEqual(['component-down rack-b']);
});
