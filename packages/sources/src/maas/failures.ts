// Ranks what MAAS says of a failed machine. The attempt's first error beats whatever was logged after it.
import { curtinStepIn, isCurtin } from './attempts.ts';
import { imageRefusal } from './images.ts';
import type { Failure } from './schema.ts';
import { isPast, stageOf, stageOfCurtin, type Stage } from './stages.ts';

const INSTALLATION_FAILED = /Installation failed/;
export const TIMEOUT = /timed out after|time-out during|not been heard from|past it's timeout/;
/** From 3.6 a workflow powers the machine on. This is all that is kept of the BMC's error. */
const WORKFLOW_FAILED = /Activity task failed/;
const POWER_FAILED = /Failed to power (on|cycle) node|could not be powered/;

export interface Ending {
  /** What ended the attempt. */
  by?: 'installer' | 'cloud-init' | 'power' | 'image' | 'timeout';
  /** Where, if that is known. */
  stage?: Stage;
  /** The first error, if it names a cause. */
  error?: string;
  /** The installation log is empty. */
  hasNoLog: boolean;
}

/** `message` is the failure in MAAS's words. Saved output has no more than that. */
export function endingOf(message: string, failure: Failure = {}): Ending {
  const first = failure.firstError ?? '';
  const reached = stageOf(failure.lastStep);
  const ran = Boolean(failure.installerRan) || isCurtin(first) || isPast(reached, 'scripts');
  const words = `${failure.firstErrorType ?? ''} ${first || message}`;

  if (first.startsWith("'cloudinit'") && reached && !ran)
    return { by: 'cloud-init', stage: reached, error: first, hasNoLog: true };
  if (isCurtin(first) || INSTALLATION_FAILED.test(words)) {
    const named = failure.installerStage ?? undefined;
    const error = curtinStepIn(first) ? first : named;
    return {
      by: 'installer',
      stage: named ? stageOfCurtin(named) : reached,
      error,
      hasNoLog: false,
    };
  }
  const rest = { stage: reached, hasNoLog: !ran };
  if (imageRefusal(words.slice(0, 2000))) return { by: 'image', error: first, ...rest };
  if (POWER_FAILED.test(words)) return { by: 'power', error: first, ...rest };
  if (WORKFLOW_FAILED.test(words) && !isPast(reached, 'power')) return { by: 'power', ...rest };
  if (TIMEOUT.test(words) || TIMEOUT.test(message)) return { by: 'timeout', ...rest };
  return { hasNoLog: false };
}
