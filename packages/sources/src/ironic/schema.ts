import { plain, truncate } from '@stallwatch/core';
import { z } from 'zod';
import { masked } from '../logText.ts';
import { answersSchema, type ProbeKind } from '../probes.ts';
import { faultKeys, flag, lenient, number, text } from '../wire.ts';

/** A lessee gets a sentence in place of the value, which is neither an error nor a lock. */
const shown = text.transform((value) => (value && /^\*\* .*Redacted/.test(value) ? null : value));

/** An error can quote an image's URL, with its password or signature. */
const errorText = shown.transform((value) => value && masked(plain(truncate(value, 1500))));

/** `{}` if there is none. Its arguments can hold passwords. */
const step = z.object({ step: text, abortable: flag }).nullish().catch(undefined);

/** A field is missing if the API's version is older than it, or a pasted table lacks it. Null means that there is none. */
export const nodeSchema = z.object({
  uuid: z.string().min(1),
  name: text,
  /** Version 1.1 says null for `available`. */
  provision_state: z.string().nullable(),
  target_provision_state: text,
  /** Each heartbeat of the agent moves it. */
  provision_updated_at: text,
  power_state: text,
  target_power_state: text,
  maintenance: flag,
  maintenance_reason: errorText.optional(),
  fault: text,
  last_error: errorText.optional(),
  health: text,
  retired: flag,
  reservation: shown.optional(),
  conductor: text,
  conductor_group: shown.optional(),
  clean_step: step,
  deploy_step: step,
  service_step: step,
  driver: text,
  driver_internal_info: z.object({ agent_last_heartbeat: text }).nullish().catch(undefined),
  instance_uuid: text,
  instance_info: z.object({ display_name: text, nova_host_id: text }).nullish().catch(undefined),
  allocation_uuid: text,
  resource_class: text,
  owner: text,
  lessee: text,
  shard: text,
});
export type Node = z.infer<typeof nodeSchema>;

export const conductorSchema = z.object({
  hostname: z.string().min(1),
  conductor_group: text,
  alive: z.boolean(),
});
export type Conductor = z.infer<typeof conductorSchema>;

export const KINDS = {
  /** The error with which a node came into its failed state. */
  history: {
    schema: z.object({ event: errorText }),
    privilege:
      'The policy `baremetal:node:history:get` would add the error of a failed node, once Ironic has cleared it.',
    most: 20,
  },
} satisfies Record<string, ProbeKind>;

export const dataSchema = z.object({
  nodes: z.array(lenient(nodeSchema, 'uuid')),
  /** Unset if the API is too old to list them, the account may not, or there is a `conductorsFault`. */
  conductors: z.array(lenient(conductorSchema, 'hostname')).nullish(),
  conductorsFault: z.object(faultKeys).optional(),
  /** The second part of the API's version. */
  version: number,
  /** By Ironic's clock. */
  now: number,
  region: text,
  /** Unset unless the login is to a project: whether that may list the conductors, as one that sees every node may. */
  projectSeesAll: flag,
  probes: answersSchema(KINDS),
});
export type Data = z.infer<typeof dataSchema>;

/** The versions of the API that brought each. */
export const SINCE = { conductors: 49, history: 78, children: 83 };
