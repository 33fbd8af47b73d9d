import {
  isContainer,
  isMachine,
  Subject,
  TRAITS,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { command, commentedOut } from '../commands.ts';
import type { Cause } from '../rule.ts';

/** Something that records can have in common, such as the hypervisor kvm-b. */
export interface Trait {
  noun: string;
  name: string;
  /** The same for all that have it. */
  key: string;
  /** That of the records which tell of it. */
  source: string;
  /** Set for a place that has a record of its own. */
  place?: Resource;
}

const ofPlace = (noun: string, place: Resource | undefined): Trait[] =>
  place ? [{ noun, name: place.name, key: place.id, source: place.source, place }] : [];

/** The traits of a machine or a replica, the narrowest first. What runs on a machine has that one's traits too. */
export function traitsOf(site: Site, record: Resource): Trait[] {
  if (!isMachine(record) || isContainer(record)) {
    const host = site.get(record.host, 'machine');
    const noun = host?.layer === 'node' ? 'node' : (host?.kind ?? '');
    return host ? [...ofPlace(noun, host), ...traitsOf(site, host)] : [];
  }
  const { machines = [] } = Subject.of(site, record) ?? {};
  // A provider knows better than an orchestrator where a machine is, and what it was given.
  const witnesses = machines.toReversed();
  const domain = (field: 'host' | 'zone'): Resource | undefined =>
    site.get(witnesses.find((one) => one[field])?.[field], 'domain');
  const named = (noun: (typeof TRAITS)[number] | 'image'): Trait[] => {
    for (const { source, image, traits } of witnesses) {
      const name = noun === 'image' ? image : traits?.[noun];
      if (name) return [{ noun, name, source, key: `${source} ${noun} ${name}` }];
    }
    return [];
  };
  return [
    ...ofPlace('hypervisor', domain('host')),
    ...TRAITS.flatMap(named),
    ...ofPlace('zone', domain('zone')),
    ...named('image'),
  ];
}

export const hasTrait = (site: Site, record: Resource, { key }: Trait): boolean =>
  traitsOf(site, record).some((one) => one.key === key);

/** A quick guess from the record's own fields. It misses what a replica has from its machine. */
export const seemsToHave = (record: Resource, { key, name }: Trait): boolean =>
  record.host === key ||
  (record.role === 'machine' &&
    (record.zone === key ||
      record.image === name ||
      TRAITS.some((noun) => record.traits?.[noun] === name)));

/** The word before it, as in `on hypervisor kvm-b` or `with image focal`. */
export const prepositionOf = ({ noun }: Trait): string =>
  ({ zone: 'in', rack: 'behind', image: 'with', flavor: 'with', version: 'with' })[noun] ?? 'on';

/** The cause shared by the machines, or the work, that fail only where they have this trait. */
export function sameTrait(site: Site, trait: Trait, what: 'Machines fail' | 'Work fails'): Cause {
  const { key, noun, name, place } = trait;
  return {
    key,
    strength: 'named',
    title: `${what} only ${prepositionOf(trait)} ${noun} ${name}`,
    remedy: [
      command(site, place, 'inspect'),
      commentedOut(`To keep new work off that ${noun}`, command(site, place, 'quarantine')),
    ],
  };
}
