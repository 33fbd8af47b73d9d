import { listOf, truncate, unique, type Observation } from '@stallwatch/core';
import { stageFromMessage } from '../wire.ts';
import { TIMEOUT } from './failures.ts';
import { imageRefusal } from './images.ts';
import type { Failure, Machine } from './schema.ts';
import type { Status } from './statuses.ts';

/** What a machine's events add to its entry in the list. Saved output has none of it. */
export interface History {
  step?: string;
  justMoved?: boolean;
  error?: string;
  failure?: Failure;
}

type Explanation = Pick<Observation<'machine'>, 'message' | 'stage' | 'masked'> & {
  /** The names of the scripts that failed, in the form that MAAS's `filters=` takes. */
  scripts?: string;
};

/** Events that come in any status, and say nothing of how far an operation has got. */
const WARNING =
  /^(Failed to query node's BMC|Failed to power \w+ node|Node .* hardware sync|Script result lookup)/;
const ERROR = /^(Failed to power \w+ node|Node [\w -]+ failure)/;
/** Steps can follow a failure too, as when a machine boots after it was timed out. */
const STEP =
  /^(Performing PXE boot|Loading ephemeral|Gathering information|Configuring (storage|OS)|Installing OS|Rebooting|Running test|Image Deployed|Deploying|Commissioning|Testing|Releasing)( - |$)/;

/** The errors that MAAS records for one operation only, by the statuses that they lead to. */
const OWN_ERRORS: [RegExp, string[]][] = [
  [/^Installation failed|'Deploying'|during deployment/, ['Failed deployment']],
  [/^Failed to erase disks/, ['Failed disk erasing']],
  [/^Failed to release|'Releasing'/, ['Releasing failed']],
  [/'Commissioning'/, ['Failed commissioning']],
  [/'Testing'/, ['Failed testing']],
  [/not been heard from|past it's timeout/, ['Failed commissioning', 'Failed testing']],
];

/** `status_message` is the newest event of any kind, as `type - description` from MAAS 2.6. */
export const newestEvent = (machine: Machine): string =>
  machine.substatus_message || machine.status_message || '';

/** Why a machine is in its status, or how far it has come in it. */
export function explanationOf(machine: Machine, status: Status, history: History): Explanation {
  const event = newestEvent(machine);
  if (status.name === 'Broken') {
    const comment = /^Marking node broken - (.*)/s.exec(event)?.[1];
    return { message: machine.error_description || comment, masked: !comment || undefined };
  }
  switch (status.phase) {
    case 'failed':
      return failureOf(machine, status, history);
    case 'provisioning':
    case 'operating':
    case 'removing':
      return progressOf(history.step || event);
    // Here the event is only the last of an earlier status, or of a routine check.
    case 'allocated':
    case 'spare':
    case 'running':
      return {};
    default:
      return { message: WARNING.test(event) ? undefined : event };
  }
}

/** Why the BMC did not answer, if that is the newest event. */
export function bmcErrorOf(machine: Machine): string | undefined {
  const error = /^Failed to (?:query node's BMC|power \w+ node) - (.+)/s.exec(
    newestEvent(machine),
  )?.[1];
  return error && truncate(error, 500);
}

/** Whether MAAS began to deploy an Allocated machine and gave up. It blames the BMC, whatever stopped it. */
export const wasReverted = (machine: Machine, { phase }: Status): boolean =>
  phase === 'allocated' && newestEvent(machine).includes('Aborting DEPLOYING and reverting');

/** Whether an event is a warning or an error, and so no step of an operation. */
export const isComplaint = (event: string): boolean => WARNING.test(event) || ERROR.test(event);

function progressOf(event: string): Explanation {
  if (!event) return {};
  if (isComplaint(event)) return { message: event, masked: true };
  // Each test is a step. Of other events, the description is only detail.
  const step = event.startsWith('Running test') ? event : event.split(' - ')[0];
  return { message: event, stage: stageFromMessage(step ?? '') };
}

function failureOf(machine: Machine, status: Status, { failure }: History): Explanation {
  const newest = newestEvent(machine);
  // A failed machine that boots again is marked failed again, for an image that it never lacked.
  const original = failure?.firstError || recordedError(machine, status, failure);
  const isSequel = (text = ''): boolean =>
    Boolean(original) && lacksImage(text) && !lacksImage(original ?? '');
  const event = isSequel(newest) ? '' : newest;
  const isLater = !event || [WARNING, ERROR, STEP].some((kind) => kind.test(event));
  // The event `Failed testing` means that a script failed, which records no error.
  const isComplete =
    event.startsWith('Marking node failed') || (event === status.name && runsScripts(status));
  const recorded = isComplete ? undefined : recordedError(machine, status, failure);
  const reasons = unique([
    isSequel(recorded) ? undefined : recorded,
    isLater && !ERROR.test(event) ? undefined : event,
  ]);

  const scripts = failure?.scripts ?? [];
  const firstError = failure?.firstError ?? '';
  const isNews = !reasons.some(
    (reason) => reason && (firstError.endsWith(reason) || reason.endsWith(firstError)),
  );
  const details = [
    scripts.length > 0 &&
      `Failed ${scripts.length === 1 ? 'script' : 'scripts'}: ${listOf(scripts)}`,
    firstError && isNews && `First error: ${firstError}`,
    // Without it, machines that never booted and machines that hung in the installer would be one incident.
    TIMEOUT.test(firstError) && failure?.lastStep && `Last step: ${failure.lastStep}`,
  ].filter(Boolean);
  const named = scripts.length > 0 ? scripts : [/^Script - (\S+)/.exec(event)?.[1] ?? ''];
  return {
    message: joined([...reasons, ...details]),
    masked: isSequel(newest) || (isLater && details.length === 0) || undefined,
    // A script that ran on a disk is named `smartctl-validate on sda`.
    scripts:
      unique(named.slice(0, 10).map((script) => script.split(' ')[0])).join(',') || undefined,
  };
}

const lacksImage = (text: string): boolean => imageRefusal(text.slice(0, 2000)) !== undefined;

const runsScripts = ({ name }: Status): boolean =>
  name === 'Failed commissioning' || name === 'Failed testing';

/** `error_description` outlives its attempt, so it counts only if it can be about this failure. */
function recordedError(
  machine: Machine,
  status: Status,
  failure: History['failure'],
): string | undefined {
  const error = machine.error_description ?? '';
  // MAAS logs an ERROR event whenever it sets `error_description`. With no such event, the text is from an
  // earlier failure.
  if (runsScripts(status) && failure?.scripts?.length && !failure.firstError) return undefined;
  const statuses = OWN_ERRORS.find(([pattern]) => pattern.test(error))?.[1];
  return (statuses?.includes(status.name) ?? !runsScripts(status)) ? error : undefined;
}

const joined = (parts: (string | false | null | undefined)[]): string =>
  parts
    .flatMap((part) => part || [])
    .map((part, index, all) => (index === all.length - 1 || part.endsWith('.') ? part : `${part}.`))
    .join(' ');
