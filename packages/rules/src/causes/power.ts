import { MINUTE, Subject, type Machine } from '@stallwatch/core';

/** A provider asks a BMC only every few minutes, so it may learn of a power cut this much later. */
const BMC_LAG = 10 * MINUTE;

/** The witness that shows a machine to be alive while its BMC says off. It is nearer, so it wins. */
export function aliveDespiteBmc(subject: Subject): Machine | undefined {
  const instance = subject.hardware('stopped');
  if (instance?.bmc?.state !== 'off') return undefined;
  const beating = subject.agent('running');
  if (beating) return beating;
  // Heartbeats that stopped with the power bear the BMC out, and the orchestrator has yet to notice.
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
