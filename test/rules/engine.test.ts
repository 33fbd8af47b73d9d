import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

function failing(settings) {
  const s = new Scenario(settings).deploying('prod/0', 'alder').deploying('staging/0', 'birch');
  s.maas.set('alder', 'Failed deployment').set('birch', 'Failed deployment');
  return s;
}

describe('one problem, one alert', () => {
  test('an earlier rule supersedes an open alert, and inherits from it', () => {
    const s = new Scenario().deploying('prod/0', 'alder').run('30m');
    const stalled = s.alert;
    s.maas.set('alder', 'Failed deployment');
    expect(s.run('1m').open).toEqual(['provider-failed prod/0']);
    expect(s.alerts[0]).toMatchObject({
      id: stalled.id,
      endReason: 'superseded',
      supersededBy: s.alert.id,
    });
    expect(s.changes.find(({ alert }) => alert.id === s.alert.id).inherits).toEqual([stalled.id]);
  });

  test('an alert waits to be superseded, and does not recover, while the earlier rule is not yet due', () => {
    const s = new Scenario({ rules: { 'provisioning-failed': { after: '10m' } } });
    s.juju.model('prod').addMachine('0');
    s.run('30m').juju.model('prod').giveUp('0', 'no');
    expect(s.run('9m').open).toEqual(['provisioning-stalled prod/0']);
    expect(s.run('1m').ended).toEqual(['provisioning-stalled prod/0: superseded']);
  });

  test('a rule that holds keeps later ones quiet even before its deadline', () => {
    const s = new Scenario().running('prod/0', 'alder').poll();
    s.juju.model('prod').connected('0', false).dying('0');
    expect(s.run('14m').alerts).toEqual([]);
  });

  test('the alert stays the same when a witness drops its record', () => {
    const s = failing().run('1m');
    const [{ id }] = s.alerts;
    s.juju.model('prod').removeMachine('0');
    s.juju.model('staging').removeMachine('0');
    expect(s.run('1h').alerts).toHaveLength(2);
    expect(s.alerts.find((alert) => alert.id === id)).toMatchObject({
      resolvedAt: null,
      severity: 'critical',
      evidence: [{ phase: 'gone' }, { phase: 'failed' }],
    });
  });

  test('trouble that returns within resolveAfter is the same episode, and later a new one', () => {
    const s = new Scenario().running('prod/0', 'alder');
    const flap = (up) => [
      s.juju.model('prod').connected('0', true),
      s.run(up),
      s.juju.model('prod').connected('0', false),
      s.run('5m'),
    ];
    flap('1m');
    flap('1m');
    expect(s.alerts).toHaveLength(1);
    flap('2m');
    expect(s.alerts.map(({ endReason }) => endReason)).toEqual(['recovered', null]);
  });

  test('an alert opens at a poll, and not merely when time has passed', () => {
    const s = failing().poll();
    s.now += 300_000;
    expect(s.send({ type: 'tick', upSince: s.now }).alerts).toEqual([]);
    expect(s.poll().open).toHaveLength(2);
  });
});

describe('settings', () => {
  test.each([
    [{ model: 'stag*' }, ['provider-failed prod/0']],
    [{ name: ['ALDER', 'other'] }, ['provider-failed staging/0']],
    [{ source: 'maas', status: 'Failed *', kind: 'machine' }, []],
    [
      { source: 'maas', message: '*timed out*' },
      ['provider-failed prod/0', 'provider-failed staging/0'],
    ],
  ])('an override applies where it matches: %j', (match, open) => {
    expect(
      failing({ rules: { 'provider-failed': { overrides: [{ match, after: '1h' }] } } }).run('10m')
        .open,
    ).toEqual(open);
  });

  test('a disabled rule lets the next one speak, and a severity can be set', () => {
    const s = failing({
      rules: {
        'provider-failed': { enabled: false },
        'provisioning-stalled': { severity: 'critical' },
      },
    });
    expect(s.run('30m').alerts.map(({ rule, severity }) => `${severity} ${rule}`)).toEqual(
      Array(2).fill('critical provisioning-stalled'),
    );
  });

  test('a new configuration applies from its place in the log', () => {
    const s = failing().run('1m');
    s.send({
      type: 'configured',
      policy: { ...s.policy, rules: { 'provider-failed': { enabled: false } } },
    });
    expect(s.ended).toEqual([
      'provider-failed prod/0: retired',
      'provider-failed staging/0: retired',
    ]);
  });

  test('removing a source retires its alerts and drops its records', () => {
    const s = failing().run('1m');
    s.send({
      type: 'configured',
      policy: {
        ...s.policy,
        sources: [{ name: 'juju', system: 'juju', witness: 'orchestrator', interval: 60_000 }],
      },
    });
    expect(s.ended).toEqual([
      'provider-failed prod/0: retired',
      'provider-failed staging/0: retired',
    ]);
    expect(s.named('alder')).toEqual([]);
  });
});

describe('a quiet first day', () => {
  test('only trouble that is there at the first poll, and makes no progress, is preexisting', () => {
    const s = new Scenario({}, { fresh: true })
      .deploying('prod/0', 'failed')
      .deploying('prod/1', 'stuck')
      .deploying('prod/2', 'moves');
    s.maas.set('failed', 'Failed deployment');
    s.run('5m').maas.set('moves', 'Deploying', 'Installing OS');
    const marks = s
      .run('40m')
      .alerts.map(({ subject, preexisting }) => [subject.name, preexisting]);
    expect(marks).toEqual([
      ['prod/0', true],
      ['prod/1', true],
      ['prod/2', false],
    ]);
  });
});

describe('links', () => {
  const linkedTo = (hosts, beats) => {
    const s = new Scenario();
    for (const fqdn of hosts) s.maas.add(fqdn, { fqdn, status: 6 });
    for (const [hostname, body] of Object.entries(beats)) s.agents.set(hostname, body);
    const { site } = s.poll().fold;
    return site
      .ofSource('heartbeats')
      .filter(({ kind }) => kind === 'machine')
      .map(({ id, subject }) => (subject === id ? null : site.get(subject).hostname));
  };

  test.each([
    [['pine.maas'], { PINE: {} }, ['pine.maas']],
    [['pine.maas'], { 'Pine.MAAS.': {} }, ['pine.maas']],
    [['pine'], { 'pine.example': {} }, ['pine']],
    [['web.a', 'web.b'], { 'web.b': {} }, ['web.b']],
    [['web.a', 'web.b'], { web: {} }, [null]],
    [['web.a'], { 'web.b': {} }, [null]],
    [['web'], { 'web.a': {}, 'web.b': {} }, [null, null]],
  ])('machines %j and heartbeats %j', (hosts, beats, expected) => {
    expect(linkedTo(hosts, beats)).toEqual(expected);
  });

  test('an instance id outranks a name', () => {
    const s = new Scenario();
    s.maas.add('pine');
    s.agents.set('pine', { instanceId: s.maas.add('oak') });
    const [agent] = s
      .poll()
      .named('pine')
      .filter(({ witness }) => witness === 'agent');
    expect(s.fold.site.get(agent.subject).name).toBe('oak');
  });
});

describe('bad replies', () => {
  test('a malformed record is unknown and not deleted, with all that is in it', () => {
    const s = new Scenario().running('prod/0', 'alder').running('prod/1', 'birch');
    s.juju.model('prod').addMachine('0/lxd/0').start('0/lxd/0', 'c0');
    s.poll().tamper = (source, data) => {
      if (source === 'juju') data.models[0].status.machines[0] = 7;
      if (source === 'maas') data.machines[0].status = 'six';
      return data;
    };
    s.juju.model('prod').connected('1', false);
    expect(s.run('2h').open).toEqual(['agent-lost prod/1']);
    expect(
      ['prod/0', 'prod/0/lxd/0', 'alder']
        .flatMap((name) => s.named(name))
        .map(({ phase }) => phase),
    ).toEqual(Array(3).fill('running'));
    expect(s.named('maas')[0].message).toBe('skipped 1 malformed record');
  });

  test('a state that we do not know is kept and shown', () => {
    const s = new Scenario();
    s.maas.add('odd', { status: 99, status_name: 'Defragmenting' });
    expect(s.run('3h').named('odd')).toMatchObject([{ phase: 'unknown', status: 'Defragmenting' }]);
    expect(s.open).toEqual(['not-as-wanted odd']);
  });
});

describe('no alert stays open for ever', () => {
  test('though its record is deleted, and then its source leaves the configuration', () => {
    const s = new Scenario();
    const id = s.maas.add('alder');
    const source = { name: 'maas', system: 'maas', witness: 'provider', interval: 60_000 };
    s.send({ type: 'configured', policy: { ...s.policy, sources: [source] } });
    s.maas.set('alder', 'Failed deployment');
    expect(s.run('1m').open).toEqual(['provider-failed alder']);
    s.tamper = (_, data) => ({
      ...data,
      machines: data.machines.filter((one) => one.system_id !== id),
    });
    s.poll(['maas']).send({ type: 'configured', policy: { ...s.policy, sources: [] } });
    expect(s.ended).toEqual(['provider-failed alder: retired']);
  });

  test('though its job turns out to be a run of a periodic one', () => {
    const s = new Scenario();
    const job = s.nomad.addJob('cron/periodic-1', { ParentID: 'cron' });
    const run = s.nomad.place(job, 0, { ClientStatus: 'pending' });
    expect(s.run('31m').open).toEqual(['workload-stalled cron/periodic-1']);
    s.nomad.addJob('cron', { Periodic: true, Type: 'batch' });
    run.ClientStatus = 'running';
    expect(s.run('5m').ended).toEqual(['workload-stalled cron/periodic-1: recovered']);
  });
});
