// Compares a trouble with its healthy peers, to tell what it has in common with others. It serves every rule and source.
import {
  count,
  groupBy,
  listOf,
  maxBy,
  truncate,
  unique,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { templateOf } from '../causes/shared.ts';
import { dependencyOf } from '../commands.ts';
import type { Cause } from '../rule.ts';
import { contrastsAmong, FOR_EACH_EXCEPTION, type Contrast } from './contrast.ts';
import { casualtyOf, healthyIn, waveOf, type Casualty, type Wave } from './peers.ts';
import { hasTrait, prepositionOf, sameTrait, seemsToHave, traitsOf, type Trait } from './traits.ts';

/** Two troubles that share something may be a coincidence. */
export const FEWEST = 3;

/** What a comparison points at. The `remedy` of its cause has the steps. */
export interface Blame {
  text: string;
  cause: Cause;
  place?: Resource;
  /** The records that it accounts for. */
  sufferers: Resource[];
}

/** A workload's replicas are one trouble. */
const troubleOf = (record: Resource): string | undefined =>
  record.role === 'replica' && record.permanent ? record.parent : record.subject;

function areSeveral(records: Resource[]): boolean {
  const troubles = new Set<string | undefined>();
  return records.some((one) => troubles.add(troubleOf(one)).size >= FEWEST);
}

/** It counts no further than it must. */
function areMoreThan(most: number, records: Iterator<Resource>): boolean {
  for (let counted = 0; counted <= most; counted++) if (records.next().done) return false;
  return true;
}

/** Compares a machine or a replica with the others of its source. Call it only as an alert opens, since it looks at them all. */
export function amongPeers(site: Site, record: Resource): Blame | undefined {
  const own = casualtyOf(site, record);
  const wave = own && waveOf(site, own);
  if (!wave || wave.casualties.length < FEWEST) return undefined;
  const { dependency } = own;
  const error = errorOf(site, own);
  return (
    byTrait(site, own, wave) ??
    (dependency
      ? site.memo(`needs ${wave.key} ${dependency}`, () => byDependency(site, dependency, wave))
      : undefined) ??
    (error ? site.memo(`error ${wave.key} ${error}`, () => byError(site, error, wave)) : undefined)
  );
}

/** The keys under which a comparison could have filed an incident that this record belongs in. */
export function suspectsFor(site: Site, record: Resource): string[] {
  const own = casualtyOf(site, record);
  if (!own) return [];
  const shared = [own.dependency, errorOf(site, own)].flatMap((one) =>
    one ? keyOf(own, one) : [],
  );
  return [...traitsOf(site, record).map(({ key }) => key), ...shared];
}

const keyOf = ({ fleet }: Casualty, what: string): string => `${fleet}: ${what}`;

function byTrait(site: Site, own: Casualty, wave: Wave): Blame | undefined {
  const troubledOnes = site.memo(`troubled ${wave.key}`, () =>
    wave.casualties.map(({ record }) => record),
  );
  // What came up last week does not show that it could come up now.
  const isPeer = ({ setOutAt, since }: Resource): boolean =>
    own.was === 'running' || (setOutAt !== undefined && since > wave.since);
  const amongTroubled = site.memo(`troubles ${wave.key}`, () =>
    contrastsAmong(site, { troubled: troubledOnes, healthy: [] }),
  );
  const isCleared = (trait: Trait): boolean =>
    areMoreThan(
      amongTroubled(trait).troubled.length / FOR_EACH_EXCEPTION,
      healthyIn(
        site,
        { fleet: own.fleet, among: site.ofSource(trait.source) },
        (one) => seemsToHave(one, trait) && isPeer(one) && hasTrait(site, one, trait),
      ),
    );
  // A few healthy peers that have a trait clear it. That nearly always spares counting all of 100,000.
  const suspects = traitsOf(site, own.record)
    // Builds that work say something of a hypervisor on which deletes hang, and nothing of their image.
    .filter(({ place }) => place ?? own.was !== 'at a task')
    .filter((trait) => areSeveral(amongTroubled(trait).troubled))
    .filter((trait) => !site.memo(`cleared ${wave.key} ${trait.key}`, () => isCleared(trait)));
  if (suspects.length === 0) return undefined;
  const contrastOver = site.memo(`contrasts ${wave.key}`, () =>
    contrastsAmong(site, {
      troubled: troubledOnes,
      healthy: [...healthyIn(site, own, isPeer)],
    }),
  );
  const telling = suspects.map(contrastOver).filter(({ isTelling }) => isTelling);
  // Traits come narrowest first, and of equals `maxBy` keeps the first: a hypervisor, and not its zone.
  const best = maxBy(telling, ({ troubled }) => troubled.length);
  if (!best) return undefined;
  const { trait, troubled } = best;
  const alike = telling.filter((one) => one !== best && one.troubled.length === troubled.length);
  const cause = sameTrait(
    site,
    trait,
    own.record.role === 'replica' ? 'Work fails' : 'Machines fail',
  );
  return {
    text: describe(own, best, alike),
    cause: { ...cause, strength: 'words' },
    place: trait.place,
    sufferers: troubled,
  };
}

/** In the past tense, since an alert keeps it for as long as it is open. */
function describe({ record, was }: Casualty, best: Contrast, alike: Contrast[]): string {
  const { trait, troubled, troubledElsewhere, healthyElsewhere } = best;
  const { length } = troubled;
  const these = troubledElsewhere
    ? `${length} of the ${length + troubledElsewhere}`
    : `all ${length}`;
  const others = `${count(healthyElsewhere, record.kind)} ${prepositionOf(trait)} other ${trait.noun}s`;
  const also = listOf(alike.map((one) => `${one.trait.noun} ${one.trait.name}`));
  return `When this opened, ${these} in such trouble had ${trait.noun} ${trait.name} in common, and ${others} ${was === 'running' ? 'were well' : 'had come up'}. That made it the suspect${also && `, though they shared ${also} too`}`;
}

/** Nothing sets them apart, so they point at what they all need, unless others get past it. */
function byDependency(site: Site, dependency: string, wave: Wave): Blame | undefined {
  const held = wave.casualties.filter((one) => one.dependency === dependency);
  const [first] = held;
  const hosts = unique(held.map(({ record }) => record.host));
  // If they are all on one hypervisor, it may as well be that.
  if (!first || held.length < FEWEST || (hosts.length === 1 && hosts[0])) return undefined;
  const passed = healthyIn(site, first, ({ setOutAt = 0 }) => setOutAt >= first.since);
  if (areMoreThan(held.length / FOR_EACH_EXCEPTION - wave.underWay, passed)) return undefined;
  const places = hosts.filter(Boolean).length;
  return {
    text: `When this opened, ${count(held.length, first.record.kind)}${places > 1 ? ` on ${places} hosts` : ''} had stopped, each at a step that needs ${dependency}. That made it the suspect`,
    cause: {
      key: keyOf(first, dependency),
      strength: 'words',
      title: `Machines are held up, probably by ${dependency}`,
      remedy: dependencyOf(site, first.record)?.steps,
    },
    sufferers: held.map(({ record }) => record),
  };
}

/** A replica's error, without the paths that differ between workloads, such as an image's within its registry. */
const errorOf = (site: Site, { record }: Casualty): string | undefined =>
  record.role === 'replica' && record.error
    ? templateOf(site, record, record.error.replace(/(?<=\w)\/[^\s"'`]+/g, ''))
    : undefined;

/** Replicas of several workloads that fail with the same error, wherever they are. */
function byError(site: Site, error: string, wave: Wave): Blame | undefined {
  const errors = site.memo(`errors ${wave.key}`, () =>
    groupBy(wave.casualties, (one) => errorOf(site, one) ?? ''),
  );
  const alike = errors.get(error) ?? [];
  const sufferers = alike.map(({ record }) => record);
  const workloads = unique(sufferers.map(troubleOf)).length;
  if (!alike[0] || workloads < FEWEST) return undefined;
  return {
    text: `When this opened, ${workloads} workloads had such an error`,
    cause: {
      key: keyOf(alike[0], error),
      strength: 'words',
      title: `Several workloads fail with “${truncate(alike[0].record.error ?? '', 90)}”`,
    },
    sufferers,
  };
}
