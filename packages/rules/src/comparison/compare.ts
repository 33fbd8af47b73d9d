// Compares a trouble with its healthy peers, to tell what it has in common with others. It serves every rule and source.
import {
  count,
  groupBy,
  listOf,
  maxBy,
  truncate,
  unique,
  type Replica,
  type Resource,
  type Site,
  type Subject,
} from '@stallwatch/core';
import { templateOf } from '../causes/shared.ts';
import { dependencyOf } from '../commands.ts';
import type { Cause } from '../rule.ts';
import { contrastsAmong, type Contrast } from './contrast.ts';
import { casualtyOf, healthyIn, waveOf, type Casualty, type Wave } from './peers.ts';
import { prepositionOf, sameTrait, traitsOf } from './traits.ts';

/** Two troubles that share something may be a coincidence. */
const FEWEST = 3;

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

/**
 * Compares a replica with its twins, which run the same version. They differ in nothing but where they are, so
 * one failure can be a contrast.
 */
export function amongTwins(
  site: Site,
  workload: Subject,
  failing: Replica | undefined,
): Blame | undefined {
  if (!failing?.version) return undefined;
  const twins = workload.parts('replica').filter(({ version }) => version === failing.version);
  const healthy = twins.filter(isFlawless);
  if (healthy.length === 0) return undefined;
  const troubled = twins.filter(
    (one) => one === failing || (one.attempt ?? one.flaw ?? one.phase === 'provisioning'),
  );
  const contrast = traitsOf(site, failing)
    .filter(({ place }) => place)
    .map(contrastsAmong(site, { troubled, healthy }))
    .find(
      (one) =>
        one.troubled.length === troubled.length && !one.healthy[0] && one.healthyElsewhere > 0,
    );
  if (!contrast) return undefined;
  // What else works there speaks for the node. Then one replica of two that fails is just that.
  const neighbours = site.dependents(failing.host ?? '', 'replica').filter(isFlawless).length;
  if (neighbours >= FEWEST && twins.length < FEWEST) return undefined;

  const { trait } = contrast;
  const elsewhere = healthy
    .flatMap((one) => traitsOf(site, one))
    .flatMap(({ noun, name }) => (noun === trait.noun ? name : []));
  const on = prepositionOf(trait);
  const cause = sameTrait(site, trait, 'Work fails');
  return {
    text: `It fails only ${on} ${trait.name}, and runs ${on} ${listOf(unique(elsewhere).sort(), 3)}, so probably that ${trait.noun} is at fault`,
    cause: neighbours >= FEWEST ? { ...cause, strength: 'words' } : cause,
    place: trait.place,
    sufferers: [],
  };
}

const isFlawless = ({ health, phase, message }: Replica): boolean =>
  health === 'well' && phase === 'running' && !message;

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
  const wasRunning = own.was === 'running';
  const contrastOver = site.memo(`contrasts ${wave.key}`, () =>
    contrastsAmong(site, {
      troubled: wave.casualties.map(({ record }) => record),
      // What came up last week does not show that it could come up now.
      healthy: healthyIn(site, own.fleet).flatMap(({ record, upAt }) =>
        wasRunning || upAt > wave.since ? record : [],
      ),
    }),
  );
  const telling = traitsOf(site, own.record)
    // Builds that work say something of a hypervisor on which deletes hang, and nothing of their image.
    .filter(({ place }) => place ?? own.was !== 'at a task')
    .map(contrastOver)
    .filter(({ isTelling, troubled }) => isTelling && areSeveral(troubled));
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
  const passed = healthyIn(site, first.fleet).filter(({ setOutAt }) => setOutAt >= first.since);
  if (FEWEST * (passed.length + wave.underWay) > held.length) return undefined;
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
