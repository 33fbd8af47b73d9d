import { count, type Observation, type Phase } from '@stallwatch/core';
import { jujuOwner } from '../juju/tags.ts';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { instant, isMalformed, lookUp } from '../wire.ts';
import { isStub, type Data, type Server } from './schema.ts';

const each = (phase: Phase, ...statuses: string[]): Record<string, Phase> =>
  Object.fromEntries(statuses.map((status) => [status, phase]));

const PHASES: Record<string, Phase> = {
  BUILD: 'provisioning',
  ACTIVE: 'running',
  ERROR: 'failed',
  RESCUE: 'waiting',
  SOFT_DELETED: 'offline',
  ...each('stopped', 'SHUTOFF', 'PAUSED', 'SUSPENDED', 'SHELVED', 'SHELVED_OFFLOADED'),
  ...each(
    'operating',
    'REBOOT',
    'HARD_REBOOT',
    'PASSWORD',
    'REBUILD',
    'MIGRATING',
    'RESIZE',
    'VERIFY_RESIZE',
    'REVERT_RESIZE',
  ),
};

export const labelsOf = (server: Server): string[] => [
  server.name ?? '',
  `zone:${server['OS-EXT-AZ:availability_zone'] ?? ''}`,
  `project:${server.tenant_id ?? ''}`,
];

export function translate({ servers, allProjects, region }: Data, reading: ReadingBuilder): void {
  // An account that reads one project sees all that it asked for. Only a lost `allProjects` view is limited.
  reading.coverage.seesAll = allProjects ?? undefined;
  reading.coverage.context = region ?? undefined;
  let stubs = 0;
  for (const server of servers) {
    const id = server.id ? reading.id('machine', server.id) : undefined;
    if (!id || isMalformed(server)) reading.malformed(id);
    else if (isStub(server)) {
      reading.unknown(id);
      stubs++;
    } else if (server.status !== 'DELETED' && reading.wants(id, labelsOf(server)))
      reading.add({ id, ...describe(server), host: addHost(reading, server) });
  }
  if (stubs > 0) {
    reading.unread({
      name: count(stubs, 'server'),
      error: 'Nova cannot tell their state',
      hint: 'A cell is probably down. Check its database and message queue.',
    });
  }
}

/** Nova says MAINTENANCE of a disabled host whether or not it reports. */
const HOST_STATES: Record<string, Pick<Observation, 'phase' | 'status'>> = {
  UP: { phase: 'running', status: 'up' },
  UNKNOWN: { phase: 'lost', status: 'not reporting' },
  DOWN: { phase: 'lost', status: 'forced down' },
  MAINTENANCE: { phase: 'offline', status: 'disabled' },
};

function addHost(reading: ReadingBuilder, server: Server): string | undefined {
  const hostname = server['OS-EXT-SRV-ATTR:host'] || undefined;
  const ref = hostname ?? server.hostId;
  if (!ref) return undefined;
  return reading.addHypervisor(ref, {
    name: hostname ?? ref.slice(0, 12),
    ref,
    hostname,
    hardware: { zone: server['OS-EXT-AZ:availability_zone'] || undefined },
    ...(lookUp(HOST_STATES, server.host_status ?? '') ?? { phase: 'unknown', status: 'in use' }),
  });
}

function describe(server: Server): Omit<Observation<'machine'>, 'id'> {
  const task = server['OS-EXT-STS:task_state'];
  const phase = phaseOf(server.status, task);
  const hostDown = server.host_status === 'DOWN' || server.host_status === 'UNKNOWN';
  const owner = jujuOwner(server.metadata);
  const name = server.name || server.id;
  return {
    role: 'machine',
    kind: 'machine',
    layer: 'instance',
    name,
    ref: server.id,
    instanceId: server.id,
    hostname: name,
    phase,
    status: task ? `${server.status} (${task})` : server.status,
    message: server.fault?.message ?? (hostDown ? 'its hypervisor is not reporting' : hintAt(task)),
    since: instant(
      phase === 'provisioning'
        ? server.created
        : phase === 'failed'
          ? server.fault?.created
          : undefined,
    ),
    released: server.status === 'SOFT_DELETED' || undefined,
    owner: owner.scope ? owner : undefined,
    image: (typeof server.image === 'string' ? server.image : server.image?.id) || undefined,
    hardware: { zone: server['OS-EXT-AZ:availability_zone'] || undefined },
  };
}

function phaseOf(status: string, task: string | null | undefined): Phase {
  const phase = lookUp(PHASES, status) ?? 'unknown';
  if (!task || phase === 'failed') return phase;
  // There is no DELETING status: a server that is being deleted stays ACTIVE.
  if (task.endsWith('deleting')) return 'removing';
  return phase === 'provisioning' ? phase : 'operating';
}

function hintAt(task: string | null | undefined): string | undefined {
  if (task === 'migrating')
    return 'it is still on its old host, perhaps because its memory changes faster than it is copied';
  if (task === 'scheduling') return 'no compute host has taken up the build';
  return task?.endsWith('deleting') ? 'its compute host has not confirmed the delete' : undefined;
}
