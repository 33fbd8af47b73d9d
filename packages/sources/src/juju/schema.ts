import { MINUTE } from '@stallwatch/core';
import { z } from 'zod';
import { answersSchema } from '../probes.ts';
import { faultKeys, flag, idempotent, lenient, number, text, type Malformed } from '../wire.ts';

const statusSchema = z.object({
  status: z.string(),
  info: text,
  since: text,
  version: text,
  life: text,
});
export type Status = z.infer<typeof statusSchema>;

/** Where Juju fails to look an agent up, its status is empty. */
const agentSchema = statusSchema.extend({ status: z.string().min(1) });

const byName = <T extends object>(schema: z.ZodType<T>) =>
  z.record(z.string(), lenient(schema)).nullish();

const baseSchema = z.object({ name: text, channel: text }).nullish();
const errorSchema = z.object({ message: text }).nullish().catch({});
/** The related applications, by endpoint. */
const relatedSchema = z
  .record(z.string(), z.array(z.string()).nullish())
  .nullish()
  .catch(undefined);

const machineFields = z.object({
  'agent-status': agentSchema,
  'instance-status': statusSchema.nullish(),
  'modification-status': z.object({ status: text, info: text }).nullish(),
  'instance-id': text,
  hostname: text,
  constraints: text,
  series: text,
  base: baseSchema,
  'has-vote': flag,
  'wants-vote': flag,
  jobs: z.array(z.string()).nullish(),
});
export type Machine = z.infer<typeof machineFields> & {
  containers?: Record<string, Machine | Malformed> | null;
};
const machineSchema: z.ZodType<Machine> = machineFields.extend({
  containers: z.lazy(() => byName(machineSchema)).optional(),
});

const unitFields = z.object({
  'agent-status': agentSchema,
  'workload-status': statusSchema,
  machine: text,
  /** Set only while it differs from the application's, as after `juju refresh`. */
  charm: text,
  /** On Kubernetes, its pod. */
  'provider-id': text,
});
export type Unit = z.infer<typeof unitFields>;
const principalSchema = unitFields.extend({ subordinates: byName(unitFields) });

const applicationSchema = z.object({
  /** Set if Juju could not describe it, and then lists no units. */
  err: errorSchema,
  charm: text.catch(undefined),
  'charm-channel': text.catch(undefined),
  series: text.catch(undefined),
  base: baseSchema.catch(undefined),
  life: text,
  status: statusSchema.nullish(),
  /** On Kubernetes, the scale. */
  int: number,
  'subordinate-to': z.array(z.string()).nullish(),
  relations: relatedSchema,
  units: byName(principalSchema),
});
export type Application = z.infer<typeof applicationSchema>;

const relationSchema = z.object({
  id: number,
  key: text,
  scope: text,
  endpoints: z.array(z.object({ application: z.string(), name: text, role: text })),
  status: statusSchema.pick({ status: true, info: true, since: true }).nullish(),
});
export type Relation = z.infer<typeof relationSchema>;

const offerSchema = z.object({
  err: errorSchema,
  'offer-url': text,
  life: text,
  status: z.object({ status: text, info: text }).nullish(),
  relations: relatedSchema,
});
export type Offer = z.infer<typeof offerSchema>;

const storageSchema = z.object({
  'storage-tag': z.string(),
  'owner-tag': text,
  status: z.object({ status: z.string(), info: text }),
});
export type Storage = z.infer<typeof storageSchema>;

const historySchema = z.array(z.object({ status: z.string(), info: text, kind: text }));
export type History = z.infer<typeof historySchema>;

export const PROBES = {
  /** By the model's UUID. From Juju 3.3, `FullStatus` has it instead. */
  storage: { schema: z.array(storageSchema), most: 4, maxAge: 2 * MINUTE },
  /** A unit's last statuses, oldest first, by `UUID/unit`. */
  history: { schema: historySchema },
};

const fullStatusSchema = z.object({
  model: z.object({ name: text }),
  machines: byName(machineSchema),
  applications: byName(applicationSchema),
  'remote-applications': byName(offerSchema).catch(undefined),
  storage: z.array(storageSchema).nullish().catch(undefined),
  relations: z.array(lenient(relationSchema, 'key')).nullish().catch(undefined),
});
export type FullStatus = z.infer<typeof fullStatusSchema>;

/**
 * Most of a reply is of no use to us. The client drops that as each arrives, which keeps a whole controller's from
 * being in memory at once.
 */
export const replySchema = idempotent(lenient(fullStatusSchema));

export const summarySchema = z.object({
  name: z.string(),
  /** Saved output has none, and names its controller instead. */
  uuid: text,
  controller: text,
  'controller-uuid': text,
  'is-controller': flag,
  'provider-type': text,
  type: text,
  'cloud-tag': text,
  'cloud-region': text,
  'owner-tag': text,
  qualifier: text,
  life: text,
  status: statusSchema.nullish(),
});
export type Summary = z.infer<typeof summarySchema>;

export const dataSchema = z.object({
  models: z.array(
    lenient(
      z.object({
        summary: lenient(summarySchema, 'uuid'),
        status: replySchema.optional(),
        ...faultKeys,
        storageFailed: flag,
        /** In saved output: units may have been left out. */
        excerpt: flag,
        /** In saved output: the parts of which Juju gave only an error. */
        faults: z.array(z.object({ name: z.string(), error: z.string() })).optional(),
      }),
    ),
  ),
  superuser: flag,
  probes: answersSchema(PROBES),
  /** Its name in Juju's client. */
  controller: text,
  /** Set if `models` follows an earlier list, which is too old to go unmentioned. */
  staleList: z.object({ error: z.string(), hint: text }).optional(),
});
export type Data = z.infer<typeof dataSchema>;
