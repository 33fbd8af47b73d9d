import { count, listOf, shortName, type Constraints, type Machine } from '@stallwatch/core';

/** A machine's hardware with the defaults filled in. Objects of one shape are quick to test across a fleet. */
export interface MachineSpec {
  machine: Machine;
  cores: number;
  memoryMiB: number;
  arch: string;
  tags: string[];
  zone: string;
  pool: string;
}

export function specOf(machine: Machine): MachineSpec {
  const {
    cores = 0,
    memoryMiB = 0,
    arch = 'unknown',
    tags = [],
    zone = '',
    pool = '',
  } = machine.hardware ?? {};
  return { machine, cores, memoryMiB, arch, tags, zone, pool };
}

export interface Test {
  label: string;
  fails: (has: MachineSpec) => boolean;
  /** What a machine that fails has instead. */
  why: (has: MachineSpec) => string;
}

export function testsOf(wanted: Constraints): Test[] {
  const tests: Test[] = [];
  const add = (label: string, fails: Test['fails'], why: Test['why']): void => {
    tests.push({ label, fails, why });
  };
  const inZone = ({ zone }: MachineSpec): string => `is in zone ${zone}`;
  const inPool = ({ pool }: MachineSpec): string => `is in pool ${pool}`;
  const { cores, memoryMiB, arch, zones, notZones, pool, notPools, hostname, instanceId } = wanted;

  if (hostname)
    add(
      `name=${hostname}`,
      ({ machine }) => shortName(machine.name) !== shortName(hostname),
      () => 'has another name',
    );
  if (instanceId)
    add(
      `system_id=${instanceId}`,
      ({ machine }) => machine.instanceId !== instanceId,
      () => 'has another id',
    );
  if (cores)
    add(
      `cores>=${cores}`,
      (has) => has.cores < cores,
      (has) => `has ${count(has.cores, 'core')}`,
    );
  if (memoryMiB)
    add(
      `mem>=${memoryMiB}M`,
      (has) => has.memoryMiB < memoryMiB,
      (has) => `has ${has.memoryMiB}M of memory`,
    );
  if (arch) {
    const allowed = arch.split(',');
    add(
      `arch=${arch}`,
      (has) => !allowed.includes(has.arch),
      (has) => `is ${has.arch}`,
    );
  }
  for (const tag of wanted.tags ?? [])
    add(
      `tags=${tag}`,
      ({ tags }) => !tags.includes(tag),
      ({ tags }) => `lacks tag ${tag} (has ${listOf(tags, 3) || 'none'})`,
    );
  for (const tag of wanted.notTags ?? [])
    add(
      `tags=^${tag}`,
      ({ tags }) => tags.includes(tag),
      () => `has tag ${tag}`,
    );
  if (zones) add(`zones=${zones.join(',')}`, ({ zone }) => !zones.includes(zone), inZone);
  if (notZones)
    add(`not_in_zone=${notZones.join(',')}`, ({ zone }) => notZones.includes(zone), inZone);
  if (pool) add(`pool=${pool}`, (has) => has.pool !== pool, inPool);
  if (notPools)
    add(`not_in_pool=${notPools.join(',')}`, (has) => notPools.includes(has.pool), inPool);
  return tests;
}

/** `cores=16 tags=gpu` */
export const describeConstraints = (wanted: Constraints): string =>
  [...testsOf(wanted).map(({ label }) => label), ...(wanted.untested ?? [])].join(' ');
