import { RULES } from '@stallwatch/rules';
import { expect, onTestFinished, test, vi } from 'vitest';
import { compareWithEverything } from '../support/everything.ts';
import { simulate } from './simulate.ts';

test.each([1, 2, 3])(
  'in seed %i, evaluating only what was touched equals evaluating everything',
  (seed) => {
    const { changes, difference } = compareWithEverything(simulate(seed).events);
    expect(difference).toBeUndefined();
    expect(changes).toBeGreaterThan(0);
  },
);

test('the comparison fails for a rule that reads the time without saying when to look again', () => {
  const { events } = simulate(1);
  const rule = RULES.find(({ name }) => name === 'provider-failed');
  const check = vi.spyOn(rule, 'check').mockImplementation((subject, site) => {
    const about = subject.provider('running');
    const isOld = about && site.now > about.since + 5 * 60_000;
    return isOld ? { about, explain: () => ({ summary: '' }) } : undefined;
  });
  onTestFinished(() => check.mockRestore());
  expect(compareWithEverything(events).difference).toBeDefined();
});
