import {
  compareText,
  count,
  listOf,
  shortName,
  type Constraints,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { Subject } from '../subject.ts';
import { sentences } from '../wording.ts';

interface Test {
  label: string;
  /** What the machine has instead, or nothing if it passes. */
  miss(machine: Resource): string | false;
}

function testsOf(wanted: Constraints): Test[] {
  const tests: Test[] = [];
  const add = (
    label: string,
    miss: (has: NonNullable<Resource['hardware']>, machine: Resource) => string | false,
  ): void => {
    tests.push({ label, miss: (machine) => miss(machine.hardware ?? {}, machine) });
  };
  const { cores, memoryMiB, arch, zones, notZones, pool, notPools, hostname, instanceId } = wanted;
  if (hostname)
    add(
      `name=${hostname}`,
      (_, { name }) => shortName(name) !== shortName(hostname) && 'has another name',
    );
  if (instanceId)
    add(`system_id=${instanceId}`, (_, it) => it.instanceId !== instanceId && 'has another id');
  if (cores)
    add(`cores>=${cores}`, ({ cores: has = 0 }) => has < cores && `has ${count(has, 'core')}`);
  if (memoryMiB)
    add(
      `mem>=${memoryMiB}M`,
      ({ memoryMiB: has = 0 }) => has < memoryMiB && `has ${has}M of memory`,
    );
  if (arch)
    add(
      `arch=${arch}`,
      ({ arch: has = 'unknown' }) => !arch.split(',').includes(has) && `is ${has}`,
    );
  for (const tag of wanted.tags ?? []) {
    add(
      `tags=${tag}`,
      ({ tags = [] }) =>
        !tags.includes(tag) && `lacks tag ${tag} (has ${listOf(tags, 3) || 'none'})`,
    );
  }
  for (const tag of wanted.notTags ?? [])
    add(`tags=^${tag}`, ({ tags = [] }) => tags.includes(tag) && `has tag ${tag}`);
  if (zones)
    add(
      `zones=${zones.join(',')}`,
      ({ zone = '' }) => !zones.includes(zone) && `is in zone ${zone}`,
    );
  if (notZones)
    add(
      `not_in_zone=${notZones.join(',')}`,
      ({ zone = '' }) => notZones.includes(zone) && `is in zone ${zone}`,
    );
  if (pool) add(`pool=${pool}`, ({ pool: has = '' }) => has !== pool && `is in pool ${has}`);
  if (notPools)
    add(
      `not_in_pool=${notPools.join(',')}`,
      ({ pool: has = '' }) => notPools.includes(has) && `is in pool ${has}`,
    );
  return tests;
}

/** Why no machine could be allocated: what excludes the Ready ones, and who has those that fit. */
export function explainConstraints(
  site: Site,
  wanted: Constraints,
  provider = 'its provider',
): string | undefined {
  const tests = testsOf(wanted);
  const asked = [...tests.map(({ label }) => label), ...(wanted.untested ?? [])].join(' ');
  const refused = asked ? `No available machine matches ${asked}` : 'No machine is available';
  const fleet = [...site.all()]
    .filter(
      ({ hardware, phase, witness }) =>
        witness === 'provider' && hardware?.cores !== undefined && phase !== 'gone',
    )
    .sort((a, b) => compareText(a.name, b.name) || compareText(a.id, b.id))
    .map((machine) => ({
      machine,
      misses: tests.map((test) => test.miss(machine)).filter((miss) => miss !== false),
    }));
  if (fleet.length === 0)
    return sentences(refused, `Add ${provider} as a source to see which constraint excludes what`);

  const ready = fleet.filter(({ machine }) => machine.phase === 'spare');
  const fitting = fleet.filter(({ misses }) => misses.length === 0).map(({ machine }) => machine);
  const free = fitting.filter(({ phase }) => phase === 'spare');
  if (free.length > 0) return sentences(refused, freeNow(free, wanted));

  const exclusions = tests
    .map((test) => ({ test, excluded: ready.filter(({ machine }) => test.miss(machine)).length }))
    .filter(({ excluded }) => excluded > 0)
    .map(({ test, excluded }) => `${test.label} excludes ${excluded}`);
  const nearest = ready
    .toSorted((a, b) => a.misses.length - b.misses.length || size(b.machine) - size(a.machine))
    .slice(0, 3)
    .map(({ machine, misses }) => `${machine.name} ${misses.join(' and ')}`);
  const holders = fitting.slice(0, 5).map((machine) => holderOf(site, machine, tests));
  if (fitting.length > holders.length) holders.push(`and ${fitting.length - holders.length} more`);

  return sentences(
    refused,
    ready.length > 0
      ? `Of ${count(ready.length, 'Ready machine')}, ${listOf(exclusions, 8)}`
      : 'No machine is Ready',
    nearest.length > 0 && `Nearest: ${nearest.join('; ')}`,
    holders.length > 0
      ? `Those that ${wanted.untested ? 'may ' : ''}fit are taken: ${holders.join('; ')}`
      : 'No machine that we see fits, in any state',
  );
}

const size = ({ hardware }: Resource): number =>
  (hardware?.cores ?? 0) + (hardware?.memoryMiB ?? 0) / 1024;

function freeNow(free: Resource[], { untested, triedZone }: Constraints): string {
  const names = listOf(
    free.map(({ name }) => name),
    3,
  );
  if (untested)
    return `Ready now, and matching all that we can test: ${names}. Probably ${listOf(untested)} excludes them`;
  if (triedZone && free.every(({ hardware }) => hardware?.zone !== triedZone)) {
    return `Ready and matching, but outside zone ${triedZone}, which was tried last: ${names}`;
  }
  return `Ready and matching now: ${names}. A retry may succeed`;
}

function holderOf(site: Site, machine: Resource, tests: Test[]): string {
  const holder = Subject.of(site, machine.subject)?.orchestrator();
  if (!holder) {
    const owner = machine.owner?.machine ?? machine.owner?.user;
    return `${machine.name} is ${machine.status}${owner ? ` for ${owner}` : ''}`;
  }
  if (holder.controller) return `${machine.name} runs the controller (${holder.name})`;
  // The least that its holder would have settled for.
  const least = {
    ...machine,
    hardware: { ...machine.hardware, cores: 0, memoryMiB: 0, tags: [], ...holder.wants },
  };
  const modest = tests.some((test) => test.miss(least));
  return `${machine.name} went to ${holder.name}${modest ? ', which asked for less' : ''}`;
}
