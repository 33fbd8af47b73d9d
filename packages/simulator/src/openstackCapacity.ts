import { uuidOf } from './jujuModel.ts';
import type { Answer } from './server.ts';

/** As a server's record has it, from microversion 2.47 on. */
export interface Flavor {
  original_name: string;
  vcpus: number;
  ram: number;
  disk: number;
  extra_specs?: Record<string, string>;
}

export const SMALL: Flavor = { original_name: 'small', vcpus: 1, ram: 2048, disk: 10 };

interface Host {
  /** By resource class. */
  total: Record<string, number>;
  used: Record<string, number>;
  traits: string[];
}

/** What the hosts have and the project may use: Placement, the hypervisors, flavors and limits. */
export class Capacity {
  readonly flavors = [SMALL];
  /** -1 is no limit. */
  readonly quota = { instances: -1, cores: -1, ram: -1 };
  readonly #hosts = new Map<string, Host>();

  /** A host's resources, which are the usual ones if it is new. */
  of(name: string): Host {
    const total = { VCPU: 32, MEMORY_MB: 131_072, DISK_GB: 2000 };
    const host = this.#hosts.get(name) ?? { total, used: {}, traits: [] };
    this.#hosts.set(name, host);
    return host;
  }

  hypervisors(hosts: string[]): Answer {
    const hypervisors = hosts.map((host) => {
      const { VCPU: vcpus, MEMORY_MB: memory_mb, DISK_GB: local_gb } = this.of(host).total;
      return { id: uuidOf(host), service: { host }, vcpus, memory_mb, local_gb };
    });
    return { body: { hypervisors } };
  }

  providers(hosts: string[], query: URLSearchParams): Answer {
    const [name = '', amount] = query.get('resources')?.split(':') ?? [];
    const trait = query.get('required');
    if (!trait && !hosts.some((host) => name in this.of(host).total))
      return { status: 400, body: { errors: [{ detail: `No such resource class ${name}.` }] } };
    const fitting = hosts.filter((host) => {
      const { total, used, traits } = this.of(host);
      return trait
        ? traits.includes(trait)
        : (total[name] ?? 0) - (used[name] ?? 0) >= Number(amount);
    });
    const providers = fitting.map((host) => ({ name: host, root_provider_uuid: uuidOf(host) }));
    return { body: { resource_providers: providers } };
  }

  listFlavors(): Answer {
    const flavors = this.flavors.map(({ original_name: name, ...size }) => ({ name, ...size }));
    return { body: { flavors } };
  }

  /** Servers that have failed count too. */
  limits(inUse: Flavor[]): Answer {
    const absolute = {
      maxTotalInstances: this.quota.instances,
      maxTotalCores: this.quota.cores,
      maxTotalRAMSize: this.quota.ram,
      totalInstancesUsed: inUse.length,
      totalCoresUsed: inUse.reduce((sum, { vcpus }) => sum + vcpus, 0),
      totalRAMUsed: inUse.reduce((sum, { ram }) => sum + ram, 0),
    };
    return { body: { limits: { absolute } } };
  }
}
