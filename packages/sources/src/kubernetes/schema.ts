// The fields that are kept. A pod's environment and commands, and all other annotations, are not among them.
import { compiled, SECOND } from '@stallwatch/core';
import { z } from 'zod';
import { answersSchema } from '../probes.ts';
import { flag, isObject, number, text } from '../wire.ts';
import { LIST_NAMES } from './lists.ts';

const list = <T extends z.ZodType>(item: T) => z.array(item).nullish();
const labels = z.record(z.string(), z.string()).nullish();
const quantities = z.record(z.string(), z.coerce.string()).nullish();

const annotations = z
  .object({
    'deployment.kubernetes.io/revision': text,
    'deprecated.daemonset.template.generation': text,
    'volume.kubernetes.io/storage-provisioner': text,
    'volume.beta.kubernetes.io/storage-provisioner': text,
    'model.juju.is/id': text,
    'juju.io/model': text,
  })
  .nullish();

const metadata = z.object({
  name: z.string().min(1),
  uid: text,
  generation: number,
  creationTimestamp: text,
  deletionTimestamp: text,
  finalizers: list(z.string()),
  labels,
  annotations,
  ownerReferences: list(z.object({ kind: z.string(), name: z.string(), controller: flag })),
});
const inNamespace = metadata.extend({ namespace: z.string().min(1) });
export type Metadata = z.infer<typeof metadata> & { namespace?: string };

const condition = z.object({
  type: z.string(),
  status: z.string(),
  reason: text,
  message: text,
  lastTransitionTime: text,
});
export type StatusCondition = z.infer<typeof condition>;
const conditions = list(condition);

const requirement = z.object({ key: z.string(), operator: z.string(), values: list(z.string()) });
export type Requirement = z.infer<typeof requirement>;
const selector = z.object({ matchLabels: labels, matchExpressions: list(requirement) }).nullish();

const taint = z.object({ key: z.string(), value: text, effect: z.string(), timeAdded: text });
export type Taint = z.infer<typeof taint>;

const node = z.object({
  metadata,
  spec: z.object({ providerID: text, unschedulable: flag, taints: list(taint) }).nullish(),
  status: z
    .object({
      conditions,
      allocatable: quantities,
      nodeInfo: z.object({ kubeletVersion: text }).nullish(),
    })
    .nullish(),
});

const namespace = z.object({
  metadata,
  status: z.object({ phase: text, conditions }).nullish(),
});

const container = z.object({
  name: z.string(),
  image: text,
  /** `Always` makes an init container a sidecar. */
  restartPolicy: text,
  resources: z.object({ requests: quantities, limits: quantities }).nullish(),
  readinessProbe: z.object({ initialDelaySeconds: number }).nullish(),
  startupProbe: z
    .object({ initialDelaySeconds: number, periodSeconds: number, failureThreshold: number })
    .nullish(),
});
export type Container = z.infer<typeof container>;

const ending = z.object({
  exitCode: z.number(),
  reason: text,
  message: text,
  startedAt: text,
  finishedAt: text,
});
export type Ending = z.infer<typeof ending>;

const containerStatus = z.object({
  name: z.string(),
  ready: flag,
  started: flag,
  restartCount: number,
  state: z
    .object({
      waiting: z.object({ reason: text, message: text }).nullish(),
      running: z.object({ startedAt: text }).nullish(),
      terminated: ending.nullish(),
    })
    .nullish(),
  lastState: z.object({ terminated: ending.nullish() }).nullish(),
});
export type ContainerStatus = z.infer<typeof containerStatus>;

const nodeTerm = z.object({ matchExpressions: list(requirement), matchFields: list(requirement) });
const requiredNodes = z.object({ nodeSelectorTerms: list(nodeTerm) }).nullish();

const pod = z.object({
  metadata: inNamespace,
  spec: z.object({
    nodeName: text,
    restartPolicy: text,
    schedulerName: text,
    containers: list(container),
    initContainers: list(container),
    volumes: z
      .array(z.object({ persistentVolumeClaim: z.object({ claimName: z.string() }).nullish() }))
      .transform((all) => all.filter((one) => one.persistentVolumeClaim))
      .nullish(),
    nodeSelector: labels,
    affinity: z
      .object({
        nodeAffinity: z
          .object({ requiredDuringSchedulingIgnoredDuringExecution: requiredNodes })
          .nullish(),
      })
      .nullish(),
    tolerations: list(z.object({ key: text, operator: text, value: text, effect: text })),
  }),
  status: z.object({
    phase: z.string(),
    reason: text,
    message: text,
    startTime: text,
    conditions,
    containerStatuses: list(containerStatus),
    initContainerStatuses: list(containerStatus),
  }),
});

const replicaCounts = z.object({
  observedGeneration: number,
  replicas: number,
  updatedReplicas: number,
  readyReplicas: number,
  availableReplicas: number,
  conditions,
});
const replicated = z.object({ replicas: number, selector });

const deployment = z.object({
  metadata: inNamespace,
  spec: replicated.extend({ paused: flag }),
  status: replicaCounts.nullish(),
});

const replicaSet = z.object({
  metadata: inNamespace,
  spec: z.object({ replicas: number }),
  status: replicaCounts.nullish(),
});

const updateStrategy = z
  .object({ type: text, rollingUpdate: z.object({ partition: number }).nullish() })
  .nullish();

const statefulSet = z.object({
  metadata: inNamespace,
  spec: replicated.extend({ updateStrategy, podManagementPolicy: text }),
  status: replicaCounts.extend({ currentRevision: text, updateRevision: text }).nullish(),
});

const daemonSet = z.object({
  metadata: inNamespace,
  spec: z.object({ selector, updateStrategy }),
  status: z
    .object({
      observedGeneration: number,
      desiredNumberScheduled: number,
      currentNumberScheduled: number,
      updatedNumberScheduled: number,
      numberReady: number,
    })
    .nullish(),
});

const job = z.object({
  metadata: inNamespace,
  spec: z.object({ suspend: flag, ttlSecondsAfterFinished: number }),
  status: z
    .object({ active: number, succeeded: number, failed: number, startTime: text, conditions })
    .nullish(),
});

const cronJob = z.object({
  metadata: inNamespace.extend({
    managedFields: list(z.object({ time: text, subresource: text })),
  }),
  spec: z.object({
    schedule: z.string(),
    timeZone: text,
    suspend: flag,
    concurrencyPolicy: text,
    startingDeadlineSeconds: number,
  }),
  status: z
    .object({ active: list(z.object({})), lastScheduleTime: text, lastSuccessfulTime: text })
    .nullish(),
});

const claim = z.object({
  metadata: inNamespace,
  spec: z.object({ storageClassName: text }).nullish(),
  status: z.object({ phase: z.string() }),
});

const budget = z.object({
  metadata: inNamespace,
  spec: z.object({ selector }),
  status: z
    .object({ disruptionsAllowed: number, currentHealthy: number, desiredHealthy: number })
    .nullish(),
});

/** The kubelet's events have `lastTimestamp`, and the scheduler's `eventTime`. */
const event = z.object({
  metadata: z.object({ name: z.string(), namespace: text }),
  involvedObject: z.object({
    kind: z.string(),
    name: z.string(),
    namespace: text,
    uid: text,
    fieldPath: text,
  }),
  type: text,
  reason: text,
  message: text,
  count: number,
  lastTimestamp: text,
  eventTime: text,
});

/** Stands in for an object that does not fit its schema. */
export interface Unfit {
  malformed: true;
  metadata?: { name?: string; namespace?: string };
}
const names = z.object({ name: z.string().optional(), namespace: z.string().optional() });

/**
 * One object that does not fit spoils no other. A watch has each object parsed as it changes, so one that comes
 * back at the next poll is passed as it is.
 */
function once<T extends object>(schema: z.ZodType<T>): z.ZodType<T | Unfit> {
  const parse = compiled(schema);
  const parsed = new WeakSet<object>();
  return z.unknown().transform((raw) => {
    if (isObject(raw) && parsed.has(raw)) return raw as T;
    const object: T | Unfit = parse(raw).data ?? {
      malformed: true,
      metadata: names.safeParse(isObject(raw) && raw.metadata).data,
    };
    parsed.add(object);
    return object;
  });
}

export const OBJECTS = {
  nodes: once(node),
  namespaces: once(namespace),
  deployments: once(deployment),
  statefulSets: once(statefulSet),
  daemonSets: once(daemonSet),
  replicaSets: once(replicaSet),
  jobs: once(job),
  cronJobs: once(cronJob),
  pods: once(pod),
  persistentVolumeClaims: once(claim),
  podDisruptionBudgets: once(budget),
  events: once(event),
};

export type Objects = {
  [Name in keyof typeof OBJECTS]: Exclude<z.infer<(typeof OBJECTS)[Name]>, Unfit>;
};
export type Node = Objects['nodes'];
export type Pod = Objects['pods'];
export type Job = Objects['jobs'];
export type CronJob = Objects['cronJobs'];
export type Claim = Objects['persistentVolumeClaims'];
export type Event = Objects['events'];

export const PROBES = {
  /** By `siblingsOf`: whether an autoscaler is adding a node for them. */
  scaleUp: { schema: z.boolean(), maxAge: 20 * SECOND },
  /** By a pod's uid. */
  log: {
    schema: z.object({ container: z.string(), text: z.string() }),
    privilege:
      'Leave to `get` the resource `pods/log` would add the last lines of a container that crashed, which `quoteLogs` asks for.',
  },
};

const lists = Object.fromEntries(
  LIST_NAMES.map((name) => [name, z.array(OBJECTS[name]).optional()]),
) as { [Name in keyof Objects]: z.ZodOptional<z.ZodArray<(typeof OBJECTS)[Name]>> };

/** A list that is left out was not read. */
export const dataSchema = z
  .object({
    ...lists,
    /** The lists that the account may not read, in one namespace or in any. */
    forbidden: z.array(z.object({ list: z.enum(LIST_NAMES), namespace: text })).optional(),
    /** Set if the account may read only these namespaces. */
    only: z.array(z.string()).optional(),
    /** The lists that may hold only some of their objects, as in saved output. */
    excerpts: z.array(z.enum(LIST_NAMES)).optional(),
    /** Its name in the kubeconfig. */
    context: text,
    /** How far the API server's clock is ahead of ours. */
    clockAheadMs: number,
    /** It was read with `quoteLogs`, so what containers wrote in it is masked, and may be quoted. */
    quoteLogs: flag,
    probes: answersSchema(PROBES),
  })
  .refine((data) => LIST_NAMES.some((name) => data[name]));
export type Data = z.infer<typeof dataSchema>;
