import { HOUR, MINUTE } from '@stallwatch/core';
import { describe, expect, test } from 'vitest';
import { check, NomadFleet, passing, server } from '../support/nomadFleet.ts';

const STOPPED = { DesiredStatus: 'stop', ClientStatus: 'complete' };
const failing = (passed) => ({ results: [check('failure')], passed });
const healthOf = (s, name) => s.named(name)[0].health;

function shop(count) {
  const s = new NomadFleet();
  const service = s.service('shop', count);
  return { s: s.run('2m'), service, ...service };
}

describe('stays quiet for', () => {
  test('a job that is stopped', () => {
    const { s, job, allocations } = shop(2);
    Object.assign(job, { Stop: true, Status: 'dead' });
    for (const one of allocations) Object.assign(one, STOPPED);
    expect(s.run('40m').alerts).toEqual([]);
  });

  test.each([1, 0])('a job that is scaled to %i, and then collected', (count) => {
    const { s, job, wanted, allocations } = shop(3);
    Object.assign(job, { JobModifyIndex: 2, Status: count ? 'running' : 'dead' });
    wanted.count = count;
    for (const one of allocations.slice(count)) Object.assign(one, STOPPED);
    s.run('5m').nomad.lists.allocations.splice(count);
    expect(s.run('40m').alerts).toEqual([]);
  });

  test('one group that is scaled to zero', () => {
    const { s, job, specification } = shop(1);
    specification.groups.db = { count: 1, lasting: ['app'] };
    const db = s.replica(job, 0, { TaskGroup: 'db', Name: 'shop.db[0]' });
    s.run('2m');
    specification.groups.db.count = 0;
    Object.assign(db, STOPPED);
    expect(s.run('40m').alerts).toEqual([]);
  });

  test.each(['an update', 'a canary', 'a drain'])(
    'a lone replica that starts slowly in %s',
    (how) => {
      const {
        s,
        service,
        job,
        specification,
        allocations: [old],
      } = shop(1);
      const rollout = how === 'a drain' ? {} : s.update(service, { PlacedAllocs: 1 });
      const fields = { JobVersion: specification.version, DeploymentStatus: null };
      const next = s.replica(job, 0, fields, failing());
      if (how !== 'a canary') Object.assign(old, STOPPED);
      expect(healthOf(s.run('4m'), 'shop')).toBe('changing');
      s.details.checks[next.ID] = passing();
      Object.assign(old, STOPPED);
      Object.assign(rollout.deployment ?? {}, { Status: 'successful' });
      expect([s.run('40m').alerts, healthOf(s, 'shop')]).toEqual([[], 'well']);
    },
  );

  test('an update in place', () => {
    const { s, service, allocations } = shop(2);
    const { deployment } = s.update(service);
    for (const one of allocations) Object.assign(one, { JobVersion: 1, DeploymentStatus: null });
    s.run('4m');
    deployment.Status = 'successful';
    expect(s.run('40m').alerts).toEqual([]);
  });

  test('a system job, and a readiness check', () => {
    const s = new NomadFleet();
    const { allocations } = s.service('logs', 2, { Type: 'system' });
    s.details.checks[allocations[0].ID].results.push(check('failure', { Mode: 'readiness' }));
    expect(s.run('40m').alerts).toEqual([]);
  });

  test('a job whose checks are in Consul, and says that they are not seen', () => {
    const { s, wanted } = shop(2);
    Object.assign(wanted, { nomadChecks: false, consulChecks: true });
    s.details.checks = {};
    expect(s.run('40m').alerts).toEqual([]);
    expect(s.named('shop')).toMatchObject([
      { health: 'well', message: expect.stringContaining('Consul') },
    ]);
  });

  test.each([
    ['one server', [server(1, 'alive', 1)]],
    ['a server that was replaced', [server(1, 'left'), server(2), server(3), server(4)]],
  ])('a cluster with %s', (_, servers) => {
    const { s } = shop(1);
    s.details.servers = servers;
    expect(s.run('40m').alerts).toEqual([]);
  });

  test('a driver that is stopped on a node that was set aside', () => {
    const { s } = shop(1);
    const node = Object.assign(s.nomad.lists.nodes[1], { SchedulingEligibility: 'ineligible' });
    node.Drivers.docker.Healthy = false;
    expect(s.run('40m').alerts).toEqual([]);
  });
});

describe('a service', () => {
  test('whose checks cannot be read is not well, and is no outage', () => {
    const { s, allocations } = shop(2);
    for (const { ID } of allocations) s.details.checks[ID] = { passed: true, unread: 'no answer' };
    expect([s.run('25m').alerts, healthOf(s, 'shop')]).toEqual([[], 'unknown']);
    expect(s.run('10m').alerts).toMatchObject([
      { rule: 'not-as-wanted', severity: 'warning', cause: expect.stringContaining('no answer') },
    ]);
    for (const { ID } of allocations) s.details.checks[ID] = passing();
    expect(s.run('3m').ended).toEqual(['not-as-wanted shop: recovered']);
  });

  test('whose checks all fail is critical in minutes, and recovers when they pass', () => {
    const { s, allocations } = shop(2);
    for (const { ID } of allocations) s.details.checks[ID] = failing(true);
    expect(s.run('3m').alerts).toMatchObject([
      { severity: 'critical', cause: expect.stringMatching(/check "ready" .* status 503/) },
    ]);
    for (const { ID } of allocations) s.details.checks[ID] = passing();
    expect(s.run('10m').ended).toEqual(['workload-failed shop: recovered']);
  });

  test.each([
    ['fails', failing()],
    ['is not seen', undefined],
  ])('that is new, and whose check %s, is critical once its deployment fails', (_, checks) => {
    const s = new NomadFleet().run('1m');
    const {
      deployment,
      group,
      allocations: [allocation],
    } = s.service('shop', 1);
    Object.assign(deployment, { Status: 'running' });
    group.HealthyAllocs = 0;
    allocation.DeploymentStatus = null;
    s.details.checks = checks ? { [allocation.ID]: checks } : {};
    expect(s.run('4m').alerts).toEqual([]);
    allocation.DeploymentStatus = { Healthy: false };
    deployment.Status = 'failed';
    expect(s.run('1m').alert).toMatchObject({
      severity: 'critical',
      summary: expect.not.stringContaining('in full'),
      suggestion: expect.stringContaining('This alert ends when a later deployment'),
    });
  });

  test('with a dead task says which', () => {
    const { s, allocations } = shop(2);
    allocations[0].TaskStates.app.State = 'dead';
    expect(s.run('11m').alert.cause).toContain('task app is dead');
  });

  test.each([
    ['at once with no reschedule left', 'complete', ['workload-failed shop']],
    ['later while a reschedule is to come', 'pending', []],
  ])('whose allocation fails alerts %s', (_, Status, open) => {
    const { s, job, allocations } = shop(2);
    s.nomad.taskEvent(allocations[0], 'dead', { Type: 'Terminated', ExitCode: 1 });
    allocations[0].ClientStatus = 'failed';
    Object.assign(s.nomad.block(job, {}), {
      Status,
      WaitUntil: new Date(s.now + HOUR).toISOString(),
    });
    expect(s.run('2m').open).toEqual(open);
  });
});

describe('the control plane', () => {
  test('warns of a lost server, also after autopilot has removed it', () => {
    const { s } = shop(1);
    s.details.servers[2].Status = 'failed';
    s.run('1m').details.servers[2].Status = 'left';
    expect(s.run('5m').alerts).toMatchObject([
      { rule: 'component-down', severity: 'warning', cause: expect.stringMatching(/2 of 3.*s3/) },
    ]);
    const { servers } = s.details;
    s.details.servers = null;
    expect(s.run('10m').ended).toEqual([]);
    s.details.servers = [...servers, server(4)];
    expect(s.run('10m').ended).toEqual(['component-down the server cluster: recovered']);
  });

  test('is down without a leader', () => {
    const { s } = shop(1);
    s.outages.set('nomad', "Nomad's list of namespaces answered 500: No cluster leader");
    expect(s.run('5m').alerts).toMatchObject([
      {
        rule: 'component-down',
        severity: 'critical',
        suggestion: expect.stringContaining('raft list-peers -stale'),
      },
    ]);
  });

  test('warns of a driver that goes down, until its node is set aside', () => {
    const { s } = shop(1);
    const [node] = s.nomad.lists.nodes;
    node.Drivers.docker = { Detected: false, Healthy: false, HealthDescription: 'No daemon' };
    expect(s.run('6m').alert.cause).toContain('"No daemon"');
    node.SchedulingEligibility = 'ineligible';
    expect(s.run('10m').ended).toEqual(['component-down docker driver on edge-1: retired']);
  });
});

describe('a periodic job', () => {
  function periodic(schedule, fields = {}) {
    const s = new NomadFleet();
    const parent = { Type: 'batch', Periodic: true, SubmitTime: (s.now - 48 * HOUR) * 1e6 };
    s.nomad.addJob('report', { ...parent, ...fields });
    s.details.schedules['default/report'] = { Enabled: true, ProhibitOverlap: false, ...schedule };
    const launch = (Status = 'dead') =>
      s.nomad.addJob(`report/periodic-${s.now / 1000}`, {
        Type: 'batch',
        ParentID: 'report',
        Status,
      });
    const collect = () => s.nomad.lists.jobs.splice(1);
    return { s, launch, collect };
  }

  test('alerts when it misses a launch in its own time zone', () => {
    // 09:10 UTC.
    const { s } = periodic({ Spec: '10 18 * * *', TimeZone: 'Asia/Tokyo' });
    expect(healthOf(s.run('11m'), 'report')).toBe('well');
    expect(s.run('32m').open).toEqual(['not-as-wanted report']);
  });

  test.each([
    ['disabled', { Enabled: false }, {}],
    ['stopped', {}, { Stop: true, Status: 'dead' }],
    ['parameterized', {}, { ParameterizedJob: true }],
    ['on a schedule that we cannot read', { Spec: 'now and then' }, {}],
  ])('is quiet if it is %s', (_, schedule, fields) => {
    expect(periodic({ Spec: '*/5 * * * *', ...schedule }, fields).s.run('45m').alerts).toEqual([]);
  });

  test('is quiet when its runs are collected, even before they were listed', () => {
    const { s, launch, collect } = periodic({ Spec: '5 * * * *' });
    s.run('5m');
    launch();
    s.run('1m');
    collect();
    s.run('59m').details.launchedAt = { 'default/report': s.now };
    expect(s.run('50m').alerts).toEqual([]);
  });

  test('is quiet about a launch that was skipped behind a run', () => {
    const { s, launch, collect } = periodic({ Spec: '0,5 * * * *', ProhibitOverlap: true });
    launch('running');
    s.run('6m');
    collect();
    expect(s.run('50m').alerts).toEqual([]);
  });

  test('goes by Nomad’s clock', () => {
    const { s } = periodic({ Spec: '10 9 * * *' });
    s.details.clockAheadMs = -60 * MINUTE;
    expect(s.run('50m').alerts).toEqual([]);
  });

  test.each([
    ['0 * * * *', ['workload-failed report']],
    ['*/5 * * * *', []],
  ])('on %s, whose run fails, has after two minutes the alerts %j', (Spec, open) => {
    const { s, launch } = periodic({ Spec });
    const allocation = s.nomad.place(launch(), 0, { ClientStatus: 'failed' });
    s.nomad.taskEvent(allocation, 'dead', { Type: 'Terminated', ExitCode: 1 });
    expect(s.run('2m').open).toEqual(open);
  });
});
