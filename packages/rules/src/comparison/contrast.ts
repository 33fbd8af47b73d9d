// Counts who has a trait and who lacks it, among the troubled and the healthy. Blame needs a contrast.
import type { Resource, Site } from '@stallwatch/core';
import { traitsOf, type Trait } from './traits.ts';

interface Sides {
  troubled: Resource[];
  healthy: Resource[];
}

/** How records divide over one trait. Those that have no trait of its kind, as no subnet, say nothing. */
export interface Contrast extends Sides {
  trait: Trait;
  troubledElsewhere: number;
  healthyElsewhere: number;
  /** Nearly all that have it are troubled, nearly all that lack it are not, and chance would seldom do that. */
  isTelling: boolean;
}

/** For one kind of trait: how many have any, and who has which. */
interface Tally {
  troubled: number;
  healthy: number;
  byKey: Map<string, Sides>;
}

const emptyTally = (): Tally => ({ troubled: 0, healthy: 0, byKey: new Map() });

/** Gives a function that has the contrast over any trait. */
export function contrastsAmong(site: Site, all: Sides): (trait: Trait) => Contrast {
  const tallies = new Map<string, Tally>();
  for (const side of ['troubled', 'healthy'] as const) {
    for (const record of all[side]) {
      for (const { noun, key } of traitsOf(site, record)) {
        const tally = tallies.get(noun) ?? emptyTally();
        const sharing = tally.byKey.get(key) ?? { troubled: [], healthy: [] };
        sharing[side].push(record);
        tally[side]++;
        tally.byKey.set(key, sharing);
        tallies.set(noun, tally);
      }
    }
  }
  const known = new Map<string, Contrast>();
  return (trait) => {
    const contrast = known.get(trait.key) ?? over(trait, tallies.get(trait.noun) ?? emptyTally());
    known.set(trait.key, contrast);
    return contrast;
  };
}

/** One in four may be an exception, on either side. */
export const FOR_EACH_EXCEPTION = 3;
/** Three failures that share a hypervisor, beside three successes on another, come about by chance one time in ten. */
const MOST_CHANCE = 0.1001;

function over(trait: Trait, tally: Tally): Contrast {
  const { troubled = [], healthy = [] } = tally.byKey.get(trait.key) ?? {};
  const troubledElsewhere = tally.troubled - troubled.length;
  const healthyElsewhere = tally.healthy - healthy.length;
  const isTelling =
    troubled.length >= FOR_EACH_EXCEPTION * healthy.length &&
    healthyElsewhere >= Math.max(1, FOR_EACH_EXCEPTION * troubledElsewhere) &&
    chanceOf({ troubled, healthy }, tally) <= MOST_CHANCE;
  return { trait, troubled, healthy, troubledElsewhere, healthyElsewhere, isTelling };
}

const sizeOf = ({ troubled, healthy }: Sides): number => troubled.length + healthy.length;

/** At most how often, if the troubles were dealt out at random, some trait of this kind would get as many. */
function chanceOf(sharing: Sides, { troubled, healthy, byKey }: Tally): number {
  const { length } = sharing.troubled;
  // Each hypervisor with three guests is one more chance for three failures to meet.
  const candidates = [...byKey.values()].filter((one) => sizeOf(one) >= length).length;
  let logChance = Math.log(candidates);
  for (let n = 0; n < length; n++)
    logChance += Math.log(
      ((sizeOf(sharing) - n) / (n + 1)) * ((troubled - n) / (troubled + healthy - n)),
    );
  return Math.exp(logChance);
}
