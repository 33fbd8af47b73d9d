import type { Condition, Observation, Phase } from '@stallwatch/core';
import { instant, lookUp, stageFromMessage } from '../wire.ts';
import { isLeaving } from './machines.ts';
import type { Unit } from './schema.ts';

export const WORKLOAD_PHASES: Record<string, Phase> = {
  active: 'running',
  // Many charms never set a status.
  unknown: 'running',
  waiting: 'waiting',
  blocked: 'waiting',
  maintenance: 'waiting',
  error: 'failed',
  terminated: 'finished',
};

export const WAITS_FOR: Record<string, Observation['waitsFor']> = {
  blocked: 'a person',
  maintenance: 'itself',
};

export function unitState(unit: Unit): Condition<'replica'> {
  const agent = unit['agent-status'];
  const workload = unit['workload-status'];
  if (agent.status === 'lost')
    return { phase: 'lost', status: 'lost', message: agent.info ?? undefined };

  const failure = [workload, agent].find(({ status }) => status === 'error' || status === 'failed');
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
  const activity = {
    message,
    attempt: hook
      ? { kind: 'hook', name: hook, running: true, startedAt: instant(agent.since) }
      : undefined,
  };
  if (isLeaving(agent.life)) {
    return {
      ...activity,
      phase: 'removing',
      status: agent.life ?? '',
      stage: stageFromMessage(message),
    };
  }
  const phase =
    agent.status === 'allocating'
      ? 'provisioning'
      : (lookUp(WORKLOAD_PHASES, workload.status) ?? 'unknown');
  const steady = phase === 'running';
  return {
    ...activity,
    phase,
    updating: Boolean(unit.charm) || undefined,
    status: workload.status,
    waitsFor: phase === 'waiting' ? lookUp(WAITS_FOR, workload.status) : undefined,
    stage: steady ? undefined : stageFromMessage(message),
    // A healthy charm sets its status again every few minutes, which is no change.
    since: steady ? undefined : instant(workload.since),
  };
}
