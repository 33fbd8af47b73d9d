import {
  iso,
  shownMessage,
  scopeNameOf,
  type Alert,
  type Evidence,
  type Resource,
  type Site,
  type Subject,
} from '@stallwatch/core';

/** A site time as an alert shows it. */
export const wallIso = (site: Site, time: number): string => iso(site.wallTime(time));

export function nameOf(site: Site, { lead }: Subject): Alert['subject'] {
  const { id, name, kind, source } = lead;
  return {
    id,
    name,
    kind,
    source,
    scope: scopeNameOf(site, lead) ?? null,
  };
}

export function evidenceOf(site: Site, record: Resource): Evidence {
  const { source, name, status, id, role, kind, witness, phase, health } = record;
  return {
    source,
    name,
    status,
    message: shownMessage(record),
    since: wallIso(site, record.since),
    id,
    role,
    kind,
    witness,
    phase,
    health,
    host: site.hostName(record),
  };
}
