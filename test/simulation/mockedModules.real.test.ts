// The faults that can only be put in by mocking a module. The others are in simulation.real.test.ts.
import { afterEach, expect, test, vi } from 'vitest';
import { unrecoveredIn } from '../../packages/rules/src/engine/endings.ts';
import { escalationOf } from '../../packages/rules/src/engine/escalation.ts';
import { firstViolation } from './simulate.ts';

vi.mock('../../packages/rules/src/engine/endings.ts', { spy: true });
vi.mock('../../packages/rules/src/engine/escalation.ts', { spy: true });
afterEach(() => vi.resetAllMocks());

test('it fails if old trouble stays preexisting when it gets worse', () => {
  vi.mocked(escalationOf).mockReturnValue({});
  expect(firstViolation()).toMatch(/worse trouble on legacy was never announced/);
});

test('it fails if a retry counts as a recovery', () => {
  vi.mocked(unrecoveredIn).mockReturnValue(undefined);
  expect(firstViolation(5)).toMatch(/was said to have ended/);
});
