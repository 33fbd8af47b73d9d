import { Fold } from '@stallwatch/rules';
import { VENDORS } from '@stallwatch/sources';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

const BMC = "Failed to query node's BMC - Connection timed out";
const INSTALL = 'Installation failed (refer to the installation log for more information).';

const set = (s, fields) => Object.assign(s.maas.machine('alder'), fields);

function withMachine(fields, settings = {}) {
  const s = new Scenario(settings);
  s.maas.add('alder', fields);
  return s;
}

/** Adds to MAAS's replies what the client learns beyond the list. */
function adding(s, more) {
  s.tamper = (source, data) => (source === 'maas' ? { ...data, ...more } : data);
  return s;
}

describe('why a machine failed', () => {
  test('outlasts later events and a restart, and so does its start', () => {
    const s = withMachine({ status: 11, status_message: `Marking node failed - ${INSTALL}` });
    const { since, cause, evidence } = s.run('2m').alert;
    for (const event of [BMC, 'Loading ephemeral', BMC]) {
      set(s, { status_message: event });
      expect(s.run('2m').alerts).toMatchObject([{ since, cause, evidence }]);
    }
    s.fold = new Fold('default', VENDORS, JSON.parse(JSON.stringify(s.fold.save())));
    set(s, { status_message: 'Rebooting' });
    expect(s.run('2m').named('alder')[0].message).toContain(INSTALL);
  });

  test.each([
    [11, BMC, INSTALL, `MAAS: ${INSTALL}`],
    [11, null, INSTALL, `MAAS: ${INSTALL}`],
    [11, BMC, 'Failed to erase disks.', 'MAAS gives no reason.'],
    [2, BMC, INSTALL, 'MAAS gives no reason.'],
    [2, BMC, 'DIMM A2 has errors', 'MAAS gives no reason.'],
    [
      2,
      'Failed commissioning',
      "Node operation 'Commissioning' timed out",
      'MAAS: Failed commissioning.',
    ],
    [22, BMC, "Node operation 'Testing' timed out", "MAAS: Node operation 'Testing' timed out."],
  ])('in status %i, after "%s" with "%s" recorded', (status, event, recorded, cause) => {
    const s = withMachine({ status, status_message: event, error_description: recorded });
    expect(s.run('1m').alert.cause).toBe(cause);
  });

  test('has the first error of the attempt', () => {
    const s = withMachine({ status: 11, status_message: BMC, error_description: INSTALL });
    const firstError = "'curtin' configuring partition: sda-part2";
    adding(s, { failures: { [set(s, {}).system_id]: { firstError } } });
    expect(s.run('1m').alert.cause).toBe(`MAAS: ${INSTALL} First error: ${firstError}.`);
  });

  test('names the script that failed, and how to see its output', () => {
    const s = withMachine({ status: 22, status_message: 'Failed testing' });
    adding(s, { failures: { [set(s, {}).system_id]: { scripts: ['smartctl-validate'] } } });
    expect(s.run('1m').alert.cause).toContain('Failed script: smartctl-validate');
    expect(s.alert.suggestion).toContain('current-testing filters=smartctl-validate');
  });

  test('is the comment on a Broken machine', () => {
    const s = new Scenario().running('prod/0', 'alder').poll();
    set(s, { status: 8, status_message: 'Releasing', error_description: 'DIMM A2 has errors' });
    s.juju.model('prod').connected('0', false);
    expect(s.run('6m').alert.cause).toContain('MAAS: DIMM A2 has errors');
  });
});

describe('progress', () => {
  test.each([BMC, 'Failed to power on node - timeout', "Node installation failure - 'curtin'"])(
    'is not made by "%s", before or after the alert',
    (event) => {
      const s = withMachine({ status: 9, status_message: 'Performing PXE boot' }).run('20m');
      set(s, { status_message: event });
      expect(s.run('10m').open).toEqual(['provisioning-stalled alder']);
      set(s, { status_message: 'Failed to power cycle node' });
      expect(s.run('10m').ended).toEqual([]);
      expect(s.alert.cause).toBe('MAAS: Performing PXE boot.');
      set(s, { status_message: 'Installing OS' });
      expect(s.run('3m').alert).toMatchObject({ retrying: true, resolvedAt: null });
    },
  );

  test('is not made by a warning that Juju repeats', () => {
    const s = new Scenario().deploying('prod/0', 'alder').run('20m');
    set(s, { status_message: BMC });
    s.juju.model('prod').instance('0', 'allocating', `Deploying: ${BMC}`);
    expect(s.run('10m').open).toEqual(['provisioning-stalled prod/0']);
  });

  test('is seen in the events while warnings hide it in the list', () => {
    const s = withMachine({ status: 9, status_message: BMC });
    for (const step of ['Performing PXE boot', 'Loading ephemeral', 'Installing OS'])
      adding(s, { steps: { [set(s, {}).system_id]: step } }).run('20m');
    expect(s.alerts).toEqual([]);
  });

  test.each([
    [{}, 35],
    [{ rules: { 'operation-stalled': { after: '50m' } } }, 50],
    [{ rules: { 'operation-stalled': { after: '10m' } } }, 10],
  ])('of commissioning, with the settings %j, is missed after %i minutes', (settings, minutes) => {
    const s = withMachine({ status: 1, status_message: 'Loading ephemeral' }, settings);
    expect(s.run(`${minutes - 1}m`).open).toEqual([]);
    expect(s.run('1m').open).toEqual(['operation-stalled alder']);
  });
});

describe('advice', () => {
  const settings = { rules: { 'operation-stalled': { overrides: [{ match: {}, after: '0s' }] } } };

  test.each([
    [1, ['abort']],
    [2, ['current-commissioning', 'commission']],
    [11, ['current-installation', 'release']],
    [13, ['release']],
    [14, ['abort']],
    [15, ['release erase=true']],
    [17, ['exit-rescue-mode']],
    [18, ['exit-rescue-mode']],
    [19, ['query-power-state']],
    [20, ['exit-rescue-mode']],
    [21, ['abort']],
    [22, ['current-testing', 'test']],
  ])('in status %i is %j', (status, steps) => {
    const s = withMachine({ status }, settings).run('1m');
    const [, ...lines] = s.alert.suggestion.replaceAll(` ${set(s, {}).system_id}`, '').split('\n');
    expect(
      lines
        .filter((line) => !/ends when|quoteLogs/.test(line))
        .map((line) =>
          line.replace(/.*PROFILE (machine|node-script-result \w+) | +# as an a.*/g, ''),
        ),
    ).toEqual(steps);
  });

  test.each([13, 14, 15])('in status %i warns of the data on the disks', (status) => {
    expect(withMachine({ status }, settings).run('1m').alert.cause).toContain('data');
  });
});

describe('a machine that leaves the list', () => {
  const inUse = (admin = true) =>
    adding(new Scenario({}, { fresh: true }), { admin })
      .running('prod/0', 'alder')
      .run('2m');

  function hide(s, admin) {
    const hidden = [set(s, {}).system_id];
    s.maas.machines.delete('alder');
    return adding(s, { hidden, admin });
  }

  test('is no trouble as a controller', () => {
    const s = inUse();
    set(s, { node_type: 2, power_state: 'error' });
    expect(s.run('40m').alerts).toEqual([]);
  });

  test('is not called deleted while its agent reports', () => {
    const s = inUse();
    s.maas.machines.delete('alder');
    expect(s.run('5m').open).toEqual(['instance-missing prod/0']);
    expect(`${s.alert.cause} ${s.alert.suggestion}`).not.toMatch(/deleted|--force/);
  });

  test.each([true, false])('is its own warning if Juju counts on it, with admin %s', (admin) => {
    const s = hide(inUse(admin), admin).run('35m');
    expect(s.alerts).toMatchObject([{ rule: 'not-as-wanted', severity: 'warning' }]);
    expect(s.alert.cause).toContain('another user has taken it over');
    s.maas.add('alder');
    s.maas.deploy('alder', s.juju.tags('prod', '0')).set('alder', 'Deployed');
    expect(adding(s, {}).run('5m').ended).toEqual(['not-as-wanted prod/0: recovered']);
  });

  test('is not called deleted if it is hidden, and its agent is lost', () => {
    const s = hide(inUse(false), false);
    s.juju.model('prod').connected('0', false);
    expect(s.run('6m').open).toEqual(['agent-lost prod/0']);
  });

  test.each([
    [3, 40, 3, []],
    [3, 4, 3, ['source-unreachable maas']],
    [12, 40, 12, ['source-unreachable maas']],
    [12, 40, 1, ['source-unreachable maas']],
  ])('with %i of %i hidden, %i at a poll, opens %j', (lost, size, atOnce, open) => {
    const s = new Scenario();
    for (let n = 0; n < size; n++) s.maas.add(`m${n}`, { status: 6, owner: 'bob' });
    const hidden = [];
    adding(s, { hidden, admin: false }).run('60m', () => {
      for (const [name, { system_id: id }] of [...s.maas.machines].slice(0, atOnce))
        if (hidden.length < lost && s.maas.machines.delete(name)) hidden.push(id);
    });
    expect([s.open, s.ended]).toEqual([open, []]);
  });

  test('is hidden if the next poll shows that the key was demoted', () => {
    const s = inUse();
    s.maas.machines.delete('alder');
    s.poll().now += 60_000;
    expect(adding(s, { admin: false }).run('20m').open).toEqual(['source-unreachable maas']);
  });

  test('has its alert retired, and no other, if another user takes it over', () => {
    const s = adding(withMachine({ status: 11, owner: 'bob' }), { admin: false }).run('2m');
    expect(hide(s, false).run('10m').open).toEqual(['provider-failed alder']);
    expect([s.run('40m').open, s.ended]).toEqual([[], ['provider-failed alder: retired']]);
  });

  test('is nothing at all if it was free and somebody took it', () => {
    const s = hide(withMachine({}).run('1m'), false).run('20m');
    expect([s.alerts, s.named('alder')]).toEqual([[], []]);
  });

  test.each([
    ['deleted', (s) => s.maas.machines.delete('alder')],
    ['marked broken', (s) => set(s, { status: 8 })],
  ])('has not recovered from a failure by being %s', (_, act) => {
    const alone = withMachine({ status: 11 });
    const awaited = new Scenario().deploying('prod/0', 'alder');
    for (const s of [alone, awaited]) {
      set(s, { status: 11 });
      act(s.run('2m'));
      // The machine that waited for it is still not up, and its trouble goes on under another rule.
      expect(s.run('35m').alerts[0]).toMatchObject({
        rule: 'provider-failed',
        endReason: s === alone ? 'retired' : 'superseded',
      });
    }
  });
});

test('with Juju alone, a BMC warning that it relays is no progress', () => {
  const s = new Scenario().deploying('prod/0', 'alder');
  const relay = (minute) =>
    minute === 20 && s.juju.model('prod').instance('0', 'allocating', `Deploying: ${BMC}`);
  expect(s.run('31m', relay, ['juju']).open).toContain('provisioning-stalled prod/0');
});

test.each([true, false])('power-on is suggested unless the machine is locked (%s)', (locked) => {
  const s = new Scenario().running('prod/0', 'alder').run('1m');
  set(s, { locked, power_state: 'off' });
  s.juju.model('prod').connected('0', false);
  expect(s.run('6m').alert.suggestion.includes('power-on')).toBe(!locked);
});
