import {
  isFailureDomain,
  isMachine,
  type Observation,
  type Resource,
} from '../../model/resource.ts';

type Remembered = Observation & Pick<Resource, 'shortSince' | 'downSince' | 'firstSeen'>;

/** An observation, with what only the one before it can tell. */
export function inLightOf(
  before: Resource | undefined,
  observation: Observation,
  now: number,
): Remembered {
  if (observation.serving) return withService(before, observation, now);
  if (isFailureDomain(observation)) return { ...observation, firstSeen: before?.firstSeen ?? now };
  if (!before) return observation;
  // A warning hides the message and stage, and must be neither a cause nor progress.
  if (observation.masked && before.status === observation.status)
    return { ...observation, message: before.message ?? observation.message, stage: before.stage };
  return observation.phase === 'failed' && hasBeenUp(before, observation)
    ? { ...observation, cameUp: true, phase: observation.disconnected ? 'lost' : 'failed' }
    : observation;
}

/** An orchestrator can describe a machine that broke just as it does one that never came up. */
const hasBeenUp = (before: Resource, { instanceId }: Observation): boolean =>
  isMachine(before) &&
  before.witness === 'orchestrator' &&
  before.instanceId === instanceId &&
  (before.cameUp === true || before.phase === 'running' || before.phase === 'lost');

function withService(
  before: Resource | undefined,
  observation: Observation,
  now: number,
): Remembered {
  const { working = 0, wanted = 1 } = observation.serving ?? {};
  return {
    ...observation,
    cameUp: working > 0 || (before?.cameUp ?? observation.cameUp),
    shortSince: working < wanted ? (before?.shortSince ?? now) : undefined,
    downSince: working === 0 ? (before?.downSince ?? now) : undefined,
  };
}
