import {
  matches,
  patternsOf,
  valuesOf,
  type Match,
  type MatchKey,
  type Site,
} from '@stallwatch/core';
import {
  eachPaced,
  filterPaced,
  findPaced,
  flatMapPaced,
  mapPaced,
} from '@stallwatch/runtime/pace';
import { KnownValues } from '../names/knownValues.ts';
import {
  describeMisses,
  thingKeysOf,
  thingLedBy,
  thingPart,
  type Thing,
} from '../names/selection.ts';

/** Tries matchers on a fleet a little at a time, so as not to hold up an alerter that shares the thread. */
export class Inventory {
  readonly #known = new Map<MatchKey, KnownValues>();

  constructor(readonly things: Thing[]) {}

  static async of(sites: Site[]): Promise<Inventory> {
    let things: Thing[] = [];
    for (const site of sites)
      things = things.concat(await flatMapPaced(site.all(), (one) => thingLedBy(site, one)));
    return new Inventory(things);
  }

  async select(match: Match): Promise<Inventory> {
    const part = thingPart(match);
    return new Inventory(await filterPaced(this.things, (thing) => matches(part, thing)));
  }

  /** Whether `match` fits any. Most matchers are ruled out by one key, without trying each thing. */
  async has(match: Match): Promise<boolean> {
    for (const key of thingKeysOf(match)) {
      const known = await this.#valuesOf(key);
      const fitting = await findPaced(patternsOf(match, key), (pattern) => known.has(pattern));
      if (fitting === undefined) return false;
    }
    const part = thingPart(match);
    return (await findPaced(this.things, (thing) => matches(part, thing))) !== undefined;
  }

  /** Whether each pattern of `match` fits some thing. */
  async fitsEach(match: Match): Promise<boolean> {
    for (const key of thingKeysOf(match)) {
      const known = await this.#valuesOf(key);
      const missing = await findPaced(patternsOf(match, key), (pattern) => !known.has(pattern));
      if (missing !== undefined) return false;
    }
    return true;
  }

  /** A sentence for each pattern that fits nothing, with what was probably meant. */
  async misses(match: Match): Promise<string[]> {
    const sentences = [];
    for (const key of thingKeysOf(match)) {
      const known = await this.#valuesOf(key);
      const unknown = await filterPaced(patternsOf(match, key), (pattern) => !known.has(pattern));
      sentences.push(await mapPaced(unknown, describeMisses(key, known)));
    }
    return sentences.flat();
  }

  async #valuesOf(key: MatchKey): Promise<KnownValues> {
    const gathered = this.#known.get(key);
    if (gathered) return gathered;
    const known = new KnownValues();
    await eachPaced(this.things, (thing) => known.add(valuesOf(key, thing)));
    this.#known.set(key, known);
    return known;
  }
}
