// Why no host suits a server. The scheduler knows, and tells only its log.
import { compareText } from '@stallwatch/core';
import type { Demand } from './demand.ts';
import type { Service } from './schema.ts';
import type { Host, Need, Verdict } from './verdictSchema.ts';

const MAX_NAMED = 5;

/** What Placement and the hypervisors say of one need. */
export interface Supply {
  need: Need;
  isOn(host: Host): boolean;
  /** All that a host has of it, in use or not, if that is known. */
  sizeOf(host: Host): number | undefined;
}

export function hostsIn(services: Service[]): Host[] {
  return services
    .filter(({ binary }) => binary === 'nova-compute')
    .map((service) => ({
      name: service.host,
      zone: service.zone ?? undefined,
      state: stateOf(service),
      reason: (service.status === 'disabled' && service.disabled_reason) || undefined,
    }));
}

function stateOf({ status, state, forced_down, disabled_reason }: Service): Host['state'] {
  if (status !== 'disabled') return forced_down ? 'forced down' : state === 'up' ? 'up' : 'down';
  if (disabled_reason?.startsWith('AUTO: ')) return 'disabled by Nova';
  return state === 'up' ? 'disabled' : 'disabled and down';
}

export const isUp = ({ state }: Host): boolean => state === 'up';

/** Without `supplies`, it can tell only of hosts that are away. */
export function judge({ zone }: Demand, hosts: Host[], supplies?: Supply[]): Verdict | undefined {
  // The whole cloud comes first, so that one cause is the same for servers that asked for different zones.
  const overall = judgeAmong(hosts, supplies);
  const isOwnFault = !overall || ['fits', 'fitting hosts away'].includes(overall.cause);
  if (!zone || !isOwnFault) return overall;
  const inZone = hosts.filter((host) => (host.zone ?? zone) === zone);
  const verdict = judgeAmong(inZone, supplies);
  return verdict && inZone.length < hosts.length ? { ...verdict, zone } : verdict;
}

function judgeAmong(hosts: Host[], supplies: Supply[] | undefined): Verdict | undefined {
  if (hosts.length === 0) return { cause: 'no host' };
  // Enabling a host would not help a server that is too big for it.
  const lack = supplies?.map((supply) => lackOf(supply, hosts)).find(Boolean);
  if (lack) return lack;
  const working = hosts.filter(isUp);
  if (working.length === 0) return { cause: 'hosts away', ...named(hosts) };
  if (!supplies?.length) return undefined;
  const fitting = hosts.filter((host) => supplies.every((supply) => supply.isOn(host)));
  if (fitting.some(isUp)) return { cause: 'fits', ...named(fitting.filter(isUp)) };
  if (fitting.length > 0) return { cause: 'fitting hosts away', ...named(fitting) };
  const short = supplies.find((one) => one.need.amount && !working.some((host) => one.isOn(host)));
  return { cause: 'full', need: short?.need };
}

function lackOf(supply: Supply, hosts: Host[]): Verdict | undefined {
  const { need } = supply;
  if (hosts.some((host) => supply.isOn(host))) return undefined;
  if (!need.amount) return { cause: 'lacking', need };
  const sizes = hosts.flatMap((host) => supply.sizeOf(host) ?? []);
  const largest = Math.max(...sizes);
  return sizes.length > 0 && largest < need.amount
    ? { cause: 'lacking', need, largest }
    : undefined;
}

/** Those that are only disabled come first, as they are the easiest to bring back. */
function named(hosts: Host[]): Pick<Verdict, 'hosts' | 'count'> {
  const rank = ({ state }: Host): number => Number(state !== 'disabled');
  const sorted = hosts.toSorted((a, b) => rank(a) - rank(b) || compareText(a.name, b.name));
  return { hosts: sorted.slice(0, MAX_NAMED), count: hosts.length };
}
