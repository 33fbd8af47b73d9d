// One trouble after another, or beside it: the first must neither hide the second nor outlive its cause.
import { HOUR, MINUTE } from '@stallwatch/core';
import { describe, expect, test } from 'vitest';
import { Invented } from '../support/invented.ts';
import { Scenario } from '../support/scenario.ts';

const line = ({ severity, rule, subject, endReason, preexisting }) =>
  `${preexisting ? 'old ' : ''}${severity} ${rule} ${subject.name}${endReason ? `: ${endReason}` : ''}`;
const all = ({ alerts }) => alerts.map(line);
const open = ({ alerts }) => alerts.filter(({ resolvedAt }) => !resolvedAt).map(line);

function withApp(policy, fields = {}) {
  const fleet = new Invented(undefined, policy);
  const add = (more) => fleet.add('acme', 'orchestrator', more);
  const web = { name: 'web', wanted: 3, placed: 3, working: 3 };
  const app = add({ role: 'workload', kind: 'app', name: 'shop', groups: [web], ...fields });
  const part = (role, name, more) => add({ role, kind: role, name, parent: app.id, ...more });
  return { fleet, app, web, part };
}

function withHost() {
  const fleet = new Invented();
  const host = fleet.add('acme', 'provider', { role: 'domain', kind: 'hypervisor', name: 'kvm' });
  const guest = fleet.machine('acme', 'provider', { name: 'vm', layer: 'instance', host: host.id });
  fleet.run('2m');
  Object.assign(host, { phase: 'lost', status: 'down' });
  fleet.run('6m');
  const back = () => Object.assign(host, { phase: 'running', status: 'up' });
  const off = () => Object.assign(guest, { phase: 'stopped', status: 'off' });
  return { fleet, host, guest, back, off };
}

describe('what must still page', () => {
  test('a second outage pages, though a lesser defect outlasted the first', () => {
    const { fleet, web, part } = withApp();
    const volume = part('attachment', 'backups');
    fleet.run('2m');
    volume.flaw = { text: 'it is read-only' };
    fleet.run('35m');
    web.working = 0;
    fleet.run('5m');
    const first = fleet.alerts.at(-1);
    web.working = 3;
    fleet.run('3h');
    expect(open(fleet)).toEqual(['warning not-as-wanted shop']);
    web.working = 0;
    fleet.run('5m');
    expect(fleet.alerts.at(-1)).toMatchObject({ severity: 'critical', resolvedAt: null });
    expect(fleet.alerts.at(-1).id).not.toBe(first.id);
  });

  test('a host that dies again pages, though a guest was left off the last time', () => {
    const { fleet, host, back, off } = withHost();
    back();
    off();
    fleet.run('3h');
    const before = fleet.alerts.length;
    Object.assign(host, { phase: 'lost', status: 'down' });
    expect(fleet.run('10m').alerts.length).toBeGreaterThan(before);
  });

  test('a held alert on a machine does not hide a unit that fails later', () => {
    const fleet = new Invented();
    const box = fleet.machine('acme', 'orchestrator', { name: 'box', layer: 'instance' });
    const unit = fleet.add('acme', 'orchestrator', {
      role: 'replica',
      kind: 'unit',
      name: 'db/0',
      permanent: true,
      host: box.id,
    });
    fleet.run('2m');
    box.phase = 'lost';
    fleet.run('10m');
    Object.assign(box, { phase: 'running', flaw: { text: 'a port is missing' } });
    fleet.run('2h');
    Object.assign(unit, { phase: 'failed', status: 'error', message: 'hook failed' });
    expect(open(fleet.run('1h'))).toContain('warning workload-failed db/0');
  });

  test('a guest alerts that is seen off a poll before its host is seen back', () => {
    const { fleet, back, off } = withHost();
    off();
    fleet.run('1m');
    back();
    expect(open(fleet.run('1h'))).toHaveLength(1);
  });

  test('a guest alerts that is listed before its host, in the poll that shows it back', () => {
    const fleet = new Invented();
    const guest = fleet.machine('acme', 'provider', {
      name: 'vm',
      layer: 'instance',
      host: 'acme/kvm',
    });
    const host = fleet.add('acme', 'provider', { role: 'domain', kind: 'hypervisor', name: 'kvm' });
    fleet.run('2m');
    Object.assign(host, { phase: 'lost', status: 'down' });
    fleet.run('6m');
    Object.assign(host, { phase: 'running', status: 'up' });
    Object.assign(guest, { phase: 'stopped', status: 'off' });
    expect(open(fleet.run('1h'))).toHaveLength(1);
  });

  test('a flaw that comes with a reboot or a migration counts', () => {
    const fleet = new Invented();
    const box = fleet.machine('acme', 'provider', { name: 'box', layer: 'instance' });
    fleet.run('5m');
    Object.assign(box, { phase: 'operating', status: 'migrating' });
    fleet.run('2m');
    Object.assign(box, {
      phase: 'running',
      status: 'up',
      flaw: { text: 'no port', unlessAlways: true },
    });
    expect(open(fleet.run('1h'))).toEqual(['warning not-as-wanted box']);
  });

  test.each([
    ['turned off', { rules: { 'power-control-lost': { enabled: false } } }],
    ['ignored', { ignore: [{ rule: 'power-control-lost' }] }],
  ])('a BMC rule that is %s does not hide a status that we do not know', (_, policy) => {
    const fleet = new Invented(undefined, policy);
    const box = fleet.machine('acme', 'provider', {
      name: 'box',
      layer: 'hardware',
      bmc: { state: 'unreachable' },
    });
    fleet.run('2m');
    Object.assign(box, { phase: 'unknown', status: 'levitating' });
    expect(open(fleet.run('1h'))).toEqual(['warning not-as-wanted box']);
  });

  test('ignoring a status of a model does not hide what is in the model', () => {
    const { fleet, app, part } = withApp(
      { ignore: [{ status: 'odd' }] },
      { scope: 'acme/prod', parent: 'acme/prod' },
    );
    fleet.add('acme', 'orchestrator', {
      role: 'scope',
      kind: 'model',
      name: 'prod',
      phase: 'unknown',
      status: 'odd',
    });
    const relation = part('attachment', 'db', { scope: app.scope });
    fleet.run('2m');
    Object.assign(relation, { phase: 'suspended', status: 'suspended' });
    expect(open(fleet.run('1h'))).toEqual(['warning not-as-wanted shop']);
  });

  test('an old critical that paged nobody does not delay the page for a new outage', () => {
    const { fleet, web, part } = withApp({}, { cameUp: true });
    web.working = 0;
    const replica = part('replica', 'web-0', { phase: 'failed', status: 'failed' });
    fleet.run('5m');
    Object.assign(replica, { phase: 'provisioning', status: 'pending' });
    web.working = 2;
    fleet.run('6m');
    web.working = 0;
    expect(open(fleet.run('5m'))).toEqual([expect.stringMatching(/^critical/)]);
  });
});

describe('what must not page', () => {
  const overrun = {
    name: 'overrun',
    after: HOUR,
    match: { phase: 'running', kind: 'run' },
  };
  function runs(match) {
    const { fleet, part } = withApp(
      { customRules: [{ ...overrun, match: { ...overrun.match, ...match } }] },
      { groups: undefined, launcher: true, labels: { team: 'data' } },
    );
    let [order, run] = [0];
    const next = (duration) => {
      if (run) Object.assign(run, { phase: 'finished', status: 'done' });
      run = part('workload', `run-${++order}`, {
        kind: 'run',
        order,
        message: 'working',
        labels: { team: 'data' },
      });
      fleet.run(duration);
    };
    return { fleet, next };
  }

  test('short runs, one after another, are no overrun to a rule that matches a message or a label', () => {
    const { fleet, next } = runs({ message: 'working' });
    for (let i = 0; i < 8; i++) next('10m');
    expect(all(fleet)).toEqual([]);
  });

  test('an overrun ends when the run does, though the next has begun', () => {
    const { fleet, next } = runs({});
    next('70m');
    expect(open(fleet)).toHaveLength(1);
    for (let i = 0; i < 6; i++) next('10m');
    expect(open(fleet)).toEqual([]);
  });

  test('a component that has always had its flaw stays excused when its words change', () => {
    const fleet = new Invented();
    const part = fleet.add('acme', 'provider', {
      role: 'component',
      kind: 'driver',
      name: 'docker',
      flaw: { text: 'absent', unlessAlways: true },
    });
    fleet.run('10m');
    part.message = 'still absent';
    expect(all(fleet.run('10m'))).toEqual([]);
  });

  test('a guest that its owner shuts down soon after a compute service restarts is no critical', () => {
    const { fleet, back, off } = withHost();
    back();
    fleet.run('10m');
    off();
    expect(open(fleet.run('10m')).filter((one) => one.startsWith('critical'))).toEqual([]);
  });

  test('final failures that each had an alert are not brief ones', () => {
    const { fleet, part } = withApp({}, { groups: undefined, launcher: true });
    fleet.run('2m');
    for (let order = 0; order < 6; order += 2) {
      const run = part('workload', `run-${order}`, { order, phase: 'failed', status: 'failed' });
      part('replica', `task-${order}`, { parent: run.id, order, phase: 'failed', final: true });
      fleet.run('5m');
      part('workload', `run-${order + 1}`, { order: order + 1, phase: 'finished', status: 'done' });
      fleet.run('5m');
    }
    expect(all(fleet).filter((one) => one.includes('workload-failed'))).toHaveLength(3);
    expect(all(fleet).filter((one) => one.includes('flapping'))).toEqual([]);
  });

  test.each([[['slow', 'stuck']], [['stuck', 'slow']]])(
    'two rules of a team, listed as %j, give one alert',
    (names) => {
      const match = { name: 'box' };
      const rules = {
        slow: { name: 'slow', match, after: 10 * MINUTE },
        stuck: { name: 'stuck', match, after: 20 * MINUTE, severity: 'critical' },
      };
      const fleet = new Invented(undefined, { customRules: names.map((name) => rules[name]) });
      fleet.machine('acme', 'provider', { name: 'other', layer: 'instance' });
      fleet.run('2m').machine('acme', 'provider', { name: 'box', layer: 'instance' });
      expect(open(fleet.run('30m'))).toEqual(['critical stuck box']);
    },
  );
});

describe('endings', () => {
  test.each(['no orchestrator', 'Juju'])(
    'one failed poll during a retry is no recovery, with %s',
    (which) => {
      const s = new Scenario();
      if (which === 'Juju') s.deploying('prod/0', 'alder');
      else s.maas.add('alder');
      s.run('1m').maas.set('alder', 'Failed deployment', 'the disk is full');
      s.run('3m').maas.set('alder', 'Deploying', 'Powering on');
      s.run('5m').now += MINUTE;
      s.outages.set('maas', 'timeout').set('juju', 'timeout');
      s.poll().outages.clear();
      s.now += MINUTE;
      expect(s.run('5m').ended).toEqual([]);
    },
  );

  test('a machine has not recovered while the witness that says pending cannot be read', () => {
    const s = new Scenario().deploying('prod/0', 'alder');
    s.maas.set('alder', 'Failed deployment', 'the disk is full');
    s.run('3m').maas.set('alder', 'Deploying', 'Powering on');
    s.run('5m').maas.set('alder', 'Deployed');
    s.run('1m').outages.set('juju', 'timeout');
    expect(s.run('5m').ended).toEqual([]);
  });

  test('a start that fails does not make a guest that was left off well', () => {
    const { fleet, guest, back, off } = withHost();
    back();
    off();
    fleet.run('20m');
    Object.assign(guest, { phase: 'operating', status: 'off (powering-on)' });
    fleet.run('1m');
    off();
    expect(open(fleet.run('40m'))).toHaveLength(1);
  });

  test('a dead host that is disabled has not recovered', () => {
    const { fleet, host } = withHost();
    Object.assign(host, { phase: 'offline', status: 'disabled' });
    expect(all(fleet.run('5m'))).not.toContain('critical host-down kvm: recovered');
  });

  test('a failed server that is switched off has not recovered', () => {
    const fleet = new Invented();
    const box = fleet.machine('acme', 'provider', { name: 'box', layer: 'instance' });
    fleet.run('2m');
    Object.assign(box, { phase: 'failed', status: 'error' });
    fleet.run('5m');
    Object.assign(box, { phase: 'stopped', status: 'off' });
    expect(all(fleet.run('5m'))).toEqual(['warning provider-failed box: retired']);
  });

  test('ignore ends an alert that is only held open by what it names', () => {
    const fleet = new Invented(undefined, { ignore: [{ status: 'odd' }] });
    const box = fleet.machine('acme', 'orchestrator', { name: 'box', layer: 'instance' });
    fleet.run('2m');
    Object.assign(box, { phase: 'lost', status: 'down' });
    fleet.run('10m');
    Object.assign(box, { phase: 'unknown', status: 'odd' });
    expect(open(fleet.run('2h'))).toEqual([]);
  });

  test('a gap in our polls does not recover a job that is no longer launched', () => {
    const { fleet, app } = withApp(
      {},
      { groups: undefined, launches: { dueAt: 100, lastAt: 100 } },
    );
    fleet.run('2m');
    app.launches = { dueAt: 200 };
    fleet.run('35m').now += 2 * HOUR;
    app.launches = { dueAt: 300 };
    expect(all(fleet.run('5m'))).toEqual(['warning not-as-wanted shop']);
  });

  test('a service that is scaled to nothing in its outage has not recovered', () => {
    const { fleet, web } = withApp();
    fleet.run('2m');
    web.working = 0;
    fleet.run('5m');
    Object.assign(web, { wanted: 0, placed: 0 });
    expect(all(fleet.run('5m'))).toEqual(['critical replicas-missing shop: retired']);
  });

  test('a cluster with no leader, which then stops answering, has not recovered', () => {
    const s = new Scenario();
    s.outages.set('nomad', 'No cluster leader');
    s.run('5m').outages.set('nomad', 'connection refused');
    s.run('10m');
    expect(s.ended.filter((one) => one.endsWith('recovered'))).toEqual([]);
  });
});

describe('a retry or a restart', () => {
  test('a warning turns critical while its replica is being retried and none works', () => {
    const { fleet, web, part } = withApp();
    const replica = part('replica', 'web-0');
    fleet.run('2m');
    Object.assign(replica, { phase: 'failed', attempt: { kind: 'task', name: 'web' } });
    web.working = 2;
    fleet.run('12m');
    Object.assign(replica, {
      phase: 'running',
      attempt: { kind: 'task', name: 'web', running: true },
    });
    fleet.run('1m');
    web.working = 0;
    expect(open(fleet.run('5m'))).toEqual([expect.stringMatching(/^critical/)]);
  });

  test('a critical rule of a team that no longer fits does not hide ours', () => {
    const rule = {
      name: 'mine',
      after: 5 * MINUTE,
      severity: 'critical',
      match: { status: 'draining' },
    };
    const fleet = new Invented(undefined, { customRules: [rule] });
    const box = fleet.machine('acme', 'provider', { name: 'box', layer: 'instance' });
    fleet.run('2m');
    box.status = 'draining';
    fleet.run('10m');
    Object.assign(box, { phase: 'failed', status: 'error', message: 'the disk is full' });
    expect(open(fleet.run('1h'))).toEqual(['warning provider-failed box']);
  });

  test('a machine that is retried on other hardware is followed though its old hardware is reused', () => {
    const s = new Scenario().deploying('prod/0', 'alder');
    s.maas.set('alder', 'Failed deployment', 'the disk is full');
    s.run('3m').maas.set('alder', 'Ready');
    s.deploying('prod/0', 'birch').run('3m');
    expect(s.deploying('dev/4', 'alder').run('5m').ended).toEqual([]);
  });

  test('a group that people scale up from nothing has time to start', () => {
    const { fleet, app } = withApp();
    const worker = { name: 'worker', wanted: 1, placed: 1, working: 1 };
    app.groups.push(worker);
    fleet.run('2m');
    Object.assign(worker, { wanted: 0, placed: 0, working: 0 });
    fleet.run('1h');
    Object.assign(worker, { wanted: 1, placed: 1 });
    expect(all(fleet.run('4m'))).toEqual([]);
  });
});

test('an edit of a custom rule retires the alerts that it leaves out, and keeps the others', () => {
  const s = new Scenario({ customRules: [{ name: 'leak', match: { name: 'ci-*' }, after: '1m' }] });
  for (const name of ['ci-1', 'ci-2']) s.openstack.set(s.openstack.create(name), 'ACTIVE');
  const customRules = [{ ...s.run('3m').policy.customRules[0], match: { name: ['ci-2'] } }];
  s.send({ type: 'configured', policy: { ...s.policy, customRules } }).run('5m');
  expect([s.ended, s.open]).toEqual([['leak ci-1: retired'], ['leak ci-2']]);
});
