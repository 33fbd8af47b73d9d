import { z } from 'zod';
import { instantSchema } from '../util/time.ts';
import { PHASES } from './phase.ts';

export const witnessSchema = z.enum(['orchestrator', 'provider', 'agent']);
export type Witness = z.infer<typeof witnessSchema>;

/** From the top down: a kind depends only on those before it, or on its own. */
export const KINDS = [
  'source',
  'zone',
  'hypervisor',
  'cluster',
  'model',
  'namespace',
  'application',
  'machine',
  'container',
  'unit',
  'job',
  'deployment',
  'allocation',
] as const;
export type Kind = (typeof KINDS)[number];

const strings = z.array(z.string());

const constraintsSchema = z.object({
  cores: z.number().optional(),
  memoryMiB: z.number().optional(),
  arch: z.string().optional(),
  tags: strings.optional(),
  notTags: strings.optional(),
  zones: strings.optional(),
  /** The zone of the last attempt, which the orchestrator may have chosen by itself. */
  triedZone: z.string().optional(),
  notZones: strings.optional(),
  pool: z.string().optional(),
  notPools: strings.optional(),
  hostname: z.string().optional(),
  instanceId: z.string().optional(),
  /** Constraints that filter too, but which we cannot test: storage, networks. */
  untested: strings.optional(),
});
export type Constraints = z.infer<typeof constraintsSchema>;

/** Why a provider would not give an orchestrator its machine. */
const refusalSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('constraints'), constraints: constraintsSchema }),
  z.object({
    type: z.literal('image'),
    image: z.string().optional(),
    /** What is missing, if not the whole image. `available` then lists others of its kind. */
    lacks: z
      .object({ part: z.enum(['kernel', 'architecture']), name: z.string().optional() })
      .optional(),
    available: strings,
  }),
  z.object({ type: z.enum(['fault', 'quota', 'floating-ip']), text: z.string() }),
]);
export type Refusal = z.infer<typeof refusalSchema>;

/** What one witness says of one thing, in terms common to all vendors. */
export const observationSchema = z.object({
  id: z.string().min(1).max(1000),
  kind: z.enum(KINDS),
  name: z.string(),
  /** What the vendor's own commands call it. */
  ref: z.string().optional(),
  parent: z.string().optional(),
  /** The machine that a unit or an allocation runs on. */
  host: z.string().optional(),
  /** The records of the hypervisor and the zone that a machine is in. A source's only zone has none. */
  hypervisor: z.string().optional(),
  zone: z.string().optional(),
  /** The applications that an application is related to, and those of them that provide for it. */
  related: strings.optional(),
  requires: strings.optional(),
  /** The model or namespace that it is read with. */
  scope: z.string().optional(),

  phase: z.enum(PHASES),
  status: z.string(),
  message: z.string().optional(),
  /** How far it has come. Retries give the same stage. */
  stage: z.string().optional(),
  /** A later event, such as a warning, hides the message and stage. Those already known still hold. */
  masked: z.boolean().optional(),
  /** When this status and stage began, if the vendor reliably says. */
  since: instantSchema.optional(),
  /** What failed, or is being tried: a hook, a task group. */
  attempt: z.string().optional(),
  /** When the vendor says that `attempt` began to run. It only tells one run from the next. */
  attemptStamp: z.number().optional(),
  /** `attempt` is running again, and has not yet shown that it works. */
  retrying: z.boolean().optional(),
  /** The same for a job's allocations that run the same version of the same thing. */
  workload: z.string().optional(),
  /** The task whose log is worth reading, or a unit's pod. */
  task: z.string().optional(),
  /** How often the task that keeps failing has been restarted. */
  restarts: z.number().optional(),
  /** It is waiting for work of its own to end, and not for another application. */
  busy: z.boolean().optional(),
  /** For a run of a periodic job: the milliseconds from its launch until the next is due. */
  period: z.number().optional(),
  /** Some of a model's machines, or of a job's allocations, could not be understood. */
  partial: z.boolean().optional(),

  /** The provider's id for a machine. For a model, its UUID. */
  instanceId: z.string().optional(),
  /** In lower case, with its domain if that is known. */
  hostname: z.string().optional(),
  /** An orchestrator's belief that the instance is up, ahead of its agent. */
  instanceUp: z.boolean().optional(),
  /** A machine's agent has been connected, or a service has served. The fold remembers that. */
  cameUp: z.boolean().optional(),
  /** A failed machine's agent is not connected. */
  disconnected: z.boolean().optional(),
  /** A node that is given no new work, as during and after a drain. */
  cordoned: z.boolean().optional(),
  /** It runs on Kubernetes. */
  inPods: z.boolean().optional(),
  wants: constraintsSchema.optional(),
  refusal: refusalSchema.optional(),
  image: z.string().optional(),
  /** Belongs to the orchestrator itself. */
  controller: z.boolean().optional(),

  /** Whom a provider holds the instance for. `machine` is `model name/number`. */
  owner: z
    .object({
      user: z.string().optional(),
      controller: z.string().optional(),
      model: z.string().optional(),
      machine: z.string().optional(),
    })
    .optional(),
  /** The provider has taken it back from whoever had it. */
  released: z.boolean().optional(),
  /** Somebody has locked it against changes. */
  locked: z.boolean().optional(),
  /** The present operation takes many hours when all is well. */
  lengthy: z.boolean().optional(),
  /** The present operation has stalled if it takes no step for this many milliseconds. */
  stallsAfter: z.number().optional(),
  /** Its BMC does not answer, or says that a machine in use is off. A BMC can be wrong. */
  bmc: z.object({ state: z.enum(['unreachable', 'off']), error: z.string().optional() }).optional(),
  /** The hypervisor under it is not reporting. */
  hostDown: z.boolean().optional(),
  hardware: z
    .object({
      cores: z.number().optional(),
      memoryMiB: z.number().optional(),
      arch: z.string().optional(),
      tags: strings.optional(),
      zone: z.string().optional(),
      pool: z.string().optional(),
    })
    .optional(),

  replicas: z.object({ wanted: z.number(), placed: z.number(), healthy: z.number() }).optional(),
  /** For a service: how many replicas work now, and of how many, if that is known. */
  serving: z.object({ working: z.number(), wanted: z.number().optional() }).optional(),
  /** A job that wants a replica on each node that fits it, and so no set number. */
  onEveryNode: z.boolean().optional(),
  /** A blocked job fits a node that has no room for it. */
  lacksRoom: z.boolean().optional(),
  /** A deployment's canaries are healthy, and it should promote them by itself. */
  promotable: z.boolean().optional(),
  /** A new version has been asked for, and has yet to reach it. */
  updating: z.boolean().optional(),
  /** Somebody has submitted another version since this failed deployment. A rollback does not count. */
  superseded: z.boolean().optional(),
  /** Rises from one sibling to the next: deployments, allocations, runs of a job. */
  order: z.number().optional(),

  /** For a source that cannot be read: what to check. */
  hint: z.string().optional(),

  bootId: z.string().optional(),
  checks: z.record(z.string(), z.string()).optional(),
});
export type Observation = z.infer<typeof observationSchema>;

/** An observation, with what the projection knows around it. */
export const resourceSchema = observationSchema.extend({
  source: z.string(),
  /** Its source's `type` in the configuration, or `heartbeat`. */
  system: z.string(),
  witness: witnessSchema,
  /** When this status and stage began: the vendor's word, or else our first sight of it. */
  since: z.number(),
  /** Shared by the records that are one thing to an engineer, and so have one alert. */
  subject: z.string(),
  /** Since when a service has had fewer working replicas than it wants, and since when none. */
  shortSince: z.number().optional(),
  downSince: z.number().optional(),
  /** When a zone or hypervisor was first listed. */
  firstSeen: z.number().optional(),
  /** Its source no longer lists it. */
  unlisted: z.boolean().optional(),
});
export type Resource = z.infer<typeof resourceSchema>;

export const resourceId = (source: string, kind: Kind, key = ''): string =>
  key === '' ? `${source}/${kind}` : `${source}/${kind}/${key}`;

/** Anything else would come back with the next poll. */
export const isForgettable = (resource: Pick<Resource, 'kind' | 'witness' | 'unlisted'>): boolean =>
  resource.kind !== 'source' && (resource.witness === 'agent' || resource.unlisted === true);

export const isMachine = ({ kind }: Pick<Observation, 'kind'>): boolean =>
  kind === 'machine' || kind === 'container';

/** A zone or a hypervisor, whose machines can be lost all at once. */
export const isFailureDomain = ({ kind }: Pick<Observation, 'kind'>): boolean =>
  kind === 'zone' || kind === 'hypervisor';
