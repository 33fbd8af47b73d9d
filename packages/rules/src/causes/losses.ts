import {
  groupBy,
  isCurrent,
  isListening,
  isMachine,
  key,
  Subject,
  type Resource,
  type Site,
} from '@stallwatch/core';
import type { Span } from '../rule.ts';
import { isIn } from './together.ts';

/** A machine that was heard from, and that no witness hears any more. */
export interface Loss {
  machine: Subject;
  /** A witness that has lost it; if possible, one that can still be read. */
  record: Resource;
  since: number;
}

/** The witness that hears the machine, if any does. A provider's "running" shows only power. */
export function heardBy(site: Site, machine: Subject): Resource | undefined {
  const running = [machine.agent('running'), machine.orchestrator('running')];
  if (!machine.agent('lost') && !machine.orchestrator('lost')) return running.find(Boolean);
  // To overrule a witness that has lost it, the other must be current. A new gateway has had no time to miss anybody.
  return running.find(
    (record) =>
      record && isCurrent(site, record) && (record.witness !== 'agent' || isListening(site)),
  );
}

export function lossOf(site: Site, machine: Subject): Loss | undefined {
  const lost = [machine.orchestrator('lost'), machine.agent('lost')].flatMap((one) => one ?? []);
  const record = lost.find((one) => isCurrent(site, one)) ?? lost[0];
  // A machine that was drained, deleted or is rebooting is expected to go unheard, and is no loss.
  const { phase = 'running' } = machine.provider() ?? {};
  if (
    !record ||
    machine.isShutDown ||
    (phase !== 'running' && phase !== 'stopped') ||
    heardBy(site, machine)
  )
    return undefined;
  return { machine, record, since: Math.min(...lost.map(({ since }) => since)) };
}

/**
 * When `record` was lost, and when the first witness lost the machine that it is or stands on. One
 * that could not be read at the time tells of the same loss later.
 */
export function lossTimesOf(site: Site, record: Resource): number[] {
  const machines = site.ancestors(isMachine(record) ? record.id : record.host).filter(isMachine);
  const witnesses = machines.flatMap(({ subject }) => site.records(subject));
  const lost = witnesses.filter(({ phase }) => phase === 'lost');
  return [record.since, Math.min(record.since, ...lost.map(({ since }) => since))];
}

export const wasLostIn = (site: Site, span: Span | undefined, record: Resource): boolean =>
  span !== undefined && lossTimesOf(site, record).some((since) => isIn(span, { since }));

/** The site's lost machines, each filed under the id of its zone and under that of its hypervisor or other host. */
export const lossesByDomain = (site: Site): Map<string, Loss[]> =>
  site.memo('losses', () => {
    const losses = new Map<string, Loss[]>();
    for (const [record] of groupBy(site.withKey(key.lost), ({ subject }) => subject).values()) {
      const machine = Subject.of(site, record);
      const loss = machine && lossOf(site, machine);
      if (!loss) continue;
      for (const domain of machine.machines.flatMap(({ zone, host }) => [zone, host])) {
        if (domain && !losses.get(domain)?.push(loss)) losses.set(domain, [loss]);
      }
    }
    return losses;
  });
