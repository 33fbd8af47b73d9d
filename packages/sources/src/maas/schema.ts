import { MINUTE } from '@stallwatch/core';
import { z } from 'zod';
import { jujuTagsSchema } from '../juju/tags.ts';
import { safeLabels } from '../labels.ts';
import { answersSchema, type ProbeKind } from '../probes.ts';
import { flag, isMalformed, lenient, number, text } from '../wire.ts';

const named = z.object({ name: z.string() }).nullish();

/** People write these, so any may be a secret. Juju's own marks are in `owner_data` already. */
const annotationsSchema = z
  .record(z.string(), z.unknown())
  .transform((all) =>
    safeLabels(Object.fromEntries(Object.entries(all).filter(([key]) => !key.startsWith('juju-')))),
  );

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

/** MAAS takes an address for a link in the mode `auto` as a deployment begins. */
const linksSchema = z
  .array(z.object({ mode: text, subnet: z.object({ id: number, cidr: z.string() }).nullish() }))
  .nullish();
export type Links = z.infer<typeof linksSchema>;

const bootInterfaceSchema = z.object({
  vlan: vlanSchema
    .extend({ fabric_id: number, vid: number, relay_vlan: vlanSchema.nullish() })
    .nullish(),
  links: linksSchema,
});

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
  boot_interface: bootInterfaceSchema.nullish().catch(undefined),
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

export const resourcesSchema = z.array(lenient(z.object({ id: number, name: z.string() })));

/** A rack controller that is down, with no other to boot the machines of a VLAN. */
const rackFaultSchema = z.object({ id: z.string(), name: z.string(), fault: z.string() });
export type RackFault = z.infer<typeof rackFaultSchema>;

/** What the events of a failed attempt say. Recordings of 0.2 have only `firstError` and `scripts`. */
const failureSchema = z.object({
  /** The id of the event by which it failed. */
  eventId: number,
  /** The description and the type of the first ERROR event that no progress followed. */
  firstError: text,
  firstErrorType: text,
  /** The furthest step that it took. */
  lastStep: text,
  installerRan: flag,
  /** curtin's words for the stage in which it failed. */
  installerStage: text,
  scripts: z.array(z.string()).nullish(),
  /** As it was when the machine failed: null if its racks were well, and unset if we were not watching. */
  rackFault: rackFaultSchema.nullish(),
});
export type Failure = z.infer<typeof failureSchema>;

export const RESULTS_PRIVILEGE =
  'Only a machine’s owner and administrators may read its script results and logs. An administrator’s key would add them to the alerts on machines that have no owner.';

export const PROBES = {
  /** By system id, for `wait`, which does not read all racks. */
  rack: { schema: rackSchema, maxAge: 2 * MINUTE },
  /** By system id: the links of all a machine's interfaces. */
  interfaces: { schema: z.array(z.object({ links: linksSchema })) },
  /** By id. */
  subnet: { schema: z.object({ num_available: z.number() }), maxAge: 5 * MINUTE },
  /** By the id of the boot resource. One that was complete is not asked about again. */
  image: { schema: z.object({ complete: z.boolean() }), maxAge: 2 * MINUTE, most: 3 },
  /** By system id: the scripts that failed. */
  scripts: {
    schema: z.array(z.object({ name: z.string(), status: z.string(), exit: number, disk: text })),
    privilege: RESULTS_PRIVILEGE,
  },
  /** By system id: the last lines of its installation log, or of the output of the script that failed. */
  log: { schema: z.string(), privilege: RESULTS_PRIVILEGE, most: 5 },
} satisfies Record<string, ProbeKind>;

export const dataSchema = z.object({
  machines: z.array(listedSchema),
  bootResources: resourcesSchema.nullish(),
  /** System ids by model UUID. */
  agentNames: z.record(z.string(), z.array(z.string())).nullish(),
  /** When each machine's status began, from its events. */
  statusSince: z.record(z.string(), z.string()).nullish(),
  /** The last step of each machine that is on its way somewhere, from its events: `type - description`. */
  steps: z.record(z.string(), z.string()).nullish(),
  /** The system ids of those that took it in the last few minutes. */
  justMoved: z.array(z.string()).nullish(),
  /** Of a machine on its way, the first ERROR event that no progress has followed. */
  errors: z.record(z.string(), z.string()).nullish(),
  failures: z.record(z.string(), failureSchema).nullish(),
  /** By system id: the ids of the events by which a machine has lately failed. */
  failureEvents: z.record(z.string(), z.array(z.number())).nullish(),
  racks: z.array(lenient(rackSchema, 'system_id')).nullish(),
  /** The system ids of the racks that could not be read, and why, once that has lasted. */
  unreadRacks: z.array(z.string()).nullish(),
  racksError: text,
  /** Their host names as last read, by system id. */
  unreadRackNames: z.record(z.string(), z.string()).nullish(),
  /** Only those with DHCP, whether MAAS's or another's. */
  vlans: z.array(vlanSchema).nullish(),
  /** Machines that still exist, and that the key may no longer see. They are not in `machines`. */
  hidden: z.array(z.string()).nullish(),
  admin: flag,
  /** `machines` has only those that somebody waits for. */
  focused: flag,
  probes: answersSchema(PROBES),
});
export type Data = z.infer<typeof dataSchema>;
