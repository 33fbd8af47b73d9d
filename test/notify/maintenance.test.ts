import { matches } from '@stallwatch/core';
import { describe, expect, test } from 'vitest';
import { Desk } from '../support/desk.ts';
import { Scenario } from '../support/scenario.ts';

/** A service with a replica on each of `hosts`, in a cluster of c1 to c3. */
function pinnedTo(...hosts) {
  const s = new Scenario();
  const nodes = Object.fromEntries(['c1', 'c2', 'c3'].map((name) => [name, s.nomad.addNode(name)]));
  const job = s.nomad.addJob('web');
  s.nomad.deploy(job, hosts.length, { HealthyAllocs: hosts.length }).deployment.Status =
    'successful';
  const allocations = hosts.map((host, slot) =>
    s.nomad.place(job, slot, { NodeID: nodes[host].ID }),
  );
  function drain() {
    for (const host of hosts) nodes[host].SchedulingEligibility = 'ineligible';
    for (const one of allocations)
      Object.assign(one, { ClientStatus: 'complete', DesiredStatus: 'stop' });
    return s.nomad.block(job, {});
  }
  return { s: s.run('2m'), nodes, job, drain };
}

describe('the matcher `host`', () => {
  test('finds a job that lacks the node, even once its allocations there are collected', () => {
    const { s, drain } = pinnedTo('c2');
    drain();
    s.run('10m').nomad.lists.allocations.length = 0;
    expect(['c1', 'c2'].map((host) => matches({ host }, s.run('2m').alert))).toEqual([false, true]);
  });

  test('finds a job that lacks two nodes only if it names both', () => {
    const { s, drain } = pinnedTo('c2', 'c3');
    drain();
    const { alert } = s.run('10m');
    expect(['c2', ['c2', 'c3'], 'c*'].map((host) => matches({ host }, alert))).toEqual([
      false,
      true,
      true,
    ]);
  });

  test('finds a new job that a constraint pins to the node, and not one that is just too big', () => {
    const { s, nodes } = pinnedTo('c1');
    nodes.c2.SchedulingEligibility = 'ineligible';
    s.nomad.block(s.nomad.addJob('pinned'), {
      ConstraintFiltered: { '${node.unique.name} = c2': 2 },
    });
    s.nomad.block(s.nomad.addJob('big'), { DimensionExhausted: { memory: 2 } });
    const { alerts } = s.run('10m');
    expect(alerts).toHaveLength(2);
    expect(
      alerts.filter((alert) => matches({ host: 'c2' }, alert)).map(({ subject }) => subject.name),
    ).toEqual(['pinned']);
  });

  test('does not find a job that has moved away, and fails to be placed later', () => {
    const { s, job, drain } = pinnedTo('c2');
    drain().Status = 'complete';
    s.nomad.place(job, 0);
    s.run('5m').nomad.block(job, { DimensionExhausted: { memory: 2 } });
    expect(matches({ host: 'c2' }, s.run('10m').alert)).toBe(false);
  });
});

describe.each(['slack', 'pagerduty', 'webhook'])('a silence that ends, to %s', (type) => {
  /** c2 is silenced for 20 minutes, drained at once, and back after `minutes`. */
  function toldIfBackAfter(minutes, then = () => {}) {
    const { s, nodes, job, drain } = pinnedTo('c2');
    const desk = new Desk(type).silence({ host: 'c2' }, '20m');
    const offset = desk.now - s.now;
    desk.wellSince = (alert) => {
      const since = s.fold.engine.wellSince(alert);
      return since && since + offset;
    };
    const blocked = drain();
    let taken = 0;
    s.run('40m', (minute) => {
      while (taken < s.changes.length) desk.take(s.changes[taken++]);
      desk.wait('1m');
      if (minute === minutes) {
        [nodes.c2.SchedulingEligibility, blocked.Status] = ['eligible', 'complete'];
        s.nomad.place(job, 0, { NodeID: nodes.c2.ID });
      }
      if (minute === minutes + 1) then(s, job);
    });
    return desk.sent.map(({ kind }) => kind);
  }

  test('tells nothing of what recovered in its last moments', () => {
    expect(toldIfBackAfter(19)).toEqual([]);
  });

  test('tells of what outlasts it', () => {
    expect(toldIfBackAfter(25)).toEqual(['opened', 'recovered']);
  });

  test('tells of what only seemed to recover', () => {
    expect(toldIfBackAfter(19, (s, job) => s.nomad.block(job, {}))).toContain('opened');
  });
});
