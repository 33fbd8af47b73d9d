import { MINUTE, Subject, type Machine } from '@stallwatch/core';

/** A provider asks a BMC only every few minutes, so it may learn of a power cut this much later. */
const BMC_LAG = 10 * MINUTE;

/** The witness that hears a machine whose BMC says off. An agent runs on the machine, so it is believed over the BMC. */
export function aliveDespiteBmc(subject: Subject): Machine | undefined {
  const instance = subject.hardware('stopped');
  if (instance?.bmc?.state !== 'off') return undefined;
  const beating = subject.agent('running');
  if (beating) return beating;
  // If heartbeats stopped when the power did, the BMC is right, and the orchestrator has just not noticed yet.
  const silent = subject.agent('lost');
  if (silent && silent.since >= instance.since - BMC_LAG) return undefined;
  return subject.orchestrator('running');
}

/** Whether the provider's instance is up, whatever a BMC that is known to be wrong says. */
export const isInstanceUp = (subject: Subject): boolean =>
  subject.provider()?.phase === 'running' || aliveDespiteBmc(subject) !== undefined;

/** `Its BMC does not answer: timed out`, if that is so. */
export function bmcFault(instance: Machine | undefined): string | undefined {
  const bmc = instance?.bmc;
  if (bmc?.state !== 'unreachable') return undefined;
  return `Its BMC does not answer${bmc.error ? `: ${bmc.error}` : ''}`;
}
