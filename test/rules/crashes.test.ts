import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

const STARTED = { Type: 'Started' };
const KILLED = { Type: 'Terminated', ExitCode: 137, DisplayMessage: 'OOM Killed' };

function service() {
  const s = new Scenario();
  s.nomad.addNode('worker');
  const job = s.nomad.addJob('web');
  const allocation = s.nomad.place(job, 0);
  s.nomad.taskEvent(allocation, 'running', STARTED);
  return { s, job, allocation };
}

function die(s, allocation) {
  s.nomad.taskEvent(allocation, 'dead', KILLED);
  allocation.ClientStatus = 'failed';
}

describe('a task that crashes', () => {
  test.each([
    [2, 2],
    [5, 2],
    [8, 2],
    [4, 0],
  ])(
    'every %i minutes, with %i restarts before each reschedule, is one alert',
    (every, restarts) => {
      const { s, job, allocation: first } = service();
      let [allocation, ran, crashes] = [first, 0, 0];
      const step = (crashing) => {
        if (allocation.ClientStatus === 'failed') {
          [allocation, ran, crashes] = [s.nomad.reschedule(job, allocation), 0, 0];
        } else if (!crashing || ++ran % every > 0) return;
        else if (++crashes > restarts) return die(s, allocation);
        else s.nomad.taskEvent(allocation, 'pending', KILLED);
        s.nomad.taskEvent(allocation, 'running', STARTED);
      };
      expect(s.run('35m', () => step(true)).open).toEqual(['workload-failed web']);
      expect(s.run('1h', () => step(true)).ended).toEqual([]);
      s.run(`${2 * every + 5}m`, () => step(false));
      expect(s.alerts).toMatchObject([{ endReason: 'recovered' }]);
    },
  );

  test('once, and is rescheduled, is no alert while it proves itself', () => {
    const { s, job, allocation } = service();
    die(s.run('8m'), allocation);
    s.run('1m').nomad.taskEvent(s.nomad.reschedule(job, allocation), 'running', STARTED);
    expect(s.run('30m').alerts).toEqual([]);
  });

  test.each([
    ['Template with change_mode restart re-rendered', []],
    ['healthcheck: check "alive" unhealthy', ['workload-failed web']],
  ])('after the restart signal %j', (DisplayMessage, open) => {
    const { s, allocation } = service();
    const restart = [{ Type: 'Restart Signaled', DisplayMessage }, KILLED, STARTED];
    s.run('30m', (minute) => {
      if (minute % 6 === 0)
        for (const one of restart) s.nomad.taskEvent(allocation, 'running', one);
    });
    expect(s.open).toEqual(open);
  });
});

describe("Nomad's garbage collection", () => {
  function collected() {
    const { s, job, allocation } = service();
    die(s, allocation);
    job.Status = 'dead';
    s.run('10m').nomad.lists.allocations = [];
    return { s: s.run('20m'), job };
  }

  test.each([
    ['retired', 'stopped', (_, job) => (job.Stop = true)],
    [
      'recovered',
      'run again',
      (s, job) => s.nomad.place(Object.assign(job, { Status: 'running' }), 0),
    ],
    ['retired', 'collected too', (s) => (s.nomad.lists.jobs = [])],
  ])("leaves a dead service's alert open, which is %s when the job is %s", (ending, _, act) => {
    const { s, job } = collected();
    expect(s.alerts).toMatchObject([{ summary: 'Job web ended failed.', resolvedAt: null }]);
    act(s, job);
    expect(s.run('3m').ended).toEqual([`workload-failed web: ${ending}`]);
    expect(s.named('web.app[0]').filter(({ unlisted }) => unlisted)).toEqual([]);
  });

  test('raises nothing on a service that was scaled to nothing', () => {
    const { s, job, allocation } = service();
    Object.assign(allocation, { ClientStatus: 'complete', DesiredStatus: 'stop' });
    job.Status = 'dead';
    s.run('5m').nomad.lists.allocations = [];
    expect(s.run('20m').alerts).toEqual([]);
  });

  test("leaves a periodic job's alert open until a later run succeeds", () => {
    const s = new Scenario();
    const backup = s.nomad.addJob('backup', { Type: 'batch', Periodic: true });
    const run = (n, ClientStatus) => {
      const fields = { Type: 'batch', ParentID: 'backup', Status: 'dead' };
      s.nomad.place(s.nomad.addJob(`backup/periodic-${n}`, fields), 0, { ClientStatus });
    };
    run(1, 'failed');
    Object.assign(s.run('10m').nomad.lists, { jobs: [backup], allocations: [] });
    expect(s.run('20m').open).toEqual(['workload-failed backup']);
    run(2, 'complete');
    expect(s.run('3m').ended).toEqual(['workload-failed backup: recovered']);
    expect(s.named('backup/periodic-1')).toEqual([]);
  });
});

test('a new job that no scheduler takes up is blocked, until one does', () => {
  const s = new Scenario();
  const job = s.nomad.addJob('web', { Status: 'pending' });
  const evaluation = Object.assign(s.nomad.block(job, {}), { Status: 'pending' });
  expect(s.run('5m').open).toEqual(['placement-blocked web']);
  expect(s.alert.cause).toContain('no scheduler takes it');
  evaluation.Status = 'complete';
  job.Status = 'running';
  s.nomad.place(job, 0);
  expect(s.run('2m').ended).toEqual(['placement-blocked web: recovered']);
});
