import { describe, expect, test } from 'vitest';
import { Invented } from '../support/invented.ts';
import { NomadFleet } from '../support/nomadFleet.ts';
import { Scenario } from '../support/scenario.ts';

describe('for any vendor', () => {
  const acme = { name: 'Acme', kinds: [], commands: {}, advise: ({ ref }) => [`acme df ${ref}`] };
  function building(count = 1) {
    const s = new Invented(new Map([['acme', acme]]));
    s.machine('acme', 'provider', { name: 'old', layer: 'instance' });
    s.run('1m');
    const fields = { layer: 'instance', phase: 'provisioning', status: 'building' };
    const add = (_, n) => s.machine('acme', 'provider', { name: `vm${n}`, ...fields });
    return [s, ...Array.from({ length: count }, add)];
  }
  const FAILED = { phase: 'failed', status: 'error', message: 'timed out', error: undefined };

  test('the first specific error outlasts a later, general one, but not a new attempt', () => {
    const [s, vm] = building();
    vm.error = 'no space left';
    s.run('2m');
    Object.assign(vm, FAILED);
    expect(s.run('3m').alerts).toMatchObject([{ cause: expect.stringContaining('no space left') }]);
    Object.assign(vm, { phase: 'provisioning', status: 'building' });
    s.run('5m');
    Object.assign(vm, FAILED);
    expect(s.run('3m').alerts).toMatchObject([{ cause: expect.not.stringContaining('no space') }]);
  });

  test('a diagnosis leads the cause and the advice, and tells like words apart', () => {
    const [s, ...vms] = building(3);
    const full = (key) => ({ text: `Pool ${key} is full`, shared: { key, title: key } });
    for (const [n, vm] of vms.entries()) Object.assign(vm, FAILED, { diagnosis: full('aab'[n]) });
    const [first, second, third] = s.run('3m').alerts;
    expect(first).toMatchObject({
      cause: expect.stringMatching(/^Pool a is full/),
      suggestion: expect.stringMatching(/^acme df vm0/),
    });
    expect([second.incident, third.incident]).toEqual([first.id, third.id]);
  });

  test('a log is quoted, or else the alert says how it would be', () => {
    const [s, quoted, withheld] = building(2);
    Object.assign(quoted, FAILED, { log: { name: 'its console', text: 'Kernel panic' } });
    Object.assign(withheld, FAILED, { log: { name: 'its console', withheld: true } });
    expect(s.run('3m').alerts).toMatchObject([
      { cause: expect.stringContaining('Kernel panic'), suggestion: null },
      { suggestion: expect.stringMatching(/^# .*quoteLogs/) },
    ]);
  });
});

test('a node that is silent and starts no new work is not called alive, and its job is in its incident', () => {
  const s = new NomadFleet();
  s.agents.set('edge-1', {}).set('edge-2', {});
  const { job } = s.service('shop', 1);
  s.run('10m').agents.delete('edge-1');
  expect(s.run('10m').alert.cause).toContain('alive');
  const [{ ID: NodeID }] = s.nomad.lists.nodes;
  const pending = { NodeID, ClientStatus: 'pending', DeploymentStatus: null, TaskStates: null };
  s.replica(job, 1, pending, {});
  const [node, ...others] = s.run('40m').alerts;
  expect(node.cause).toMatch(/^(?!.*alive).*shop.*has not started/);
  expect(others).toMatchObject([{ subject: { name: 'shop' }, incident: node.id }]);
});

describe('a dying model whose server was gone before the first poll', () => {
  function dying(sources) {
    const s = Object.assign(new Scenario({}, { fresh: true }), { sources });
    s.serving('other/0', 'kvm-a');
    s.juju.model('old').addMachine('0').start('0', 'f1d2c3b4').connected('0', false).dying('0');
    s.juju.model('old').setStatus('destroying');
    s.tamper = (_, data) => {
      for (const { summary } of data.models ?? []) summary['provider-type'] = 'openstack';
      return data;
    };
    return s.run('20m').alerts.find(({ subject }) => subject.name === 'old');
  }

  test('says so, and how to drop the machine', () => {
    expect(dying(['juju', 'openstack'])).toMatchObject({
      cause: expect.stringContaining('does not list the instance of old/0'),
      suggestion: expect.stringContaining('remove-machine'),
    });
  });

  test('does not if its cloud is not watched', () => {
    expect(dying(['juju', 'maas']).cause).not.toContain('instance');
  });
});
