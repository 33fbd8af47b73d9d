import { describe, expect, test } from 'vitest';
import { Pipeline } from '../support/pipeline.ts';

const gone = { until: 'gone' };

describe('a model', () => {
  function dying() {
    const p = new Pipeline(['juju', 'maas']).running('other/0', 'ash');
    p.running('prod/0', 'oak').running('prod/1', 'elm');
    p.juju.model('prod').dying('0').dying('1');
    return p;
  }
  const drop = (p) => p.juju.model('prod').removeMachine('0').removeMachine('1');

  test('is gone once its provider has taken back each machine', () => {
    const p = dying();
    const after = p.wait({ model: 'prod' }, gone);
    expect(after(20)).toMatchObject({ result: 'waiting', up: 0, total: 2 });
    drop(p);
    p.maas.set('oak', 'Ready').set('elm', 'Releasing');
    expect(after(120)).toMatchObject({ result: 'waiting', up: 1, total: 2 });
    p.maas.set('elm', 'Ready');
    expect(after(8)).toMatchObject({ result: 'passed', up: 2, total: 2 });
  });

  test.each([
    ['Deployed', 'instance-orphaned', true],
    ['Deployed', 'instance-orphaned', false],
    ['Failed releasing', 'provider-failed', true],
  ])('fails for a machine that is left %s, as %s (seen before: %s)', (status, rule, isSeen) => {
    const p = dying();
    let after = isSeen && p.wait({ model: 'prod' }, gone);
    drop(p);
    p.maas.set('oak', 'Ready').set('elm', status);
    after ||= p.wait({ model: 'prod' }, gone);
    expect(after(20).result).toBe('waiting');
    expect(after(20)).toMatchObject({
      result: 'failed',
      alerts: [{ rule, subject: { name: 'elm' } }],
    });
  });

  test('does not wait for hardware that has its next tenant', () => {
    const p = dying();
    const after = p.wait({ model: 'prod' }, gone);
    drop(p);
    p.maas.set('oak', 'Ready');
    p.deploying('other/1', 'elm');
    expect(after(10).result).toBe('passed');
  });

  test('is not taken for another controller’s of the same name', () => {
    const p = dying();
    drop(p);
    p.maas.set('oak', 'Ready').set('elm', 'Ready').add('fir');
    const tags = { 'juju-controller-uuid': 'another', 'juju-model-uuid': 'theirs' };
    p.maas.deploy('fir', { ...p.juju.tags('prod', '7'), ...tags }).set('fir', 'Deployed');
    expect(p.wait({ model: 'prod' }, gone)(10).result).toBe('passed');
  });

  test('that cannot be read is not gone', () => {
    const p = dying();
    p.maas.set('oak', 'Ready').set('elm', 'Ready');
    p.tamper = (source, data) =>
      source === 'juju'
        ? { ...data, models: data.models.map(({ summary }) => ({ summary, error: 'boom' })) }
        : data;
    const after = p.wait({ model: 'prod' }, gone);
    expect(after(60).result).toBe('waiting');
    expect(after(200).alerts).toMatchObject([{ rule: 'source-unreachable' }]);
  });

  test('fails if its removal stands still', () => {
    const after = dying().wait({ model: 'prod' }, { ...gone, patience: 30_000 });
    expect(after(40).alerts.map(({ rule }) => rule)).toContain('removal-stalled');
  });
});

test.each([
  [2, 'passed'],
  [1, 'failed'],
])(
  'a model on OpenStack that is destroyed by force, with %i of its 2 servers, has %s',
  (deleted, result) => {
    const p = new Pipeline(['juju', 'openstack']);
    for (const machine of ['prod/0', 'prod/1', 'other/0']) p.serving(machine, 'kvm-1');
    const ids = ['0', '1'].map((number) => p.juju.model('prod').machine(number)['instance-id']);
    const after = p.wait({ model: 'prod' }, gone);
    for (const id of ids.slice(0, deleted)) p.openstack.remove(id);
    expect(after(4).result).toBe('waiting');
    p.juju.models.delete('prod');
    expect(after(120).result).toBe(result);
  },
);

test('a project whose dozen servers all go between two polls is gone, once it has stayed empty', () => {
  const p = new Pipeline(['openstack']);
  const ids = Array.from({ length: 12 }, (_, n) => p.openstack.create(`web-${n}`));
  for (const id of ids) p.openstack.set(id, 'ACTIVE');
  const after = p.wait({ name: 'web-*' }, gone);
  for (const id of ids) p.openstack.remove(id);
  expect([after(30).result, after(60).result]).toEqual(['waiting', 'passed']);
});

test('a job that was stopped is gone when its last allocation is, whatever it failed at before', () => {
  const p = new Pipeline(['nomad']);
  p.nomad.addNode('c1');
  const job = p.nomad.addJob('web');
  p.nomad.deploy(job, 1).deployment.Status = 'failed';
  const allocation = p.nomad.place(job, 0);
  const after = p.wait({ name: 'web' }, gone);
  expect(after(20).result).toBe('waiting');
  [job.Stop, allocation.DesiredStatus] = [true, 'stop'];
  expect(after(20).result).toBe('waiting');
  allocation.ClientStatus = 'complete';
  expect(after(8)).toMatchObject({ result: 'passed', up: 1, total: 1 });
});

test('a server that is only shut off is not gone', () => {
  const p = new Pipeline(['openstack']);
  const id = p.openstack.create('web');
  p.openstack.set(id, 'SHUTOFF');
  const after = p.wait({ id }, gone);
  expect(after(120).result).toBe('waiting');
  p.openstack.remove(id);
  expect(after(8).result).toBe('passed');
});

test('a node that its scheduler has dropped fails if its server stays', () => {
  const p = new Pipeline(['nomad', 'openstack']);
  p.openstack.set(p.openstack.create('c1'), 'ACTIVE');
  for (const name of ['c1', 'c2']) p.nomad.addNode(name);
  const after = p.wait({ name: 'c1' }, gone);
  p.nomad.lists.nodes.shift();
  expect(after(40)).toMatchObject({
    result: 'failed',
    outstanding: [{ final: true, stage: expect.stringContaining('openstack still has c1') }],
  });
});
