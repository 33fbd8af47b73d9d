import {
  isFailureDomain,
  isMachine,
  key,
  unique,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { descendants, Subject } from './subject.ts';

/** Hypervisors can be nested, and names can make a circle of them. */
const MAX_NESTING = 3;

export const subjectOf = (site: Site, record: Resource | undefined): Subject | undefined =>
  record && Subject.of(site, record.subject);

/** The machines in a zone, or on a hypervisor. */
export const membersOf = (site: Site, domain: Resource): Subject[] =>
  site
    .withKey(key.inDomain(domain.id))
    .flatMap((record) => (record.phase === 'gone' ? [] : (subjectOf(site, record) ?? [])));

/** The watched machine that a hypervisor is, if its name fits just one. */
export function machineBehind(site: Site, { hostname, source }: Resource): Subject | undefined {
  if (!hostname) return undefined;
  const namesakes = site.withKey(key.shortName(hostname)).filter((other) => {
    const isGuest = other.source === source && other.hypervisor !== undefined;
    const isElsewhere =
      hostname.includes('.') && other.hostname?.includes('.') && other.hostname !== hostname;
    return !isGuest && !isElsewhere;
  });
  const [subject, ...others] = unique(namesakes.map((record) => record.subject));
  return subject && others.length === 0 ? Subject.of(site, subject) : undefined;
}

/** The hypervisors that a machine is. */
export const hypervisorsAt = (site: Site, machine: Subject): Resource[] =>
  unique(
    machine.records.flatMap(({ hostname }) =>
      hostname ? site.withKey(key.hypervisor(hostname)) : [],
    ),
  ).filter((hypervisor) => machineBehind(site, hypervisor)?.lead === machine.lead);

/** The zones and hypervisors that a machine or a hypervisor stands in, from the ground up. */
export function domainsUnder(site: Site, subject: Subject, depth = 0): Resource[] {
  if (depth > MAX_NESTING) return [];
  const own = subject.own.toReversed();
  const zones = own.flatMap(({ zone }) => site.get(zone) ?? []);
  const hypervisors = own.flatMap(({ hypervisor }) => site.get(hypervisor) ?? []);
  const lower = (subject.is('hypervisor') ? own : hypervisors).flatMap((hypervisor) => {
    const machine = machineBehind(site, hypervisor);
    return machine ? domainsUnder(site, machine, depth + 1) : [];
  });
  return unique([...lower, ...zones, ...hypervisors]);
}

/** The machines in `domain`, and those on any of them that is a hypervisor. */
export function machinesIn(site: Site, domain: Resource): Subject[] {
  const machines = new Map<string, Subject>();
  // A set's iteration takes in what is added on the way.
  const domains = new Set([domain]);
  for (const one of domains) {
    const behind = machineBehind(site, one);
    for (const machine of [...membersOf(site, one), ...(behind ? [behind] : [])]) {
      machines.set(machine.lead.id, machine);
      for (const hypervisor of hypervisorsAt(site, machine)) domains.add(hypervisor);
    }
  }
  return [...machines.values()];
}

export const workOn = (site: Site, machine: Subject): Resource[] =>
  machine.records.flatMap((record) => descendants(site, record));

/** The names that the matchers `host` and `zone` find `record` by. */
export function placesOf(site: Site, record: Resource): { hosts: string[]; zones: string[] } {
  const under = new Set([record]);
  for (const one of under) {
    const { kind, subject, parent, host, hypervisor } = one;
    const behind = kind === 'hypervisor' ? machineBehind(site, one)?.records : undefined;
    const peers = isMachine(one) ? site.records(subject) : [];
    const below = [kind === 'container' ? parent : host, hypervisor].flatMap(
      (id) => site.get(id) ?? [],
    );
    for (const next of [...peers, ...(behind ?? []), ...below]) under.add(next);
  }
  const places = [...under].filter((one) => isMachine(one) || isFailureDomain(one));
  return {
    hosts: unique(
      places.flatMap(({ kind, name, hostname }) =>
        kind === 'zone' ? [] : [name, hostname ?? name],
      ),
    ),
    zones: unique(
      places.flatMap(({ kind, name, hardware }) =>
        kind === 'zone' ? name : (hardware?.zone ?? []),
      ),
    ),
  };
}
