// Says why Nova found "No valid host".
import { listOf, MINUTE } from '@stallwatch/core';
import { instant, isMalformed, lookUp } from '../wire.ts';
import { demandOf, inWords, keyOf, type Demand } from './demand.ts';
import type { Finding } from './finding.ts';
import { failedAt, lookAfter, lookKey, looksByDemand } from './looks.ts';
import type { Data, Server, Service } from './schema.ts';
import { hostsIn, isUp, judge } from './verdict.ts';
import type { Host, Need } from './verdictSchema.ts';
import { findingOf } from './verdictText.ts';

/** A look this soon after a failure is taken to show how things were. */
const SOON = 5 * MINUTE;
/** To an account that cannot see the hosts, a flavor this many times the largest that runs is a cause of its own. */
const OUTSIZE = 10;

const STATES: Record<string, Host['state']> = {
  MAINTENANCE: 'disabled',
  DOWN: 'forced down',
  UNKNOWN: 'down',
};

export class Unplaced {
  readonly #looks: Map<string, number[]>;
  readonly #placed: Server[];
  /** From the list of services, if it is whole. */
  readonly #listed: Host[] | undefined;
  readonly #hosts: Host[];
  readonly #findings = new Map<string, Finding | undefined>();
  readonly #lastBuilds = new Map<string, number>();

  constructor(
    private readonly data: Data,
    servers: Server[],
  ) {
    this.#looks = looksByDemand(Object.keys(data.probes?.hosts ?? {}));
    this.#placed = servers.filter((one) => one.hostId && one.status !== 'ERROR');
    const services = data.controlPlane?.nova?.services;
    const isClear = (one: object): one is Service =>
      !isMalformed(one) && 'status' in one && one.status !== 'UNKNOWN';
    this.#listed = services?.every(isClear) ? hostsIn(services) : undefined;
    this.#hosts = this.#listed ?? hostsOf(this.#placed);
  }

  explain(server: Server): Finding | undefined {
    const demand = demandOf(server);
    const key = keyOf(demand);
    const look = lookKey(key, lookAfter(server, this.#looks.get(key)) ?? -1);
    const { verdict, at } = this.data.probes?.hosts?.[look] ?? {};
    const failed = failedAt(server);
    const isFresh = Boolean(server.fault && at && at - failed <= SOON);
    // If a host took a server after this one failed, the hosts went away only later.
    const wasOpen = this.#lastBuild(demand.zone, at ?? Infinity) > failed;
    const flavor = server.flavor?.original_name ?? undefined;
    const same = JSON.stringify([look, flavor, isFresh, wasOpen, !server.fault]);
    if (!this.#findings.has(same)) {
      const found = verdict ?? (this.#hosts.length > 0 ? judge(demand, this.#hosts) : undefined);
      const isWhole = Boolean(verdict ?? this.#listed);
      const isRuledOut =
        (wasOpen && ['hosts away', 'no host'].includes(found?.cause ?? '')) ||
        (!server.fault && found?.cause === 'fits') ||
        // An empty zone may only be one in which this account has no server.
        (!isWhole && found?.cause === 'no host');
      const back = found?.hosts?.find(({ name }) =>
        this.#listed?.some((one) => one.name === name && isUp(one)),
      );
      const finding =
        found && !isRuledOut
          ? findingOf(found, { demand, flavor, isFresh, isWhole, back })
          : server.fault && this.#bySize(demand, flavor);
      this.#findings.set(same, finding ?? undefined);
    }
    return this.#findings.get(same);
  }

  #bySize({ needs, zone }: Demand, flavor: string | undefined): Finding | undefined {
    if (!flavor || needs.length === 0) return undefined;
    const largest = (need: Need): number =>
      this.#placed.reduce((most, one) => Math.max(most, sizeIn(one, need)), 0);
    const outsize = needs.find(
      (need) => largest(need) > 0 && (need.amount ?? 0) > OUTSIZE * largest(need),
    );
    const wanted = `flavor ${flavor} (${listOf(needs.map((need) => inWords(need)))})`;
    return {
      texts: [
        `Nova found no host${zone ? ` in zone ${zone}` : ''} for ${wanted}`,
        outsize &&
          `That may be too big for any: no server that runs here has more than ${inWords(outsize, largest(outsize))}`,
      ],
      shared: outsize && { key: `outsize ${flavor}`, title: `Nova finds no host for ${wanted}` },
      detail: { cause: 'unknown', flavor, zone },
    };
  }

  /** When the last server that got a host was asked for, of those before `before`. */
  #lastBuild(zone: string | undefined, before: number): number {
    const key = `${before} ${zone ?? ''}`;
    const last =
      this.#lastBuilds.get(key) ??
      this.#placed
        .filter((one) => !zone || one['OS-EXT-AZ:availability_zone'] === zone)
        .map(({ created }) => instant(created) ?? 0)
        .reduce((latest, at) => (at < before ? Math.max(latest, at) : latest), 0);
    this.#lastBuilds.set(key, last);
    return last;
  }
}

function sizeIn({ flavor }: Server, { name }: Need): number {
  const sizes = { VCPU: flavor?.vcpus, MEMORY_MB: flavor?.ram, DISK_GB: flavor?.disk };
  return lookUp(sizes, name) ?? 0;
}

/** Without the list of services, an administrator still sees the state of each server's host. */
function hostsOf(placed: Server[]): Host[] {
  const hosts = new Map<string, Host>();
  for (const server of placed) {
    const name = server['OS-EXT-SRV-ATTR:host'];
    const zone = server['OS-EXT-AZ:availability_zone'] || undefined;
    if (name)
      hosts.set(name, { name, zone, state: lookUp(STATES, server.host_status ?? '') ?? 'up' });
  }
  return [...hosts.values()];
}
