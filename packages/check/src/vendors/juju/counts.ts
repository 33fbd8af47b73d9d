// The parts of a status name each other, so one that was cut shows it.
import { count, groupBy, listOf, unique } from '@stallwatch/core';
import { fields, words, type Fields } from './cliStatus.ts';

/** The entries of `map`, and at any depth those under their key `inner`. */
const withInner = (map: unknown, inner: string): [string, Fields][] =>
  Object.entries(fields(map)).flatMap(([name, one]) => [
    [name, fields(one)] satisfies [string, Fields],
    ...withInner(fields(one)[inner], inner),
  ]);

/**
 * What a status names and does not show, in phrases. `scales` has how many units the table of
 * applications gives each.
 */
export function missingFrom(status: Fields, scales = new Map<string, number>()): string[] {
  const machines = new Set(withInner(status.machines, 'containers').map(([id]) => id));
  const applications = fields(status.applications);
  const units = Object.values(applications).flatMap((one) =>
    withInner(fields(one).units, 'subordinates'),
  );
  const shown = groupBy(units, ([name]) => name.split('/')[0]);
  const hosts = [
    ...units.flatMap(([, unit]) => words(unit.machine) || []),
    ...[...machines].flatMap((id) => id.split('/', 1)),
  ];
  const absent = unique(hosts.filter((id) => !machines.has(id)));
  return [
    ...[...scales].flatMap(([name, scale]) => {
      const lacking = scale - (shown.get(name)?.length ?? 0);
      return lacking > 0 ? `${lacking} of the ${count(scale, 'unit')} of ${name}` : [];
    }),
    ...named('machine', absent),
  ];
}

/** YAML that is cut between two applications is still valid, but the rest name them in their relations. */
export function unlistedRelatives(status: Fields): string[] {
  const listed = { ...fields(status.applications), ...fields(status['remote-applications']) };
  const related = Object.values(fields(status.applications))
    .flatMap((one) => Object.values(fields(fields(one).relations)).flat())
    .flatMap((name) => words(name) ?? [])
    // The consumer of an offer has such a name, and is listed nowhere.
    .filter((name) => !Object.hasOwn(listed, name) && !name.startsWith('remote-'));
  return named('application', unique(related));
}

/** Juju prints a status for each application and for each unit's agent, so YAML whose last has none ends within it. */
export function unfinished(printed: Fields): string[] {
  const [name, application] = Object.entries(fields(printed.applications)).at(-1) ?? [];
  const [unitName, unit] = Object.entries(fields(fields(application).units)).at(-1) ?? [];
  const isWhole = unitName
    ? ['juju-status', 'agent-status', 'agent-state'].some((key) => key in fields(unit))
    : 'application-status' in fields(application);
  return name && !isWhole ? [`the status of ${unitName ?? name}`] : [];
}

export const named = (noun: string, names: string[]): string[] =>
  names.length > 0 ? [`${noun}${names.length > 1 ? 's' : ''} ${listOf(names)}`] : [];
