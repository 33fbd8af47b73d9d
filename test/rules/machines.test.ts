import { noImage, noMatch } from '@stallwatch/simulator';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

describe('provider-failed', () => {
  test('fires a minute after MAAS fails a machine that Juju calls pending, and resolves on release', () => {
    const s = new Scenario().deploying('prod/1', 'cedar');
    s.juju.model('prod').addUnit('db/0', '1');
    s.maas.set('cedar', 'Failed deployment', 'Installation failed');
    expect(s.poll().open).toEqual([]);
    expect(s.run('1m').open).toEqual(['provider-failed prod/1']);
    expect(s.alert).toMatchObject({
      severity: 'critical',
      summary: 'prod/1 (cedar) has failed: MAAS says Failed deployment, while Juju says pending.',
      cause: expect.stringContaining('Installation failed'),
      affected: ['db/0'],
      evidence: [
        { source: 'juju', status: 'pending' },
        { source: 'maas', name: 'cedar' },
      ],
      since: '2026-12-01T09:01:00.000Z',
      openedAt: '2026-12-01T09:02:00.000Z',
      preexisting: false,
    });

    s.juju.model('prod').removeMachine('1');
    s.maas.set('cedar', 'Ready');
    expect(s.run('1m').open).toHaveLength(1);
    expect(s.run('1m').ended).toEqual(['provider-failed prod/1: retired']);
  });

  test('is only a warning where no orchestrator counts on the machine', () => {
    const s = new Scenario();
    s.openstack.set(s.openstack.create('scratch'), 'ERROR', { fault: 'No valid host was found.' });
    expect(s.run('1m').alert).toMatchObject({
      rule: 'provider-failed',
      severity: 'warning',
      cause: expect.stringContaining('OpenStack: No valid host was found.'),
    });
  });

  test('stays quiet on a machine that somebody marked broken', () => {
    const s = new Scenario();
    s.maas.add('yew');
    s.maas.set('yew', 'Broken');
    expect(s.run('3h').alerts).toEqual([]);
  });
});

describe('provisioning-failed', () => {
  const refused = (error, setUp = () => {}, constraints = '') => {
    const s = new Scenario();
    setUp(s);
    s.juju.model('k8s').addMachine('9', { constraints }).giveUp('9', error);
    return s.run('1m');
  };

  test('fires when Juju gives up, and resolves when a retry comes up', () => {
    const s = refused('no obvious space');
    expect(s.open).toEqual(['provisioning-failed k8s/9']);
    expect(s.alert.suggestion).toContain('juju retry-provisioning -m lab:admin/k8s 9');
    s.juju.model('k8s').start('9', 'abc123');
    expect(s.run('2m').ended).toEqual(['provisioning-failed k8s/9: recovered']);
  });

  test('stays quiet while Juju is still retrying', () => {
    const s = new Scenario();
    s.juju
      .model('k8s')
      .addMachine('9')
      .instance(
        '9',
        'allocating',
        'failed to start machine 9 (no), retrying in 10s (9 more attempts)',
      );
    expect(s.run('10m').alerts).toEqual([]);
  });

  test('fires on a container, and in a dying model', () => {
    const s = new Scenario().running('prod/0', 'alder');
    s.juju
      .model('prod')
      .addMachine('0/lxd/1')
      .giveUp('0/lxd/1', 'no obvious space')
      .setStatus('destroying');
    expect(s.run('1m').open).toEqual(['provisioning-failed prod/0/lxd/1']);
  });

  test('says which constraint excludes what, and who holds the machines that fit', () => {
    const { alert } = refused(noMatch({ cpu_count: '16.0', tags: 'ssd' }), (s) => {
      for (const host of ['big-1', 'big-2'])
        s.maas.add(host, { cpu_count: 16, tag_names: ['ssd'] });
      s.maas.add('near', { cpu_count: 8, tag_names: ['ssd'] });
      s.maas.add('far', { cpu_count: 4, tag_names: ['hdd'] });
      s.running('controller/0', 'big-1').running('k8s/0', 'big-2', 'cores=2');
    });
    expect(alert.cause).toBe(
      'No available machine matches cores>=16 tags=ssd. Of 2 Ready machines, cores>=16 excludes 2 and tags=ssd excludes 1. ' +
        'Nearest: near has 8 cores; far has 4 cores and lacks tag ssd (has hdd). ' +
        'Those that fit are taken: big-1 runs the controller (controller/0); big-2 went to k8s/0, which asked for less.',
    );
  });

  test.each([
    [
      '1.x',
      'gomaasapi: got error back from server: 409 CONFLICT (No available node matches constraints: cpu_count=16.0 tags=a,b)',
    ],
    [
      '2.0',
      'cannot run instances: No available machine matches constraints: cpu_count=16.0 tags=a,b zone=default',
    ],
    ['2.2', noMatch({ cpu_count: '16', tags: 'a,b' })],
    [
      '2.2 without its second half',
      "No available machine matches constraints: [('tags', ['a', 'b']), ('cpu_count', ['16'])]",
    ],
    ['a list from Juju alone', 'failed to acquire node: No machine available.'],
  ])('reads constraints in the format of %s', (_, error) => {
    expect(refused(error, undefined, 'cores=16 tags=a,b').alert.cause).toContain(
      'matches cores>=16 tags=a tags=b.',
    );
  });

  test('does not claim that a machine fits when a constraint cannot be tested', () => {
    const { alert } = refused(noMatch({ storage: 'root:500' }), (s) => s.maas.add('ivy'));
    expect(alert.cause).toContain('Probably storage excludes them');
  });

  test.each([
    [noImage('focal', ['ubuntu/noble']), 'no usable image for ubuntu/focal. It has ubuntu/noble.'],
    [
      'ubuntu/focal is not a supported operating system and release combination.',
      'for ubuntu/focal. It has ubuntu/jammy and ubuntu/noble.',
    ],
    [
      'ga-20.04 is not available for ubuntu/focal on amd64/generic.',
      'no kernel ga-20.04 for ubuntu/focal. It lacks that image too',
    ],
    ['focal has no kernels availible.', 'no usable kernel for ubuntu/focal'],
    [
      '{"hwe_kernel": ["hwe-22.04 is not available for ubuntu/jammy on amd64/generic."]}',
      'no kernel hwe-22.04 for ubuntu/jammy. Import such a kernel',
    ],
    [
      'jammy has no kernels available which meet min_hwe_kernel(hwe-24.04).',
      'no kernel hwe-24.04 or newer for ubuntu/jammy',
    ],
    [
      `{"architecture": ["'arm64/generic' is not a valid architecture.  It should be one of: 'amd64/generic'."]}`,
      'no image for the architecture arm64/generic. It has images for amd64/generic.',
    ],
    ['{"arch": ["Architecture not recognised."]}', 'no image for that architecture'],
    [
      'cannot run instance:  with fault "No valid host was found. "',
      'failed the build: No valid host was found.',
    ],
    [
      'cannot run instance: Quota exceeded for cores: Requested 4, but already used 20 of 20 cores',
      'over quota, so no server was made: Quota exceeded for cores',
    ],
    [
      'cannot assign public address 203.0.113.9 to instance "x": External network a is not reachable',
      'no floating IP: External network a is not reachable',
    ],
  ])('explains: %s', (error, cause) => {
    expect(refused(error).alert.cause).toContain(cause);
  });
});

describe('allocated-not-deployed', () => {
  test('fires after ten minutes, names the model, and resolves on release', () => {
    const s = new Scenario();
    const id = s.maas.add('hazel');
    s.maas.allocate('hazel', s.juju.model('prod').uuid);
    expect(s.run('9m').open).toEqual([]);
    expect(s.run('1m').open).toEqual(['allocated-not-deployed hazel']);
    expect(s.alert).toMatchObject({
      cause: 'It was allocated for model prod.',
      suggestion: expect.stringContaining(`machine release ${id}`),
    });
    s.maas.set('hazel', 'Ready');
    expect(s.run('2m').ended).toEqual(['allocated-not-deployed hazel: recovered']);
  });

  test('stays quiet when the deployment starts in time', () => {
    const s = new Scenario();
    s.maas.add('hazel');
    s.maas.allocate('hazel', s.juju.model('prod').uuid);
    expect(s.run('8m').deploying('prod/0', 'hazel').run('20m').alerts).toEqual([]);
  });
});

describe('provisioning-stalled', () => {
  test('fires after 30 minutes in one stage, and resolves when the machine is up', () => {
    const s = new Scenario().deploying('prod/0', 'willow');
    expect(s.run('29m').open).toEqual([]);
    expect(s.run('1m').open).toEqual(['provisioning-stalled prod/0']);
    s.maas.set('willow', 'Deploying', 'Installing OS');
    expect(s.run('9m').alert).toMatchObject({ retrying: true, resolvedAt: null });
    expect(s.deployed('prod/0', 'willow').run('2m').ended).toEqual([
      'provisioning-stalled prod/0: recovered',
    ]);
  });

  test('stays quiet on a slow deployment that keeps reaching new stages', () => {
    const s = new Scenario().deploying('prod/0', 'willow');
    for (const stage of ['Loading ephemeral', 'Installing OS', 'Rebooting'])
      s.run('25m').maas.set('willow', 'Deploying', stage);
    expect(s.run('25m').alerts).toEqual([]);
  });

  test('does not take a new server for progress, nor a stage reached before', () => {
    const s = new Scenario();
    const edge = s.juju.model('edge').addMachine('0');
    let server;
    s.run('33m', (minute) => {
      if (minute % 4 === 2) s.openstack.set(server, 'ACTIVE');
      if (minute % 4 !== 1) return;
      s.openstack.servers.delete(server);
      server = s.openstack.create('juju-edge-0', s.juju.tags('edge', '0'));
      edge.instance(
        '0',
        'allocating',
        `failed to start machine 0 (quota), retrying in 10s (${minute} more attempts)`,
      );
    });
    expect(s.alerts).toMatchObject([
      { rule: 'provisioning-stalled', since: '2026-12-01T09:03:00.000Z', resolvedAt: null },
    ]);
  });

  test("starts a container's clock only when its host is up", () => {
    const s = new Scenario().deploying('prod/0', 'alder');
    s.juju.model('prod').addMachine('0/lxd/0');
    expect(s.run('25m').deployed('prod/0', 'alder').run('29m').alerts).toEqual([]);
    expect(s.run('1m').open).toEqual(['provisioning-stalled prod/0/lxd/0']);
  });

  test("does not charge a node's next tenant with the time of the last", () => {
    const s = new Scenario()
      .deploying('ci/0', 'runner')
      .run('29m')
      .deployed('ci/0', 'runner')
      .poll();
    s.juju.model('ci').removeMachine('0');
    s.maas.set('runner', 'Ready');
    expect(s.run('1m').deploying('ci/1', 'runner').run('20m').alerts).toEqual([]);
  });

  test('shows the usual time once enough machines have been through the stage', () => {
    const s = new Scenario();
    for (let n = 0; n < 10; n++) s.deploying(`ci/${n}`, `host-${n}`);
    s.run('4m');
    for (let n = 0; n < 10; n++) s.deployed(`ci/${n}`, `host-${n}`);
    expect(s.deploying('ci/10', 'slow').run('30m').alert.usual).toEqual({
      stage: 'Performing PXE boot',
      p50Seconds: 240,
      p95Seconds: 240,
      samples: 10,
    });
  });
});

describe('agent-never-started', () => {
  test('is timed from when the instance came up, quotes the heartbeat, and resolves', () => {
    const s = new Scenario().deploying('prod/1', 'juniper').run('20m');
    s.maas.set('juniper', 'Deployed');
    s.agents.set('juniper', { checks: { 'cloud-init': 'error' } });
    expect(s.run('14m').open).toEqual([]);
    expect(s.run('1m').open).toEqual(['agent-never-started prod/1']);
    expect(s.alert.cause).toContain('cloud-init: error');
    expect(s.deployed('prod/1', 'juniper').run('2m').ended).toEqual([
      'agent-never-started prod/1: recovered',
    ]);
  });

  test('stays quiet when the agent connects in time', () => {
    const s = new Scenario().deploying('prod/1', 'juniper').poll();
    s.maas.set('juniper', 'Deployed');
    expect(s.run('14m').deployed('prod/1', 'juniper').run('1h').alerts).toEqual([]);
  });
});

describe('operation-stalled', () => {
  test('fires after 35 minutes of commissioning, and resolves', () => {
    const s = new Scenario();
    s.maas.add('oak');
    s.maas.set('oak', 'Commissioning');
    expect(s.run('34m').open).toEqual([]);
    expect(s.run('1m').open).toEqual(['operation-stalled oak']);
    s.maas.set('oak', 'Ready');
    expect(s.run('2m').ended).toEqual(['operation-stalled oak: recovered']);
  });

  test('gives disk erasing a day', () => {
    const s = new Scenario();
    s.maas.add('oak');
    s.maas.set('oak', 'Disk erasing');
    expect(s.run('23h').alerts).toEqual([]);
    expect(s.run('1h').open).toEqual(['operation-stalled oak']);
  });
});

describe('removal-stalled', () => {
  test('fires once for a model whose attempts only count up, with its contents as affected', () => {
    const s = new Scenario().running('trial/0', 'alder').poll();
    const trial = s.juju.model('trial').addUnit('db/0', '0').dying('0');
    trial.applications.db.life = 'dying';
    const attempt = (n) =>
      trial.setStatus(
        'destroying',
        `attempt ${n} to destroy model failed (will retry):  model not empty`,
      );
    attempt(0);
    expect(s.run('15m', attempt).open).toEqual(['removal-stalled trial']);
    expect(s.alert.affected).toEqual(['db', 'trial/0', 'db/0']);
    s.juju.models.delete('trial');
    s.maas.set('alder', 'Ready');
    expect(s.run('2m').ended).toEqual(['removal-stalled trial: recovered']);
  });

  test('stays quiet while a large model keeps shrinking', () => {
    const s = new Scenario();
    const big = s.juju.model('big').setStatus('destroying');
    for (const n of '0123') big.addMachine(n).start(n, `id${n}`).dying(n);
    for (const n of '012') s.run('12m').juju.model('big').removeMachine(n);
    expect(s.run('12m').alerts).toEqual([]);
  });

  test('fires on a Nova delete, which stays ACTIVE, and on a Nomad drain', () => {
    const s = new Scenario();
    s.openstack.set(s.openstack.create('old'), 'ACTIVE', { task: 'deleting' });
    s.nomad.addNode('worker').Drain = true;
    expect(s.run('15m').open).toEqual(['removal-stalled old', 'removal-stalled worker']);
  });
});
