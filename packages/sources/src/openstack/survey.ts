import { groupBy } from '@stallwatch/core';
import { RemoteError, tryParseJson, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import { bodyOf } from '../probes.ts';
import { lookUp, number } from '../wire.ts';
import type { Demand } from './demand.ts';
import { linksSchema, nextMarker, type Nova } from './nova.ts';
import { serviceSchema } from './schema.ts';
import { hostsIn, judge, type Supply } from './verdict.ts';
import type { Host, Need, Verdict } from './verdictSchema.ts';

const MAX_NEEDS = 8;

const servicesSchema = z.object({ services: z.array(serviceSchema) });

/** From microversion 2.53 on, a hypervisor's id is that of its provider in Placement. */
const hypervisorSchema = z.object({
  id: z.string(),
  service: z.object({ host: z.string() }),
  vcpus: number,
  memory_mb: number,
  local_gb: number,
});
type Hypervisor = z.infer<typeof hypervisorSchema>;
const hypervisorsSchema = z.object({
  hypervisors: z.array(hypervisorSchema),
  hypervisors_links: linksSchema,
});

const SIZES = { VCPU: 'vcpus', MEMORY_MB: 'memory_mb', DISK_GB: 'local_gb' } as const;

const providersSchema = z.object({
  resource_providers: z.array(z.object({ root_provider_uuid: z.string() })),
});

/**
 * One poll's look at the hosts. Placement is asked which have each need, so that it applies its own ratios and
 * reserves, and the cost does not grow with the hosts. Nothing is asked twice.
 */
export class Survey {
  readonly #replies = new Map<string, Promise<Reply | undefined>>();

  constructor(private readonly nova: Nova) {}

  async verdictOn(demand: Demand, signal: AbortSignal): Promise<Verdict | undefined> {
    const reply = await this.#get('nova', 'os-services?binary=nova-compute', signal);
    const { services } = servicesSchema.parse(tryParseJson((reply && bodyOf(reply)) ?? ''));
    // The hosts of a cell that is down may be just those that would do.
    if (services.some(({ status }) => status === 'UNKNOWN')) return undefined;
    return judge(demand, hostsIn(services), await this.#supplies(demand, signal));
  }

  /** Nothing if the account or the cloud does not allow for it. */
  async #supplies({ needs }: Demand, signal: AbortSignal): Promise<Supply[] | undefined> {
    if (needs.length === 0) return undefined;
    const reply = await this.#get('nova', 'os-hypervisors/detail', signal);
    const page = hypervisorsSchema.safeParse(jsonIn(reply)).data;
    // Of more than a page, the one that would do may be on the next.
    if (!page?.hypervisors.length || nextMarker(page.hypervisors_links)) return undefined;
    const supplies: Supply[] = [];
    for (const need of needs.slice(0, MAX_NEEDS)) {
      const supply = await this.#supply(need, page.hypervisors, signal);
      if (!supply) return undefined;
      supplies.push(supply);
    }
    return supplies;
  }

  async #supply(need: Need, nodes: Hypervisor[], signal: AbortSignal): Promise<Supply | undefined> {
    const { name, amount } = need;
    const query = amount ? `resources=${name}:${amount}` : `required=${name}`;
    const reply = await this.#get('placement', `resource_providers?${query}`, signal);
    if (reply?.status === 400 && /No such (resource class|trait)/i.test(reply.text))
      return { need, isOn: () => false, sizeOf: () => 0 };
    const providers = providersSchema.safeParse(jsonIn(reply)).data?.resource_providers;
    if (!providers) return undefined;

    const roots = new Set(providers.map((one) => one.root_provider_uuid));
    // A pool of storage is a provider of its own, which hosts share.
    const isShared =
      name === 'DISK_GB' && roots.size > nodes.filter(({ id }) => roots.has(id)).length;
    const byHost = groupBy(nodes, ({ service }) => service.host);
    const nodesOf = (host: Host): Hypervisor[] => byHost.get(host.name) ?? [];
    const field = lookUp(SIZES, name);
    return {
      need,
      isOn: (host) => isShared || nodesOf(host).some(({ id }) => roots.has(id)),
      sizeOf: (host) =>
        (field && Math.max(0, ...nodesOf(host).map((node) => node[field] ?? 0))) || undefined,
    };
  }

  #get(api: 'nova' | 'placement', path: string, signal: AbortSignal): Promise<Reply | undefined> {
    const reply = this.#replies.get(path) ?? this.nova.getFrom(api, path, signal);
    this.#replies.set(path, reply);
    return reply;
  }
}

/** A refusal costs only the detail. After a server's error, the whole look is tried again. */
function jsonIn(reply: Reply | undefined): unknown {
  if (!reply) return undefined;
  if (reply.status >= 500)
    throw new RemoteError(`a probe was answered with status ${reply.status}`);
  return tryParseJson(reply.text);
}
