// Counts who has a trait and who lacks it, among the troubled and the healthy. Blame needs a contrast.
import type { Trait } from './traits.ts';

/** One thing that is compared. Those with one `owner`, as a job's replicas, are one trouble. */
export interface Specimen {
  owner: string;
  traits: Trait[];
}

interface Side {
  troubled: Specimen[];
  healthy: Specimen[];
}

/** How specimens divide over one trait. `others` have another of its kind. Those that have none say nothing. */
export interface Contrast {
  trait: Trait;
  sharing: Side;
  others: { troubled: number; healthy: number };
  /** How many troubles share it. */
  troubles: number;
  /** How many traits of its kind are as common as this one's troubled. Each is one more chance of a coincidence. */
  rivals: number;
}

/** Gives a function that has the contrast over any trait. */
export function contrastsAmong(all: Side): (trait: Trait) => Contrast {
  const nouns = new Map<string, { troubled: number; healthy: number; byKey: Map<string, Side> }>();
  for (const side of ['troubled', 'healthy'] as const) {
    for (const specimen of all[side]) {
      for (const { noun, key } of specimen.traits) {
        const tally = nouns.get(noun) ?? {
          troubled: 0,
          healthy: 0,
          byKey: new Map<string, Side>(),
        };
        const sharing = tally.byKey.get(key) ?? { troubled: [], healthy: [] };
        sharing[side].push(specimen);
        tally[side]++;
        tally.byKey.set(key, sharing);
        nouns.set(noun, tally);
      }
    }
  }
  const known = new Map<string, Contrast>();
  const contrastOver = (trait: Trait): Contrast => {
    const { troubled = 0, healthy = 0, byKey } = nouns.get(trait.noun) ?? {};
    const sharing = byKey?.get(trait.key) ?? { troubled: [], healthy: [] };
    const { length } = sharing.troubled;
    return {
      trait,
      sharing,
      others: { troubled: troubled - length, healthy: healthy - sharing.healthy.length },
      troubles: new Set(sharing.troubled.map(({ owner }) => owner)).size,
      rivals: [...(byKey?.values() ?? [])].filter((one) => sizeOf(one) >= length).length,
    };
  };
  return (trait) => {
    const contrast = known.get(trait.key) ?? contrastOver(trait);
    known.set(trait.key, contrast);
    return contrast;
  };
}

const sizeOf = ({ troubled, healthy }: Side): number => troubled.length + healthy.length;

/** Three failures that share a hypervisor, beside three successes on another, come about by chance one time in ten. */
const MOST_CHANCE = 0.1001;
/** One in five may be an exception, on either side. */
const FOR_EACH_EXCEPTION = 4;

/** Whether nearly all that have the trait are troubled, nearly all that lack it are not, and chance would seldom do that. */
export function isTelling({ sharing, others, rivals }: Contrast): boolean {
  const failures = sharing.troubled.length;
  if (failures < FOR_EACH_EXCEPTION * sharing.healthy.length) return false;
  if (others.healthy === 0 || others.healthy < FOR_EACH_EXCEPTION * others.troubled) return false;
  // Deal the troubles out at random. This bounds the chance that some trait gets as many of them.
  const [size, troubled] = [sizeOf(sharing), failures + others.troubled];
  const all = size + others.troubled + others.healthy;
  let logChance = Math.log(rivals);
  for (let n = 0; n < failures; n++)
    logChance += Math.log(((size - n) / (n + 1)) * ((troubled - n) / (all - n)));
  return logChance <= Math.log(MOST_CHANCE);
}
