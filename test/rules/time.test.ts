import { AlertState } from '@stallwatch/alerter';
import { DAY, HOUR, iso, MINUTE, project, Site, Writer } from '@stallwatch/core';
import { VENDORS } from '@stallwatch/sources';
import { describe, expect, test } from 'vitest';
import { during, Product } from '../support/product.ts';
import { Scenario, START } from '../support/scenario.ts';

describe('a recording whose clock went wrong', () => {
  /** birch deploys in good time, and cedar fails at minute 16. `errorAt` misdates each minute's lines. */
  async function replayed(errorAt, { monotonic = false } = {}) {
    const s = new Scenario().deploying('prod/0', 'birch').deploying('prod/1', 'cedar');
    s.run('15m').maas.set('cedar', 'Failed deployment');
    s.deployed('prod/0', 'birch').now += MINUTE;
    const lines = s.run('5m').lines.map((text) => {
      const line = JSON.parse(text);
      const uptime = Date.parse(line.at) - START;
      const clock = monotonic ? { id: 'abcdef12', uptime } : undefined;
      return JSON.stringify({ ...line, at: iso(START + uptime + errorAt(uptime / MINUTE)), clock });
    });
    const product = during(new Product());
    const alerts = await product.json('replay', product.write('lines', lines.join('\n')));
    return alerts.map(
      ({ rule, subject, openedAt }) => `${rule} ${subject.name} ${openedAt.slice(0, 16)}`,
    );
  }

  test('one round of polls a day ahead opens no stall, and hides no failure', async () => {
    expect(await replayed((minute) => (minute === 5 ? DAY : 0))).toEqual([
      'provider-failed prod/1 2026-12-01T09:18',
    ]);
  });

  test('after a step back the failure is found, at the time that the clock then showed', async () => {
    expect(await replayed((minute) => (minute >= 5 ? -HOUR : 0))).toEqual([
      'provider-failed prod/1 2026-12-01T08:18',
    ]);
  });

  test("with the recorder's monotonic clock, a long stay in the future changes nothing", async () => {
    expect(
      await replayed((minute) => (minute >= 5 && minute < 20 ? DAY : 0), { monotonic: true }),
    ).toEqual(['provider-failed prod/1 2026-12-01T09:18']);
  });
});

describe('machines that have been silent for a day', () => {
  function silentForADay(heartbeats = { forgetAfter: '1d' }) {
    const s = new Scenario({ heartbeats }).running('prod/0', 'listed');
    for (const host of ['listed', 'one-off', 'a', 'b', 'c']) s.agents.set(host, {});
    s.run('2m');
    for (const host of ['listed', 'one-off']) s.agents.delete(host);
    s.run('10m');
    expect(s.open).toEqual(['agent-lost one-off', 'agent-lost prod/0']);
    s.now += DAY;
    return s.run('10m');
  }

  test('keep their alerts, since they may be dead', () => {
    const s = silentForADay({});
    expect([s.open, s.ended]).toEqual([['agent-lost one-off', 'agent-lost prod/0'], []]);
  });

  test('are retired with forgetAfter, if only heartbeats told of them', () => {
    const s = silentForADay();
    expect(s.open).toEqual(['agent-lost prod/0']);
    expect(s.ended).toEqual(['agent-lost one-off: retired']);
    expect(s.named('one-off')).toEqual([]);
  });

  test("leave a replay's outbox an hour after their alerts end", () => {
    const s = silentForADay();
    s.now += 2 * HOUR;
    const site = new Site('default', VENDORS);
    const [state, writer] = [new AlertState(site, {}), new Writer('default', 'alerts')];
    for (const event of s.poll().events) {
      for (const change of state.apply(project(site, event)).changes) {
        const logged = writer.stamp(
          { type: 'alert', ...change, replayed: true },
          event.at,
          event.clock,
        );
        state.apply(project(site, logged));
      }
    }
    expect([...state.outbox.tracked.values()].map(({ alert }) => alert.subject.name)).toEqual([
      'prod/0',
    ]);
  });
});

test('`after: auto` leaves disk erasing its day, however quick the last ones were', () => {
  const s = new Scenario({ rules: { 'operation-stalled': { after: 'auto' } } });
  const hosts = Array.from({ length: 30 }, (_, n) => `m${n}`);
  for (const host of hosts) s.maas.add(host);
  for (const status of ['Disk erasing', 'Ready']) {
    s.run('3m');
    for (const host of hosts) s.maas.set(host, status);
  }
  s.run('2m').maas.set('m0', 'Disk erasing');
  expect(s.run('40m').alerts).toEqual([]);
});

test('a unit that joins a blocked application does not put off its alert', () => {
  const s = new Scenario().running('prod/0', 'oak');
  const prod = s.juju.model('prod').addUnit('db/0', '0').workload('db/0', 'active');
  prod.applications.db.status.status = 'blocked';
  s.run('20m');
  prod.addUnit('db/1', '0').workload('db/1', 'active');
  expect(s.run('12m').open).toEqual(['workload-stalled db']);
});
