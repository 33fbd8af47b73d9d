import { count, type Observation } from '@stallwatch/core';
import { jujuOwner, jujuTagsSchema } from '../juju/tags.ts';
import { meaningOf } from '../meaning.ts';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { instant, isMalformed, lookUp } from '../wire.ts';
import { addComponents, boxOf, type Hypervisors } from './components.ts';
import { evidenceOf, type Evidence } from './diagnosis.ts';
import { offWithTheirHost } from './leftOff.ts';
import { NO_PORT } from './notes.ts';
import { addQuota } from './quota.ts';
import { isBareMetal, isStub, namesOf, type Data, type Server } from './schema.ts';
import {
  HOST_STATUSES,
  POWER_STATES,
  POWER_WORDS,
  SERVER_STATUSES,
  TASK_STATES,
} from './statuses.ts';
import { Unplaced } from './unplaced.ts';

type Machine = Observation<'machine'>;

/** What one server's record needs to know of the others. */
interface Cloud extends Evidence {
  project: Data['project'];
  hasNetworks: boolean;
  offWithHost: Set<string>;
}

export function translate(data: Data, reading: ReadingBuilder): void {
  const { servers, allProjects, region, project, controlPlane = {} } = data;
  // An account that reads one project sees all that it asked for. Only a lost `allProjects` view is limited.
  reading.coverage.seesAll = allProjects ?? undefined;
  reading.coverage.context = region ?? undefined;
  const readable = servers.filter((one): one is Server => !isMalformed(one));
  let unplaced: Unplaced | undefined;
  const cloud = {
    project,
    hasNetworks: readable.some((one) => networksOf(one)),
    offWithHost: offWithTheirHost(readable.filter((one) => !isBareMetal(one))),
    awaited: new Set(data.awaited),
    isAdmin:
      Boolean(controlPlane.nova?.services) ||
      readable.some((one) => one['OS-EXT-SRV-ATTR:host'] || one.host_status === ''),
    probes: data.probes ?? {},
    unplaced: () => (unplaced ??= new Unplaced(data, readable)),
  };
  const hosts: Hypervisors = new Map();
  let stubs = 0;
  for (const server of servers) {
    const id = server.id ? reading.id('machine', server.id) : undefined;
    if (!id || isMalformed(server)) reading.malformed(id);
    else if (isStub(server)) {
      reading.unknown(id);
      stubs++;
    } else if (server.status !== 'DELETED') {
      const isWatched = reading.wants(id, namesOf(server));
      const isGuest = !isBareMetal(server);
      const host = isWatched && isGuest ? addHost(reading, server) : undefined;
      if (isWatched) reading.add({ id, ...describe(server, cloud), host });
      const hostname = server['OS-EXT-SRV-ATTR:host'];
      if (hostname && isGuest) hosts.set(hostname, host ?? hosts.get(hostname));
    }
  }
  addComponents(reading, controlPlane, new Map([...hosts].map(([name, id]) => [boxOf(name), id])));
  addQuota(reading, data, { servers: readable, isAdmin: cloud.isAdmin });
  if (stubs > 0) {
    reading.unread({
      name: count(stubs, 'server'),
      error: 'Nova cannot tell their state',
      hint: 'A cell is probably down. Check its database and message queue.',
    });
  }
}

const HOST_WORDS: Record<string, string> = {
  UP: 'up',
  UNKNOWN: 'not reporting',
  DOWN: 'forced down',
  MAINTENANCE: 'disabled',
  '': 'in use',
};

/** A hypervisor's phase is `unknown` to most accounts, so that alone would raise no alert. */
const STRANGE_HOST_STATUS = { text: 'stallwatch does not know that status' };

function addHost(reading: ReadingBuilder, server: Server): string | undefined {
  const hostname = server['OS-EXT-SRV-ATTR:host'] || undefined;
  const ref = hostname ?? server.hostId;
  if (!ref) return undefined;
  const word = server.host_status ?? '';
  return reading.addHypervisor(ref, {
    name: hostname ?? ref.slice(0, 12),
    ref,
    hostname,
    hardware: { zone: server['OS-EXT-AZ:availability_zone'] || undefined },
    phase: meaningOf(HOST_STATUSES, word).phase,
    status: lookUp(HOST_WORDS, word) ?? word,
    flaw: lookUp(HOST_STATUSES, word) ? undefined : STRANGE_HOST_STATUS,
  });
}

function describe(server: Server, cloud: Cloud): Omit<Machine, 'id'> {
  const task = server['OS-EXT-STS:task_state'];
  const { phase, wanted } = stateOf(server, cloud);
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
    wanted,
    status: task ? `${server.status} (${task})` : server.status,
    message: messageOf(server),
    flaw: phase === 'running' ? flawOf(server, cloud) : undefined,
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
    traits: traitsOf(server),
    labels: labelsOf(server, cloud),
    ...evidenceOf(server, cloud),
  };
}

/** The listing names a server's networks, and not their subnets. */
function traitsOf({ flavor, addresses }: Server): Machine['traits'] {
  const name = flavor?.original_name ?? flavor?.id;
  const subnet = Array.isArray(addresses) ? addresses.join(', ') : '';
  return name || subnet ? { ...(name && { flavor: name }), ...(subnet && { subnet }) } : undefined;
}

const networksOf = ({ addresses }: Server): number | undefined =>
  Array.isArray(addresses) ? addresses.length : addresses;

function stateOf(server: Server, { offWithHost }: Cloud): Pick<Machine, 'phase' | 'wanted'> {
  const task = server['OS-EXT-STS:task_state'];
  const state = meaningOf(SERVER_STATUSES, server.status);
  if (task && state.phase !== 'failed') {
    const { phase } = meaningOf(TASK_STATES, task);
    return state.phase === 'provisioning' && phase !== 'removing' ? state : { phase };
  }
  if (server.status !== 'SHUTOFF') return state;
  if (server.stop?.by === 'user') return { phase: state.phase, wanted: 'stopped' };
  return offWithHost.has(server.id) ? { phase: state.phase, wanted: 'up' } : state;
}

function flawOf(server: Server, { hasNetworks }: Cloud): Machine['flaw'] {
  const power = String(server['OS-EXT-STS:power_state'] ?? 1);
  const word = lookUp(POWER_WORDS, power) ?? power;
  if (meaningOf(POWER_STATES, word).phase !== 'running')
    return { text: `its power state is ${word}` };
  // In a cloud with no networks, no server has a port.
  return networksOf(server) === 0
    ? { text: NO_PORT, unlessAlways: !hasNetworks || undefined }
    : undefined;
}

/** Juju's marks are the record's `owner` already. Anyone can write metadata, so it cannot pass for the project. */
function labelsOf({ metadata, tags, tenant_id }: Server, { project }: Cloud): Machine['labels'] {
  const labels: Record<string, string> = {};
  for (const [key, value] of Object.entries(metadata ?? {}))
    if (!Object.hasOwn(jujuTagsSchema.shape, key)) labels[key] = value;
  for (const tag of tags ?? []) labels[`tag.${tag}`] = 'true';
  if (tenant_id) {
    labels.project = (tenant_id === project?.id && project.name) || tenant_id;
    labels['project.id'] = tenant_id;
  }
  return labels;
}

function messageOf(server: Server): string | undefined {
  if (server.fault) return server.fault.message;
  if (!isBareMetal(server) && meaningOf(HOST_STATUSES, server.host_status ?? '').phase === 'lost')
    return 'its hypervisor is not reporting';
  if (server.stop?.by === 'nova') return 'Nova found it powered off, and nobody had asked for that';
  return hintAt(server['OS-EXT-STS:task_state']);
}

function hintAt(task: string | null | undefined): string | undefined {
  if (task === 'migrating')
    return 'it is still on its old host, perhaps because its memory changes faster than it is copied';
  // Any link of the chain may be the broken one, and the server's own state does not tell which.
  if (task === 'scheduling')
    return 'no compute host has taken up the build, which goes by way of the message queue, a conductor and a scheduler';
  return task?.endsWith('deleting')
    ? 'the delete has not been carried out, which takes the message queue, a conductor and its compute host'
    : undefined;
}
