import { describe, expect, test } from 'vitest';
import { Scenario } from '../support/scenario.ts';

/** A service that has `working` of its 3 replicas at the first poll. */
function short(working, settings) {
  const s = new Scenario(settings, { fresh: true });
  s.nomad.addNode('c1');
  const job = s.nomad.addJob('web');
  const { deployment } = s.nomad.deploy(job, 3, { HealthyAllocs: 3 });
  deployment.Status = 'successful';
  const allocations = [0, 1, 2].map((slot) => s.nomad.place(job, slot));
  const run = (count) =>
    allocations.forEach((one, slot) => (one.ClientStatus = slot < count ? 'running' : 'lost'));
  run(working);
  s.nomad.block(job, { DimensionExhausted: { memory: 1 } });
  return { s, run, deployment };
}

const marks = (s) =>
  s.alerts.map(({ severity, preexisting, endReason }) =>
    [severity, preexisting && 'preexisting', endReason].filter(Boolean).join(' '),
  );

describe('trouble that was there at the first poll', () => {
  test('gets an ordinary alert when it becomes critical, dated from then', () => {
    const { s, run } = short(2);
    s.run('2h');
    run(0);
    const lostAt = s.now;
    expect(marks(s.run('10m'))).toEqual(['warning preexisting superseded', 'critical']);
    expect(Date.parse(s.alert.since)).toBe(lostAt);
    expect(Date.parse(s.alert.openedAt)).toBe(lostAt + 120_000);
  });

  test('opens as an ordinary alert if it gets worse before it has one', () => {
    const { s, run } = short(2);
    s.run('1m');
    run(0);
    expect(marks(s.run('30m'))).toEqual(['critical']);
  });

  test('is no worse for having lasted', () => {
    const { s, deployment } = short(2);
    deployment.Status = 'failed';
    expect(marks(s.run('1h'))).toEqual(['critical preexisting']);
  });

  test('pages when a service loses all, though it was critical already', () => {
    const { s, run, deployment } = short(2);
    deployment.Status = 'failed';
    s.run('2h');
    run(0);
    expect(marks(s.run('10m'))).toEqual(['critical preexisting superseded', 'critical']);
    expect(s.alert.incident).not.toBe(s.alerts[0].incident);
  });

  test('is no worse when a second source first shows who waits for the machine', () => {
    const s = new Scenario({}, { fresh: true }).deploying('prod/0', 'oak');
    s.maas.set('oak', 'Failed deployment');
    expect(marks(s.run('5m', undefined, ['maas']))).toEqual(['warning preexisting']);
    expect(marks(s.run('5m'))).toEqual(['critical preexisting']);
  });

  test('escalates under any rule, as when somebody comes to count on a failed machine', () => {
    const s = new Scenario({}, { fresh: true });
    s.maas.add('oak');
    s.maas.set('oak', 'Failed deployment');
    s.juju.model('prod');
    s.run('20m').deploying('prod/0', 'oak').maas.set('oak', 'Failed deployment');
    expect(marks(s.run('5m')).at(-1)).toBe('critical');
  });
});
