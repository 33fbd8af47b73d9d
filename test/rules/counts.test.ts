// What a workload's counts may and may not be taken to mean.
import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

function service(fields = {}, replicas = 3) {
  const s = new Scenario();
  const node = s.nomad.addNode('worker');
  const job = s.nomad.addJob('web', fields);
  if (!fields.Type) s.nomad.deploy(job, 3, { HealthyAllocs: 3 }).deployment.Status = 'successful';
  const allocations = Array.from({ length: replicas }, (_, slot) => s.nomad.place(job, slot));
  const health = () => s.named('web')[0].health;
  return { s: s.run('5m'), node, job, allocations, health };
}

const STOPPED = { DesiredStatus: 'stop', ClientStatus: 'complete' };

describe('a system job on one node', () => {
  test('is only a warning while that node is drained', () => {
    const { s, node, allocations } = service({ Type: 'system' }, 1);
    node.SchedulingEligibility = 'ineligible';
    Object.assign(allocations[0], STOPPED);
    expect(s.run('10m').alerts).toEqual([]);
    expect(s.run('10m').alerts).toMatchObject([{ rule: 'replicas-missing', severity: 'warning' }]);
  });

  test('is quiet while an update pulls its image', () => {
    const { s, job, allocations } = service({ Type: 'system' }, 1);
    Object.assign(allocations[0], STOPPED);
    s.nomad.place(job, 0, { ClientStatus: 'pending', JobVersion: 1 });
    expect(s.run('10m').alerts).toEqual([]);
  });
});

describe('a service that changed with no deployment', () => {
  test('is well once it has been scaled down', () => {
    const { s, job, allocations, health } = service();
    job.JobModifyIndex = 2;
    Object.assign(allocations[2], STOPPED);
    expect(s.run('30m').alerts).toEqual([]);
    expect(health()).toBe('well');
  });

  test('is short of the replicas that were lost', () => {
    const { s, job, allocations, health } = service();
    job.JobModifyIndex = 2;
    Object.assign(allocations[2], { DesiredStatus: 'stop', ClientStatus: 'lost' });
    expect(s.run('20m').open).toEqual(['replicas-missing web']);
    expect(health()).toBe('unwell');
  });

  test('stays critical after its deployment failed', () => {
    const { s, job, allocations } = service();
    s.nomad.deploy(job, 3).deployment.Status = 'failed';
    Object.assign(allocations[2], STOPPED);
    expect(s.run('5m').alert.severity).toBe('critical');
    job.JobModifyIndex = 2;
    expect(s.run('1m').alert.severity).toBe('critical');
  });
});

test('a replica that is being stopped, and is not replaced, is missing', () => {
  const { s, allocations } = service();
  allocations[0].DesiredStatus = 'stop';
  expect(s.run('20m').open).toEqual(['replicas-missing web']);
});

test('a malformed replica begins no shortage', () => {
  const { s, job, allocations, health } = service();
  const { ClientStatus } = allocations[0];
  allocations[0].ClientStatus = 7;
  expect(s.run('20m').alerts).toEqual([]);
  allocations[0].ClientStatus = ClientStatus;
  s.nomad.deploy(job, 3).deployment.Status = 'failed';
  s.run('2m');
  allocations[0].ClientStatus = 7;
  expect(s.run('10m').alerts).toMatchObject([{ rule: 'deployment-failed', severity: 'warning' }]);
  expect(health()).toBe('unwell');
});

test('a service that was scaled to nothing stays well once its allocations are collected', () => {
  const { s, job, allocations, health } = service();
  Object.assign(job, { Status: 'dead', JobModifyIndex: 2 });
  for (const allocation of allocations) Object.assign(allocation, STOPPED);
  s.run('5m');
  Object.assign(s.nomad.lists, { allocations: [], deployments: [] });
  expect(s.run('20m').alerts).toEqual([]);
  expect(health()).toBe('well');
});
