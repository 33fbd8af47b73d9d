import { MINUTE } from '@stallwatch/core';
import { z } from 'zod';
import type { Answers, ProbeKind } from '../probes.ts';
import { flag, number, text } from '../wire.ts';
import { verdictSchema } from './verdictSchema.ts';

const AGAIN = 5 * MINUTE;

export const SEES_HOSTS =
  'The admin role (policies `os_compute_api:os-services:list`, `os_compute_api:os-hypervisors:list-detail` and `placement:resource_providers:list`) would add which hosts are disabled, down, full or too small when a build fails with “No valid host”.';

/** An administrator is also given each event's traceback, which is log text and is not kept. */
const actionSchema = z.object({
  action: z.string(),
  request_id: z.string(),
  user_id: text,
  events: z
    .array(z.object({ event: z.string(), result: text, finish_time: text, host: text }))
    .nullish(),
});
export type Action = z.infer<typeof actionSchema>;

/** Only an administrator sees the binding. */
const portSchema = z.object({
  id: z.string(),
  status: z.string(),
  admin_state_up: flag,
  'binding:vif_type': text,
  'binding:host_id': text,
});
export type Port = z.infer<typeof portSchema>;
export const PORT_FIELDS = Object.keys(portSchema.shape);

/** A limit of -1 is none. */
const limitsSchema = z.object({
  maxTotalInstances: z.number(),
  maxTotalCores: z.number(),
  maxTotalRAMSize: z.number(),
  totalInstancesUsed: z.number(),
  totalCoresUsed: z.number(),
  totalRAMUsed: z.number(),
});
export type Limits = z.infer<typeof limitsSchema>;

export const sizesSchema = z.array(
  z.object({ name: z.string(), vcpus: z.number(), ram: z.number() }),
);
export type Size = z.infer<typeof sizesSchema>[number];

/** A refusal holds for every server, and an access rule's costs a login each time. So each is `isAllOrNone`. */
export const KINDS = {
  /** By `lookKey`. It is never read again, since it is to tell how things were. `at` is by Nova's clock. */
  hosts: {
    schema: z.object({ verdict: verdictSchema, at: number }),
    isAllOrNone: true,
    privilege: SEES_HOSTS,
  },
  /** By project, as is `flavors`. A refused request leaves no record, so no trouble would prompt this. */
  limits: {
    schema: limitsSchema,
    maxAge: 0,
    isAllOrNone: true,
    privilege:
      "Leave to GET Nova's `/limits` would add a warning when the project's quota is full.",
  },
  flavors: {
    schema: sizesSchema,
    maxAge: 30 * MINUTE,
    isAllOrNone: true,
    privilege:
      "Leave to GET Nova's `/flavors/detail` would add a warning when the quota has no room for the smallest flavor.",
  },
  /** By server, as are `ports` and `console`. */
  action: {
    schema: actionSchema,
    maxAge: 3 * AGAIN,
    isAllOrNone: true,
    privilege:
      "The policies `os_compute_api:os-instance-actions:list` and `:show` would add the step at which a server's last action failed or hangs.",
  },
  ports: {
    schema: z.array(portSchema),
    maxAge: AGAIN,
    isAllOrNone: true,
    privilege: "Leave to GET Neutron's `/v2.0/ports` would add which port of a server is down.",
  },
  /** By volume. */
  volume: {
    schema: z.object({ status: z.string() }),
    maxAge: AGAIN,
    isAllOrNone: true,
    privilege: "Leave to GET Cinder's `/v3/*/volumes/*` would add which volume a server waits for.",
  },
  console: {
    schema: z.string(),
    most: 5,
    maxAge: AGAIN,
    isAllOrNone: true,
    privilege:
      "The member role (policy `os_compute_api:os-console-output`) would add the end of a server's console, which `quoteLogs` asks for.",
  },
} satisfies Record<string, ProbeKind>;

export type Probes = Answers<typeof KINDS>;
