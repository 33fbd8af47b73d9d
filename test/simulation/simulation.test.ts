// `npm run simulate` runs the seeds. These show that it repeats, and that it can fail.
import { PollWriter } from '@stallwatch/core';
import { afterEach, expect, test, vi } from 'vitest';
import { SiteClock } from '../../packages/core/src/fold/clock.ts';
import { Acks } from '../../packages/notify/src/acks.ts';
import { Engine } from '../../packages/rules/src/engine/engine.ts';
import { Incidents } from '../../packages/rules/src/engine/incidents.ts';
import { Subject } from '../../packages/rules/src/subject.ts';
import { simulate } from './simulate.ts';
import { verdictViolations } from './verdicts.ts';

afterEach(() => vi.restoreAllMocks());

function firstViolation() {
  for (let seed = 1; seed <= 50; seed++) {
    const [violation] = simulate(seed).violations;
    if (violation) return violation;
  }
}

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
  expect(firstViolation()).toMatch(/announced twice/);
});

test('it fails if a collector does not answer a request for a full poll', () => {
  vi.spyOn(PollWriter.prototype, 'resend').mockImplementation(() => []);
  expect(firstViolation()).toMatch(/unreachable, and was not|late/);
});

function violatesVerdicts(pattern) {
  for (let seed = 1; seed <= 20; seed++)
    if (pattern.test(verdictViolations(seed).join())) return true;
  return false;
}

test('it fails if an alert counts only when one source’s poll opens it', () => {
  const { react } = Engine.prototype;
  vi.spyOn(Engine.prototype, 'react').mockImplementation(function (step) {
    const changes = react.call(this, step);
    return step.event.source === 'juju' ? changes : [];
  });
  expect(violatesVerdicts(/another order of answers/)).toBe(true);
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
