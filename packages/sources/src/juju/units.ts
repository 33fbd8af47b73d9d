import type { Condition } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import { instant, isMalformed, stageFromMessage, type Malformed } from '../wire.ts';
import type { FullStatus, Unit } from './schema.ts';
import { UNIT_AGENTS, unlessAlive, WORKLOADS } from './statuses.ts';

export type UnitsByApplication = Map<string, (Unit | Malformed)[]>;

export const applicationOf = (unit: string): string => unit.split('/')[0] ?? unit;

/** With the subordinates, which Juju lists only inside their principals. */
export const namedUnitsIn = ({
  applications,
}: Pick<FullStatus, 'applications'>): [string, Unit | Malformed][] =>
  Object.values(applications ?? {})
    .flatMap((application) =>
      Object.entries(isMalformed(application) ? {} : (application.units ?? {})),
    )
    .flatMap(([name, unit]): [string, Unit | Malformed][] => [
      [name, unit],
      ...Object.entries(isMalformed(unit) ? {} : (unit.subordinates ?? {})),
    ]);

export function unitsIn(status: FullStatus): UnitsByApplication {
  const units: UnitsByApplication = new Map();
  for (const [name, unit] of namedUnitsIn(status)) {
    const application = applicationOf(name);
    if (!units.get(application)?.push(unit)) units.set(application, [unit]);
  }
  return units;
}

export function unitState(unit: Unit): Condition<'replica'> {
  const agent = unit['agent-status'];
  const workload = unit['workload-status'];
  const ofAgent = meaningOf(UNIT_AGENTS, agent.status);
  const ofWorkload = meaningOf(WORKLOADS, workload.status);
  if (ofAgent.phase === 'lost')
    return { phase: 'lost', status: agent.status, message: agent.info ?? undefined };

  const failure = ofWorkload.phase === 'failed' ? workload : ofAgent.phase === 'failed' && agent;
  if (failure) {
    const message = failure.info ?? '';
    const hook = /hook failed: "([^"]+)"/.exec(message)?.[1];
    return {
      phase: 'failed',
      status: failure.status,
      message,
      since: instant(failure.since),
      attempt: hook ? { kind: 'hook', name: hook } : undefined,
    };
  }

  const message = workload.info ?? '';
  const hook =
    agent.status === 'executing' ? /^running (\S+) hook/.exec(agent.info ?? '')?.[1] : undefined;
  const attempt = hook
    ? { kind: 'hook', name: hook, running: true, startedAt: instant(agent.since) }
    : undefined;
  const life = unlessAlive(agent.life);
  if (life) return { message, attempt, ...life, stage: stageFromMessage(message) };
  // An agent that reboots, or says what we do not know, matters only if its charm has no complaint.
  if (ofWorkload.phase === 'running' && !['running', 'provisioning'].includes(ofAgent.phase))
    return { phase: ofAgent.phase, status: agent.status, message: agent.info ?? undefined };

  const meaning = ofAgent.phase === 'provisioning' ? ofAgent : ofWorkload;
  const steady = meaning.phase === 'running';
  return {
    message,
    attempt,
    ...meaning,
    updating: Boolean(unit.charm) || undefined,
    status: workload.status,
    stage: steady ? undefined : stageFromMessage(message),
    // A healthy charm sets its status again every few minutes, which is no change.
    since: steady ? undefined : instant(workload.since),
  };
}
