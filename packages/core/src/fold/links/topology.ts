import { isMachine, type Domain, type Machine, type Resource } from '../../model/resource.ts';
import { unique } from '../../util/collections.ts';
import type { Site } from '../site.ts';
import { key } from './linkKeys.ts';
import { Subject } from './subject.ts';

/** Hypervisors are matched to machines by name, so two can seem to run on each other. This ends such a cycle. */
const MAX_NESTING = 3;

/** The machine or hypervisor that a record runs on. For a hypervisor, that is the machine with its host name. */
export const standsOn = (site: Site, record: Resource): Resource | undefined =>
  record.role === 'domain' ? machineBehind(site, record)?.lead : site.get(record.host);

/** `record` and all that it stands on at any depth, each machine with all its witnesses. */
function allUnder(site: Site, record: Resource): Resource[] {
  // The loop also visits what is added while it runs.
  const found = new Set([record]);
  for (const one of found) {
    for (const peer of isMachine(one) ? site.records(one.subject) : []) found.add(peer);
    const below = standsOn(site, one);
    if (below) found.add(below);
  }
  return [...found];
}

/** Everything that has `record` as its parent or host, at any depth, apart from components: those are no work. */
export function descendants(site: Site, record: Resource): Resource[] {
  const found = new Set(site.dependents(record.id));
  for (const { id } of found) for (const next of site.dependents(id)) found.add(next);
  return [...found].filter(({ role }) => role !== 'component');
}

export const workOn = (site: Site, machine: Subject): Resource[] =>
  machine.records.flatMap((record) => descendants(site, record));

/** The records of the machines in a zone, or on a hypervisor. */
export const machinesOf = (site: Site, { kind, id }: Domain): Machine[] =>
  kind === 'zone' ? site.withKey(key.inZone(id), 'machine') : site.dependents(id, 'machine');

export const membersOf = (site: Site, domain: Domain): Subject[] =>
  machinesOf(site, domain).flatMap((record) =>
    record.phase === 'gone' ? [] : (Subject.of(site, record) ?? []),
  );

/** The watched machine that is the same box as a hypervisor, if its host name fits just one. */
export function machineBehind(site: Site, { hostname, source }: Domain): Subject | undefined {
  if (!hostname) return undefined;
  const namesakes = site.withKey(key.shortName(hostname), 'machine').filter((other) => {
    const isGuest = other.source === source && other.host !== undefined;
    const isElsewhere =
      hostname.includes('.') && other.hostname?.includes('.') && other.hostname !== hostname;
    return !isGuest && !isElsewhere;
  });
  const subjects = unique(namesakes.map(({ subject }) => subject));
  return subjects.length === 1 ? Subject.of(site, namesakes[0]) : undefined;
}

/** The reverse of `machineBehind`: the hypervisors that are the same box as a machine. */
export const hypervisorsAt = (site: Site, machine: Subject): Domain[] =>
  unique(
    machine.machines.flatMap(({ hostname }) =>
      hostname ? site.withKey(key.hypervisor(hostname), 'domain') : [],
    ),
  ).filter((hypervisor) => machineBehind(site, hypervisor)?.lead === machine.lead);

/** The zones and hypervisors that a machine or a hypervisor stands in, from the ground up. */
export function domainsUnder(site: Site, subject: Subject, depth = 0): Domain[] {
  if (depth > MAX_NESTING) return [];
  const itself = subject.is('domain');
  const own = itself ? [itself] : subject.machines.toReversed();
  const zones = own.flatMap(({ zone }) => site.get(zone, 'domain') ?? []);
  const hypervisors = own.flatMap(({ host }) => site.get(host, 'domain') ?? []);
  const lower = (itself ? [itself] : hypervisors).flatMap((hypervisor) => {
    const machine = machineBehind(site, hypervisor);
    return machine ? domainsUnder(site, machine, depth + 1) : [];
  });
  return unique([...lower, ...zones, ...hypervisors]);
}

/** The machines in `domain`, and those on any of them that is a hypervisor. */
export function machinesIn(site: Site, domain: Domain): Subject[] {
  const machines = new Map<string, Subject>();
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

/** The names that the matchers `host` and `zone` find `record` by. */
export function placesOf(site: Site, record: Resource): { hosts: string[]; zones: string[] } {
  const places = allUnder(site, record).filter(
    (one) => one.role === 'machine' || one.role === 'domain',
  );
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

/** The labels of these records and of all that they are a part of. Of two with one key, the nearer holds. */
export function labelsOf(site: Site, records: Resource[]): Record<string, string> {
  const all = [...records, ...site.ancestors(records[0]?.parent)];
  return Object.fromEntries(all.toReversed().flatMap(({ labels = {} }) => Object.entries(labels)));
}

/** The scope for which a provider holds an instance, if that is watched. */
export const owningScope = (site: Site, { owner }: Machine): Resource<'scope'> | undefined =>
  owner?.scope ? site.withKey(key.scope(owner.scope), 'scope')[0] : undefined;

/** The name of a record's model or namespace. A provider's tag tells it before that one has been read. */
export const scopeNameOf = (site: Site, record: Resource): string | undefined =>
  site.scopeName(record) ??
  (isMachine(record) ? (owningScope(site, record)?.name ?? record.owner?.scopeName) : undefined);
