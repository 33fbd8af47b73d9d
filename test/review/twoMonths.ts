import { iso, MINUTE } from '@stallwatch/core';
import { Scenario } from '../support/scenario.ts';

const times = (n, attempt) => Array.from({ length: n }, (_, index) => attempt(index));

/** Nova's builds, each as its server's name, its zone and how it ends. */
export const DECEMBER = [
  ...times(28, (n) => [`east-${n}`, 'east', 'succeeded']),
  ...times(3, (n) => [`bad-${n}`, 'east', 'failed']),
  ...times(9, (n) => [`slow-${n}`, 'east', 'abandoned']),
  ...times(3, (n) => [`west-${n}`, 'west', n === 0 ? 'succeeded' : 'failed']),
  ...times(2, (n) => [`nowhere-${n}`, '', 'failed']),
];
/** These follow one another: `hangs` never fails and never comes up, and `flaky` mostly works. */
export const JANUARY = [
  ...times(3, () => ['hangs', 'east', 'abandoned']),
  ...times(2, () => ['lemon', 'east', 'failed']),
  ...times(5, (n) => ['flaky', 'east', n < 2 ? 'failed' : 'succeeded']),
];

/**
 * Builds take two minutes in December and one in January. Between the two, nothing is polled
 * for an hour from 23:30, at either of two sites.
 */
export function twoMonths() {
  const s = new Scenario({}, { fresh: true });
  s.sources = ['openstack'];
  s.now = Date.parse('2025-12-31T23:25:00Z');
  const poll = (minutes = 1) => {
    s.poll();
    const other = { source: 'metal', type: 'maas', site: 'north', data: s.maas.data() };
    s.lines.push(JSON.stringify({ at: iso(s.now), nextInMs: MINUTE, ...other }));
    s.now += minutes * MINUTE;
  };
  const build = (attempts, minutes) => {
    const ids = attempts.map(([name, zone]) => {
      const id = s.openstack.create(name);
      s.openstack.place(id, zone && `kvm-${zone}`, zone);
      return id;
    });
    for (let minute = 0; minute < minutes; minute++) poll();
    for (const [n, [, , outcome]] of attempts.entries())
      if (outcome === 'abandoned') s.openstack.servers.delete(ids[n]);
      else s.openstack.set(ids[n], outcome === 'failed' ? 'ERROR' : 'ACTIVE');
    poll();
    return ids;
  };
  s.openstack.set(s.openstack.create('steady'), 'ACTIVE');
  poll();
  build(DECEMBER, 2);
  poll();
  poll(60);
  poll();
  for (const attempt of JANUARY) s.openstack.servers.delete(build([attempt], 1)[0]);
  poll();
  return s;
}
