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
  candidateOf,
  describeConstraints,
  testsOf,
  type Candidate,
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
const fleetOf = (site: Site): { all: Candidate[]; ready: Candidate[] } =>
  site.memo('fleet', () => {
    const all = [...site.sources.values()]
      .flatMap(({ name, witness }) =>
        witness === 'provider' ? site.ofSource(name, 'machine') : [],
      )
      .filter(({ hardware, phase }) => hardware?.cores !== undefined && phase !== 'gone')
      .sort((a, b) => compareText(a.name, b.name) || compareText(a.id, b.id))
      .map(candidateOf);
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
  const holders = fitting.slice(0, 5).map((machine) => describeHolder(site, machine, tests));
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

function failures(candidate: Candidate, tests: Test[]): number {
  let failed = 0;
  for (const { fails } of tests) if (fails(candidate)) failed++;
  return failed;
}

/** Those that fail the fewest tests; of equals, the first. */
const nearestThree = (candidates: Candidate[], tests: Test[]): Candidate[] =>
  [...groupBy(candidates, (one) => failures(one, tests))]
    .sort(([a], [b]) => a - b)
    .flatMap(([, some]) => some.slice(0, 3))
    .slice(0, 3);

const size = ({ cores, memoryMiB }: Candidate): number => cores + memoryMiB / 1024;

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

function describeHolder(site: Site, machine: Machine, tests: Test[]): string {
  const holder = Subject.of(site, machine)?.orchestrator();
  if (!holder) {
    const owner = machine.owner?.machine ?? machine.owner?.user;
    return `${machine.name} is ${machine.status}${owner ? ` for ${owner}` : ''}`;
  }
  if (holder.controller) return `${machine.name} runs the controller (${holder.name})`;
  // The smallest machine that would have satisfied its holder. If that fails our tests, the holder did
  // not need this one.
  const least = {
    ...machine,
    hardware: { ...machine.hardware, cores: 0, memoryMiB: 0, tags: [], ...holder.constraints },
  };
  const modest = tests.some((test) => test.fails(candidateOf(least)));
  return `${machine.name} went to ${holder.name}${modest ? ', which asked for less' : ''}`;
}
