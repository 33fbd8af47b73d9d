import {
  matches,
  matchesGlob,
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

/** A sentence for each pattern that fits nothing, with what was probably meant. */
export function misses(things: Thing[], match: Match): string[] {
  return THING_KEYS.flatMap((key) => {
    const patterns = [match[key] ?? []].flat();
    const known =
      patterns.length > 0 ? unique(things.flatMap((thing) => valuesOf(key, thing))) : [];
    return patterns
      .filter((pattern) => !known.some((value) => matchesGlob(pattern, value)))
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
