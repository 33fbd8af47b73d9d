import {
  isMachine,
  truncate,
  type Machine,
  type Replica,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { commentedOut, refuserOf } from '../commands.ts';
import type { Cause } from '../rule.ts';
import { vendor } from '../wording.ts';
import { describeConstraints } from './constraintTests.ts';
import { outageOver } from './outages.ts';

/** A vendor's words, without what differs from one machine to the next: names, ids, addresses and figures. */
export function templateOf(site: Site, record: Resource, text: string): string {
  const names = site
    .records(record.subject)
    .flatMap((one) => (isMachine(one) ? [one.hostname, one.name, one.instanceId] : one.name));
  const own = new Set(names.flatMap((name) => name?.toLowerCase() ?? []));
  return text
    .toLowerCase()
    .split(/[^\p{L}\d./-]+/u)
    .map((word) => word.replace(/\.+$/, ''))
    .map((word) => (own.has(word) || /^[\da-f-]{8,}$/.test(word) ? '#' : word.replace(/\d+/g, '#')))
    .join(' ');
}

/** The cause shared by records for which one source gives the same status and message. */
export function sameWords(site: Site, record: Resource, words = record.message): Cause | undefined {
  if (!words) return undefined;
  const { source, kind, status } = record;
  return {
    key: JSON.stringify([source, kind, status, templateOf(site, record, words)]),
    strength: 'words',
    title: `${vendor(site, record)} says “${truncate(words, 90)}”`,
  };
}

/** The cause shared by all that was lost with a machine: its zone's or hypervisor's outage, or else the machine. */
export function sameLoss(site: Site, lost: Resource): Cause {
  const domain = outageOver(site, lost);
  return domain
    ? {
        key: domain.id,
        strength: 'named',
        title: `The machines of ${domain.kind} ${domain.name} were lost together`,
      }
    : { key: `lost ${lost.subject}`, strength: 'own', title: `${lost.name} is lost` };
}

/** The members of a cluster wait for one another. This gives the sibling that has a fault of its own, if `waiting` has none. */
function laggardOf(site: Site, waiting: Replica): Replica | undefined {
  const isFaulty = ({ phase, diagnosis }: Replica): boolean =>
    diagnosis !== undefined || phase === 'failed' || phase === 'lost' || phase === 'provisioning';
  if (waiting.phase !== 'waiting' || waiting.waitsFor || isFaulty(waiting)) return undefined;
  const { parent = '' } = waiting;
  return site.memo(`laggard ${parent}`, () => site.dependents(parent, 'replica').find(isFaulty));
}

/** The cause shared by the replicas of one workload that are held up by the same thing. */
export function sameWorkload(site: Site, replica: Replica): Cause {
  const laggard = laggardOf(site, replica);
  if (laggard) return { ...sameWorkload(site, laggard), sameAs: laggard };
  const { parent, status, message, phase, attempt } = replica;
  const what = (phase !== 'waiting' && attempt?.name) || (message ?? '');
  return {
    key: JSON.stringify([parent, templateOf(site, replica, what)]),
    strength: 'siblings',
    title: `${site.get(parent)?.name ?? replica.name} ${message ? `says “${truncate(message, 90)}”` : `is ${status}`}`,
  };
}

/** The cause shared by machines that a provider refused for one reason, in any model and from any witness. */
export function sameRefusal(site: Site, record: Machine | undefined): Cause | undefined {
  if (!record?.refusal) return undefined;
  const { refusal } = record;
  const refuser = refuserOf(site, record);
  const provider = refuser?.provider ?? 'the provider';
  // Two orchestrators may use two installations of a provider. They share a cause only if we watch exactly one.
  const isOnlyOne =
    [...site.sources.values()].filter(({ system }) => site.vendors.get(system)?.name === provider)
      .length === 1;
  const remedy = [
    refuser?.check,
    commentedOut('To mend it for all of them', refuser?.remedy?.(refusal)),
  ];
  const named = (title: string, what: unknown): Cause => ({
    key: JSON.stringify([refusal.type, provider, isOnlyOne ? '' : record.source, what]),
    strength: 'named',
    title,
    remedy,
  });
  switch (refusal.type) {
    case 'image': {
      const { lacks } = refusal;
      // One witness may give an image with its operating system, as in ubuntu/focal, and another without.
      const image = (refusal.image ?? record.image)?.split('/').at(-1) ?? 'usable';
      if (lacks?.part === 'architecture')
        return named(`No ${lacks.name ?? 'such'} image in ${provider}`, lacks);
      return named(`No ${lacks ? `usable kernel for ${image}` : `${image} image`} in ${provider}`, [
        image,
        lacks,
      ]);
    }
    case 'constraints': {
      // The zone that was tried is left out of the key, since the orchestrator picks another at each attempt.
      const asked = describeConstraints({ ...refusal.constraints, triedZone: undefined });
      return named(
        `No machine ${asked ? `matches ${asked}` : 'is available'} in ${provider}`,
        asked,
      );
    }
    case 'quota':
      return named(`Over quota in ${provider}`, templateOf(site, record, refusal.text));
    case 'fault':
    case 'floating-ip':
      return {
        ...named(
          `${provider} says “${truncate(refusal.text, 90)}”`,
          templateOf(site, record, refusal.text),
        ),
        strength: 'words',
      };
  }
}
