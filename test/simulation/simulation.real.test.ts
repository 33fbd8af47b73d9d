// `npm run simulate` runs many seeds. These run a few, and show that it repeats and that it can fail.
import { Acks, PollWriter, Subject } from '@stallwatch/core';
import { Courier } from '@stallwatch/notify';
import { RULE_NAMES } from '@stallwatch/rules';
import { afterEach, expect, test, vi } from 'vitest';
import { SiteClock } from '../../packages/core/src/fold/time/clock.ts';
import { Engine } from '../../packages/rules/src/engine/engine.ts';
import { Incidents } from '../../packages/rules/src/engine/incidents.ts';
import { FAILURES } from './failures.ts';
import { OUTAGES } from './incidents.ts';
import { firstViolation, SEEDS, simulate } from './simulate.ts';
import { verdictViolations } from './verdicts.ts';

afterEach(() => vi.restoreAllMocks());

// Otherwise the tests below could pass on a fault that is there already. `.ci/run` tries the rest.
test.each(SEEDS.slice(0, 5))('seed %i passes', (seed) => {
  expect([...simulate(seed).violations, ...verdictViolations(seed)]).toEqual([]);
});

test('seed 445 passes, in which the log dates a trigger earlier than it was sent', () => {
  expect(simulate(445).violations).toEqual([]);
});

test.each([
  [285, 'a zone dies as everything restarts'],
  [488, 'a zone and a hypervisor die while the gateway is down'],
  [774, 'a stall falls due while its orchestrator cannot be read'],
])('seed %i passes, in which %s', (seed) => {
  expect(simulate(seed).violations).toEqual([]);
});

test('every rule has a failure that it must announce', () => {
  // The checker judges the sources' own outages apart.
  const judged = ['source-unreachable', ...[...FAILURES, ...OUTAGES].map(({ rule }) => rule)];
  expect(new Set(judged)).toEqual(new Set(RULE_NAMES));
});

test('a seed tells the same story each time', () => {
  const first = simulate(1);
  expect(first.story.join()).toContain('people are told');
  expect(simulate(1)).toEqual(first);
});

test('it fails if time is the latest stamp so far', () => {
  const latest = new WeakMap();
  vi.spyOn(SiteClock.prototype, 'now', 'get').mockImplementation(function () {
    return latest.get(this) ?? 0;
  });
  vi.spyOn(SiteClock.prototype, 'advance').mockImplementation(function ({ at }) {
    latest.set(this, Math.max(this.now, at));
    return { time: at, skew: 0 };
  });
  expect(firstViolation()).toBeDefined();
});

test('it fails if alerts with one cause are not one incident', () => {
  vi.spyOn(Incidents.prototype, 'find').mockReturnValue(undefined);
  expect(firstViolation(2)).toMatch(/announced twice/);
});

test('it fails if a collector does not answer a request for a full poll', () => {
  vi.spyOn(PollWriter.prototype, 'resend').mockImplementation(() => []);
  expect(firstViolation()).toMatch(/unreachable, and was not|late/);
});

test('it fails if a message that was refused counts as told', () => {
  const { attempted } = Courier.prototype;
  vi.spyOn(Courier.prototype, 'attempted').mockImplementation(function (message, outcome, now) {
    const told = outcome.result === 'refused' ? { result: 'sent' } : outcome;
    return attempted.call(this, message, told, now);
  });
  expect(firstViolation(6)).toMatch(/the receiver \S+ ends with/);
});

function violatesVerdicts(pattern, likely = 1) {
  for (const seed of new Set([likely, ...SEEDS]))
    if (pattern.test(verdictViolations(seed).join())) return true;
  return false;
}

test('it fails if an alert counts only when one source’s poll opens it', () => {
  const { react } = Engine.prototype;
  vi.spyOn(Engine.prototype, 'react').mockImplementation(function (step) {
    const changes = react.call(this, step);
    return step.event.source === 'juju' ? changes : [];
  });
  expect(violatesVerdicts(/another order of answers/, 9)).toBe(true);
});

test('it fails if a provider’s "running" overrules the other witnesses', () => {
  for (const witness of ['orchestrator', 'agent']) {
    const real = Subject.prototype[witness];
    vi.spyOn(Subject.prototype, witness).mockImplementation(function (...phases) {
      return this.provider('running') ? undefined : real.apply(this, phases);
    });
  }
  expect(violatesVerdicts(/has an alert without providers/)).toBe(true);
});

test('it fails if one ack serves for every alert', () => {
  vi.spyOn(Acks.prototype, 'of').mockReturnValue({ author: 'kim', comment: '', at: 0 });
  expect(violatesVerdicts(/nobody heard/)).toBe(true);
});
