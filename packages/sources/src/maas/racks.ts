// One record for each rack controller, so that a rack that loses five services at once is one trouble.
import { listOf, truncate, type Condition, type Observation } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { isMalformed } from '../wire.ts';
import type { Data, Machine, Rack, RackFault, Vlan } from './schema.ts';
import { SERVICES } from './statuses.ts';

/** Machines boot and deploy without these. */
const NOT_NEEDED = /^(ntp|syslog)_/;

type Service = Rack['service_set'][number];

export function addRacks(data: Data, reading: ReadingBuilder): void {
  const racks: Rack[] = [];
  const unread = [...(data.unreadRacks ?? [])];
  for (const rack of data.racks ?? []) {
    if (!isMalformed(rack)) racks.push(rack);
    else if (rack.system_id) unread.push(rack.system_id);
  }
  for (const id of unread) reading.unknown(reading.id('rack', id));
  if (data.racksError)
    reading.unread({
      name: 'rack controllers',
      error: data.racksError,
      hint: 'Try `maas $PROFILE rack-controllers read` with the same key.',
    });

  const down = new Set(racks.filter(bootFaultOf).map(({ system_id: id }) => id));
  const site = {
    down,
    isAllDown: down.size === racks.length + unread.length,
    vlans: data.vlans ?? [],
  };
  for (const rack of racks) {
    const { system_id: id, hostname } = rack;
    const state = rackState(rack);
    const loss = down.has(id) ? lossOf(id, site) : undefined;
    reading.add({
      id: reading.id('rack', id),
      role: 'component',
      kind: 'rack',
      name: hostname,
      ref: id,
      ...state,
      message: [state.message, loss?.text].filter(Boolean).join('. '),
      outage: loss?.outage,
    });
  }
}

const statusOf = ({ service_set: services }: Rack, service: string): string | undefined =>
  services.find(({ name }) => name === service)?.status;

const describe = ({ name, status, status_info: info }: Service): string =>
  `${name} is ${status}${info ? ` (${truncate(info, 200)})` : ''}`;

export function rackState(rack: Rack): Condition<'component'> {
  const rackd = statusOf(rack, 'rackd') ?? 'unknown';
  // MAAS then marks its other services dead or unknown, without knowing how they are.
  if (rackd === 'dead')
    return {
      phase: 'lost',
      status: 'disconnected',
      message: 'No region controller hears from this rack controller',
    };

  const needed = rack.service_set
    .filter(({ name }) => !NOT_NEEDED.test(name))
    .sort((a, b) => a.name.localeCompare(b.name));
  const inPhase = (phase: string): Service[] =>
    needed.filter(({ status }) => meaningOf(SERVICES, status).phase === phase);
  const say = (services: Service[]): string =>
    `On this rack controller, ${listOf(services.map(describe))}`;

  const failed = inPhase('failed');
  if (failed.length > 0) {
    const dead = failed.filter(({ status }) => status === 'dead').map(({ name }) => name);
    const status = dead.length > 0 ? `running without ${listOf(dead)}` : 'degraded';
    return { phase: 'failed', status, message: say(failed) };
  }
  const odd = inPhase('unknown');
  if (odd.length > 0) return { phase: 'unknown', status: 'unknown', message: say(odd) };
  // Any other service may be unused, but a rack is nothing without this one.
  return rackd === 'running'
    ? { phase: 'running', status: 'running' }
    : { phase: 'unknown', status: rackd, message: `On this rack controller, rackd is ${rackd}` };
}

const DISCONNECTED = 'is disconnected';

export const stopsDownloads = (fault: string): boolean =>
  fault === DISCONNECTED || /\bhttp\b/.test(fault);

/** Why a rack cannot boot machines, in words that follow its name. */
function bootFaultOf(rack: Rack): string | undefined {
  if (statusOf(rack, 'rackd') === 'dead') return DISCONNECTED;
  const dhcp = statusOf(rack, 'dhcpd') === 'running' ? [] : ['dhcpd', 'dhcpd6'];
  const dead = [...dhcp, 'tftp', 'http'].filter((name) => statusOf(rack, name) === 'dead');
  return dead.length > 0 ? `runs without ${listOf(dead)}` : undefined;
}

export const racksOf = ({ primary_rack: primary, secondary_rack: secondary }: Vlan): string[] =>
  [primary, secondary].flatMap((id) => id || []);

/** The system ids of the racks that boot a machine, the primary first. Its DHCP may be relayed to another VLAN's. */
export function bootRacksOf({ boot_interface: nic }: Machine): string[] {
  const vlan = nic?.vlan?.dhcp_on ? nic.vlan : nic?.vlan?.relay_vlan;
  return vlan ? racksOf(vlan) : [];
}

export const racksIn = ({ racks, probes }: Partial<Data>): Map<string, Rack> =>
  new Map(
    [...Object.values(probes?.rack ?? {}), ...(racks ?? [])].flatMap((rack) =>
      isMalformed(rack) ? [] : [[rack.system_id, rack]],
    ),
  );

/** The fault of a machine's primary rack, if none of its racks can boot it. Null if one can, and unset if that is not known. */
export function rackFaultOf(
  machine: Machine,
  racks: Map<string, Rack>,
): RackFault | null | undefined {
  const own = bootRacksOf(machine).map((id) => racks.get(id));
  if (own.some((rack) => rack && !bootFaultOf(rack))) return null;
  const [primary] = own;
  const fault = primary && own.every(Boolean) ? bootFaultOf(primary) : undefined;
  return primary && fault ? { id: primary.system_id, name: primary.hostname, fault } : undefined;
}

/** What is lost with a rack that cannot boot machines, if no other does its work. One that was not read may. */
function lossOf(
  id: string,
  { down, isAllDown, vlans }: { down: Set<string>; isAllDown: boolean; vlans: Vlan[] },
): { text: string; outage: Observation<'component'>['outage'] } | undefined {
  const isUnserved = (vlan: Vlan): boolean =>
    Boolean(vlan.dhcp_on) && racksOf(vlan).every((one) => down.has(one));
  const own = vlans.filter((vlan) => racksOf(vlan).includes(id) && isUnserved(vlan));
  if (own.length === 0 && !isAllDown) return undefined;
  const names = own.map(({ fabric, name }) => `${fabric ?? ''}/${name ?? ''}`);
  // `holdsUp` is about all the source's machines. Those of one VLAN join this alert's incident by their diagnosis.
  const isEverywhere = vlans.length > 0 ? vlans.every(isUnserved) : isAllDown;
  return {
    text:
      own.length > 0
        ? `Machines on VLAN ${listOf(names)} cannot boot from the network, for which they need a rack’s DHCP, TFTP and HTTP`
        : 'No rack controller is left to boot machines from the network',
    outage: { holdsUp: isEverywhere ? ['provisioning', 'operating'] : [] },
  };
}
