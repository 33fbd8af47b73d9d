import { isShort, totalOf } from '../health/groups.ts';
import type { Observation } from '../model/observation.ts';
import type { Machine, Resource } from '../model/resource.ts';

type Remembered = Observation & Pick<Resource, 'cameUp' | 'shortSince' | 'downSince' | 'firstSeen'>;

/** Adds to an observation what one poll cannot tell, such as for how long replicas have been missing. */
export function carryOver(
  before: Resource | undefined,
  seen: Observation,
  now: number,
): Remembered {
  if (seen.role === 'domain') return { ...seen, firstSeen: before?.firstSeen ?? now };
  if (seen.role === 'machine')
    return carryOverMachine(before?.role === 'machine' ? before : undefined, seen);
  if (seen.role !== 'workload' || !seen.groups) return seen;
  const [short, works] = [isShort(seen.groups), totalOf(seen.groups).working > 0];
  // A replica that could not be understood may be one that works, so such a poll begins no shortage.
  const began = seen.partial ? undefined : now;
  return {
    ...seen,
    cameUp: works || (before?.cameUp ?? seen.cameUp),
    shortSince: short ? (before?.shortSince ?? began) : undefined,
    downSince: short && !works && !seen.onEveryNode ? (before?.downSince ?? began) : undefined,
  };
}

function carryOverMachine(before: Machine | undefined, seen: Observation<'machine'>): Remembered {
  // A warning such as "Failed to query node's BMC" must count neither as a cause nor as progress.
  if (seen.masked && before?.status === seen.status)
    return { ...seen, message: before.message ?? seen.message, stage: before.stage };
  if (seen.phase !== 'failed') return seen;
  // An orchestrator can describe a machine that broke just as it does one that never came up.
  const hasBeenUp =
    before?.witness === 'orchestrator' &&
    before.instanceId === seen.instanceId &&
    (before.cameUp === true || before.phase === 'running' || before.phase === 'lost');
  return hasBeenUp || seen.agent === 'connected'
    ? { ...seen, cameUp: true, phase: seen.agent === 'disconnected' ? 'lost' : 'failed' }
    : seen;
}
