import {
  compileGlob,
  matches,
  unique,
  valuesOf,
  type Match,
  type Matchable,
  type Site,
} from '@stallwatch/core';
import { evidenceOf, nameOf, placesOf, Subject } from '@stallwatch/rules';
import { nearest } from '@stallwatch/runtime';

/** The keys that say which things are meant. The others say which trouble, and fit any thing. */
export const THING_KEYS = [
  'site',
  'source',
  'model',
  'namespace',
  'kind',
  'name',
  'host',
  'zone',
] as const;
type ThingKey = (typeof THING_KEYS)[number];

/** A subject, as matchers would see an alert on it. */
export interface Thing extends Matchable {
  of: Subject;
}

export function thingsIn(site: Site): Thing[] {
  return [...site.all()].flatMap(({ id, subject }) => {
    const of = id === subject && Subject.of(site, id);
    if (!of || of.lead.phase === 'gone') return [];
    // Most matchers never ask, and this is the costly part.
    let places: ReturnType<typeof placesOf> | undefined;
    return {
      of,
      rule: '',
      site: site.name,
      subject: nameOf(site, of),
      evidence: of.own.map((record) => evidenceOf(site, record)),
      get hosts() {
        return (places ??= placesOf(site, of.lead)).hosts;
      },
      get zones() {
        return (places ??= placesOf(site, of.lead)).zones;
      },
    };
  });
}

export const thingPart = (match: Match): Match =>
  Object.fromEntries(
    THING_KEYS.flatMap((key) => (match[key] === undefined ? [] : [[key, match[key]]])),
  );

export function select(things: Thing[], match: Match): Thing[] {
  const part = thingPart(match);
  return things.filter((thing) => matches(part, thing));
}

/** Tells whether a matcher fits any of `things`. Most are ruled out by one key, without trying each thing. */
export function fitsAnyOf(things: Thing[]): (match: Match) => boolean {
  const known = new Map<ThingKey, string[]>();
  const isKnown = (key: ThingKey, pattern: string): boolean => {
    const values = known.get(key) ?? valuesIn(things, key).map((value) => value.toLowerCase());
    known.set(key, values);
    return values.some(compileGlob(pattern));
  };
  return (match) => {
    const part = thingPart(match);
    const mayFit = THING_KEYS.every(
      (key) => part[key] === undefined || [part[key]].flat().some((one) => isKnown(key, one)),
    );
    return mayFit && things.some((thing) => matches(part, thing));
  };
}

const valuesIn = (things: Thing[], key: ThingKey): string[] =>
  unique(things.flatMap((thing) => valuesOf(key, thing)));

/** A sentence for each pattern that fits nothing, with what was probably meant. */
export function misses(things: Thing[], match: Match): string[] {
  return THING_KEYS.flatMap((key) => {
    const patterns = [match[key] ?? []].flat();
    const known = patterns.length > 0 ? valuesIn(things, key) : [];
    const inLowerCase = known.map((value) => value.toLowerCase());
    return patterns
      .filter((pattern) => !inLowerCase.some(compileGlob(pattern)))
      .map((pattern) => {
        // As `admin/prod` for `prod`, or `web` for `shop/web`.
        const last = (text: string): string | undefined => text.toLowerCase().split(/[/:]/).at(-1);
        const guess =
          known.find(
            (value) => last(value) === last(pattern) && !/^\d+$/.test(last(value) ?? ''),
          ) ?? nearest(pattern, known);
        return `Nothing matches ${key}=${pattern}.${guess ? ` The nearest is ${key}=${guess}.` : ''}`;
      });
  });
}
