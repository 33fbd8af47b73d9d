import { MINUTE } from '@stallwatch/core';
import { instant } from '../../wire.ts';
import { timeOf, type Cluster } from '../cluster.ts';
import type { Crash, State } from '../podState.ts';
import { neverRan, probeFailureIn, type ProbeFailure } from '../logs.ts';
import type { ContainerStatus, Pod } from '../schema.ts';

/** The kubelet sends a warning that repeats only this often, once it has sent many. */
const REPEATED_WITHIN = 10 * MINUTE;

export function describeEnding({ container, ending, isInit }: Crash): string {
  const which = `${isInit ? 'init ' : ''}container ${container.name}`;
  const { exitCode, reason, message } = ending;
  // Four layers of the runtime each say that they failed, before the one that says why.
  const fault = message?.replace(/^.*container process: |: unknown$/gs, '');
  if (neverRan(ending)) return `${which} cannot be started: ${fault ?? reason ?? ''}`;
  const why = reason && reason !== 'Error' && reason !== 'Completed' ? ` (${reason})` : '';
  return `${which} exited with code ${exitCode}${why}${exitCode === 0 ? ', though it should keep running' : ''}`;
}

/** The last failure of one of a container's probes, from `since` on. Only an event has it. */
export function failedProbe(
  pod: Pod,
  { name }: ContainerStatus,
  { probes, since, cluster }: { probes: string[]; since: number; cluster: Cluster },
): ProbeFailure | undefined {
  return cluster
    .warningsOn('Pod', pod.metadata)
    .filter((one) => one.involvedObject.fieldPath?.endsWith(`{${name}}`) ?? true)
    .flatMap((one) => (timeOf(one) >= since && probeFailureIn(one)) || [])
    .find(({ probe }) => probes.includes(probe));
}

export const describeProbe = ({ probe, verdict }: ProbeFailure, container: string): string =>
  `the ${probe} probe of container ${container} fails${verdict ? ` (${verdict})` : ''}`;

/** The kubelet's own verdict is all there is, unless a command printed something. */
export const probeLog = (
  { probe, verdict, output }: ProbeFailure,
  cluster: Cluster,
): State['log'] =>
  verdict && /^(HTTP probe|Get "|dial )|^[a-z ]+$/.test(output)
    ? undefined
    : cluster.log(`what its ${probe} probe printed`, output);

/** Why a container died, if it did not exit by itself. */
export function crashCause(pod: Pod, crash: Crash, cluster: Cluster): Partial<State> | undefined {
  const { container, spec, ending } = crash;
  if (neverRan(ending)) {
    const lacksCommand = /exec: .*(no such file|not found)/.test(ending.message ?? '');
    return { log: undefined, inVain: lacksCommand || undefined, detail: { container: undefined } };
  }
  if (ending.reason === 'OOMKilled') {
    const limit = spec?.resources?.limits?.memory;
    const text = limit
      ? `Container ${container.name} runs out of memory, at its limit of ${limit}`
      : `Container ${container.name} has no memory limit, and was killed as its node ran out`;
    return { diagnosis: { text }, detail: { suspect: limit ? 'memory' : undefined } };
  }
  const since = (instant(ending.finishedAt) ?? 0) - REPEATED_WITHIN;
  const killer = failedProbe(pod, container, { probes: ['liveness', 'startup'], since, cluster });
  // A container that crashes by itself fails its probes too, so go by the signals that the kubelet sends.
  if (!killer || ![0, 137, 143].includes(ending.exitCode)) return undefined;
  const text = `The kubelet restarts it, since ${describeProbe(killer, container.name)}`;
  return { diagnosis: { text } };
}
