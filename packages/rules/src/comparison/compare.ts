// Compares a trouble with its healthy peers, to tell what it has in common with others. It serves every rule and source.
import {
  count,
  listOf,
  maxBy,
  MINUTE,
  unique,
  type Replica,
  type Resource,
  type Site,
  type Steps,
  type Subject,
} from '@stallwatch/core';
import { command, commentedOut, dependencyOf } from '../commands.ts';
import type { Cause } from '../rule.ts';
import { contrastsAmong, isTelling, type Contrast, type Specimen } from './contrast.ts';
import { CLOSE, healthyIn, specimenOf, troubled, troubledNear, type Troubled } from './peers.ts';
import { having, traitsOf, type Trait } from './traits.ts';

/** Two troubles that share something are still a coincidence. */
const FEWEST = 3;

/** What a comparison points at. The `remedy` of its cause has the steps. */
export interface Blame {
  text: string;
  cause: Cause;
  place?: Resource;
}

/**
 * Compares a replica with its twins, which run the same version. They differ in nothing but where they are, so
 * here one failure beside one success is a contrast.
 */
export function amongTwins(
  site: Site,
  workload: Subject,
  failing: Replica | undefined,
): Blame | undefined {
  if (!failing?.version) return undefined;
  const twins = workload.parts('replica').filter(({ version }) => version === failing.version);
  const healthy = twins.filter(
    ({ health, phase, message }) => health === 'well' && phase === 'running' && !message,
  );
  if (healthy.length === 0) return undefined;
  const others = twins.filter(
    (one) => one !== failing && (one.attempt ?? one.flaw ?? one.phase === 'provisioning'),
  );
  const specimens = (some: Replica[]): Specimen[] => some.map((one) => specimenOf(site, one));
  const contrastOver = contrastsAmong({
    troubled: specimens([failing, ...others]),
    healthy: specimens(healthy),
  });
  const trait = traitsOf(site, failing).find((one) => {
    const { sharing, others: rest } = contrastOver(one);
    const isAllHere = sharing.troubled.length === others.length + 1;
    return one.place && isAllHere && sharing.healthy.length === 0 && rest.healthy > 0;
  });
  if (!trait) return undefined;
  const elsewhere = specimens(healthy).flatMap(({ traits }) =>
    traits.flatMap(({ noun, name }) => (noun === trait.noun ? name : [])),
  );
  return {
    text: `It fails only ${having(trait)} ${trait.name}, and runs ${having(trait)} ${listOf(unique(elsewhere).sort(), 3)}, so probably that ${trait.noun} is at fault`,
    cause: causeOf(site, trait, 'Work fails'),
    place: trait.place,
  };
}

/** Compares a machine or a replica with the others of its source. Call it only as an alert opens, since it looks at them all. */
export function amongPeers(site: Site, record: Resource): Blame | undefined {
  const own = troubled(site, record);
  if (!own) return undefined;
  // By the minute, so that 5,000 failures at once share the work.
  const minute = Math.round(own.at / MINUTE) * MINUTE;
  const name = `${own.herd} ${own.sort} ${minute}`;
  const near = site.memo(`near ${name}`, () => troubledNear(site, own, minute));
  if (near.length < FEWEST) return undefined;

  const contrastOver = site.memo(`contrasts ${name}`, () => {
    // What came up last week does not show that it could come up now.
    const setOutAt = near.reduce((first, one) => Math.min(first, one.setOutAt), Infinity);
    const healthy = healthyIn(site, own.herd, own.sort === 'broken' ? undefined : setOutAt);
    return contrastsAmong({
      troubled: near.map((one) => specimenOf(site, one.record)),
      healthy: healthy.map((one) => specimenOf(site, one)),
    });
  });
  const telling = traitsOf(site, record)
    .map(contrastOver)
    .filter((contrast) => contrast.troubles >= FEWEST && isTelling(contrast));
  // Of two that account for as many, the narrower.
  const best = maxBy(telling, ({ sharing }) => sharing.troubled.length);
  if (best) return byTrait(site, own, best, telling);
  return own.dependency
    ? site.memo(`everywhere ${name} ${own.dependency}`, () => byDependency(site, own, near))
    : undefined;
}

function byTrait(site: Site, own: Troubled, best: Contrast, telling: Contrast[]): Blame {
  const { trait, sharing, others } = best;
  const { length } = sharing.troubled;
  const where = ({ trait: one }: Contrast): string => `${having(one)} ${one.noun} ${one.name}`;
  const alike = telling.filter((one) => one !== best && one.sharing.troubled.length === length);
  const all =
    others.troubled === 0 ? `All ${length}` : `${length} of the ${length + others.troubled}`;
  const fate = { stuck: 'are stuck', failed: 'failed', broken: 'stopped working' }[own.sort];
  const rest = `${count(others.healthy, own.record.kind)} ${having(trait)} other ${trait.noun}s`;
  return {
    text: [
      `${all} that ${fate} just then are ${where(best)}; ${rest} ${own.sort === 'broken' ? 'are well' : 'came up'}`,
      `So suspect that ${trait.noun}${alike.length > 0 ? `, though they are also all ${listOf(alike.map(where))}` : ''}`,
    ].join('. '),
    cause: causeOf(site, trait, own.record.role === 'replica' ? 'Work fails' : 'Machines fail'),
    place: trait.place,
  };
}

export function causeOf(site: Site, trait: Trait, whatFails: string): Cause {
  const { key, noun, name } = trait;
  return {
    key,
    strength: 'named',
    title: `${whatFails} only ${having(trait)} ${noun} ${name}`,
    remedy: stepsFor(site, trait),
  };
}

const stepsFor = (site: Site, { noun, place }: Trait): Steps => [
  command(site, place, 'inspect'),
  commentedOut(`To keep new work off that ${noun}`, command(site, place, 'quarantine')),
];

/** Nothing sets them apart, so they point at what they all need, unless others get past it. */
function byDependency(site: Site, own: Troubled, near: Troubled[]): Blame | undefined {
  const held = near.filter(({ dependency }) => dependency === own.dependency);
  const hosts = unique(held.map(({ record }) => record.host));
  // If they are all on one hypervisor, it may as well be that.
  if (held.length < FEWEST || (hosts.length === 1 && hosts[0])) return undefined;
  // One that came up soon afterwards may have been past that step already.
  const lastAt = held.reduce((last, { at }) => Math.max(last, at), 0);
  if (healthyIn(site, own.herd, lastAt + CLOSE).length > 0) return undefined;
  const first = held.reduce((a, b) => (a.record.id < b.record.id ? a : b));
  const { name = '', steps } = dependencyOf(site, first.record) ?? {};
  const places = hosts.filter(Boolean).length;
  return {
    text: `${count(held.length, own.record.kind)}${places > 1 ? ` on ${places} hosts` : ''} stopped at about the same time, each at a step that needs ${name}. So suspect that`,
    cause: {
      key: `${own.herd} needs ${name}`,
      strength: 'words',
      title: `Machines are held up, probably by ${name}`,
      remedy: steps,
    },
  };
}
