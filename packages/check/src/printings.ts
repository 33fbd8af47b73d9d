// What it means when one thing is in the output more than once.
import {
  describeWorking,
  groupBy,
  HEALTH_BY_PHASE,
  listOf,
  totalOf,
  unique,
  type Observation,
  type Reading,
} from '@stallwatch/core';
import type { Piece } from './piece.ts';

export interface Printings {
  reading: Reading;
  /** The same from the first printings, if anything was printed more than once. */
  earlier?: Reading;
  /** The same from the printings just before the last. */
  previous?: Reading;
  /** The same from the tables alone, if there is JSON or YAML too. */
  ofTables?: Reading;
  /** The commands of the last printings are shown, and asked for everything. */
  listsAll: boolean;
}

/** Without the pieces that a later one prints again. One that has only some things adds to those before it. */
export function lastPrintings<T extends Piece>(pieces: T[]): T[] {
  const inWhole = new Set<string>();
  return pieces
    .toReversed()
    .filter(({ what, names = [], extent }) => {
      const keys = names.map((name) => `${what} ${name}`);
      const isReplaced = keys.some((key) => inWhole.has(key));
      if (extent !== 'some') for (const key of keys) inWhole.add(key);
      return !isReplaced;
    })
    .reverse();
}

/** Whether the commands of the `last` printings are shown, and ask for all that those they replaced did. */
export function asksForAsMuch(last: Piece[], replaced: Piece[]): boolean {
  const earlier = groupBy(replaced, ({ what }) => what);
  return last.every(({ what, extent }) => {
    const some = earlier.get(what);
    if (!some || extent === 'of every project') return true;
    return extent === 'all' && some.every((one) => one.extent !== 'of every project');
  });
}

export const stateOf = (one: Observation): string =>
  [
    one.status,
    'groups' in one && totalOf(one.groups).wanted && `${describeWorking(one.groups)} healthy`,
    one.message,
  ]
    .filter(Boolean)
    .join(', ');

/** For each record that was printed more than once: how it was at first, or null if that is how it is. */
export function changesIn({ reading, earlier }: Printings): [id: string, before: string | null][] {
  const now = new Map(reading.observed.map((one) => [one.id, stateOf(one)]));
  return (earlier?.observed ?? []).map((one) => [
    one.id,
    now.get(one.id) === stateOf(one) ? null : stateOf(one),
  ]);
}

const isWell = ({ phase }: Observation): boolean => HEALTH_BY_PHASE[phase] === 'well';

const notWellIn = (...readings: (Reading | undefined)[]): Observation[] =>
  readings
    .flatMap((reading) => reading?.observed ?? [])
    .filter((one) => !isWell(one) && !(one.role === 'domain' && one.phase === 'unknown'));

const naming = (records: Observation[], say: (names: string) => string): string[] =>
  records.length > 0
    ? [say(listOf(unique(records.map((one) => `${one.name} (${stateOf(one)})`))))]
    : [];

/**
 * What the last printing does not say of the trouble in the others. That a thing is no longer listed
 * is no recovery, since the command may have had a filter.
 */
export function unconfirmed({ reading, earlier, previous, ofTables, listsAll }: Printings): {
  doubts: string[];
  remarks: string[];
} {
  const now = new Map(reading.observed.map((one) => [one.id, one]));
  const isWellNow = ({ id }: Observation): boolean => {
    const one = now.get(id);
    return one !== undefined && isWell(one);
  };
  // A pod or a deployment gives way to another, and then its workload tells how it went.
  const isReplaced = (one: Observation): boolean =>
    (one.role === 'rollout' || (one.role === 'replica' && !one.permanent)) &&
    now.has(one.parent ?? '');
  const before = notWellIn(earlier, previous).filter((one) => !now.has(one.id) || isWellNow(one));
  const isOver = (one: Observation): boolean => listsAll || isWellNow(one) || isReplaced(one);
  return {
    doubts: [
      ...naming(
        before.filter((one) => !isOver(one)),
        (names) =>
          `An earlier printing showed ${names}, which the last does not list. If that is gone, check the last alone.`,
      ),
      ...naming(
        notWellIn(ofTables).filter((one) => one.phase !== 'unknown' && isWellNow(one)),
        (names) =>
          `A table shows ${names}, and the JSON or YAML does not. Check the newer of them alone.`,
      ),
    ],
    remarks: naming(
      before.filter(isOver),
      (names) => `An earlier printing showed ${names}, and the last does not.`,
    ),
  };
}
