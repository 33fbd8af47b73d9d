import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

function withJob(fields) {
  const s = new Scenario();
  s.nomad.addNode('worker');
  return { s, job: s.nomad.addJob('web', fields) };
}

function withUnit() {
  const s = new Scenario().running('prod/0', 'oak');
  return { s, prod: s.juju.model('prod').addUnit('db/0', '0') };
}

describe('placement-blocked', () => {
  test.each([
    [{ DimensionExhausted: { memory: 1 } }, 'memory is exhausted on 1 node'],
    [
      { ConstraintFiltered: { '${attr.kernel.name} = windows': 1 } },
      'the constraint "${attr.kernel.name} = windows" filters out 1 node',
    ],
    [{ NodesEvaluated: 0 }, 'no node is ready and eligible'],
  ])('fires with the reason in %j, and resolves when the job is stopped', (failure, cause) => {
    const { s, job } = withJob();
    s.nomad.block(job, failure);
    expect(s.run('5m').open).toEqual(['placement-blocked web']);
    expect(s.alert.cause).toContain(cause);
    job.Stop = true;
    expect(s.run('2m').ended).toEqual(['placement-blocked web: retired']);
  });

  test('does not take a new blocked evaluation for progress', () => {
    const { s, job } = withJob();
    let evaluation = s.nomad.block(job, {});
    s.run('5m', () => {
      evaluation.Status = 'canceled';
      evaluation = s.nomad.block(job, {});
    });
    expect(s.open).toEqual(['placement-blocked web']);
  });

  test('stays quiet on a failure that is over', () => {
    const { s, job } = withJob();
    s.nomad.block(job, { DimensionExhausted: { cpu: 1 } }).Status = 'complete';
    s.nomad.place(job, 0);
    expect(s.run('1h').alerts).toEqual([]);
  });

  test('keeps a hostile job name as one word in its command', () => {
    const s = new Scenario();
    s.nomad.block(s.nomad.addJob("-x'; rm -rf / #\n$(id)"), {});
    expect(s.run('5m').alert.suggestion.split('\n')[0]).toBe(
      `nomad job status -namespace=default -- '-x'\\''; rm -rf / # $(id)'`,
    );
  });
});

describe('deployment-stalled', () => {
  test('fires when placements rise and health does not, and resolves', () => {
    const { s, job } = withJob();
    const { deployment, group } = s.nomad.deploy(job, 5, { PlacedAllocs: 1, HealthyAllocs: 1 });
    expect(s.run('10m', () => group.PlacedAllocs++).open).toEqual(['deployment-stalled web']);
    expect(s.alert).toMatchObject({
      summary: expect.stringContaining('1 of 5'),
      cause: expect.stringContaining('Nomad gives no reason'),
    });
    Object.assign(deployment, { Status: 'successful', JobSpecModifyIndex: 0 });
    s.nomad.place(job, 0);
    expect(s.run('2m').ended).toEqual(['deployment-stalled web: recovered']);
  });

  test('stays quiet while replicas keep turning healthy', () => {
    const { s, job } = withJob();
    const { group } = s.nomad.deploy(job, 9);
    expect(s.run('1h', (minute) => minute % 8 === 0 && group.HealthyAllocs++).alerts).toEqual([]);
  });

  test('gives the last task event', () => {
    const { s, job } = withJob();
    s.nomad.deploy(job, 1);
    s.nomad.taskEvent(s.nomad.place(job, 0, { ClientStatus: 'pending' }), 'pending', {
      Type: 'Template',
      DisplayMessage: 'Missing: vault.read(db)',
    });
    expect(s.run('10m').alert.cause).toContain('task app: Template: Missing: vault.read(db)');
  });
});

describe('deployment-waiting', () => {
  test('fires an hour after the canary is healthy, and resolves once it has been promoted and is up', () => {
    const { s, job } = withJob();
    const { deployment, group } = s.nomad.deploy(job, 3, { DesiredCanaries: 1, HealthyAllocs: 1 });
    expect(s.run('59m').alerts).toEqual([]);
    expect(s.run('1m').alert.suggestion).toContain(
      `nomad deployment promote -detach -namespace=default ${deployment.ID}`,
    );
    group.Promoted = true;
    expect(s.run('5m').alerts).toMatchObject([{ retrying: true }]);
    deployment.Status = 'successful';
    for (const slot of [0, 1, 2]) s.nomad.place(job, slot);
    expect(s.run('2m').ended).toEqual(['deployment-waiting web: recovered']);
  });

  test('fires on a pause, and leaves a canary that is not healthy to deployment-stalled', () => {
    const { s, job } = withJob();
    s.nomad.deploy(job, 3, { DesiredCanaries: 1 });
    s.nomad.deploy(s.nomad.addJob('api'), 3).deployment.Status = 'paused';
    expect(s.run('1h').open).toEqual(['deployment-stalled web', 'deployment-waiting api']);
  });
});

describe('deployment-failed', () => {
  function succeed(s, job) {
    s.nomad.deploy(job, 1).deployment.Status = 'successful';
    s.nomad.place(job, 0);
  }

  test('fires at once, outlasts garbage collection, and ends when a later one succeeds', () => {
    const { s, job } = withJob();
    Object.assign(s.nomad.deploy(job, 2).deployment, {
      Status: 'failed',
      StatusDescription: 'Failed due to progress deadline',
    });
    expect(s.poll().alert).toMatchObject({
      rule: 'deployment-failed',
      severity: 'critical',
      cause: 'Nomad: Failed due to progress deadline.',
    });
    s.nomad.lists.deployments = [];
    expect(s.run('2h').open).toEqual(['deployment-failed web']);
    succeed(s, job);
    expect(s.run('3m').ended).toEqual(['deployment-failed web: recovered']);
  });

  test('fires even if the rollback succeeded between two polls', () => {
    const { s, job } = withJob();
    s.nomad.deploy(job, 2).deployment.Status = 'failed';
    succeed(s, job);
    expect(s.run('4m').ended).toEqual(['deployment-failed web: recovered']);
  });

  test('stays quiet on a failure that was made up for before the first poll', () => {
    const s = new Scenario({}, { fresh: true });
    const job = s.nomad.addJob('web');
    s.nomad.deploy(job, 2).deployment.Status = 'failed';
    succeed(s, job);
    s.nomad.place(job, 0);
    expect(s.run('10m').alerts).toEqual([]);
  });
});

describe('workload-failed', () => {
  test('does not take a hook that runs again for progress, and resolves when it succeeds', () => {
    const { s, prod } = withUnit();
    const fail = () => prod.workload('db/0', 'error', 'hook failed: "install"');
    const retry = () =>
      prod.workload('db/0', 'maintenance', 'installing', ['executing', 'running install hook']);
    fail();
    s.run('10m', (minute) => (minute % 6 === 0 ? fail() : retry()));
    expect(s.alerts).toMatchObject([
      {
        rule: 'workload-failed',
        cause: 'Its install hook failed, and is running again.',
        resolvedAt: null,
      },
    ]);
    prod.workload('db/0', 'active');
    expect(s.run('2m').ended).toEqual(['workload-failed db/0: recovered']);
  });

  test('stays quiet on a hook that fails once, and on one that is merely long', () => {
    const { s, prod } = withUnit();
    prod.workload('db/0', 'error', 'hook failed: "install"');
    s.run('2m');
    prod.workload('db/0', 'active', '', ['executing', 'running config-changed hook']);
    expect(s.run('25m').alerts).toEqual([]);
  });

  test('fires on a subordinate', () => {
    const { s, prod } = withUnit();
    prod
      .workload('db/0', 'active')
      .addUnit('nrpe/0', 'db/0')
      .workload('nrpe/0', 'error', 'hook failed: "start"');
    expect(s.run('10m').open).toEqual(['workload-failed nrpe/0']);
  });

  test('fires on a task that keeps crashing, and not on one that crashed once', () => {
    const { s, job } = withJob();
    const crash = (allocation) => {
      s.nomad.taskEvent(allocation, 'pending', {
        Type: 'Terminated',
        ExitCode: 1,
        DisplayMessage: 'Exit Code: 1',
      });
      s.nomad.taskEvent(allocation, 'running', { Type: 'Started' });
    };
    const looping = s.nomad.place(job, 0);
    crash(s.nomad.place(s.nomad.addJob('once'), 0));
    expect(s.run('12m', () => crash(looping)).open).toEqual(['workload-failed web']);
    expect(s.alert.cause).toContain('Exit Code: 1');
    expect(s.run('6m').open).toEqual([]);
  });

  test('is one alert for a periodic job whose runs fail, until one succeeds', () => {
    const { s } = withJob({ Type: 'batch', Periodic: true });
    const run = (n, ClientStatus) =>
      s.nomad.place(
        s.nomad.addJob(`web/periodic-${n}`, { Type: 'batch', ParentID: 'web', Status: 'dead' }),
        0,
        { ClientStatus },
      );
    expect(s.run('20m', (minute) => minute % 5 === 1 && run(minute, 'failed')).open).toEqual([
      'workload-failed web',
    ]);
    run(99, 'complete');
    expect(s.run('2m').ended).toEqual(['workload-failed web: recovered']);
  });
});

describe('workload-stalled', () => {
  test('fires on a unit that stays blocked, however often it says so, and resolves', () => {
    const { s, prod } = withUnit();
    const block = (n) => prod.workload('db/0', 'blocked', `Missing relation (checked ${n} times)`);
    block(0);
    expect(s.run('30m', block).open).toEqual(['workload-stalled db/0']);
    prod.workload('db/0', 'active');
    expect(s.run('2m').ended).toEqual(['workload-stalled db/0: recovered']);
  });

  test('stays quiet on a unit that works through its steps', () => {
    const { s, prod } = withUnit();
    expect(
      s.run('2h', (minute) =>
        prod.workload('db/0', 'maintenance', `Restoring ${Math.floor(minute / 20)} of 9`),
      ).alerts,
    ).toEqual([]);
  });

  test('starts the clock only once the machine is up', () => {
    const s = new Scenario().deploying('prod/0', 'oak');
    s.juju.model('prod').addUnit('db/0', '0');
    expect(s.run('25m').deployed('prod/0', 'oak').run('29m').alerts).toEqual([]);
    expect(s.run('1m').open).toEqual(['workload-stalled db/0']);
  });

  test('fires on an allocation that never starts', () => {
    const { s, job } = withJob({ Type: 'batch' });
    s.nomad.place(job, 0, { ClientStatus: 'pending' });
    expect(s.run('30m').open).toEqual(['workload-stalled web']);
  });
});

describe('replicas-missing', () => {
  function deployed() {
    const { s, job } = withJob();
    s.nomad.deploy(job, 2, { HealthyAllocs: 2 }).deployment.Status = 'successful';
    s.nomad.place(job, 0);
    return { s, job };
  }

  test('fires when a replica is gone and nothing replaces it, and resolves', () => {
    const { s, job } = deployed();
    expect(s.run('15m').alert).toMatchObject({
      rule: 'replicas-missing',
      summary: 'web has 1 of 2 replicas.',
    });
    s.nomad.place(job, 1);
    expect(s.run('2m').ended).toEqual(['replicas-missing web: recovered']);
  });

  test('stays quiet when the job has changed since that deployment', () => {
    const { s, job } = deployed();
    job.JobModifyIndex = 2;
    expect(s.run('1h').alerts).toEqual([]);
  });

  test('fires on a Kubernetes application below its scale', () => {
    const { s, prod } = withUnit();
    prod.workload('db/0', 'active').applications.db.int = 3;
    expect(s.run('15m').open).toEqual(['replicas-missing db']);
  });
});

test('a job and its run that swap places between two polls are no circle', () => {
  const s = new Scenario();
  const [a, b] = [s.nomad.addJob('a', { Periodic: true }), s.nomad.addJob('b', { ParentID: 'a' })];
  s.run('1m');
  Object.assign(a, { Periodic: false, ParentID: 'b' });
  Object.assign(b, { Periodic: true, ParentID: '' });
  s.run('1m');
  const jobs = [...s.fold.site.all()].filter(({ kind }) => kind === 'job');
  expect(jobs.map(({ subject }) => s.fold.site.get(subject).name)).toEqual(['b', 'b']);
});
