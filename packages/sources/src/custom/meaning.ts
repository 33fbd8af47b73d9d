// What a record's `kind`, `phase` and `wanted` mean to the rules.
import { PHASES, type Observation, type Phase, type Witness } from '@stallwatch/core';
import type { Item } from './record.ts';

const MACHINES = ['machine', 'vm', 'server', 'instance', 'node', 'host', 'container'];

type Role = 'domain' | 'machine' | 'replica';

/** What is neither a hypervisor nor a machine is watched as a Juju unit is: by itself, with alerts of its own. */
export function roleOf({ kind = 'machine', hostname, instanceId }: Item): Role {
  if (kind.toLowerCase() === 'hypervisor') return 'domain';
  return MACHINES.includes(kind.toLowerCase()) || (hostname ?? instanceId) ? 'machine' : 'replica';
}

export const phaseOf = ({ phase }: Item): Phase | undefined => PHASES.find((one) => one === phase);

/** The phases that are well in themselves, and not what was wanted. */
const UNWANTED: Record<string, Phase[]> = {
  up: ['stopped', 'offline', 'spare', 'finished'],
  done: ['stopped', 'offline', 'spare'],
  stopped: ['running'],
  gone: ['running', 'stopped', 'offline', 'spare', 'finished'],
};

type State = Pick<Observation, 'phase' | 'status' | 'message' | 'wanted' | 'waitsFor' | 'flaw'>;

export function stateOf(item: Item, witness: Witness): State {
  const { status = item.phase, message, wanted } = item;
  const role = roleOf(item);
  let phase = phaseOf(item) ?? 'unknown';
  if (phase === 'gone') {
    // Only a provider's machine can be gone and well. Its orchestrator may still count on it.
    if (wanted && wanted !== 'gone') phase = 'failed';
    else if (role !== 'machine' || witness !== 'provider') phase = 'stopped';
  } else if (wanted && UNWANTED[wanted]?.includes(phase))
    return {
      phase,
      status,
      wanted,
      message: message ?? `it should be ${wanted}`,
      waitsFor: 'a person',
    };
  // `host-down` goes by `lost`. And `unknown` is normal for a hypervisor that is only named as a host.
  if (role === 'domain' && phase === 'failed') phase = 'lost';
  const flaw =
    role === 'domain' && phase === 'unknown' ? { text: 'its state is not known' } : undefined;
  return {
    phase,
    status,
    wanted: wanted ?? (item.phase === 'gone' ? 'gone' : undefined),
    message,
    flaw,
  };
}
