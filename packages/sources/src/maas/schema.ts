import { z } from 'zod';
import { jujuTagsSchema } from '../juju/tags.ts';
import { safeLabels } from '../labels.ts';
import { flag, isMalformed, lenient, number, text } from '../wire.ts';

const named = z.object({ name: z.string() }).nullish();

/** People write these, so any may be a secret. Juju's own marks are in `owner_data` already. */
const annotationsSchema = z
  .record(z.string(), z.unknown())
  .transform((all) =>
    safeLabels(Object.fromEntries(Object.entries(all).filter(([key]) => !key.startsWith('juju-')))),
  );

export const machineSchema = z.object({
  system_id: z.string().min(1),
  hostname: z.string(),
  fqdn: text,
  /** 0 is a machine. Another means that it has become a controller, and has left `machines/`. */
  node_type: number,
  status: z.number(),
  status_name: text,
  status_message: text,
  error_description: text,
  /** API 1.0 reports most states as 6, and the real one here. */
  substatus: number,
  substatus_message: text,
  owner: text,
  locked: flag,
  owner_data: jujuTagsSchema.nullish(),
  workload_annotations: annotationsSchema.optional().catch(undefined),
  tag_names: z.array(z.string()).nullish(),
  zone: named,
  pool: named,
  /** The VM host. */
  pod: z.object({ id: z.number(), name: z.string() }).nullish().catch(undefined),
  cpu_count: number,
  memory: number,
  architecture: text,
  power_state: text,
  osystem: text,
  distro_series: text,
});
export type Machine = z.infer<typeof machineSchema>;

export const listedSchema = lenient(machineSchema, 'system_id');
export type Listed = z.infer<typeof listedSchema>;

/** Understood, and not a controller by now. */
export const isWellFormed = (one: Listed): one is Machine => !isMalformed(one) && !one.node_type;

export const parseMachine = (raw: unknown): Listed => listedSchema.parse(raw);

export const rackSchema = z.object({
  system_id: z.string().min(1),
  hostname: z.string(),
  service_set: z.array(z.object({ name: z.string(), status: z.string(), status_info: text })),
});
export type Rack = z.infer<typeof rackSchema>;

export const vlanSchema = z.object({
  name: text,
  fabric: text,
  dhcp_on: flag,
  /** The address of another DHCP server that MAAS has seen there. */
  external_dhcp: text,
  primary_rack: text,
  secondary_rack: text,
});
export type Vlan = z.infer<typeof vlanSchema>;

export const dataSchema = z.object({
  machines: z.array(listedSchema),
  bootResources: z.array(lenient(z.object({ name: z.string() }))).nullish(),
  /** System ids by model UUID. */
  agentNames: z.record(z.string(), z.array(z.string())).nullish(),
  /** When each machine's status began, from its events. */
  statusSince: z.record(z.string(), z.string()).nullish(),
  /** The last step of each machine that is on its way somewhere, from its events: `type - description`. */
  steps: z.record(z.string(), z.string()).nullish(),
  /** Of each failed machine: the first ERROR event of its attempt, and the scripts that failed. */
  failures: z
    .record(z.string(), z.object({ firstError: text, scripts: z.array(z.string()).nullish() }))
    .nullish(),
  /** By system id: the ids of the events by which a machine has lately failed. */
  failureEvents: z.record(z.string(), z.array(z.number())).nullish(),
  racks: z.array(lenient(rackSchema, 'system_id')).nullish(),
  /** The system ids of the racks that could not be read, and why, once that has lasted. */
  unreadRacks: z.array(z.string()).nullish(),
  racksError: text,
  /** Only those with DHCP, whether MAAS's or another's. */
  vlans: z.array(vlanSchema).nullish(),
  /** Machines that still exist, and that the key may no longer see. They are not in `machines`. */
  hidden: z.array(z.string()).nullish(),
  admin: flag,
  /** `machines` has only those that somebody waits for. */
  focused: flag,
});
export type Data = z.infer<typeof dataSchema>;
