import {
  compareText,
  count,
  groupBy,
  listOf,
  Subject,
  type Constraints,
  type Machine,
  type Site,
} from '@stallwatch/core';
import { sentences } from '../wording.ts';
import {
  specOf,
  describeConstraints,
  testsOf,
  type MachineSpec,
  type Test,
} from './constraintTests.ts';

/**
 * Why no machine could be allocated: what excludes the Ready ones, and who has those that fit. It goes
 * through the whole fleet, so all who asked for the same share one answer.
 */
export const explainConstraints = (
  site: Site,
  wanted: Constraints,
  provider = 'its provider',
): string | undefined =>
  site.memo(JSON.stringify(['constraints', wanted, provider]), () =>
    explain(site, wanted, provider),
  );

/** The providers' machines whose hardware is known, by name, and the Ready ones, largest first. */
const fleetOf = (site: Site): { all: MachineSpec[]; ready: MachineSpec[] } =>
  site.memo('fleet', () => {
    const all = [...site.sources.values()]
      .flatMap(({ name, witness }) =>
        witness === 'provider' ? site.ofSource(name, 'machine') : [],
      )
      .filter(({ hardware, phase }) => hardware?.cores !== undefined && phase !== 'gone')
      .sort((a, b) => compareText(a.name, b.name) || compareText(a.id, b.id))
      .map(specOf);
    const ready = all.filter(({ machine }) => machine.phase === 'spare');
    return { all, ready: ready.sort((a, b) => size(b) - size(a)) };
  });

function explain(site: Site, wanted: Constraints, provider: string): string | undefined {
  const tests = testsOf(wanted);
  const asked = describeConstraints(wanted);
  const refused = asked ? `No available machine matches ${asked}` : 'No machine is available';
  if ([...site.sources.values()].some(({ coverage }) => coverage?.focused))
    return sentences(
      refused,
      '`stallwatch run --dry-run` reads the whole fleet, and says which constraint excludes what',
    );
  const { all, ready } = fleetOf(site);
  if (all.length === 0)
    return sentences(refused, `Add ${provider} as a source to see which constraint excludes what`);

  const fitting = all.filter((one) => failures(one, tests) === 0).map(({ machine }) => machine);
  const free = fitting.filter(({ phase }) => phase === 'spare');
  if (free.length > 0) return sentences(refused, freeNow(free, wanted));

  const exclusions = tests
    .map(({ label, fails }) => ({ label, excluded: ready.filter(fails).length }))
    .filter(({ excluded }) => excluded > 0)
    .map(({ label, excluded }) => `${label} excludes ${excluded}`);
  const nearest = nearestThree(ready, tests).map((one) => {
    const reasons = tests.filter(({ fails }) => fails(one)).map(({ why }) => why(one));
    return `${one.machine.name} ${reasons.join(' and ')}`;
  });
  const taken = fitting.slice(0, 5).map((machine) => describeTenant(site, machine, tests));
  if (fitting.length > taken.length) taken.push(`and ${fitting.length - taken.length} more`);

  return sentences(
    refused,
    ready.length > 0
      ? `Of ${count(ready.length, 'Ready machine')}, ${listOf(exclusions, 8)}`
      : 'No machine is Ready',
    nearest.length > 0 && `Nearest: ${nearest.join('; ')}`,
    taken.length > 0
      ? `Those that ${wanted.untested ? 'may ' : ''}fit are taken: ${taken.join('; ')}`
      : 'No machine that we see fits, in any state',
  );
}

function failures(spec: MachineSpec, tests: Test[]): number {
  let failed = 0;
  for (const { fails } of tests) if (fails(spec)) failed++;
  return failed;
}

/** Those that fail the fewest tests; of equals, the first. */
const nearestThree = (specs: MachineSpec[], tests: Test[]): MachineSpec[] =>
  [...groupBy(specs, (one) => failures(one, tests))]
    .sort(([a], [b]) => a - b)
    .flatMap(([, some]) => some.slice(0, 3))
    .slice(0, 3);

const size = ({ cores, memoryMiB }: MachineSpec): number => cores + memoryMiB / 1024;

function freeNow(free: Machine[], { untested, triedZone }: Constraints): string {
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

function describeTenant(site: Site, machine: Machine, tests: Test[]): string {
  const tenant = Subject.of(site, machine)?.orchestrator();
  if (!tenant) {
    const owner = machine.owner?.machine ?? machine.owner?.user;
    return `${machine.name} is ${machine.status}${owner ? ` for ${owner}` : ''}`;
  }
  if (tenant.controller) return `${machine.name} runs the controller (${tenant.name})`;
  // This is the smallest machine that would have satisfied the tenant. If it fails our tests, the tenant could
  // have done with a machine that we do not want.
  const least = {
    ...machine,
    hardware: { ...machine.hardware, cores: 0, memoryMiB: 0, tags: [], ...tenant.constraints },
  };
  const modest = tests.some((test) => test.fails(specOf(least)));
  return `${machine.name} went to ${tenant.name}${modest ? ', which asked for less' : ''}`;
}
