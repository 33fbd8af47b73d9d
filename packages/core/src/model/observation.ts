import { z } from 'zod';
import { instantSchema } from '../util/time.ts';
import { PHASES } from './phase.ts';
import { constraintsSchema, refusalSchema } from './refusal.ts';

const strings = z.array(z.string());

/** What records can have in common, besides the zone, hypervisor or node that they stand on. */
export const TRAITS = ['rack', 'subnet', 'flavor', 'version'] as const;

/** What a record says whatever its role. `parent`, `host` and `scope` are ids of the same source's records. */
const common = z.object({
  id: z.string().min(1).max(1000),
  /** The vendor's noun for it, such as `unit`. Rules go by `role`, except to tell a zone from a hypervisor. */
  kind: z.string().min(1).max(63),
  name: z.string(),
  /** What the vendor's own commands call it. */
  ref: z.string().optional(),
  /** What it is a part of. */
  parent: z.string().optional(),
  /** The machine or hypervisor that it runs on. */
  host: z.string().optional(),
  /** Its model or namespace. If that cannot be read, neither can this record. */
  scope: z.string().optional(),
  /** Rises from one sibling to the next: a workload's rollouts, replicas and runs. */
  order: z.number().optional(),

  /** What its owner wants of it. Unset where any state will do. `stopped` also stands for paused or set aside. */
  wanted: z.enum(['up', 'done', 'stopped', 'gone']).optional(),
  phase: z.enum(PHASES),
  /** Why it is `waiting`: for its own work, or for a person. Unset if it waits for another workload or the like. */
  waitsFor: z.enum(['itself', 'a person']).optional(),
  status: z.string(),
  message: z.string().optional(),
  /** How far it has come. Retries give the same stage. */
  stage: z.string().optional(),
  /** The present stage has stalled if it takes no step for this many milliseconds. */
  stallsAfter: z.number().optional(),
  /** When this status and stage began, if the vendor reliably says. */
  since: instantSchema.optional(),
  /**
   * Why it does not do its work, whatever its phase: a check that fails, say. With `unlessAlways`, that counts
   * only once it has been seen to work. A node that never had Docker is not broken for lacking it.
   */
  flaw: z.object({ text: z.string(), unlessAlways: z.boolean().optional() }).optional(),
  /** It has failed, and nothing will try again. */
  final: z.boolean().optional(),
  /** It is tried again, and has failed alike three times or cannot work until somebody acts. `wait` gives up. */
  inVain: z.boolean().optional(),

  /**
   * The first error of this attempt that names a cause, as a deadline or "started" does not. An alert goes on
   * quoting it after the vendor has forgotten it.
   */
  error: z.string().optional(),
  /**
   * Why it is not well, as a closer look showed. `text` leads its alert's cause. Troubles with the same `shared.key`
   * are one incident, and those with different keys are not. So a key must not rest on a probe of this one record:
   * of 5,000 like failures only a few get theirs at a poll, and the rest would be a second incident. A key
   * that is a record's id, such as a dead rack's, puts the trouble in that record's incident.
   */
  diagnosis: z
    .object({
      text: z.string(),
      shared: z.object({ key: z.string(), title: z.string() }).optional(),
    })
    .optional(),
  /** The log that would tell why it is not well. It has a `text` only for a source with `quoteLogs`. */
  log: z
    .object({ name: z.string(), text: z.string().optional(), withheld: z.boolean().optional() })
    .optional(),

  labels: z.record(z.string(), z.string()).optional(),
  /** Only the record's own vendor reads this. */
  detail: z.record(z.string(), z.string().or(z.number()).or(z.boolean()).optional()).optional(),
});

const inRole = <Name extends string, Shape extends z.ZodRawShape>(role: Name, shape: Shape) =>
  z.object({ ...common.shape, role: z.literal(role), ...shape });

const hardware = z
  .object({
    cores: z.number(),
    memoryMiB: z.number(),
    arch: z.string(),
    tags: strings,
    zone: z.string(),
    pool: z.string(),
  })
  .partial();

/** Our own record of whether a source can be read. */
const source = inRole('source', {
  /** What to check, if it cannot. */
  hint: z.string().optional(),
});

/** A model, a namespace or a cluster. */
const scope = inRole('scope', {
  /** The id with which providers mark the instances that they hold for it. */
  uuid: z.string().optional(),
  /** The `system` of the provider that makes its machines, if the orchestrator says. */
  provider: z.string().optional(),
  /** Some of its machines could not be understood. */
  partial: z.boolean().optional(),
});

/** A failure domain, whose machines can be lost all at once. Its kind is `zone` or `hypervisor`. */
const domain = inRole('domain', {
  hostname: z.string().optional(),
  zone: z.string().optional(),
  hardware: hardware.optional(),
});

/** A part of the control plane, such as a scheduler, a rack's DHCP or a node's driver. */
const component = inRole('component', {
  /**
   * Set while it is down and nothing else does its work. The source's machines then stick in the phases of `holdsUp`.
   * With `mutesHosts`, its hypervisors cannot report.
   */
  outage: z
    .object({ holdsUp: z.array(z.enum(PHASES)), mutesHosts: z.boolean().optional() })
    .optional(),
});

/**
 * From the ground up. One box can be a provider's bare-metal node, the server that a cloud made on it, the
 * node of a scheduler that runs there, and the sender of heartbeats.
 */
export const LAYERS = ['hardware', 'instance', 'node', 'agent'] as const;

const machine = inRole('machine', {
  layer: z.enum(LAYERS),
  /** Its provider's id for it, and other ids that it has in other layers. Records that share one are linked. */
  instanceId: z.string().optional(),
  aliases: strings.optional(),
  /** In lower case, with its domain if that is known. */
  hostname: z.string().optional(),
  /** The id of its zone's record. A source's only zone has none. */
  zone: z.string().optional(),
  hardware: hardware.optional(),
  image: z.string().optional(),
  traits: z.partialRecord(z.enum(TRAITS), z.string().optional()).optional(),
  /** `message` is only a warning, which has displaced the last step. The fold keeps the earlier message and stage. */
  masked: z.boolean().optional(),
  refusal: refusalSchema.optional(),

  /** An orchestrator's agent, where `phase` does not tell. It is `awaited` once the instance is up. */
  agent: z.enum(['awaited', 'connected', 'disconnected']).optional(),
  /** What the orchestrator asked its provider for. */
  constraints: constraintsSchema.optional(),
  /** It is given no new work, as during and after a drain. */
  cordoned: z.boolean().optional(),
  /** The orchestrator itself runs on it. */
  controller: z.boolean().optional(),

  /** Whom a provider holds it for: `scope` is a scope's `uuid`, and `machine` the orchestrator's name for it. */
  owner: z
    .object({
      user: z.string(),
      controller: z.string(),
      scope: z.string(),
      scopeName: z.string(),
      machine: z.string(),
    })
    .partial()
    .optional(),
  /** The provider has taken it back from whoever had it. */
  released: z.boolean().optional(),
  /** The provider's ids for its last few failures, so that one which came and went between two polls counts too. */
  recentFailures: z.array(z.number()).optional(),
  /** Its BMC does not answer, or says that a machine in use is off. A BMC can be wrong. */
  bmc: z.object({ state: z.enum(['unreachable', 'off']), error: z.string().optional() }).optional(),

  /** From its last heartbeat. */
  bootId: z.string().optional(),
  checks: z.record(z.string(), z.string()).optional(),
});

/** Replicas that are alike. `placed` counts those that exist, and `wanted` is unset if it is not known. */
const groupSchema = z.object({
  name: z.string(),
  wanted: z.number().optional(),
  placed: z.number(),
  working: z.number(),
  /** The fold sets this once the group has had a working replica. */
  cameUp: z.boolean().optional(),
});
export type Group = z.infer<typeof groupSchema>;

/**
 * For what one orchestrator runs on another, as a unit in a pod. Records with the same identity are one subject,
 * which the `permanent` one leads.
 */
const identity = z.string().optional();

/** An application or a job. One whose parent is a workload is one run of that, as on a schedule. */
const workload = inRole('workload', {
  identity,
  /** Its replicas are `permanent`. */
  permanent: z.boolean().optional(),
  /** Unset if it asks for no number of replicas that should keep running. */
  groups: z.array(groupSchema).optional(),
  /** It wants a replica on each node that fits it, so a drain or an update may leave it none for a while. */
  onEveryNode: z.boolean().optional(),
  /** The vendor shows that it has worked before. The fold remembers that too. */
  cameUp: z.boolean().optional(),
  /** A new version has been asked for, and has yet to reach it. */
  updating: z.boolean().optional(),
  /** Some of its replicas could not be understood. */
  partial: z.boolean().optional(),
  /**
   * Why it cannot be placed, in words that others may share, and the machines that it is pinned to. Of the machines
   * that take no work, `wouldFit` has those that are shown to fit it, and `mayFit` those that there is reason to try.
   */
  blockage: z
    .object({
      reason: z.string(),
      pinnedTo: strings.optional(),
      wouldFit: strings.optional(),
      mayFit: strings.optional(),
    })
    .optional(),
  /** It is `finished` without having done its work, as when that was stopped. Nobody is paged for that, but `wait` fails. */
  cutShort: z.string().optional(),
  /** It runs nothing itself, and only launches runs, on a schedule or on request. */
  launcher: z.boolean().optional(),
  /** By the vendor's clock: the last launch that should have happened by now, and the last that is listed. */
  launches: z.object({ dueAt: z.number().optional(), lastAt: z.number().optional() }).optional(),
  /** For a run: the milliseconds from its launch until the next is due. */
  period: z.number().optional(),
  /** The workloads that it is related to, and those of them that provide for it. */
  related: strings.optional(),
  requires: strings.optional(),
});

/** The deployment of one version of its parent workload. */
const rollout = inRole('rollout', {
  groups: z.array(groupSchema),
  /** Its canaries are healthy, and it should promote them by itself. */
  promotable: z.boolean().optional(),
  /** What came after a failed rollout: the vendor's own rollback, or a version that somebody submitted. */
  followedBy: z.enum(['a rollback', 'a new version']).optional(),
});

/** A unit, an allocation or a pod. */
const replica = inRole('replica', {
  identity,
  /** It is repaired in place, like a unit, and so has alerts of its own. One that gets replaced shares its workload's. */
  permanent: z.boolean().optional(),
  /** The same for siblings that run the same version of the same group. */
  version: z.string().optional(),
  /** It is of an older version than is wanted. */
  updating: z.boolean().optional(),
  /** The hook or task that failed. With `running`, one that is running and has yet to show that it works. */
  attempt: z
    .object({
      kind: z.string(),
      name: z.string(),
      running: z.boolean().optional(),
      /** Set for a step that should end, such as a hook. It is by the vendor's clock, so it only tells runs apart. */
      startedAt: z.number().optional(),
    })
    .optional(),
  restarts: z.number().optional(),
  /** While it is being removed after its workload: what that was called. A teardown of that one is not over yet. */
  outlives: z.string().optional(),
});

/** A volume, a port or a relation, which its parent needs. */
const attachment = inRole('attachment', {});

/** The order matters: rules run on the roles in this order, since trouble in one can explain trouble in the later ones. */
export const OBSERVATIONS = {
  source,
  domain,
  scope,
  component,
  machine,
  workload,
  rollout,
  replica,
  attachment,
};
export type Role = keyof typeof OBSERVATIONS;
export const ROLES = Object.keys(OBSERVATIONS) as [Role, ...Role[]];

/** What one witness says of one thing, in terms common to all vendors. */
export type Observation<R extends Role = Role> = z.infer<(typeof OBSERVATIONS)[R]>;

/** The part of an observation that says how the thing is, and not which it is. */
export type Condition<R extends Role> = Omit<Observation<R>, 'id' | 'role' | 'kind' | 'name'>;
