import type {
  Action,
  Dependency,
  Machine,
  Refuser,
  Resource,
  Site,
  Steps,
  Target,
  Topic,
} from '@stallwatch/core';

function targetOf(site: Site, record: Resource): Target {
  const scope = site.get(record.scope);
  return {
    record,
    ref: record.ref ?? record.name,
    scope: scope?.ref ?? scope?.name ?? '',
    scopeName: scope?.name ?? '',
    context: site.sources.get(record.source)?.coverage?.context,
  };
}

/** The vendor's command for `action` on `record`, if it has one. We suggest it, and never run it. */
export function command(
  site: Site,
  record: Resource | undefined,
  action: Action,
): string | undefined {
  // The vendor has discarded what it no longer lists.
  if (!record || record.unlisted) return undefined;
  return site.vendors.get(record.system)?.commands[action]?.(targetOf(site, record));
}

/** What its vendor advises for a record's diagnosis. */
export const advice = (site: Site, record: Resource): Steps =>
  site.vendors.get(record.system)?.advise?.(targetOf(site, record)) ?? [];

export const dependencyOf = (site: Site, record: Resource): Dependency | undefined =>
  site.vendors.get(record.system)?.dependencyOf?.(targetOf(site, record));

/** A step that a person must decide on. It stays in a comment, so pasting the block is safe. */
export const commentedOut = (condition: string, step: string | undefined): string | undefined =>
  step && `# ${condition}: ${step}`;

/** What the vendor of `record` has to say of it on this topic. */
export const note = (site: Site, record: Resource, topic: Topic): string | undefined =>
  site.vendors.get(record.system)?.notes?.[topic]?.(record);

/** Who refused `machine` its instance, and a command that shows why, if its vendor can tell. */
export const refuserOf = (site: Site, machine: Machine | undefined): Refuser | undefined =>
  machine?.refusal && site.vendors.get(machine.system)?.refusals?.[machine.refusal.type];
