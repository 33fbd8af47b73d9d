// Counts evaluations, and times nothing.
import { RULES } from '@stallwatch/rules';
import { afterEach, expect, test, vi } from 'vitest';
import { Scenario } from '../support/scenario.ts';

afterEach(() => vi.restoreAllMocks());

/** The machines that are evaluated during `work`. */
function evaluatedBy(work) {
  const check = vi.spyOn(RULES[0], 'check');
  work();
  const subjects = check.mock.calls.map(([subject]) => subject);
  check.mockRestore();
  return subjects.filter(({ isMachine }) => isMachine).map(({ lead }) => lead.name);
}

test('a pending trouble is evaluated at its deadline, and then only when a witness is polled', () => {
  const s = new Scenario()
    .deploying('prod/0', 'alder')
    .run('5m')
    .deploying('prod/1', 'birch')
    .run('1m');
  expect(evaluatedBy(() => s.run('23m'))).toEqual([]);

  s.now += 60_000;
  expect(evaluatedBy(() => s.poll(['nomad']))).toEqual(['prod/0']);
  expect(evaluatedBy(() => s.poll(['nomad', 'openstack']))).toEqual([]);
  expect(s.open).toEqual([]);
  expect(s.poll(['maas']).open).toEqual(['provisioning-stalled prod/0']);
});

test('machines that were refused together share one pass over the fleet, and a change renews it', () => {
  const s = new Scenario();
  const prod = s.juju.model('prod');
  s.maas.add('alder');
  s.run('1m');
  for (const number of ['0', '1', '2', '3']) {
    prod.addMachine(number);
    prod.giveUp(number, "No available machine matches constraints: [('cpu_count', ['999'])]");
  }
  const passes = vi.spyOn(s.fold.site, 'ofSource');
  expect(s.run('1m').open).toHaveLength(4);
  expect(passes.mock.calls.filter(([source]) => source === 'maas')).toHaveLength(1);
  expect(s.alert.cause).toContain('Of 1 Ready machine');

  s.maas.add('birch');
  expect(s.poll().alert.cause).toContain('Of 2 Ready machines');
});

test("a controller's new rights are weighed for the unclaimed instances, with no pass over the fleet", () => {
  const s = new Scenario().running('prod/0', 'alder');
  s.juju.superuser = false;
  for (const [host, controller] of [
    ['ours', s.juju.uuid],
    ['theirs', 'another'],
  ]) {
    s.maas.add(host);
    const tags = { ...s.juju.tags('destroyed', host), 'juju-controller-uuid': controller };
    s.maas.deploy(host, tags).set(host, 'Deployed');
  }
  expect(s.run('35m').alerts).toEqual([]);

  s.juju.superuser = true;
  const passes = vi.spyOn(s.fold.site, 'all');
  expect(evaluatedBy(() => s.poll())).toEqual(['ours', 'theirs']);
  expect(passes).not.toHaveBeenCalled();
  expect(s.run('30m').open).toEqual(['instance-orphaned ours']);
});

test('what is healthy costs the engine no memory', () => {
  const s = new Scenario().running('prod/0', 'alder');
  s.serving('prod/1', 'c1');
  s.maas.add('spare');
  s.agents.set('alder', {});
  s.juju.model('prod').addUnit('web/0', '0').workload('web/0', 'active');
  s.nomad.addNode('worker');
  const job = s.nomad.addJob('api');
  s.nomad.deploy(job, 1, { HealthyAllocs: 1 }).deployment.Status = 'successful';
  s.nomad.place(job, 0);
  const { troubles, watches } = s.run('5m').fold.save().engine.sections;
  const watchers = watches.flatMap(({ reader }) => s.fold.site.get(reader) ?? []);
  expect(troubles).toEqual([]);
  // A scheduler's node looks out for replicas that crash on it.
  const mayWatch = ({ role, layer }) =>
    ['source', 'scope', 'domain'].includes(role) || layer === 'node';
  expect(watchers.filter((one) => !mayWatch(one))).toEqual([]);
});
