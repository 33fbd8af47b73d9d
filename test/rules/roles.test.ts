// The rules go by roles and layers, so they hold for records of vendors that they have never met.
import { describe, expect, test } from 'vitest';
import { Invented } from '../support/invented.ts';

const labels = ({ alerts }) => alerts.map(({ rule, subject }) => `${rule} ${subject.name}`);

const ORDERS = [
  [['metal', 'cloud', 'conductor', 'scheduler']],
  [['scheduler', 'conductor', 'cloud', 'metal']],
  [['cloud', 'scheduler', 'metal', 'conductor']],
];

/** One box: a bare-metal node, the cloud's server on it, an orchestrator's machine and a scheduler's node. */
function box(order) {
  const site = new Invented();
  const fields = {
    metal: ['provider', { name: 'blade-7', layer: 'hardware', instanceId: 'n7', aliases: ['s1'] }],
    cloud: ['provider', { name: 'server-1', layer: 'instance', instanceId: 's1' }],
    conductor: ['orchestrator', { name: 'prod/0', layer: 'instance', instanceId: 's1' }],
    scheduler: ['orchestrator', { name: 'worker-0', layer: 'node', instanceId: 's1' }],
  };
  const records = order.map((source) => [source, site.machine(source, ...fields[source])]);
  return { site: site.run('2m'), ...Object.fromEntries(records) };
}

describe.each(ORDERS)('a machine whose layers answer in the order %j', (order) => {
  test('is one subject, and two orchestrators in different layers are no rivals for it', () => {
    const { site, ...records } = box(order);
    expect(labels(site.run('1h'))).toEqual([]);
    for (const record of Object.values(records))
      expect(site.stored(record)).toMatchObject({ subject: 'metal/blade-7', health: 'well' });
  });

  test('is shared if two orchestrators claim it in one layer', () => {
    const { site } = box(order);
    site.machine('other', 'orchestrator', { name: 'dev/3', layer: 'instance', instanceId: 's1' });
    expect(labels(site.run('10m'))).toEqual(['instance-shared prod/0']);
    expect(site.alerts[0].summary).not.toContain('worker-0');
  });

  test('has one alert for a failure that both providers see, with the cause from the hardware', () => {
    const { site, metal, cloud } = box(order);
    Object.assign(metal, { phase: 'failed', status: 'deploy failed', message: 'no root disk' });
    Object.assign(cloud, { phase: 'failed', status: 'ERROR', message: 'build aborted' });
    expect(labels(site.run('10m'))).toEqual(['provider-failed prod/0']);
    const [{ cause, evidence }] = site.alerts;
    expect(cause).toContain('no root disk');
    expect(cause).not.toContain('second failure');
    expect(evidence.map(({ name }) => name)).toEqual(['prod/0', 'worker-0', 'blade-7', 'server-1']);
  });

  test('is missing when its server is deleted, though the hardware stays', () => {
    const { site, metal, cloud, conductor, scheduler } = box(order);
    site.remove(cloud);
    Object.assign(metal, { phase: 'spare', status: 'available', aliases: undefined });
    for (const record of [conductor, scheduler])
      Object.assign(record, { phase: 'lost', status: 'down' });
    expect(labels(site.run('20m'))).toEqual(['instance-missing prod/0']);
    expect(site.stored(metal).health).toBe('well');
  });
});

test('two providers in one layer that list the same instance give one alert', () => {
  const site = new Invented();
  for (const source of ['east', 'mirror'])
    site.machine(source, 'provider', {
      name: 'web-1',
      layer: 'instance',
      instanceId: 's1',
      phase: 'failed',
    });
  expect(labels(site.run('10m'))).toEqual(['provider-failed web-1']);
});

describe('a workload of an unheard-of kind', () => {
  function service() {
    const site = new Invented();
    const groups = [{ name: 'web', wanted: 3, placed: 3, working: 3 }];
    const web = site.add('acme', 'orchestrator', {
      role: 'workload',
      kind: 'service',
      name: 'web',
      groups,
    });
    const pods = () =>
      [0, 1, 2].map((n) =>
        site.add('acme', 'orchestrator', {
          role: 'replica',
          kind: 'pod',
          name: `web-${n}`,
          parent: web.id,
        }),
      );
    return { site: site.run('2m'), web, group: groups[0], pods };
  }

  test('alerts with 1 of 3 replicas working, turns critical with none, and recovers', () => {
    const { site, web, group } = service();
    group.working = 1;
    expect(labels(site.run('20m'))).toEqual(['replicas-missing web']);
    expect(site.alerts[0]).toMatchObject({
      severity: 'warning',
      summary: expect.stringContaining('1 of 3'),
    });
    expect(site.stored(web).health).toBe('unwell');
    group.working = 0;
    expect(site.run('3m').alerts).toMatchObject([{ severity: 'critical' }]);
    group.working = 3;
    expect(site.run('5m').alerts).toMatchObject([{ endReason: 'recovered' }]);
    expect(site.stored(web).health).toBe('well');
  });

  test.each([
    ['waiting', 'workload-stalled', 'changing'],
    ['failed', 'workload-failed', 'unwell'],
  ])('has one alert when two of its replicas are %s, which names one', (phase, rule, health) => {
    const { site, web, group, pods } = service();
    for (const pod of pods().slice(1)) Object.assign(pod, { phase, message: 'probe says 503' });
    group.working = 1;
    expect(labels(site.run('10h'))).toEqual([`${rule} web`]);
    expect(site.alerts[0].cause).toMatch(/web-[12].*probe says 503/);
    expect(site.stored(web).health).toBe(health);
  });

  test('is not excused by another group that has replicas to spare', () => {
    const { site, web } = service();
    web.groups.push({ name: 'db', wanted: 1, placed: 0, working: 0 });
    Object.assign(web.groups[0], { placed: 4, working: 4 });
    expect(labels(site.run('20m'))).toEqual(['replicas-missing web']);
  });
});
