import { tuningSchema } from '@stallwatch/app';
import { DAY, MINUTE } from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { VENDORS } from '@stallwatch/sources';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

function restart(s) {
  s.fold = new Fold('default', VENDORS, JSON.parse(JSON.stringify(s.fold.save())));
  return s;
}

describe('flapping', () => {
  function dropOut(s, away, back) {
    s.juju.model('prod').connected('0', false);
    s.run(away).juju.model('prod').connected('0', true);
    return s.run(back);
  }
  const machine = () => new Scenario().running('prod/0', 'alder').run('1m');

  test('takes three dropouts in an hour, across restarts, and ends after 30 minutes of calm', () => {
    const s = machine();
    for (let n = 0; n < 2; n++) expect(restart(dropOut(s, '2m', '10m')).alerts).toEqual([]);
    expect(dropOut(s, '2m', '29m').open).toEqual(['flapping prod/0']);
    expect(s.run('2m').ended).toEqual(['flapping prod/0: recovered']);
  });

  test('is one alert for as long as the dropouts go on', () => {
    const s = machine();
    for (const back of ['3m', '3m', '25m', '25m', '25m', '3m']) dropOut(s, '2m', back);
    expect([s.open, s.ended]).toEqual([['flapping prod/0'], []]);
  });

  test('is not three dropouts in three hours', () => {
    const s = machine();
    for (let n = 0; n < 3; n++) dropOut(s, '2m', '1h');
    expect(s.alerts).toEqual([]);
  });

  test('gives way when the agent stays away', () => {
    const s = machine();
    for (let n = 0; n < 3; n++) dropOut(s, '1m', '3m');
    s.juju.model('prod').connected('0', false);
    expect([s.run('6m').open, s.ended]).toEqual([
      ['agent-lost prod/0'],
      ['flapping prod/0: superseded'],
    ]);
  });

  test('is not three long losses, of which the third says so', () => {
    const s = machine();
    for (let n = 0; n < 3; n++) dropOut(s, '8m', '5m');
    expect(s.alerts.map(({ rule }) => rule)).toEqual(Array(3).fill('agent-lost'));
    expect(s.alert.cause).toContain('the third loss of alder in 7 days');
  });
});

describe('a repeat offender', () => {
  function failAndRelease(s, number, daysLater) {
    s.deploying(`prod/${number}`, 'lemon').run('1m').maas.set('lemon', 'Failed deployment');
    const { alert } = s.run('2m');
    s.maas.set('lemon', 'Ready');
    s.juju.model('prod').removeMachine(`${number}`);
    s.run('3m').now += daysLater * DAY;
    restart(s);
    return alert;
  }

  test('is told of across tenants and restarts, and from the third time is to be marked broken', () => {
    const s = new Scenario();
    const [first, second, third] = [0, 1, 2].map((n) => failAndRelease(s, n, 2));
    expect(first.cause).not.toContain('in 7 days');
    expect(second.cause).toContain('the second failure of lemon in 7 days');
    expect(second.suggestion).toContain('machine release');
    expect(third.cause).toContain('the third failure of lemon in 7 days');
    expect(third.suggestion).toContain('machine mark-broken');
    expect(third.suggestion).not.toContain('machine release');
  });

  test('is forgiven, and forgotten, after a week', () => {
    const s = new Scenario();
    for (const n of [0, 1, 2]) expect(failAndRelease(s, n, 8).cause).not.toContain('in 7 days');
    expect(s.run('1m').fold.site.memory.save()).toEqual([]);
  });
});

test('memory is bounded, and dropouts do not push out failures', () => {
  const s = new Scenario().deploying('prod/0', 'lemon');
  s.maas.set('lemon', 'Failed deployment');
  s.run('1m').deployed('prod/0', 'lemon');
  s.run('200m', (minute) => s.juju.model('prod').connected('0', minute % 2 === 0));
  const [[, episodes], ...others] = s.fold.site.memory.save();
  expect([episodes.length, episodes[0].type, others]).toEqual([22, 'failure', []]);
});

describe('a service that restarts', () => {
  function restarting({ every, code, signalled = false }) {
    const s = new Scenario();
    s.nomad.addNode('c1');
    const allocation = s.nomad.place(s.nomad.addJob('api'), 0);
    const event = (fields) => s.nomad.taskEvent(allocation, 'running', fields);
    event({ Type: 'Started' });
    let restarts = 0;
    return s.run('4h', (minute) => {
      if (minute % every !== 0) return;
      if (signalled) event({ Type: 'Restart Signaled', DisplayMessage: 'Template changed' });
      for (const fields of [
        { Type: 'Terminated', ExitCode: code },
        { Type: 'Restarting' },
        { Type: 'Started' },
      ])
        event(fields);
      allocation.TaskStates.app.Restarts = ++restarts;
    });
  }

  test.each([
    [1, 0],
    [12, 1],
    [30, 0],
    [30, 2],
  ])('every %i minutes with exit code %i is one alert, with the count', (every, code) => {
    const s = restarting({ every, code });
    expect(s.alerts).toMatchObject([
      {
        rule: 'workload-failed',
        resolvedAt: null,
        cause: expect.stringContaining(`restarted ${240 / every} times`),
      },
    ]);
    expect(s.run('40m').ended).toEqual(['workload-failed api: recovered']);
  });

  test.each([
    { every: 60, code: 1 },
    { every: 10, code: 0, signalled: true },
  ])('as in %j is none', (how) => {
    expect(restarting(how).alerts).toEqual([]);
  });
});

describe('a periodic job', () => {
  function periodic(schedule) {
    const s = new Scenario();
    s.nomad.addNode('c1');
    s.nomad.addJob('backup', { Type: 'batch', Periodic: true });
    s.tamper = (source, data) =>
      source === 'nomad' && schedule
        ? { ...data, schedules: { 'default/backup': schedule } }
        : data;
    function run(length, { ends = true } = {}) {
      const job = s.nomad.addJob(`backup/periodic-${s.now / 1000}`, {
        Type: 'batch',
        ParentID: 'backup',
      });
      const allocation = s.nomad.place(job, 0);
      s.run(length);
      const end = () => ([job.Status, allocation.ClientStatus] = ['dead', 'complete']);
      if (ends) end();
      s.now += MINUTE;
      return end;
    }
    return { s, run };
  }

  test.each([{ Spec: '1 * * * *' }, { Specs: ['1 * * * * *', '@yearly'], TimeZone: 'Asia/Tokyo' }])(
    'is overdue half an hour after the next run was due, by %j',
    (schedule) => {
      const { s, run } = periodic(schedule);
      const end = run('88m', { ends: false });
      expect(s.alerts).toEqual([]);
      expect(s.run('2m').alerts).toMatchObject([
        { rule: 'workload-stalled', summary: expect.stringContaining('overdue on node c1') },
      ]);
      end();
      run('5m', { ends: false });
      expect(s.ended).toEqual(['workload-stalled backup: recovered']);
    },
  );

  test('is overdue long before its period, once earlier runs show how long one takes', () => {
    const { s, run } = periodic({ Spec: '@daily' });
    for (let n = 0; n < 5; n++) run('4m');
    restart(s.poll());
    run('50m', { ends: false });
    expect(s.alert.cause).toContain('The longest of the last 5 that succeeded took 5m');
  });

  test('that usually outlasts its period is left alone', () => {
    const { s, run } = periodic({ Spec: '* * * * *' });
    for (const length of ['25m', '50m', '70m']) run(length);
    expect(s.alerts).toEqual([]);
  });

  test.each([undefined, { Spec: 'whenever' }, { Spec: '* * * * *', TimeZone: 'Mars/Olympus' }])(
    'with nothing to go by (%j) is left alone',
    (schedule) => {
      const { s, run } = periodic(schedule);
      run('3h');
      expect(s.alerts).toEqual([]);
    },
  );
});

describe('after: auto', () => {
  /** The minutes after which a deployment counts as stalled, once `samples` have each taken `usual`. */
  function deadline(samples, usual) {
    const s = new Scenario({ rules: { 'provisioning-stalled': { after: 'auto' } } });
    for (let n = 0; n < samples; n++) s.deploying(`prod/${n}`, `node${n}`);
    s.run(usual);
    for (let n = 0; n < samples; n++) s.deployed(`prod/${n}`, `node${n}`);
    const { since, openedAt } = restart(s.poll()).deploying('prod/99', 'slow').run('35m').alert;
    return (Date.parse(openedAt) - Date.parse(since)) / MINUTE;
  }

  test.each([
    [30, '4m', 12],
    [29, '4m', 30],
    [30, '1m', 5],
    [30, '20m', 30],
  ])('after %i deployments of %s is %i minutes', (samples, usual, expected) =>
    expect(deadline(samples, usual)).toBe(expected),
  );

  test('is refused for a rule that times no stage', () => {
    expect(tuningSchema.safeParse({ rules: { 'agent-lost': { after: 'auto' } } }).success).toBe(
      false,
    );
  });
});

test('a slow crash loop is seen though each crash moves the task to a new allocation', () => {
  const s = new Scenario();
  s.nomad.addNode('c1');
  const job = s.nomad.addJob('api');
  let allocation = s.nomad.place(job, 0);
  const happen = (state, event) => s.nomad.taskEvent(allocation, state, event);
  happen('running', { Type: 'Started' });
  s.run('2h', (minute) => {
    if (minute % 20 > 0) return;
    happen('running', { Type: 'Terminated', ExitCode: 1 });
    happen('dead', { Type: 'Not Restarting' });
    allocation = s.nomad.reschedule(job, allocation);
    happen('running', { Type: 'Started' });
  });
  expect([s.open, s.ended]).toEqual([['workload-failed api'], []]);
});
