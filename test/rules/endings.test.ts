import { MINUTE } from '@stallwatch/core';
import { describe, expect, test } from 'vitest';
import { Desk } from '../support/desk.ts';
import { Invented } from '../support/invented.ts';
import { Scenario, START } from '../support/scenario.ts';

function failed(settings, options) {
  const s = new Scenario(settings, options).deploying('prod/0', 'alder');
  s.maas.set('alder', 'Failed deployment', 'the disk is full');
  return s.run('3m');
}
const retry = (s) => s.maas.set('alder', 'Deploying', 'Powering on') && s;

describe('a retry', () => {
  test('keeps the alert open, which says so, until the machine is up', () => {
    const s = retry(failed()).run('22m');
    expect(s.alerts).toMatchObject([{ retrying: true, severity: 'critical', resolvedAt: null }]);
    expect(s.alert.cause).toMatch(/Deploying|pending/);
    const upAt = new Date(s.now).toISOString();
    s.deployed('prod/0', 'alder').run('2m');
    expect(s.alerts).toMatchObject([{ endReason: 'recovered', wellSince: upAt }]);
    expect([s.alert.retrying, s.alert.cause]).toEqual([undefined, s.changes[0].alert.cause]);
  });

  test('that fails is the same alert, and its thread hears of both turns', () => {
    const [s, desk] = [failed(), new Desk('slack', { token: 'xoxb-a-bot-token', channel: 'C1' })];
    let taken = 0;
    const tell = () => {
      while (taken < s.changes.length) desk.take(s.changes[taken++]);
      desk.wait('10m');
    };
    tell();
    retry(s).run('10m');
    tell();
    s.maas.set('alder', 'Failed deployment');
    s.run('3m');
    tell();
    expect(s.alerts).toHaveLength(1);
    expect(desk.sent.map(({ kind }) => kind)).toEqual(['opened', 'updated', 'updated']);
  });

  test('that stalls supersedes the failure', () => {
    const s = retry(failed()).run('35m');
    expect([s.ended, s.open]).toEqual([
      ['provider-failed prod/0: superseded'],
      ['provisioning-stalled prod/0'],
    ]);
  });

  test('that is given up retires it', () => {
    const s = retry(failed()).run('10m');
    s.juju.model('prod').removeMachine('0');
    s.maas.set('alder', 'Ready');
    const givenUpAt = new Date(s.now).toISOString();
    expect(s.run('3m').ended).toEqual(['provider-failed prod/0: retired']);
    expect(s.alert.wellSince).toBe(givenUpAt);
  });

  test('on other hardware is followed there', () => {
    const s = failed();
    s.maas.set('alder', 'Ready');
    expect(s.deploying('prod/0', 'birch').run('15m').ended).toEqual([]);
    expect(s.deployed('prod/0', 'birch').run('3m').ended).toEqual([
      'provider-failed prod/0: recovered',
    ]);
  });

  test('of old trouble pages if it fails', () => {
    const s = retry(failed({}, { fresh: true })).run('10m');
    expect(s.alerts).toMatchObject([{ preexisting: true, resolvedAt: null }]);
    s.maas.set('alder', 'Failed deployment');
    expect(s.run('3m').alerts).toMatchObject([
      { endReason: 'superseded' },
      { preexisting: false, resolvedAt: null },
    ]);
  });

  test('for another tenant is not the same trouble', () => {
    const s = failed();
    s.juju.model('prod').removeMachine('0');
    s.deploying('dev/4', 'alder').run('35m');
    expect(s.ended).toEqual(['provider-failed prod/0: retired']);
    expect(s.changes.flatMap(({ inherits }) => inherits ?? [])).toEqual([]);
  });
});

test('a stall that turns into a failure is superseded, however long the failure takes to alert', () => {
  const s = new Scenario({ rules: { 'provider-failed': { after: '9m' } } });
  s.deploying('prod/0', 'alder').run('31m').maas.set('alder', 'Failed deployment');
  expect(s.run('10m').alerts).toMatchObject([
    { rule: 'provisioning-stalled', endReason: 'superseded', supersededBy: s.alert.id },
    { rule: 'provider-failed', since: new Date(START + MINUTE).toISOString() },
  ]);
});

describe('an alert that turns milder', () => {
  function down() {
    const fleet = new Invented();
    const groups = [{ name: 'web', wanted: 3, placed: 3, working: 3 }];
    fleet.add('acme', 'orchestrator', { role: 'workload', kind: 'app', name: 'shop', groups });
    fleet.run('2m');
    groups[0].working = 0;
    return { fleet: fleet.run('4m'), group: groups[0] };
  }

  test('does so only once that has lasted', () => {
    const { fleet, group } = down();
    group.working = 2;
    expect(fleet.run('1m').alerts).toMatchObject([{ severity: 'critical' }]);
    expect(fleet.run('2m').alerts).toMatchObject([{ severity: 'warning' }]);
  });

  test('ends with the severity and the words of its worst moment', () => {
    const { fleet, group } = down();
    const [{ summary, cause }] = fleet.alerts;
    group.working = 2;
    fleet.run('10m');
    group.working = 3;
    expect(fleet.run('4m').alerts).toMatchObject([
      { severity: 'critical', summary, cause, endReason: 'recovered' },
    ]);
  });
});
