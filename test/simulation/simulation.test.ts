// `npm run simulate` runs the seeds. These show that it repeats, and that it can fail.
import { PollWriter } from '@stallwatch/core';
import { afterEach, expect, test, vi } from 'vitest';
import { SiteClock } from '../../packages/core/src/fold/clock.ts';
import { Incidents } from '../../packages/rules/src/engine/incidents.ts';
import { simulate } from './simulate.ts';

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
