// Whether the login's project has room for one more server.
import { count, listOf } from '@stallwatch/core';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { lookUp } from '../wire.ts';
import type { Limits, Size } from './probeKinds.ts';
import type { Data, Server } from './schema.ts';

/** `name` is also the flag of `openstack quota set`. */
const quotasIn = (limits: Limits) =>
  [
    {
      name: 'instances',
      noun: 'instances',
      used: limits.totalInstancesUsed,
      limit: limits.maxTotalInstances,
    },
    { name: 'cores', noun: 'cores', used: limits.totalCoresUsed, limit: limits.maxTotalCores },
    { name: 'ram', noun: 'MB of RAM', used: limits.totalRAMUsed, limit: limits.maxTotalRAMSize },
  ].filter(({ limit }) => limit >= 0);
type Quota = ReturnType<typeof quotasIn>[number];

const inWords = (quotas: Quota[]): string =>
  listOf(quotas.map(({ used, limit, noun }) => `${used} of ${limit} ${noun}`));

export const useOf = (limits: Limits): string => inWords(quotasIn(limits));

/** The flavors than which no other is smaller in both cores and memory. */
export function smallestOf(flavors: Size[]): Size[] {
  const smallest: Size[] = [];
  for (const flavor of flavors.toSorted((a, b) => a.ram - b.ram || a.vcpus - b.vcpus))
    if (flavor.vcpus < (smallest.at(-1)?.vcpus ?? Infinity)) smallest.push(flavor);
  return smallest;
}

const takenBy = ({ name }: Quota, size: Size | undefined): number =>
  lookUp({ cores: size?.vcpus, ram: size?.ram }, name) ?? 1;

export function addQuota(
  reading: ReadingBuilder,
  { project, probes }: Data,
  { servers, isAdmin }: { servers: Server[]; isAdmin: boolean },
): void {
  if (!project || !probes) return;
  const id = reading.id('quota', project.id);
  const limits = lookUp(probes.limits ?? {}, project.id);
  if (!limits) {
    reading.unknown(id);
    return;
  }
  const quotas = quotasIn(limits);
  // A quota of zero is how a project is closed, or kept for storage alone.
  if (quotas.length === 0 || quotas.some(({ limit }) => limit === 0)) return;

  const name = project.name ?? project.id;
  const record = {
    id,
    role: 'component',
    kind: 'quota',
    name: `quota of project ${name}`,
  } as const;
  const labels = { project: name, 'project.id': project.id };
  const sizes = lookUp(probes.flavors ?? {}, project.id) ?? [];
  const exceededBy = (size: Size | undefined): Quota[] =>
    quotas.filter((quota) => quota.used + takenBy(quota, size) > quota.limit);
  const [smallest] = sizes;
  const full = exceededBy(smallest);
  if (full.length === 0 || sizes.some((size) => exceededBy(size).length === 0)) {
    reading.add({ ...record, labels, phase: 'running', status: 'has room' });
    return;
  }

  const failed = servers.filter((one) => one.status === 'ERROR' && one.tenant_id === project.id);
  const bySize = smallest && full.some(({ used, limit }) => used < limit);
  const text = [
    `It uses ${inWords(full)}${bySize ? `, which leaves too little for the smallest flavor, ${smallest.name}` : ''}`,
    'Nova refuses every new server, and keeps no record of that',
    failed.length > 0 && `The use includes ${count(failed.length, 'server')} in ERROR`,
  ];
  const enough = full.map((one) => [one.name, one.used + takenBy(one, smallest)] as const);
  reading.add({
    ...record,
    labels,
    phase: 'failed',
    status: 'full',
    diagnosis: {
      text: text.filter(Boolean).join('. '),
      shared: { key: `quota ${project.id}`, title: `The quota of project ${name} is full` },
    },
    detail: {
      cause: 'full quota',
      project: project.id,
      failed: failed[0]?.id,
      isAdmin,
      ...Object.fromEntries(enough),
    },
  });
}
