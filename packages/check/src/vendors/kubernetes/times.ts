// The output does not say when it was saved. That was between the latest time in it and now.
import { iso, MINUTE } from '@stallwatch/core';
import { read, sourceType } from '@stallwatch/sources';
import { isLive, keyOf, type Pod } from '@stallwatch/sources/kubernetes/saved';
import { instant } from '@stallwatch/sources/wire';
import { naming, type Lists, type Pasted } from './pasted.ts';

/** A kubelet writes the time into its node this often. */
const NODES_REPORT_EVERY = 5 * MINUTE;

export const savedAtOf = (pieces: Pasted[], now: number): number =>
  Math.min(now, pieces.reduce((time, { latest = 0 }) => Math.max(time, latest), 0) || now);

/**
 * The pods of documents that are well or not by when those were saved. A container that crashed a few times a
 * month ago has the latest time in a quiet namespace, and so would seem to have just been restarted.
 */
export function doubtTimes(
  { pods, nodes }: Lists,
  { savedAt, now }: { savedAt: number; now: number },
): { doubts: string[]; remarks: string[] } {
  if (now - savedAt <= NODES_REPORT_EVERY) return { doubts: [], remarks: [] };
  const remarks = [
    `Kubernetes’s objects were judged as of ${iso(savedAt)}, the latest time in them, so nothing that fell due later is seen.`,
  ];
  if (nodes.length > 0) return { doubts: [], remarks };

  const restarted = pods.filter(
    (pod) => isLive(pod) && pod.status.containerStatuses?.some((one) => one.restartCount),
  );
  const [then, later] = [crashing(restarted, savedAt), crashing(restarted, now)];
  const unproven = restarted.filter(
    ({ metadata }) => then.has(keyOf(metadata)) && !later.has(keyOf(metadata)),
  );
  for (const { status } of unproven)
    for (const container of status.containerStatuses ?? []) container.lastState = undefined;
  const leaving = pods.filter(({ metadata }) => {
    const end = instant(metadata.deletionTimestamp) ?? Infinity;
    return end < now && end + MINUTE > savedAt;
  });
  const doubt = (some: Pod[], text: string): string[] =>
    naming(
      some.map(({ metadata }) => metadata.name),
      `Without \`kubectl get nodes -o json\`, which tells when it was saved, the output does not show ${text}`,
    );
  return {
    remarks,
    doubts: [
      ...doubt(unproven, 'whether these pods have stayed up since they last crashed'),
      ...doubt(leaving, 'whether the deletion of these pods is overdue'),
    ],
  };
}

function crashing(pods: Pod[], at: number): Set<string> {
  const { observed } = read(sourceType('kubernetes'), { pods }, { name: 'kubernetes', at });
  const namespaces = new Map(observed.map(({ id, name }) => [id, name]));
  return new Set(
    observed
      .filter(({ phase }) => phase === 'failed')
      .map(({ scope = '', name }) => keyOf({ namespace: namespaces.get(scope), name })),
  );
}
