import type { Alert } from '../../model/alert.ts';
import { type Resource, isMachine } from '../../model/resource.ts';
import type { Site } from '../site.ts';

/** What `stats` groups by. Each is empty where it does not apply. */
export interface Place {
  /** The provider's name for the machine, which stays the same when it is given to somebody else. */
  machine: string;
  /** The hypervisor, scheduler's node or host that it runs on. */
  node: string;
  zone: string;
  image: string;
}

/** `records` are the witnesses of one thing. */
export function placeOf(site: Site, records: Resource[]): Place {
  const [first] = records;
  const host = first && !isMachine(first) ? site.get(first.host, 'machine') : undefined;
  const machine = (host ? site.records(host.subject) : records).filter(isMachine);
  const lead = machine.find(({ witness }) => witness === 'provider') ?? machine[0];
  const node =
    machine.find(({ layer }) => layer === 'node') ??
    records.find(({ kind }) => kind === 'hypervisor');
  return {
    machine: lead?.name ?? '',
    node: node?.name ?? (lead && site.hostName(lead)) ?? '',
    zone: [lead, ...machine].find((one) => one?.hardware?.zone)?.hardware?.zone ?? '',
    image: [lead, ...machine].find((one) => one?.image)?.image ?? '',
  };
}

export function placeOfAlert(
  site: Site,
  { subject, hosts: [host = ''], zones: [zone = ''] }: Alert,
): Place {
  if (site.get(subject.id)?.role === 'workload')
    return { machine: host, node: host, zone, image: '' };
  const place = placeOf(site, site.records(site.get(subject.id)?.subject ?? subject.id));
  return { ...place, zone: place.zone || zone };
}
