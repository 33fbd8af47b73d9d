// What containers wrote stands in a pod's status and in events, among Kubernetes's own words. This tells them apart.
import { findKnownPhrase } from '@stallwatch/runtime';
import { lastLines } from '../logText.ts';
import type { Ending, Event, Pod } from './schema.ts';

const PROBE = /^(\w+) probe (?:failed|errored)[^:]*: ?(.*)$/s;
const VERDICTS = ['connection refused', 'connection reset', 'no route to host', 'timed out'];

export interface ProbeFailure {
  /** `readiness`, `liveness` or `startup`. */
  probe: string;
  /** What the kubelet made of it, if it says. */
  verdict: string | undefined;
  /** What a probe's command printed, or its server answered. */
  output: string;
}

export function probeFailureIn({ reason, message }: Event): ProbeFailure | undefined {
  const [, probe, output = ''] = (reason === 'Unhealthy' && PROBE.exec(message ?? '')) || [];
  const verdict =
    /^HTTP probe failed with statuscode: \d+/.exec(output)?.[0] ??
    findKnownPhrase(output.replace(/deadline exceeded|i\/o timeout/, 'timed out'), VERDICTS);
  return probe ? { probe: probe.toLowerCase(), verdict, output: output.trim() } : undefined;
}

/** With these, the message is the runtime's, since the container never ran. */
export const neverRan = ({ reason }: Ending): boolean =>
  reason === 'StartError' || reason === 'ContainerCannotRun';

/** The kubelet's account of a lifecycle hook quotes its command and its output. */
export const isOfHook = (reason: string | null | undefined): boolean => /Hook/.test(reason ?? '');

/** The runtime quotes a command that it cannot run. That is a whole line, with any password in it, if it was given as one word. */
const withoutCommand = (message: string | null | undefined): string | undefined =>
  message?.replace(
    /exec: \\?".*?((: (executable file not found|no such file|permission denied|is a directory)[^"]*)?)$/s,
    'exec: its command$1',
  );

/** Masks what containers wrote in an event that has just been read, or without `quoteLogs` removes it. */
export function screenEvent(event: Event, quoteLogs: boolean): void {
  // A `ProbeWarning` quotes the body of a redirect, with which the probe passed.
  if (isOfHook(event.reason) || event.reason === 'ProbeWarning') event.message = undefined;
  event.message = withoutCommand(event.message);
  if (event.reason !== 'Unhealthy') return;
  const failure = probeFailureIn(event);
  event.message =
    failure &&
    `${failure.probe} probe failed: ${quoteLogs ? lastLines(failure.output) : (failure.verdict ?? '')}`;
}

/** As `screenEvent`, for a pod. */
export function screenPod({ status }: Pod, quoteLogs: boolean): void {
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  for (const { state, lastState } of containers) {
    const { waiting } = state ?? {};
    if (waiting)
      waiting.message = isOfHook(waiting.reason) ? undefined : withoutCommand(waiting.message);
    for (const ending of [state?.terminated, lastState?.terminated]) {
      if (!ending?.message) continue;
      if (neverRan(ending)) ending.message = withoutCommand(ending.message);
      else ending.message = quoteLogs ? lastLines(ending.message) : undefined;
    }
  }
}
