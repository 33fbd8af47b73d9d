import { truncate, type Condition } from '@stallwatch/core';
import { isComplaint } from '../maas/messages.ts';
import { meaningOf } from '../meaning.ts';
import { instant, isMalformed, lookUp, stageFromMessage } from '../wire.ts';
import { parseJujuConstraints } from './constraints.ts';
import { refusalIn } from './refusal.ts';
import type { FullStatus, Machine, Status } from './schema.ts';
import { INSTANCES, MACHINE_AGENTS, MODIFICATIONS, unlessAlive, VOTES } from './statuses.ts';

const SERIES: Record<string, string> = {
  '14.04': 'trusty',
  '16.04': 'xenial',
  '18.04': 'bionic',
  '20.04': 'focal',
  '22.04': 'jammy',
  '24.04': 'noble',
  '26.04': 'resolute',
};

type State = Omit<Condition<'machine'>, 'layer'>;

/** With `votesCount`, a controller machine should have the vote that it wants. */
export function machineState(machine: Machine, votesCount: boolean): State {
  const instanceId = instanceIdOf(machine);
  const constraints = parseJujuConstraints(machine.constraints ?? '');
  const lifecycle = lifecycleOf(machine, instanceId !== undefined);
  const state =
    (lifecycle.phase === 'running' && faultOf(machine, lifecycle, votesCount)) || lifecycle;
  const { version } = machine['agent-status'];
  const refused = state.phase === 'failed' || state.phase === 'provisioning';
  return {
    instanceId,
    // Juju learns the host name from the agent. Until then, an LXD instance's own name serves.
    hostname: machine.hostname || (instanceId?.startsWith('juju-') ? instanceId : undefined),
    constraints,
    refusal: refused ? refusalIn(state.message ?? '', constraints) : undefined,
    traits: version ? { version } : undefined,
    controller: machine.jobs?.includes('JobManageModel') || undefined,
    ...state,
  };
}

/**
 * Whether each controller machine should have the vote that it wants. Juju keeps the number of voters odd, so of
 * two machines one has none. It also moves votes while a machine is down, which has an alert of its own.
 */
export function votesCountIn({ machines }: FullStatus): boolean {
  const members = Object.values(machines ?? {}).flatMap((one) =>
    !isMalformed(one) && (one['has-vote'] || one['wants-vote']) ? one : [],
  );
  return (
    members.some((one) => one['has-vote']) &&
    members.every((one) => one['agent-status'].status === 'started') &&
    members.filter((one) => one['wants-vote']).length % 2 === 1
  );
}

function voteOf({ 'has-vote': has, 'wants-vote': wants }: Machine): string {
  if (has) return wants ? 'has-vote' : 'removing-vote';
  return wants ? 'adding-vote' : 'no-vote';
}

/** What is wrong with a machine whose agent has started. */
function faultOf(machine: Machine, started: State, votesCount: boolean): State | undefined {
  const aspects = [
    ['instance status', INSTANCES, machine['instance-status']],
    ['modification status', MODIFICATIONS, machine['modification-status']],
    [
      'controller member status',
      VOTES,
      { status: votesCount ? voteOf(machine) : 'no-vote', info: '' },
    ],
  ] as const;
  for (const [aspect, table, reported] of aspects) {
    const word = reported?.status ?? '';
    const { phase } = meaningOf(table, word);
    if (phase === 'running') continue;
    const text = `its ${aspect} is ${word}${reported?.info ? `: ${truncate(reported.info, 500)}` : ''}`;
    return phase === 'unknown'
      ? { phase, status: started.status, message: text }
      : { ...started, flaw: { text } };
  }
  return undefined;
}

/** The image that MAAS would need for this machine. */
export function imageOf({ series, base }: Machine): string | undefined {
  const release = series || lookUp(SERIES, base?.channel?.split('/')[0] ?? '');
  return release && Object.values(SERIES).includes(release) ? `ubuntu/${release}` : undefined;
}

function instanceIdOf(machine: Machine): string | undefined {
  const id = machine['instance-id'] ?? '';
  // Placeholders, and names from Juju 1 that every environment uses.
  if (/^(|pending|error|localhost|manual:|juju-machine-.*)$/.test(id)) return undefined;
  return /\/nodes\/([^/]+)\/?$/.exec(id)?.[1] ?? id;
}

function lifecycleOf(machine: Machine, hasInstance: boolean): State {
  const agent = machine['agent-status'];
  const instance: Status = machine['instance-status'] ?? { status: '' };

  // Juju shows a machine that never provisioned as "down", though it never had an agent.
  const unprovisioned = !hasInstance && !machine['instance-id']?.startsWith('juju-machine-');
  const gaveUp =
    instance.status === 'provisioning error' ||
    agent.status === 'error' ||
    (agent.status === 'down' && unprovisioned);
  if (gaveUp && !agent.version && agent.status !== 'started') {
    const { status, info, since } = instance.status.includes('error') ? instance : agent;
    return {
      phase: 'failed',
      status,
      message: info ?? undefined,
      since: instant(since),
      agent: agent.status === 'down' ? 'disconnected' : undefined,
    };
  }
  const life = unlessAlive(agent.life);
  if (life) {
    const connection = agent.status === 'started' ? 'connected' : undefined;
    return { message: agent.info ?? undefined, agent: connection, ...life };
  }
  if (agent.status === 'error')
    return {
      phase: 'failed',
      status: 'error',
      message: agent.info ?? undefined,
      since: instant(agent.since),
      agent: 'connected',
    };
  if (agent.status === 'pending') return onItsWayUp(agent, instance);
  return {
    status: agent.status,
    ...meaningOf(MACHINE_AGENTS, agent.status),
    message: agent.info ?? undefined,
    // Juju reports "down" with the time of the status before it, which is not when the agent was lost.
    since: agent.status === 'down' ? undefined : instant(agent.since),
  };
}

function onItsWayUp(agent: Status, instance: Status): State {
  const info = instance.info ?? '';
  // Each provisioning attempt resets the instance status's time, so until one succeeds use the agent's.
  const trying =
    instance.status !== 'running' && /^(starting)?$|failed to start|retry|attempt/i.test(info);
  return {
    phase: 'provisioning',
    status: agent.status,
    message: info || (agent.info ?? undefined),
    stage: trying
      ? 'starting'
      : instance.status === 'running'
        ? 'starting its agent'
        : stageFromMessage(info),
    // On MAAS the message is `Deploying: ` and the machine's newest event.
    masked: isComplaint(info.replace(/^Deploying: /, '')) || undefined,
    since: instant(trying ? agent.since : instance.since),
    agent: instance.status === 'running' ? 'awaited' : undefined,
  };
}
