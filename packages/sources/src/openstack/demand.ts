// What a server asks of a host, in Placement's terms.
import { count } from '@stallwatch/core';
import type { Server } from './schema.ts';
import type { Need } from './verdictSchema.ts';

export interface Demand {
  needs: Need[];
  /** The zone that it asked for, if any. */
  zone: string | undefined;
  /** The flavor's other keys that narrow the choice of hosts, and that only the scheduler can check. */
  filters: string[];
}

export function demandOf(server: Server): Demand {
  const { vcpus, ram, disk, ephemeral, swap, extra_specs: specs } = server.flavor ?? {};
  // A server with no image boots from a volume, and takes no root disk from its host.
  const root = server.image === '' ? 0 : (disk ?? 0);
  const amounts = new Map([
    // Pinned CPUs are another class, or the same on a host that is set up in the old way.
    ['VCPU', specs?.['hw:cpu_policy'] || specs?.['resources:PCPU'] ? 0 : (vcpus ?? 0)],
    ['MEMORY_MB', ram ?? 0],
    ['DISK_GB', root + (ephemeral ?? 0) + Math.ceil((swap ?? 0) / 1024)],
  ]);
  const traits: Need[] = [];
  const filters: string[] = [];
  for (const [key, value] of Object.entries(specs ?? {}).sort()) {
    const [, kind, name = ''] = /^(resources|trait)[\w-]*:([A-Z\d_]+)$/.exec(key) ?? [];
    // A bare-metal flavor sets the three usual classes to 0.
    if (kind === 'resources') amounts.set(name, Number(value));
    else if (kind && value === 'required') traits.push({ name });
    else filters.push(`${key}=${value}`);
  }
  const resources = [...amounts].flatMap(([name, amount]) => (amount > 0 ? { name, amount } : []));
  const zone = server['OS-EXT-AZ:availability_zone'] || undefined;
  return { needs: [...resources, ...traits], zone, filters };
}

/** The same for servers that the same hosts would suit. */
export const keyOf = ({ needs, zone }: Demand): string =>
  [...needs.map(({ name, amount }) => (amount ? `${name}:${amount}` : name)), zone ?? ''].join();

/** `40 TB of memory`, `the trait CUSTOM_GPU`. Another `amount` is given in the same units, so that the two compare. */
export function inWords({ name, amount: asked }: Need, amount = asked): string {
  if (asked === undefined || amount === undefined) return `the trait ${name}`;
  if (name === 'VCPU') return count(amount, 'vCPU');
  // People write 40 TB as 40000000 MB, and 2 GB as 2048.
  const base = asked % 1000 === 0 ? 1000 : 1024;
  if (name === 'MEMORY_MB') return `${sized(amount, base, ['MB', 'GB', 'TB', 'PB'])} of memory`;
  if (name === 'DISK_GB') return `${sized(amount, base, ['GB', 'TB', 'PB'])} of disk`;
  return `${amount} of ${name}`;
}

function sized(amount: number, base: number, [unit = '', ...larger]: string[]): string {
  return amount >= base && larger.length > 0
    ? sized(amount / base, base, larger)
    : `${Number(amount.toFixed(1))} ${unit}`;
}
