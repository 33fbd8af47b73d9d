import { Subject, truncate, type Resource, type Site } from '@stallwatch/core';

export function vendor(site: Site, { system, source, role }: Resource): string {
  const { name = system, goesBySourceName } = site.vendors.get(system) ?? {};
  return goesBySourceName && role !== 'source' ? source : name;
}

/** `prod/1 (alder)`, `db/0 in prod`: a subject by the names that people know. */
export function title(site: Site, subject: Subject): string {
  const { lead } = subject;
  const other = subject.provider()?.name;
  if (subject.isMachine)
    return other && other !== lead.name ? `${lead.name} (${other})` : lead.name;
  const scope = site.scopeName(lead);
  // A job's name has its namespace in it. A unit's or an application's is the same in many models.
  return scope && 'permanent' in lead && lead.permanent ? `${lead.name} in ${scope}` : lead.name;
}

/** A record's kind, to begin a sentence with. */
export const kindOf = ({ kind }: Pick<Resource, 'kind'>): string =>
  kind.charAt(0).toUpperCase() + kind.slice(1);

/** `VENDOR: Installing OS`, or that the vendor gives no reason. */
export const reasonOf = (site: Site, record: Resource): string =>
  quote(site, record) ?? `${vendor(site, record)} gives no reason`;

/** `VENDOR says pending` */
export const says = (site: Site, record: Resource): string =>
  record.phase === 'gone'
    ? `${vendor(site, record)} no longer lists it`
    : `${vendor(site, record)} says ${record.status}`;

/** `, while VENDOR says pending`, or nothing where there is no such witness. */
export const whereas = (site: Site, record: Resource | undefined): string =>
  record ? `, while ${says(site, record)}` : '';

/** Joins the texts that are set, and ends each with a full stop. */
export function sentences(...texts: (string | false | undefined)[]): string | undefined {
  const ended = texts
    .map((text) => (text ? truncate(text.trim(), 1500) : ''))
    .filter((text) => text !== '')
    .map((text) => (/[.!?…]$/.test(text) ? text : `${text}.`));
  return ended.join(' ') || undefined;
}

/** `VENDOR: Installing OS` */
export const quote = (site: Site, record: Resource | undefined): string | undefined =>
  record?.message ? `${vendor(site, record)}: ${record.message}` : undefined;
