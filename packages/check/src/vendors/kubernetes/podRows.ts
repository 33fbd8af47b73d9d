// STATUS is a pod's phase, or its reason, or that of one of its containers. This puts it back in its place.
import { count, iso, MINUTE } from '@stallwatch/core';
import type { Pod } from '@stallwatch/sources/kubernetes/saved';
import { instant } from '@stallwatch/sources/wire';
import { NO_CONTAINER, NO_NODE } from './pasted.ts';
import { metadataOf, shareOf, timeOf, type Row } from './rows.ts';

/** The kubelet forgets a container's crashes once it has run for this long. */
const FORGOTTEN_AFTER = 10 * MINUTE;

/** The pod as a whole was ended or refused. */
const ENDED =
  /^(Failed|Evicted|OutOf.+|UnexpectedAdmissionError|NodeAffinity|(Node)?Shutdown|Terminated|DeadlineExceeded|Preempting|ContainerStatusUnknown)$/;
const EXITED = /^(Error|OOMKilled|StartError|ContainerCannotRun|(ExitCode|Signal):\d+)$/;
const CANNOT_START =
  /^(Err\w+|\w+(Error|BackOff)|InvalidImageName|RegistryUnavailable|SignatureValidationFailed)$/;

function restartsOf({ restarts = '', age }: Row, at: number) {
  const [, times = 0, ago] = /^(\d+)(?: \((\S+) ago)?/.exec(restarts) ?? [];
  // Before 1.22 the last restart has no time, and it is no older than the pod.
  const startedAt = timeOf(ago ?? age, at);
  const isRecent = Number(times) > 0 && at - (instant(startedAt) ?? 0) <= FORGOTTEN_AFTER;
  return { times: Number(times), ago, startedAt, isRecent };
}

/** Between two crashes a pod reads `Running`, and after a clean exit `Completed`. */
export function mayBeLooping(row: Row, at: number): boolean {
  const { times, isRecent } = restartsOf(row, at);
  return isRecent && times > 1 && (row.status === 'Running' || row.status === 'Completed');
}

export function podOf(row: Row, at: number): Pod {
  const metadata = metadataOf(row, at);
  const status = { startTime: metadata.creationTimestamp, ...statusOf(row, at) };
  const node = row.node === '<none>' ? undefined : row.node;
  // An AGE of `3d` is the same for every try of a Job, and the one that failed came first.
  const lead = Number(status.phase === 'Failed');
  const isUnplaced = row.status === 'Pending' || row.status === 'SchedulingGated';
  return {
    metadata: {
      ...metadata,
      creationTimestamp: timeOf(row.age, at - lead),
      // The table does not say since when, so it is not given the time that a deletion usually takes.
      deletionTimestamp: row.status === 'Terminating' ? iso(at - 2 * MINUTE) : undefined,
    },
    spec: { nodeName: node ?? (isUnplaced ? undefined : NO_NODE) },
    status,
  };
}

function statusOf(row: Row, at: number): Pod['status'] {
  const { status = '' } = row;
  const [ready = 0, containers] = shareOf(row.ready);
  const { times, ago, startedAt } = restartsOf(row, at);
  const isInit = status.startsWith('Init:');
  const word = status.replace(/^Init:/, '');
  const container = { name: NO_CONTAINER, restartCount: times };
  const inState = (state: object): Pod['status'] =>
    isInit
      ? { phase: 'Pending', initContainerStatuses: [{ ...container, state }] }
      : { phase: 'Running', containerStatuses: [{ ...container, state }] };

  if (status === 'Running' || status === 'NotReady' || status === 'Terminating') {
    const isReady = ready === containers && status !== 'NotReady';
    const conditions = [{ type: 'Ready', status: isReady ? 'True' : 'False' }];
    return { ...inState({ running: { startedAt } }), conditions };
  }
  if (status === 'Pending' || status === 'SchedulingGated') {
    const message = 'the table does not say why it has not started';
    const conditions = [{ type: 'PodScheduled', status: 'False', reason: status, message }];
    return { phase: 'Pending', conditions };
  }
  if (isInit && /^\d+\/\d+$/.test(word)) return { phase: 'Pending' };
  if (word === 'ContainerCreating' || word === 'PodInitializing') return { phase: 'Pending' };
  if (status === 'Completed') return { phase: ready > 0 ? status : 'Succeeded' };
  if (word === 'NodeLost' || word === 'Unknown') return { phase: 'Unknown' };
  // A container that should keep running is restarted at once, so with no restart its pod is over.
  if (ENDED.test(word) || (EXITED.test(word) && times === 0 && ready === 0))
    return { phase: 'Failed', reason: status, message: status };
  if (EXITED.test(word) || word === 'CrashLoopBackOff') {
    const message = `${status}, after ${count(times, 'restart')}${ago ? `, the last ${ago} ago` : ''}`;
    return inState({ waiting: { reason: 'CrashLoopBackOff', message } });
  }
  return CANNOT_START.test(word) ? inState({ waiting: { reason: word } }) : { phase: status };
}
