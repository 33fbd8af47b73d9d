import { iso } from '@stallwatch/core';
import { describe, expect, test } from 'vitest';
import { Pipeline } from '../support/pipeline.ts';

function withJob(fields = {}) {
  const p = new Pipeline(['nomad']);
  p.nomad.addNode('c1');
  return { p, job: p.nomad.addJob('work', fields) };
}

function withKubernetes(data) {
  return Object.assign(new Pipeline(['kubernetes']), { kubernetes: { data: () => data } });
}

describe('a batch job', () => {
  function running() {
    const { p, job } = withJob({ Type: 'batch' });
    const allocation = p.nomad.place(job, 0);
    p.nomad.taskEvent(allocation, 'running', { Type: 'Started' });
    function end(ExitCode) {
      p.nomad.taskEvent(allocation, 'dead', { Type: 'Terminated', ExitCode });
      allocation.TaskStates.app.Failed = ExitCode !== 0;
      allocation.ClientStatus = ExitCode ? 'failed' : 'complete';
      job.Status = 'dead';
    }
    return { p, job, allocation, end };
  }

  test.each([
    [0, 'passed'],
    [1, 'failed'],
  ])('that exits with %i has then %s, and not before', (code, result) => {
    const { p, end } = running();
    const after = p.wait({ name: 'work' });
    expect(after(60).result).toBe('waiting');
    end(code);
    expect(after(code ? 2 : 8).result).toBe(result);
  });

  test('fails if it is stopped', () => {
    const { p, job } = running();
    const after = p.wait({ name: 'work' });
    job.Stop = true;
    expect(after(2).result).toBe('failed');
  });

  test('that Nomad calls complete is not done if it was killed, or ran nowhere', () => {
    const { p, job, allocation, end } = running();
    allocation.DesiredStatus = 'stop';
    p.nomad.taskEvent(allocation, 'running', { Type: 'Killing' });
    end(0);
    expect(p.wait({ name: 'work' })().alerts).toMatchObject([
      { summary: expect.stringContaining('was stopped') },
    ]);
    p.nomad.place(job, 0, { ClientStatus: 'complete' });
    expect(p.wait({ name: 'work' })(8).result).toBe('passed');
    p.nomad.lists.allocations.length = 0;
    job.JobSummary = { Summary: { app: { Complete: 0 } } };
    expect(p.wait({ name: 'work' })().result).toBe('failed');
  });

  test('is up once it runs', () => {
    expect(running().p.wait({ name: 'work' }, { until: 'up' })(8).result).toBe('passed');
  });

  test('that is dead already fails at the first poll', () => {
    const { p, end } = running();
    end(1);
    expect(p.wait({ name: 'work' })().result).toBe('failed');
  });

  test.each([
    ['after it was seen to end', true, 'passed'],
    ['before that', false, 'failed'],
  ])('that is removed %s', (_, hasEnded, result) => {
    const { p, end } = running();
    const other = p.nomad.addJob('other');
    p.nomad.place(other, 0);
    const after = p.wait({ name: ['work', 'other'] });
    if (hasEnded) end(0);
    after(2);
    p.nomad.lists.jobs.shift();
    p.nomad.lists.allocations.shift();
    expect(after(10).result).toBe(result);
  });

  test.each(['Periodic', 'ParameterizedJob'])(
    'that is %s is up as it is, and done when its last run is, which can also be named',
    (launcher) => {
      const { p } = withJob({ Type: 'batch', [launcher]: true });
      expect(p.wait({ name: 'work' })(8).result).toBe('passed');
      const done = p.wait({ name: 'work' }, { until: 'done' });
      expect(done(20).result).toBe('waiting');
      const run = p.nomad.addJob('work/periodic-1', { Type: 'batch', ParentID: 'work' });
      const allocation = p.nomad.place(run, 0);
      const named = p.wait({ name: 'work/periodic-1' });
      expect([done(20).result, named(20)]).toMatchObject([
        'waiting',
        { result: 'waiting', total: 1 },
      ]);
      [run.Status, allocation.ClientStatus] = ['dead', 'complete'];
      expect([done(8).result, named(8).result]).toEqual(['passed', 'passed']);
    },
  );
});

describe('a canary', () => {
  function withCanary(HealthyAllocs) {
    const { p, job } = withJob();
    const fields = { DesiredCanaries: 1, PlacedAllocs: 1, HealthyAllocs };
    p.nomad.deploy(job, 2, fields).deployment.JobVersion = 1;
    for (const slot of [0, 1]) p.nomad.place(job, slot);
    p.nomad.place(job, 0, {
      JobVersion: 1,
      DeploymentStatus: { Healthy: HealthyAllocs > 0 || null },
    });
    return p;
  }

  test.each([
    [1, 'promotable', 'passed'],
    [0, 'promotable', 'waiting'],
    [1, undefined, 'waiting'],
  ])('with %i healthy, until %s, has %s', (healthy, until, result) => {
    expect(withCanary(healthy).wait({ name: 'work' }, { until })(20).result).toBe(result);
  });
});

describe('the same failure', () => {
  test.each([
    [['404', '404'], 'waiting'],
    [['404', '404', '404'], 'failed'],
    [['503', '404', '404'], 'waiting'],
  ])('of a download, as %j, leaves it %s', (codes, result) => {
    const { p, job } = withJob();
    const allocation = p.nomad.place(job, 0, { ClientStatus: 'pending' });
    const after = p.wait({ name: 'work' });
    for (const code of codes) {
      after(16);
      const DisplayMessage = `failed to download artifact: bad response code: ${code}`;
      p.nomad.taskEvent(allocation, 'pending', {
        Type: 'Failed Artifact Download',
        DisplayMessage,
      });
      p.nomad.taskEvent(allocation, 'pending', { Type: 'Restarting' });
    }
    expect(after(2).result).toBe(result);
  });

  test('of a hook fails at the third, and one that worked in between starts the count again', () => {
    const p = new Pipeline(['juju', 'maas']).running('prod/0', 'oak');
    const prod = p.juju.model('prod').addUnit('db/0', '0');
    const after = p.wait({ name: 'db' });
    const fail = () => {
      prod.workload('db/0', 'error', 'hook failed: "install"');
      return after(10).result;
    };
    expect([fail(), fail()]).toEqual(['waiting', 'waiting']);
    prod.workload('db/0', 'waiting', 'for its peer');
    after(2);
    expect([fail(), fail(), fail()]).toEqual(['waiting', 'waiting', 'failed']);
  });

  test.each([
    ['one after another', 20_000, 'failed'],
    ['side by side', 0, 'waiting'],
  ])('of three pods of a Job, %s, leaves it %s', (_, apart, result) => {
    const metadata = { name: 'migrate', namespace: 'shop' };
    const data = { nodes: [], jobs: [{ metadata, spec: {}, status: { failed: 3 } }], pods: [] };
    const p = withKubernetes(data);
    data.pods = [0, 1, 2].map((n) => {
      const [startedAt, finishedAt] = [0, 5000].map((ms) => iso(p.now - 50_000 + n * apart + ms));
      const ownerReferences = [{ kind: 'Job', name: 'migrate', controller: true }];
      const state = { terminated: { exitCode: 3, startedAt, finishedAt } };
      return {
        metadata: {
          ...metadata,
          name: `migrate-${n}`,
          creationTimestamp: startedAt,
          ownerReferences,
        },
        spec: { restartPolicy: 'Never', nodeName: 'worker-1', containers: [{ name: 'app' }] },
        status: { phase: 'Failed', containerStatuses: [{ name: 'app', state }] },
      };
    });
    expect(p.wait({ name: 'migrate' })(4).result).toBe(result);
  });
});

describe('servers', () => {
  function withServers(...names) {
    const p = new Pipeline(['openstack']);
    const ids = names.map((name) => p.openstack.create(name));
    for (const id of ids) p.openstack.set(id, 'ACTIVE');
    return { p, ids };
  }

  test('are not enough until there are as many as were counted on', () => {
    const { p } = withServers('web-1', 'web-2');
    const after = p.wait({ name: 'web-*' }, { count: 3 });
    expect(after(30)).toMatchObject({ result: 'waiting', up: 2, total: 3 });
    p.openstack.set(p.openstack.create('web-3'), 'ACTIVE');
    expect(after(8)).toMatchObject({ result: 'passed', up: 3, total: 3 });
  });

  test('of one name are told apart by id, and a failed build fails at once', () => {
    const { p, ids } = withServers('web', 'web');
    p.openstack.set(ids[0], 'ERROR');
    expect(p.wait({ id: ids[1] })(8)).toMatchObject({ result: 'passed', total: 1 });
    expect(p.wait({ id: ids[0] })().result).toBe('failed');
    expect(p.wait({ name: 'web' })().result).toBe('failed');
  });

  test('answer to a full host name, unless that is of another domain or another thing', () => {
    const { p } = withServers('web-1', 'db.a.example');
    const totalFor = (name) => p.wait({ name })().total;
    expect(['web-1.example.com', 'db', 'db.b.example'].map(totalFor)).toEqual([1, 1, 0]);
    p.openstack.create('web-1.canary');
    expect(p.wait({ name: 'web-1.canary' })()).toMatchObject({ up: 0, total: 1 });
  });
});

test('takes the ids of Terraform’s providers for Juju, MAAS and Nomad', () => {
  const p = new Pipeline().running('prod/0', 'oak').running('prod/1', 'elm');
  const { uuid } = p.juju.model('prod').addUnit('db/0', '0');
  p.nomad.addJob('web');
  const namesFor = (id) =>
    p
      .wait({ id })()
      .awaited.flatMap(({ subject, isCounted }) => (isCounted ? subject.name : []));
  expect(
    ['prod:1:first', `${uuid}:db`, p.maas.machine('oak').system_id, 'web', 'dev:db'].map(namesFor),
  ).toEqual([['prod/1'], ['db/0'], ['prod/0'], ['web'], []]);
});
