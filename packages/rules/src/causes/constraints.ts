import {
  compareText,
  count,
  groupBy,
  listOf,
  sumBy,
  type Constraints,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { Subject } from '../subject.ts';
import { sentences } from '../wording.ts';
import { testsOf, type Test } from './constraintTests.ts';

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

/** The providers' machines whose hardware is known, by name. */
const fleetOf = (site: Site): Resource[] =>
  site.memo('fleet', () =>
    [...site.all()]
      .filter(
        ({ hardware, phase, witness }) =>
          witness === 'provider' && hardware?.cores !== undefined && phase !== 'gone',
      )
      .sort((a, b) => compareText(a.name, b.name) || compareText(a.id, b.id)),
  );

function explain(site: Site, wanted: Constraints, provider: string): string | undefined {
  const tests = testsOf(wanted);
  const asked = [...tests.map(({ label }) => label), ...(wanted.untested ?? [])].join(' ');
  const refused = asked ? `No available machine matches ${asked}` : 'No machine is available';
  const fleet = fleetOf(site);
  if (fleet.length === 0)
    return sentences(refused, `Add ${provider} as a source to see which constraint excludes what`);

  const fitting = fleet.filter((machine) => !tests.some((test) => test.fails(machine)));
  const free = fitting.filter(({ phase }) => phase === 'spare');
  if (free.length > 0) return sentences(refused, freeNow(free, wanted));

  const ready = site.memo('ready, largest first', () =>
    fleet.filter(({ phase }) => phase === 'spare').sort((a, b) => size(b) - size(a)),
  );
  const exclusions = tests
    .map((test) => ({ test, excluded: sumBy(ready, (machine) => Number(test.fails(machine))) }))
    .filter(({ excluded }) => excluded > 0)
    .map(({ test, excluded }) => `${test.label} excludes ${excluded}`);
  const nearest = nearestThree(ready, tests).map((machine) => {
    const reasons = tests.filter((test) => test.fails(machine)).map((test) => test.why(machine));
    return `${machine.name} ${reasons.join(' and ')}`;
  });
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

/** Those that fail the fewest tests; of equals, the first. */
function nearestThree(machines: Resource[], tests: Test[]): Resource[] {
  const byFailures = groupBy(machines, (machine) =>
    sumBy(tests, (test) => Number(test.fails(machine))),
  );
  return [...byFailures]
    .sort(([a], [b]) => a - b)
    .flatMap(([, some]) => some.slice(0, 3))
    .slice(0, 3);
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
  // The smallest machine that would have satisfied its holder. If that fails our tests, the holder did
  // not need this one.
  const least = {
    ...machine,
    hardware: { ...machine.hardware, cores: 0, memoryMiB: 0, tags: [], ...holder.wants },
  };
  const modest = tests.some((test) => test.fails(least));
  return `${machine.name} went to ${holder.name}${modest ? ', which asked for less' : ''}`;
}
