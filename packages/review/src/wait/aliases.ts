import { patternsOf, shortName, type Match, type Resource, type Site } from '@stallwatch/core';
import { evidenceOf } from '@stallwatch/rules';
import { thingsIn, type Thing } from '../names/selection.ts';

/** The site's things, which also answer to what a pipeline is likely to call them. */
export function thingsWithAliases(site: Site, match: Match): Thing[] {
  const things = thingsIn(site);
  const asked = (key: 'name' | 'id'): string[] =>
    patternsOf(match, key).map((pattern) => pattern.toLowerCase());
  const alias = ({ evidence }: Thing, record: Resource, as: { name: string } | { id: string }) =>
    evidence.push({ ...evidenceOf(site, record), ...as });

  const [names, ids] = [asked('name'), asked('id')];
  for (const thing of things)
    for (const record of thing.of.own) {
      if (names.length > 0) for (const name of namesOf(record)) alias(thing, record, { name });
      for (const id of ids) if (hasId(site, record, id)) alias(thing, record, { id });
    }

  // Nova knows `web-1` and not its domain. This is only the last resort, since a job may be called `web-1.canary`.
  const known = new Set(
    things.flatMap(({ evidence }) => evidence.map(({ name }) => name.toLowerCase())),
  );
  for (const name of names.filter((one) => !known.has(one)))
    for (const thing of things) {
      const machine = thing.of.machines.find(
        ({ hostname }) => hostname && isSameHost(hostname, name),
      );
      const hasOtherDomain =
        name.includes('.') && thing.of.machines.some(({ hostname }) => hostname?.includes('.'));
      if (machine && !hasOtherDomain) alias(thing, machine, { name });
    }
  return things;
}

/** A job without its namespace, and a machine by its host name. */
function namesOf(record: Resource): string[] {
  const name =
    record.role === 'machine' ? record.hostname : record.role === 'workload' && record.ref;
  return name && name !== record.name ? [name] : [];
}

const isSameHost = (a: string, b: string): boolean => shortName(a) === shortName(b);

/** Terraform's id for a Nomad job is its bare name. Its Juju provider writes `MODEL:APPLICATION` and `MODEL:NUMBER:LABEL`. */
function hasId(site: Site, record: Resource, id: string): boolean {
  if (record.role === 'machine' && record.instanceId?.toLowerCase() === id) return true;
  if (record.role !== 'machine' && record.role !== 'workload') return false;
  const [first, second] = id.split(':');
  const ref = (record.ref ?? record.name).toLowerCase();
  if (second === undefined) return record.role === 'workload' && ref === id;
  const scope = site.get(record.scope, 'scope');
  return ref === second && (first === scope?.uuid || first === scope?.name.toLowerCase());
}
