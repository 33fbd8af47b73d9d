// What is kept of each probe's answer.
import { MINUTE } from '@stallwatch/core';
import type { Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import type { Answers } from '../../probes.ts';
import { flag, text } from '../../wire.ts';

export type Get = (
  path: string,
  query: Record<string, string>,
  signal: AbortSignal,
) => Promise<Reply>;

const strings = z.array(z.string());

/** In MHz and MB. */
const amountsSchema = z.object({ cpu: z.number(), memory: z.number(), disk: z.number() });
export type Amounts = z.infer<typeof amountsSchema>;

export const constraintSchema = z.object({
  LTarget: z.string(),
  Operand: z.string(),
  RTarget: z.string(),
});
export type Constraint = z.infer<typeof constraintSchema>;

export const volumeRequestSchema = z.object({
  Type: z.string(),
  Source: z.string(),
  ReadOnly: flag,
  PerAlloc: flag,
});

const groupNeedsSchema = z.object({
  /** With those of its job and its tasks. */
  constraints: z.array(constraintSchema),
  drivers: strings,
  volumes: z.array(volumeRequestSchema),
  ports: z.array(z.number()),
  asks: amountsSchema,
  /** It also needs something that is not judged here, such as a device or a CNI network. */
  needsMore: flag,
});
export type GroupNeeds = z.infer<typeof groupNeedsSchema>;

const needsSchema = z.object({
  datacenters: strings,
  pool: text,
  groups: z.record(z.string(), groupNeedsSchema),
});
export type Needs = z.infer<typeof needsSchema>;

const nodeFactsSchema = z.object({
  /** By the name that a constraint uses, as in `${meta.rack}`. Null for one that may be a secret. */
  values: z.record(z.string(), z.string().nullable()),
  hostVolumes: z.record(z.string(), z.object({ ReadOnly: flag })),
  /** Less what is reserved. */
  capacity: amountsSchema,
});
export type NodeFacts = z.infer<typeof nodeFactsSchema>;

const holder = z.object({ ID: z.string(), Namespace: z.string(), JobID: z.string() });

const tenantSchema = holder.extend({ takes: amountsSchema, ports: z.array(z.number()) });
export type Tenant = z.infer<typeof tenantSchema>;

export const claimSchema = holder.extend({
  Name: z.string(),
  NodeID: z.string(),
  ClientStatus: z.string(),
});

const volumeSchema = z.object({ writers: z.array(claimSchema), isShared: flag });
export type Volume = z.infer<typeof volumeSchema>;

const READ_LOGS =
  'With `read-logs` among the token’s namespace capabilities, alerts would quote the last lines of a task that fails.';

export const KINDS = {
  /** By `namespace/job`. */
  needs: { schema: needsSchema },
  /** By node. */
  nodes: { schema: nodeFactsSchema },
  /** By node: the allocations that take its resources. */
  tenants: { schema: z.array(tenantSchema) },
  /** CSI volumes, by `namespace/id`. A claim is released with no change to any list that we read. */
  volumes: { schema: volumeSchema, maxAge: MINUTE },
  /** By allocation. */
  logs: {
    schema: z.object({ task: z.string(), stream: z.string(), text: z.string() }),
    privilege: READ_LOGS,
  },
  /** Asks for no bytes of any log, so that `doctor` can tell of a missing right before a task fails. */
  logAccess: { schema: z.never(), privilege: READ_LOGS },
  /** By node. It is the one probe of a healthy cluster, so few are read at a poll. */
  meta: { schema: z.record(z.string(), z.string()), most: 2 },
};
export type Probes = Answers<typeof KINDS>;
