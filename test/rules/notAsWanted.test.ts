// These records are of no known vendor, so all that the rules have to go by is roles and health.
import { describe, expect, test } from 'vitest';
import { Invented } from '../support/invented.ts';
import { Scenario } from '../support/scenario.ts';

const open = ({ alerts }) =>
  alerts
    .filter(({ resolvedAt }) => !resolvedAt)
    .map(({ severity, rule, subject }) => `${severity} ${rule} ${subject.name}`);

function withApp(groups) {
  const fleet = new Invented();
  const add = (fields) => fleet.add('acme', 'orchestrator', fields);
  const app = add({ role: 'workload', kind: 'app', name: 'shop', groups });
  const part = (role, name, fields) => add({ role, kind: role, name, parent: app.id, ...fields });
  return { fleet, app, part };
}

describe('not-as-wanted', () => {
  test.each([
    ['a status that we do not know', { phase: 'unknown', status: 'levitating' }, 'levitating'],
    ['a flaw', { flaw: { text: 'it has no port' } }, 'it has no port'],
    ['being idle while wanted up', { phase: 'spare', status: 'idle', wanted: 'up' }, 'idle'],
    ['waiting for ever', { phase: 'waiting', status: 'queued' }, 'queued'],
  ])('takes %s after 30m, quotes the vendor, and recovers', (_, change, words) => {
    const fleet = new Invented();
    const box = fleet.machine('acme', 'provider', { name: 'box', layer: 'instance' });
    const well = { flaw: undefined, wanted: undefined, ...box };
    fleet.run('2m');
    Object.assign(box, change);
    expect(open(fleet.run('29m'))).toEqual([]);
    expect(open(fleet.run('3m'))).toEqual(['warning not-as-wanted box']);
    expect(fleet.alerts[0].cause).toContain(words);
    Object.assign(box, well);
    expect(fleet.run('4m').alerts).toMatchObject([{ endReason: 'recovered' }]);
  });

  test('is quiet on what was set aside, and on a flaw that has always been there', () => {
    const fleet = new Invented();
    const box = (name, fields) =>
      fleet.machine('acme', 'provider', { name, layer: 'instance', ...fields });
    box('rescued', { phase: 'waiting', wanted: 'stopped' });
    box('off', { phase: 'stopped' });
    const flaw = { text: 'it has no port', unlessAlways: true };
    box('offline', { flaw });
    const online = box('online');
    expect(fleet.run('1h').alerts).toEqual([]);
    online.flaw = flaw;
    expect(open(fleet.run('35m'))).toEqual(['warning not-as-wanted online']);
  });

  test('gives what is on its way a new 30m at each new stage, and none for a stage that comes again', () => {
    const { fleet, part } = withApp();
    const volume = part('attachment', 'data', { phase: 'provisioning' });
    const through = (...stages) =>
      stages.map((stage) => (volume.stage = stage) && fleet.run('20m'));
    through('a', 'b', 'c');
    expect(fleet.alerts).toEqual([]);
    through('b', 'c');
    expect(open(fleet)).toEqual(['warning not-as-wanted shop']);
  });

  test.each([
    [{ enabled: false }, []],
    [{ after: '3h' }, []],
    [{}, ['provisioning-stalled prod/0']],
  ])('does not bring back a rule with %j, on the machine or on its unit', (settings, expected) => {
    const s = new Scenario({ rules: { 'provisioning-stalled': settings } });
    s.deploying('prod/0', 'alder').juju.model('prod').addUnit('db/0', '0');
    expect(s.run('2h').open).toEqual(expected);
  });

  test('notices that runs are no longer launched, though the last has been discarded', () => {
    const { fleet, app } = withApp();
    app.launches = { dueAt: 100, lastAt: 100 };
    fleet.run('2m');
    app.launches = { dueAt: 100 };
    expect(fleet.run('40m').alerts).toEqual([]);
    app.launches = { dueAt: 200 };
    expect(open(fleet.run('32m'))).toEqual(['warning not-as-wanted shop']);
  });
});

describe('a workload of several groups', () => {
  const group = (name, working) => ({ name, wanted: 1, placed: 1, working });

  test('is critical in two minutes when one that worked has no working replica', () => {
    const { fleet, app } = withApp([group('web', 1), group('db', 1)]);
    fleet.run('2m');
    app.groups[1].working = 0;
    expect(open(fleet.run('3m'))).toEqual(['critical replicas-missing shop']);
    expect(fleet.alerts[0].cause).toMatch(/\bdb\b/);
  });

  test('is not in an outage while a group that was just added comes up', () => {
    const { fleet, app } = withApp([group('web', 1)]);
    fleet.run('2m');
    app.groups.push(group('cache', 0));
    expect(fleet.run('9m').alerts).toEqual([]);
  });

  test('says both that one has crashed and that another cannot be placed', () => {
    const { fleet, app, part } = withApp([group('web', 1), group('db', 1)]);
    fleet.run('2m');
    Object.assign(app, { phase: 'blocked', message: 'no room for db' });
    part('replica', 'web-0', { phase: 'failed', version: 'web', message: 'exit code 3' });
    expect(fleet.run('12m').alerts).toHaveLength(1);
    expect(fleet.alerts[0].cause).toMatch(/no room for db.*exit code 3/);
  });
});

test('what is final alerts at the next poll, where another failure has ten minutes', () => {
  const { fleet, part } = withApp();
  fleet.run('2m');
  part('replica', 'migrate', { phase: 'failed', final: true });
  expect(open(fleet.run('2m'))).toEqual(['warning workload-failed shop']);
});

describe('component-down', () => {
  function withScheduler() {
    const fleet = new Invented();
    const part = fleet.add('acme', 'provider', {
      role: 'component',
      kind: 'service',
      name: 'scheduler',
    });
    return { fleet: fleet.run('2m'), part };
  }

  test('is a warning while another does the work, and is retired when the part is disabled', () => {
    const { fleet, part } = withScheduler();
    part.phase = 'lost';
    expect(open(fleet.run('6m'))).toEqual(['warning component-down scheduler']);
    part.phase = 'offline';
    expect(fleet.run('4m').alerts).toMatchObject([{ endReason: 'retired' }]);
  });

  test('is critical when none does, and lists the machines that stall for it', () => {
    const { fleet, part } = withScheduler();
    Object.assign(part, { phase: 'lost', outage: { holdsUp: ['provisioning'] } });
    fleet.machine('acme', 'provider', { name: 'new', layer: 'instance', phase: 'provisioning' });
    fleet.machine('acme', 'provider', { name: 'bad', layer: 'instance', phase: 'failed' });
    expect(open(fleet.run('1h')).sort()).toEqual([
      'critical component-down scheduler',
      'warning provider-failed bad',
    ]);
    expect(fleet.alerts.find(({ rule }) => rule === 'component-down').affected).toEqual(['new']);
  });
});
