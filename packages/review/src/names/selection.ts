import {
  isLabelKey,
  keysOf,
  labelsOf,
  matches,
  patternsOf,
  placesOf,
  Subject,
  valuesOf,
  type Match,
  type Matchable,
  type MatchKey,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { evidenceOf, nameOf } from '@stallwatch/rules';
import { KnownValues } from './knownValues.ts';

/** Each guess is a search of every name, and a reader needs no more. */
const MAX_GUESSES = 10;

/** The keys of a matcher that pick machines, units and jobs. The others, such as `rule`, need an alert to test. */
export const THING_KEYS: MatchKey[] = [
  'site',
  'source',
  'model',
  'namespace',
  'kind',
  'name',
  'host',
  'zone',
  'id',
  'label.KEY',
];

export const thingKeysOf = (match: Match): MatchKey[] =>
  keysOf(match).filter((key) => THING_KEYS.includes(key) || isLabelKey(key));

/** A subject, as matchers would see an alert on it. */
export interface Thing extends Matchable {
  of: Subject;
}

export const thingsIn = (site: Site): Thing[] =>
  [...site.all()].flatMap((record) => thingLedBy(site, record));

/** The thing whose subject has the id of `head`, if any, so that a pass over all records gives each thing once. */
export function thingLedBy(site: Site, head: Resource): Thing[] {
  const of = head.id === head.subject && Subject.of(site, head);
  if (!of || of.lead.phase === 'gone') return [];
  return [new LazyThing(site, of)];
}

/** Most matchers have one or two keys, so the values of the others are not worked out for a whole fleet. */
class LazyThing implements Thing {
  readonly rule = '';
  readonly site: string;
  readonly subject: Thing['subject'];
  readonly #site: Site;
  #evidence: Thing['evidence'] | undefined;
  #places: ReturnType<typeof placesOf> | undefined;

  constructor(
    site: Site,
    readonly of: Subject,
  ) {
    [this.#site, this.site, this.subject] = [site, site.name, nameOf(site, of)];
  }

  get evidence(): Thing['evidence'] {
    return (this.#evidence ??= this.of.own.map((record) => evidenceOf(this.#site, record)));
  }

  get labels(): Thing['labels'] {
    return labelsOf(this.#site, this.of.own);
  }

  get hosts(): string[] {
    return (this.#places ??= placesOf(this.#site, this.of.lead)).hosts;
  }

  get zones(): string[] {
    return (this.#places ??= placesOf(this.#site, this.of.lead)).zones;
  }
}

export const thingPart = (match: Match): Match =>
  Object.fromEntries(thingKeysOf(match).map((key) => [key, match[key]]));

export function select(things: Thing[], match: Match): Thing[] {
  const part = thingPart(match);
  return things.filter((thing) => matches(part, thing));
}

/** A sentence for each pattern that fits nothing, with what was probably meant. */
export function misses(things: Thing[], match: Match): string[] {
  return thingKeysOf(match).flatMap((key) => {
    const known = new KnownValues();
    for (const thing of things) known.add(valuesOf(key, thing));
    return patternsOf(match, key)
      .filter((pattern) => !known.has(pattern))
      .map(describeMisses(key, known));
  });
}

/** Puts into words, one at a time, the patterns of `key` that fit none of `known`. */
export function describeMisses(key: MatchKey, known: KnownValues): (pattern: string) => string {
  let guesses = 0;
  return (pattern) => {
    const guess = guesses++ < MAX_GUESSES ? known.guess(pattern) : undefined;
    const advice = guess ? `The nearest is ${key}=${guess}.` : 'Check its spelling.';
    return `Nothing matches ${key}=${pattern}. ${advice}`;
  };
}
