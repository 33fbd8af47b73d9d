// What a machine's events say of its present operation. The feed and a look-up of its history go through the same fold.
import { truncate } from '@stallwatch/core';
import { newStatusIn, type MaasEvent } from './events.ts';
import type { Failure } from './schema.ts';
import { isPast, stageOf } from './stages.ts';
import { isUnderWay, STATUSES } from './statuses.ts';

export interface Attempt {
  /** The status that it is in, or has failed into. */
  status: string;
  /** Gathered as it goes, since MAAS logs most of it before the failure. */
  failure: Failure;
}

const MAX_SCRIPTS = 20;
/** `smartctl-validate on sda failed`. MAAS counts the installation as a script too. */
const FAILED_SCRIPT = /^(?!\S*install\.log )(\S+) (?:on .+ )?(?:failed|timed out)/;

/** curtin reports a failure from the innermost step outwards. It ends with commands, which name no stage. */
export const curtinStepIn = (text: string | null | undefined): string | undefined =>
  /^'curtin' (?!curtin command |running ')(.+)/s.exec(text ?? '')?.[1];

export const isCurtin = (text: string | null | undefined): boolean =>
  text?.startsWith("'curtin'") ?? false;

/** The attempt after one more event. There is none for a machine at rest, or if its start was not seen. */
export function advance(attempt: Attempt | undefined, event: MaasEvent): Attempt | undefined {
  const status = newStatusIn(event);
  if (status === undefined)
    return attempt && { ...attempt, failure: noted(attempt.failure, event) };
  const phase = STATUSES.find(({ name }) => name === status)?.phase;
  if (isUnderWay(phase)) return { status, failure: {} };
  if (phase !== 'failed' || !attempt || attempt.failure.eventId) return undefined;
  return { status, failure: { ...attempt.failure, eventId: event.id } };
}

function noted(before: Failure, event: MaasEvent): Failure {
  const { type, level } = event;
  const description = truncate(event.description ?? '', 500);
  const script = type === 'Script' ? FAILED_SCRIPT.exec(description)?.[1] : undefined;
  if (script) {
    const scripts = [...new Set([...(before.scripts ?? []), script])];
    return { ...before, scripts: scripts.slice(0, MAX_SCRIPTS) };
  }
  // MAAS queues curtin's reports for up to a minute, and logs those that come after the failure with no result.
  // Anything else that late, such as "Missing boot image" when the machine boots again, is not the cause.
  if (before.eventId)
    return type === 'Node status event' && isCurtin(before.firstError)
      ? { ...before, installerStage: curtinStepIn(description) ?? before.installerStage }
      : before;

  const failure = { ...before };
  const isStep = isPast(stageOf(type), stageOf(before.lastStep));
  const startsInstaller = isCurtin(description) && !before.installerRan;
  if (isStep) failure.lastStep = type;
  if (startsInstaller) failure.installerRan = true;
  // The machine got past that error, as when a BMC answers at the second try.
  if ((isStep && stageOf(type) !== 'power') || startsInstaller)
    failure.firstError = failure.firstErrorType = failure.installerStage = undefined;
  if (level !== 'ERROR' || type.startsWith('Script result lookup')) return failure;
  if (!failure.firstError)
    [failure.firstError, failure.firstErrorType] = [description || type, type];
  failure.installerStage = curtinStepIn(description) ?? failure.installerStage;
  return failure;
}
