import { count, listOf, shortName, type Constraints, type Resource } from '@stallwatch/core';

type Hardware = NonNullable<Resource['hardware']>;

/** One constraint, as a test of a provider's machine. */
export interface Test {
  label: string;
  fails(machine: Resource): boolean;
  /** What a machine that fails has instead. */
  why(machine: Resource): string;
}

const NO_HARDWARE: Hardware = {};

export function testsOf(wanted: Constraints): Test[] {
  const tests: Test[] = [];
  const add = (
    label: string,
    fails: (has: Hardware, machine: Resource) => boolean,
    why: (has: Hardware) => string,
  ): void => {
    tests.push({
      label,
      fails: (machine) => fails(machine.hardware ?? NO_HARDWARE, machine),
      why: (machine) => why(machine.hardware ?? NO_HARDWARE),
    });
  };
  const inZone = ({ zone = '' }: Hardware): string => `is in zone ${zone}`;
  const inPool = ({ pool = '' }: Hardware): string => `is in pool ${pool}`;
  const { cores, memoryMiB, arch, zones, notZones, pool, notPools, hostname, instanceId } = wanted;

  if (hostname)
    add(
      `name=${hostname}`,
      (_, { name }) => shortName(name) !== shortName(hostname),
      () => 'has another name',
    );
  if (instanceId)
    add(
      `system_id=${instanceId}`,
      (_, machine) => machine.instanceId !== instanceId,
      () => 'has another id',
    );
  if (cores)
    add(
      `cores>=${cores}`,
      (has) => (has.cores ?? 0) < cores,
      (has) => `has ${count(has.cores ?? 0, 'core')}`,
    );
  if (memoryMiB)
    add(
      `mem>=${memoryMiB}M`,
      (has) => (has.memoryMiB ?? 0) < memoryMiB,
      (has) => `has ${has.memoryMiB ?? 0}M of memory`,
    );
  if (arch) {
    const allowed = arch.split(',');
    add(
      `arch=${arch}`,
      (has) => !allowed.includes(has.arch ?? 'unknown'),
      (has) => `is ${has.arch ?? 'unknown'}`,
    );
  }
  for (const tag of wanted.tags ?? [])
    add(
      `tags=${tag}`,
      ({ tags }) => !tags?.includes(tag),
      ({ tags = [] }) => `lacks tag ${tag} (has ${listOf(tags, 3) || 'none'})`,
    );
  for (const tag of wanted.notTags ?? [])
    add(
      `tags=^${tag}`,
      ({ tags }) => tags?.includes(tag) === true,
      () => `has tag ${tag}`,
    );
  if (zones) add(`zones=${zones.join(',')}`, ({ zone = '' }) => !zones.includes(zone), inZone);
  if (notZones)
    add(`not_in_zone=${notZones.join(',')}`, ({ zone = '' }) => notZones.includes(zone), inZone);
  if (pool) add(`pool=${pool}`, (has) => has.pool !== pool, inPool);
  if (notPools)
    add(`not_in_pool=${notPools.join(',')}`, (has) => notPools.includes(has.pool ?? ''), inPool);
  return tests;
}
