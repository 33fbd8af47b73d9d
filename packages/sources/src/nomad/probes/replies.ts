// Picks what is kept out of Nomad's replies. A job holds its environment, templates and commands, and none is.
import { compareText, sumBy, unique } from '@stallwatch/core';
import { z } from 'zod';
import { safeLabels } from '../../labels.ts';
import { looksSecret, namesSecret } from '../../likelySecrets.ts';
import { flag, lookUp, number, text } from '../../wire.ts';
import { claimSchema, constraintSchema, volumeRequestSchema } from './kinds.ts';
import type { Amounts, GroupNeeds, Needs, NodeFacts, Tenant, Volume } from './kinds.ts';

const list = <T>(schema: z.ZodType<T>) =>
  z
    .array(schema)
    .nullish()
    .transform((items) => items ?? []);
const table = <T>(schema: z.ZodType<T>) =>
  z
    .record(z.string(), schema)
    .nullish()
    .transform((entries) => entries ?? {});

const lifecycleSchema = z.object({ Hook: text, Sidecar: flag }).nullish();
const portSchema = z.object({ Value: z.number(), HostNetwork: text });
const networkSchema = z.object({
  Mode: text,
  ReservedPorts: list(portSchema),
  DynamicPorts: list(portSchema),
});
const resourcesSchema = z.object({
  Cpu: z.object({ CpuShares: number }).nullish(),
  Memory: z.object({ MemoryMB: number }).nullish(),
  Disk: z.object({ DiskMB: number }).nullish(),
});

const groupSchema = z.object({
  Name: z.string(),
  Constraints: list(constraintSchema),
  Volumes: table(volumeRequestSchema),
  Networks: list(networkSchema),
  EphemeralDisk: z.object({ SizeMB: number }).nullish(),
  Tasks: list(
    z.object({
      Driver: text,
      Lifecycle: lifecycleSchema,
      Constraints: list(constraintSchema),
      Resources: z
        .object({ CPU: number, Cores: number, MemoryMB: number, Devices: list(z.object({})) })
        .nullish(),
    }),
  ),
});

const jobSchema = z.object({
  Datacenters: list(z.string()),
  NodePool: text,
  Constraints: list(constraintSchema),
  TaskGroups: list(groupSchema),
});

export function needsIn(reply: unknown): Needs {
  const { Datacenters, NodePool, Constraints, TaskGroups } = jobSchema.parse(reply);
  const groups = TaskGroups.map((group) => {
    const constraints = [...Constraints, ...group.Constraints];
    return [group.Name, needsOf({ ...group, Constraints: constraints })] as const;
  });
  return { datacenters: Datacenters, pool: NodePool, groups: Object.fromEntries(groups) };
}

function needsOf(group: z.infer<typeof groupSchema>): GroupNeeds {
  const { Tasks, Networks } = group;
  const isSpecial = ({ Mode, ReservedPorts, DynamicPorts }: (typeof Networks)[number]): boolean =>
    (Mode || 'host') !== 'host' ||
    [...ReservedPorts, ...DynamicPorts].some((one) => (one.HostNetwork || 'default') !== 'default');
  const tasks = Tasks.map(({ Lifecycle, Resources }) => ({
    Lifecycle,
    cpu: Resources?.CPU ?? 0,
    memory: Resources?.MemoryMB ?? 0,
  }));
  return {
    constraints: [...group.Constraints, ...Tasks.flatMap(({ Constraints }) => Constraints)],
    drivers: unique(Tasks.flatMap(({ Driver }) => Driver ?? [])),
    volumes: Object.values(group.Volumes),
    ports: Networks.flatMap(({ ReservedPorts }) => ReservedPorts.map(({ Value }) => Value)),
    asks: peakOf(tasks, group.EphemeralDisk?.SizeMB),
    needsMore:
      Networks.some(isSpecial) ||
      Tasks.some(({ Resources }) => Resources?.Cores || Resources?.Devices.length) ||
      undefined,
  };
}

/** As the scheduler counts it: tasks that run before or after the main ones use the same share. */
function peakOf(
  tasks: { Lifecycle: z.infer<typeof lifecycleSchema>; cpu: number; memory: number }[],
  disk: number | null | undefined,
): Amounts {
  const stageOf = ({ Lifecycle: life }: (typeof tasks)[number]): string => {
    if (life?.Hook === 'prestart') return life.Sidecar ? 'throughout' : 'before';
    return life?.Hook === 'poststop' ? 'after' : 'main';
  };
  const peak = (resource: 'cpu' | 'memory'): number => {
    const during = (stage: string): number =>
      sumBy(tasks, (task) => (stageOf(task) === stage ? task[resource] : 0));
    return during('throughout') + Math.max(...['before', 'main', 'after'].map(during));
  };
  return { cpu: peak('cpu'), memory: peak('memory'), disk: disk ?? 0 };
}

const nodeSchema = z.object({
  Attributes: table(z.string()),
  Meta: table(z.string()),
  HostVolumes: table(z.object({ ReadOnly: flag })),
  NodeResources: resourcesSchema.nullish(),
  ReservedResources: resourcesSchema.nullish(),
});

export function factsIn(reply: unknown): NodeFacts {
  const node = nodeSchema.parse(reply);
  const [all, reserved] = [node.NodeResources, node.ReservedResources];
  const attributes = Object.entries(node.Attributes).map(
    ([key, value]) => [`\${attr.${key}}`, value] as const,
  );
  const meta = Object.entries(node.Meta).map(
    ([key, value]) =>
      [`\${meta.${key}}`, namesSecret(key) || looksSecret(key, value) ? null : value] as const,
  );
  return {
    values: Object.fromEntries([...attributes, ...meta]),
    hostVolumes: node.HostVolumes,
    capacity: {
      cpu: (all?.Cpu?.CpuShares ?? 0) - (reserved?.Cpu?.CpuShares ?? 0),
      memory: (all?.Memory?.MemoryMB ?? 0) - (reserved?.Memory?.MemoryMB ?? 0),
      disk: (all?.Disk?.DiskMB ?? 0) - (reserved?.Disk?.DiskMB ?? 0),
    },
  };
}

/** Without the `connect.` keys, which Nomad gives every node. */
export function metaIn(reply: unknown): Record<string, string> {
  const own = Object.entries(nodeSchema.parse(reply).Meta).filter(
    ([key]) => !key.startsWith('connect.'),
  );
  return safeLabels(Object.fromEntries(own)) ?? {};
}

const allocationsSchema = list(
  z.object({
    ID: z.string(),
    Namespace: z.string(),
    JobID: z.string(),
    ClientStatus: z.string(),
    AllocatedResources: z
      .object({
        Tasks: table(resourcesSchema),
        TaskLifecycles: table(lifecycleSchema),
        Shared: z.object({ DiskMB: number, Ports: list(portSchema) }).nullish(),
      })
      .nullish(),
  }),
);

/** An allocation keeps its resources until its node has stopped it. */
export const holdsResources = ({ ClientStatus }: { ClientStatus: string }): boolean =>
  !/^(complete|failed|lost)$/.test(ClientStatus);

export const tenantsIn = (reply: unknown): Tenant[] =>
  allocationsSchema
    .parse(reply)
    .filter(holdsResources)
    // Nomad lists them in another order each time, which would reword an alert that names some.
    .sort((a, b) => compareText(a.ID, b.ID))
    .map(({ ID, Namespace, JobID, AllocatedResources: held }) => {
      const tasks = Object.entries(held?.Tasks ?? {}).map(([name, { Cpu, Memory }]) => ({
        Lifecycle: lookUp(held?.TaskLifecycles ?? {}, name),
        cpu: Cpu?.CpuShares ?? 0,
        memory: Memory?.MemoryMB ?? 0,
      }));
      const ports = held?.Shared?.Ports.map(({ Value }) => Value) ?? [];
      return { ID, Namespace, JobID, takes: peakOf(tasks, held?.Shared?.DiskMB), ports };
    });

const volumeSchema = z.object({
  AccessMode: text,
  WriteAllocs: table(z.unknown()),
  Allocations: list(claimSchema),
});

export function volumeIn(reply: unknown): Volume {
  const { AccessMode, WriteAllocs, Allocations } = volumeSchema.parse(reply);
  return {
    writers: Allocations.filter(({ ID }) => Object.hasOwn(WriteAllocs, ID)),
    isShared: AccessMode === 'multi-node-multi-writer' || undefined,
  };
}
