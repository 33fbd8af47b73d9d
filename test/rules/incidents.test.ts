import { groupBy } from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { noImage, noMatch } from '@stallwatch/simulator';
import { VENDORS } from '@stallwatch/sources';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

/** The subjects of each incident. */
const incidents = (s) =>
  [...groupBy(s.alerts, ({ incident }) => incident).values()].map((alerts) =>
    alerts.map(({ subject }) => subject.name).join(),
  );

function refuse(s, name, error = noImage('focal', s.maas.images)) {
  const [model, number] = name.split('/');
  s.juju.model(model).addMachine(number).giveUp(number, error);
  return s;
}

function fail(s, host, message = 'Installation failed') {
  s.maas.add(host);
  s.maas.set(host, 'Failed deployment', `Marking node failed - ${message}`);
  return s;
}

function restart(s) {
  const { alerts } = s;
  s.fold = new Fold('default', VENDORS, JSON.parse(JSON.stringify(s.fold.save())));
  expect(s.alerts).toEqual(expect.arrayContaining(alerts.filter(({ resolvedAt }) => !resolvedAt)));
  return s;
}

describe('a named cause', () => {
  test('joins across models, rules, hours and a restart, under the id of the first alert', () => {
    const s = refuse(new Scenario(), 'a/0').run('3h');
    refuse(restart(s), 'b/0').maas.add('hazel');
    s.maas.allocate('hazel', s.juju.model('b').uuid);
    expect(incidents(s.run('12m'))).toEqual(['a/0,b/0,hazel']);
    expect(s.alert).toMatchObject({
      incident: s.alerts[0].id,
      commonCause: {
        title: 'No focal image in MAAS',
        remedy: expect.stringContaining('release=focal'),
      },
    });
  });

  test('outlasts its first alert, and ends with its last', () => {
    const s = refuse(refuse(new Scenario(), 'a/0'), 'a/1').run('2m');
    s.juju.model('a').removeMachine('0');
    refuse(s.run('5m'), 'a/2').run('2m');
    s.juju.model('a').removeMachine('1').removeMachine('2');
    expect(incidents(refuse(s.run('5m'), 'a/3').run('2m'))).toEqual(['a/0,a/1,a/2', 'a/3']);
  });

  test('is not another image or another tag', () => {
    const s = refuse(refuse(new Scenario(), 'a/0'), 'a/1', noImage('bionic', []));
    for (const [n, tags] of ['gpu', 'gpu', 'ssd'].entries()) refuse(s, `b/${n}`, noMatch({ tags }));
    expect(incidents(s.run('2m')).sort()).toEqual(['a/0', 'a/1', 'b/0,b/1', 'b/2']);
  });
});

describe('the same words', () => {
  test('join within 15 minutes of the last, and not hours apart', () => {
    const s = new Scenario();
    for (const host of ['alder', 'birch', 'cedar']) fail(s, host).run('12m');
    expect(incidents(fail(s.run('2h'), 'elm').run('2m'))).toEqual(['alder,birch,cedar', 'elm']);
  });

  test('are told apart from other words, but not by names, ids and figures', () => {
    const s = new Scenario();
    fail(s, 'alder', 'alder.maas did not answer at 10.0.0.5');
    fail(s, 'birch', 'birch.maas did not answer at 10.0.0.17');
    expect(
      incidents(fail(s, 'cedar').run('2m'))
        .map((one) => one.split(',').length)
        .sort(),
    ).toEqual([1, 2]);
  });

  test('from different days are not joined at the first poll', () => {
    const s = new Scenario({}, { fresh: true });
    for (const name of ['a/0', 'a/1']) refuse(s, name, 'cannot start').now += 86_400_000;
    expect(incidents(s.run('1m'))).toEqual(['a/0', 'a/1']);
  });
});

test.each([
  [9, 9],
  [10, 1],
])('%i losses at once with nothing else in common are %i incidents', (lost, expected) => {
  const s = new Scenario();
  for (let n = 0; n < 30; n++) s.running(`prod/${n}`, `node${n}`);
  s.run('1m');
  for (let n = 0; n < lost; n++) s.juju.model('prod').connected(`${n}`, false);
  expect(incidents(s.run('6m'))).toHaveLength(expected);
});

test('an override can match an incident, and holds for those that would join it', () => {
  const s = refuse(new Scenario(), 'a/0').run('2m');
  const overrides = [{ match: { incident: s.alert.id.slice(0, 8) }, severity: 'warning' }];
  s.send({
    type: 'configured',
    policy: { ...s.policy, rules: { 'provisioning-failed': { overrides } } },
  });
  refuse(refuse(s, 'a/1'), 'a/2', noImage('bionic', [])).run('2m');
  expect(s.alerts.map(({ severity }) => severity)).toEqual(['warning', 'warning', 'critical']);
});

describe('jobs that fail', () => {
  /** Each job has an allocation on c1, c2 and c3, and those on `bad` nodes crash. */
  function crashing(jobs, fields = {}) {
    const s = new Scenario();
    const nodes = ['c1', 'c2', 'c3'].map((name) => s.nomad.addNode(name));
    const doomed = Object.entries(jobs).flatMap(([name, bad]) => {
      const job = s.nomad.addJob(name);
      return nodes.flatMap((node, n) => {
        const isBad = bad.includes(node.Name);
        const allocation = s.nomad.place(job, n, { NodeID: node.ID, ...(isBad && fields) });
        return isBad ? [allocation] : [];
      });
    });
    return s.run('15m', () => {
      for (const one of doomed)
        s.nomad.taskEvent(one, 'pending', { Type: 'Driver Failure', DisplayMessage: 'no space' });
    });
  }

  test('only on one node name it, and share an incident', () => {
    const s = crashing({ api: ['c3'], web: ['c3'], pay: ['c1'] });
    expect(incidents(s).sort()).toEqual(['api,web', 'pay']);
    expect(s.alert).toMatchObject({
      summary: 'A task of job web keeps crashing on node c3.',
      cause: expect.stringContaining('fails only on c3, and runs on c1 and c2'),
      hosts: ['c3'],
      evidence: [{}, { host: 'c3' }],
    });
  });

  test.each([
    ['on two nodes', { api: ['c2', 'c3'], web: ['c2', 'c3'] }, {}],
    ['in a version that runs nowhere else', { api: ['c3'], web: ['c3'] }, { JobVersion: 1 }],
  ])('%s blame no node', (_, jobs, fields) => {
    const s = crashing(jobs, fields);
    expect(incidents(s)).toEqual(['api', 'web']);
    expect(s.alert.cause).not.toContain('only on');
  });
});

test('a crowd does not take in losses that come long after it', () => {
  const s = new Scenario();
  for (let n = 0; n < 30; n++) s.running(`dev/${n}`, `node${n}`);
  s.running('prod/0', 'oak').running('prod/1', 'elm').run('1m');
  for (let n = 0; n < 10; n++) s.juju.model('dev').connected(`${n}`, false);
  s.run('14m').juju.model('prod').connected('0', false);
  expect(s.run('10m').alert).toMatchObject({ subject: { name: 'prod/0' }, incident: s.alert.id });
});
