// Kubernetes beside the other witnesses: the machines under its nodes, and the Juju units in its pods.
import { addWorker, cutPower } from '@stallwatch/simulator';
import { describe, expect, test } from 'vitest';
import { compareWithEverything } from '../support/everything.ts';
import { withIronic } from '../support/metal.ts';

const LAYERS = ['ironic', 'openstack', 'juju', 'kubernetes'];
const incidents = (s) => new Set(s.alerts.map(({ incident }) => incident)).size;

/** Three workers. `db` has its one pod on the first, and `web` one on each. */
function cluster(sources) {
  const s = withIronic(sources);
  const ids = ['1', '2', '3'].map((number) => addWorker(s, number));
  s.kubernetes.deploy('shop', 'db', { kind: 'StatefulSet', nodes: ['kube-1'] });
  const web = s.kubernetes.deploy('shop', 'web', { replicas: 3 });
  s.run('1m').now += 60_000;
  return Object.assign(s, { ids, web });
}

describe.each([LAYERS, LAYERS.toReversed()])('a dead box, polled from %s', (...sources) => {
  test('is one alert through Ironic, Nova, Juju and Kubernetes, which lists its pods', () => {
    const s = cluster(sources);
    cutPower(s, '1');
    expect(s.run('6m').open).toEqual(['instance-missing kube/1']);
    expect(s.alert).toMatchObject({
      severity: 'critical',
      summary: expect.stringContaining('power off'),
    });
    expect(s.alert.evidence.map(({ name }) => name).sort()).toEqual([
      'kube-1',
      'kube/1',
      'metal-1',
      'on-metal-1',
    ]);
    expect(s.alert.affected.toSorted()).toEqual(['db-0', s.web[0].split('/')[1]]);
    expect(s.alert.cause).toContain('shop/db with no working replica');
    s.openstack.stop(s.ids[0], 'nova');
    expect(s.run('40m').alerts).toHaveLength(1);

    s.ironic.change('metal-1', { power_state: 'power on' });
    s.openstack.set(s.ids[0], 'ACTIVE');
    s.juju.model('kube').connected('1', true);
    s.kubernetes.mendNode('kube-1');
    expect([s.run('5m').open, s.ended]).toEqual([[], ['instance-missing kube/1: recovered']]);
    expect(compareWithEverything(s.events)).toEqual({ changes: s.changes.length });
  });

  test('has the error of its hardware, where Ironic has one', () => {
    const s = cluster(sources);
    cutPower(s, '1');
    s.ironic.fail('metal-1', 'error', 'Disk /dev/sda has failed');
    expect([s.run('40m').alerts.length, s.open]).toEqual([1, ['provider-failed kube/1']]);
    expect([s.alert.cause, s.alert.affected]).toEqual([
      expect.stringContaining('/dev/sda'),
      expect.arrayContaining(['db-0']),
    ]);
  });
});

test.each([[['kubernetes']], [LAYERS]])(
  'with %j, an outage on a dead box is critical after two minutes',
  (sources) => {
    const s = cluster(sources);
    cutPower(s, '1');
    expect(s.run('2m').alerts).toMatchObject([{ severity: 'critical' }]);
    expect(s.run('40m').alerts).toHaveLength(1);
  },
);

test('a dead box with nothing down keeps its deadline, and hides no trouble elsewhere', () => {
  const s = cluster(LAYERS);
  cutPower(s, '2');
  expect(s.run('4m').alerts).toEqual([]);
  s.kubernetes.crash('shop/db-0');
  expect([s.run('12m').open, incidents(s)]).toEqual([
    ['instance-missing kube/2', 'workload-failed shop/db'],
    2,
  ]);
});

test.each([
  ['its provider id', 'elsewhere', (id) => `maas:///default/${id}`],
  ['its name', 'alder', () => undefined],
])('a node joins its MAAS and Juju machine by %s', (_, name, providerID) => {
  const s = withIronic(['maas', 'juju', 'kubernetes']).running('prod/0', 'alder');
  s.kubernetes.addNode(name, { providerID: providerID(s.maas.machine('alder').system_id) });
  s.kubernetes.deploy('shop', 'db', { kind: 'StatefulSet' });
  s.run('1m').kubernetes.loseNode(name);
  expect(s.run('40m').open).toEqual(['agent-lost prod/0']);
  expect([s.alert.evidence.length, s.alert.affected]).toEqual([3, ['db-0']]);
});

describe.each([
  ['juju', 'kubernetes'],
  ['kubernetes', 'juju'],
])('a Juju model on Kubernetes, polled from %s', (...sources) => {
  function model() {
    const s = withIronic(sources);
    s.tamper = (_, data) => JSON.parse(JSON.stringify(data).replaceAll('"iaas"', '"caas"'));
    const cos = s.juju.model('cos');
    for (const unit of ['loki/0', 'loki/1']) cos.addUnit(unit, '').workload(unit, 'active');
    s.kubernetes.addNode('worker-1').addNode('worker-2');
    const annotations = { 'model.juju.is/id': cos.uuid };
    s.kubernetes.deploy('cos', 'loki', { kind: 'StatefulSet', replicas: 2, annotations });
    s.run('1m').now += 60_000;
    return Object.assign(s, { cos });
  }

  test('a unit that waits has its pod’s reason, and recovers with it', () => {
    const s = model();
    s.cos.workload('loki/1', 'waiting', 'installing agent');
    s.kubernetes.failPull('cos/loki-1');
    expect([s.run('40m').alerts.length, s.open]).toEqual([1, ['workload-failed loki/1']]);
    expect(s.alert.cause).toContain('no image images.example/app:1.0');
    expect(s.alert.evidence.map(({ name }) => name)).toEqual(['loki/1', 'loki-1']);
    s.cos.workload('loki/1', 'active');
    s.kubernetes.mend('cos/loki-1');
    expect(s.run('4m').ended).toEqual(['workload-failed loki/1: recovered']);
    expect(s.named('cos/loki')).toMatchObject([{ health: 'well' }]);
    expect(compareWithEverything(s.events)).toEqual({ changes: s.changes.length });
  });

  test('a pod that cannot be placed is one alert, on the application', () => {
    const s = model();
    s.cos.workload('loki/1', 'waiting', 'installing agent');
    s.kubernetes.unschedule('cos/loki-1', '0/2 nodes are available: 2 Too many pods.');
    expect([s.run('40m').alerts.length, s.open]).toEqual([1, ['placement-blocked loki']]);
    expect(s.alert.cause).toContain('Too many pods');
  });

  test('pods that all crash under active units are critical, as with Kubernetes alone', () => {
    const s = model();
    s.kubernetes.crash('cos/loki-0').crash('cos/loki-1');
    expect(s.run('3m').alerts.map(({ severity }) => severity)).toContain('critical');
    expect([s.run('40m').alert.cause, incidents(s)]).toEqual([
      expect.stringContaining('code 1'),
      1,
    ]);
  });

  test('a unit on a lost node is told in that node’s alert', () => {
    const s = model();
    s.kubernetes.loseNode('worker-2');
    s.cos.workload('loki/1', 'unknown', '', ['lost', '']);
    expect([s.run('40m').alerts.length, s.open]).toEqual([1, ['agent-lost worker-2']]);
  });

  test('a pod that the API server refuses is told, though Juju has no unit for it', () => {
    const s = model();
    s.kubernetes.change('statefulSets', 'cos/loki', { spec: { replicas: 3 } });
    expect(s.run('40m').alerts).toMatchObject([
      { rule: 'replicas-missing', summary: expect.stringContaining('2 of 3') },
    ]);
  });
});
