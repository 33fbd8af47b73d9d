import { z } from 'zod';
import { jujuTagsSchema } from '../juju/tags.ts';
import { safeLabels } from '../labels.ts';
import { answersSchema } from '../probes.ts';
import { faultKeys, flag, isObject, lenient, number, text } from '../wire.ts';
import { KINDS } from './probeKinds.ts';

const JUJU_TAGS = Object.keys(jujuTagsSchema.shape);

/** Metadata can hold passwords, and goes into recordings. Juju's marks are kept however many keys there are. */
function keptOf(metadata: Record<string, unknown>): Record<string, string> {
  const kept = safeLabels(metadata) ?? {};
  for (const key of JUJU_TAGS) if (typeof metadata[key] === 'string') kept[key] = metadata[key];
  return kept;
}

/** A port with no address still has its network listed. A recording holds only the names or, from 0.2, their count. */
const networksIn = (addresses: unknown): string[] | number | undefined =>
  isObject(addresses) ? Object.keys(addresses).sort() : networksSchema.safeParse(addresses).data;
const networksSchema = z.array(z.string()).or(z.number());

/** The keys of a flavor that narrow the choice of hosts. */
const PLACING =
  /^((resources|trait)[\w-]*|aggregate_instance_extra_specs|capabilities|pci_passthrough):|^hw:(cpu_policy|mem_page_size|numa_nodes)$/;

function placingIn(specs: Record<string, string>): Record<string, string> | undefined {
  const kept = Object.entries(specs).filter(([key]) => PLACING.test(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** Before microversion 2.47 it has only an `id`. */
const flavorSchema = z.object({
  id: text,
  original_name: text,
  vcpus: number,
  ram: number,
  disk: number,
  ephemeral: number,
  swap: number,
  extra_specs: z.record(z.string(), z.string()).transform(placingIn).nullish(),
});

const safeTags = (tags: string[]): string[] | undefined =>
  tags.length > 0 ? tags.filter((tag) => safeLabels({ tag })) : undefined;

/** Who last stopped a server, and when by Nova's clock. The client adds this from the server's actions. */
const stopSchema = z.object({ by: z.enum(['user', 'nova']), at: z.number() });
export type Stop = z.infer<typeof stopSchema>;

/** This leaves out `updated`, which changes when nothing else has, and `user_data`, which holds passwords. */
export const serverSchema = z.object({
  id: z.string().min(1),
  status: z.string(),
  /** Absent from the stub of a server whose cell is down. */
  name: text,
  created: text,
  tenant_id: text,
  'OS-EXT-STS:task_state': text,
  'OS-EXT-STS:power_state': number.catch(undefined),
  'OS-EXT-AZ:availability_zone': text,
  /** Only an administrator sees the host's name. Its id is a hash, which differs between projects. */
  'OS-EXT-SRV-ATTR:host': text,
  /** Kept only if it is the UUID of an Ironic node. */
  'OS-EXT-SRV-ATTR:hypervisor_hostname': z.guid().optional().catch(undefined),
  hostId: text,
  host_status: text,
  image: z.union([z.object({ id: text }), z.string()]).nullish(),
  flavor: flavorSchema.nullish().catch(undefined),
  locked: flag.catch(undefined),
  /** Unset if it has never run. */
  'OS-SRV-USG:launched_at': text.catch(undefined),
  'os-extended-volumes:volumes_attached': z
    .array(z.object({ id: z.string() }))
    .nullish()
    .catch(undefined),
  /** The networks that it has a port on. */
  addresses: z.unknown().transform(networksIn).optional(),
  metadata: z.record(z.string(), z.unknown()).transform(keptOf).nullish(),
  tags: z.array(z.string()).transform(safeTags).nullish().catch(undefined),
  /** A malformed fault is dropped, so that the server's ERROR status is still seen. */
  fault: z.object({ message: z.string(), created: text }).nullish().catch(undefined),
  stop: stopSchema.optional().catch(undefined),
});
export type Server = z.infer<typeof serverSchema>;

/** What `include` and `exclude` are compared with. */
export const namesOf = (server: Server): string[] => [
  server.name ?? '',
  `zone:${server['OS-EXT-AZ:availability_zone'] ?? ''}`,
  `project:${server.tenant_id ?? ''}`,
];

/**
 * Whether it has a whole Ironic node. Its `host` is then a compute service that many nodes share, and that nothing
 * runs on. An administrator sees the node's UUID as its hypervisor, and others a flavor that takes no share of a host.
 */
export const isBareMetal = (server: Server): boolean =>
  Boolean(server['OS-EXT-SRV-ATTR:hypervisor_hostname']) ||
  server.flavor?.extra_specs?.['resources:MEMORY_MB'] === '0';

/** All that Nova gives of a server whose cell is down. */
export const isStub = ({ status, name }: Server): boolean => status === 'UNKNOWN' && !name;

/** One of Nova's or Cinder's services, or one of Neutron's agents in the same terms. Cinder's have no id. */
export const serviceSchema = z.object({
  id: z.string().or(z.number()).nullish(),
  binary: z.string(),
  host: z.string(),
  zone: text,
  status: z.string(),
  state: text,
  forced_down: flag,
  disabled_reason: text,
});
export type Service = z.infer<typeof serviceSchema>;

/** Without `services` the list could not be read. `error` is set if it could be before. */
const serviceListSchema = z.object({
  services: z.array(lenient(serviceSchema)).optional(),
  ...faultKeys,
});
export type ServiceList = z.infer<typeof serviceListSchema>;

export const APIS = ['nova', 'neutron', 'cinder'] as const;
export type Api = (typeof APIS)[number];

export const LIST_NAMES: Record<Api, string> = {
  nova: "Nova's services",
  neutron: "Neutron's agents",
  cinder: "Cinder's services",
};

export const dataSchema = z.object({
  servers: z.array(lenient(serverSchema, 'id')),
  allProjects: flag,
  region: text,
  /** The project of the login. */
  project: z.object({ id: z.string(), name: text }).nullish(),
  /** A list that the account may not see is left out. */
  controlPlane: z.partialRecord(z.enum(APIS), serviceListSchema).optional(),
  /** The ids of servers that are up, and whose orchestrator has long been waiting for its agent. */
  awaited: z.array(z.string()).optional(),
  probes: answersSchema(KINDS),
});
export type Data = z.infer<typeof dataSchema>;
