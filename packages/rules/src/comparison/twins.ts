import { listOf, unique, type Replica, type Site, type Subject } from '@stallwatch/core';
import { FEWEST, type Blame } from './compare.ts';
import { contrastsAmong } from './contrast.ts';
import { prepositionOf, sameTrait, traitsOf } from './traits.ts';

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

export const isFlawless = ({ health, phase, message }: Replica): boolean =>
  health === 'well' && phase === 'running' && !message;
