import { listOf, truncate, type Condition, type Phase } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { isMalformed, lookUp } from '../wire.ts';
import { combined, type Diagnosed } from './finding.ts';
import { APIS, LIST_NAMES, type Api, type Data, type Service } from './schema.ts';
import { SERVICE_STATES, SERVICE_STATUSES } from './statuses.ts';
import { hostsIn, judge } from './verdict.ts';
import { findingOf } from './verdictText.ts';

const COMPUTE = 'nova-compute';
/** Compute hosts have no way to the database but through one. */
const CONDUCTOR = 'nova-conductor';

/** The services of which a cloud needs at least one, and the phases in which servers stick without any. */
const NEEDED: Record<string, Phase[]> = {
  'nova-scheduler': ['provisioning'],
  [CONDUCTOR]: ['provisioning', 'operating', 'removing'],
  'neutron-dhcp-agent': ['provisioning'],
  'neutron-l3-agent': [],
  'cinder-scheduler': [],
  'cinder-volume': [],
};

/** By `boxOf` its name, each host that has servers, and its record's id. There is none if no server of it is watched. */
export type Hypervisors = Map<string, string | undefined>;

/** Nova may say `cmp-1` where Neutron says `cmp-1.example.org`, and Cinder `cmp-1@lvm`. */
export const boxOf = (host: string): string =>
  host.toLowerCase().replace(/^[\d.]+$/.test(host) ? /@.*/ : /[.@].*/, '');

const isUp = ({ state }: Service): boolean => state === 'up';

/** nova-compute disables itself when it loses libvirt. */
const disabledItself = ({ status, disabled_reason }: Service): boolean =>
  status === 'disabled' && Boolean(disabled_reason?.startsWith('AUTO: '));

export function addComponents(
  reading: ReadingBuilder,
  lists: NonNullable<Data['controlPlane']>,
  hypervisors: Hypervisors,
): void {
  const readable = (api: Api): Service[] =>
    lists[api]?.services?.filter((one): one is Service => !isMalformed(one)) ?? [];
  const computes = readable('nova').filter(({ binary }) => binary === COMPUTE);
  const silent = new Map(
    computes.filter(({ state }) => state === 'down').map((one) => [boxOf(one.host), one]),
  );

  for (const api of APIS) {
    const list = lists[api];
    if (!list) continue;
    const parent = reading.id('service', api);
    const services = readable(api).filter(({ status }) => status !== 'UNKNOWN');
    const isWhole = services.length === list.services?.length;
    // All of an API's services are parts of one record, so that this keeps those that were not read as they were.
    if (!isWhole) reading.unknown(parent);
    else reading.add({ id: parent, ...API_RECORD, name: `${api}-api` });
    if (list.error)
      reading.unread({ name: LIST_NAMES[api], error: list.error, hint: list.hint ?? undefined });
    const unclear = (list.services?.length ?? 0) - services.length;
    if (unclear > 0) reading.unread({ name: LIST_NAMES[api], ...UNCLEAR });

    const atWork = new Set(services.filter(isUp).map(({ binary }) => binary));
    for (const service of services) {
      const holdsUp = isWhole && !atWork.has(service.binary) && lookUp(NEEDED, service.binary);
      const mutesHosts = service.binary === CONDUCTOR || undefined;
      const outage = holdsUp && service.state === 'down' ? { holdsUp, mutesHosts } : undefined;
      addService(reading, service, { api, parent, outage, silent, hypervisors });
    }
    if (api === 'nova' && isWhole) addCapacity(reading, computes, { parent, hypervisors });
  }
}

const API_RECORD = {
  role: 'component',
  kind: 'service',
  phase: 'running',
  status: 'answering',
} as const;

const UNCLEAR = {
  error: 'the state of some is not given',
  hint: 'A cell may be down. Check its database and message queue.',
};

interface Surroundings {
  api: Api;
  parent: string;
  /** Set if no other service does this one's work. */
  outage: Condition<'component'>['outage'];
  /** By `boxOf`, the compute services that are down. */
  silent: Map<string, Service>;
  hypervisors: Hypervisors;
}

function addService(
  reading: ReadingBuilder,
  service: Service,
  { api, parent, outage, silent, hypervisors }: Surroundings,
): void {
  const { binary, host } = service;
  const box = boxOf(host);
  const hypervisor = hypervisors.get(box);
  if (hypervisors.has(box) && !hypervisor && !lookUp(NEEDED, binary)) return;
  const kind = api === 'neutron' ? 'network-agent' : 'service';
  // Each cell can have a conductor on the same host. Ids were numbers, unique only within a cell, before 2.53.
  const uuid = typeof service.id === 'string' ? service.id : undefined;
  const id = reading.id(kind, truncate(uuid ?? `${binary}@${host}`, 300));

  let condition = conditionOf(service);
  const compute = silent.get(box);
  if (compute && condition.phase === 'lost' && !outage) {
    // One alert tells of a dead host: its hypervisor's if it has servers, and otherwise its compute service's.
    if (conditionOf(compute).phase === 'offline' && !disabledItself(compute))
      condition = { phase: 'offline', status: 'down, on a host that was set aside' };
    else if (hypervisor ?? compute !== service) {
      reading.unknown(id);
      return;
    }
  }
  reading.add({
    id,
    role: 'component',
    kind,
    name: `${binary} on ${host}`,
    parent,
    host: hypervisor,
    outage: condition.phase === 'lost' ? outage : undefined,
    detail: { api, binary, host, uuid },
    ...condition,
  });
}

function conditionOf(service: Service): Condition<'component'> {
  const { status, state, forced_down, disabled_reason } = service;
  const message = disabled_reason ?? undefined;
  if (disabledItself(service)) return { phase: 'failed', status: 'disabled by Nova', message };
  const { phase } = meaningOf(SERVICE_STATUSES, status);
  if (phase !== 'running') return { phase, status, message };
  if (forced_down) return { phase: 'offline', status: 'forced down' };
  return { ...meaningOf(SERVICE_STATES, state ?? ''), status: state ?? 'in no state' };
}

/** Adds the record of whether any host can take a new server. */
function addCapacity(
  reading: ReadingBuilder,
  computes: Service[],
  { parent, hypervisors }: Pick<Surroundings, 'parent' | 'hypervisors'>,
): void {
  if (computes.length === 0) return;
  const id = reading.id('service', COMPUTE);
  const enabled = computes.filter(({ status }) => status === 'enabled');
  const record = { id, role: 'component', kind: 'service', name: COMPUTE, parent } as const;
  const detail = { api: 'nova', binary: COMPUTE };
  if (enabled.some(isUp)) reading.add({ ...record, detail, phase: 'running', status: 'up' });
  // A hypervisor that is down has its own alert, which would be paged twice.
  else if (enabled.some(({ host }) => hypervisors.get(boxOf(host)))) reading.unknown(id);
  else {
    const hosts = computes.map((one) => `${one.host} is ${conditionOf(one).status}`);
    const { diagnosis, detail: advice } = allDisabled(computes);
    reading.add({
      ...record,
      diagnosis,
      detail: { ...advice, ...detail, isAdmin: true },
      phase: 'failed',
      status: `${enabled.length > 0 ? 'down or disabled' : 'disabled'} on every host`,
      message: `No new server can be built: ${listOf(hosts.sort())}`,
      outage: { holdsUp: ['provisioning'] },
    });
  }
}

/** The builds that fail meanwhile have the same diagnosis, and so join this incident. Hosts that are down have their own. */
function allDisabled(computes: Service[]): Diagnosed {
  const [hosts, demand] = [hostsIn(computes), { needs: [], zone: undefined, filters: [] }];
  const verdict = computes.every((one) => one.status === 'disabled' && !disabledItself(one))
    ? judge(demand, hosts)
    : undefined;
  return combined([verdict && findingOf(verdict, { demand, isFresh: true, isWhole: true })]);
}
