// Loops that yield to the event loop every few milliseconds. In `stallwatch run` a request shares
// the alerter's thread, so a plain loop over 100,000 records would delay alerts.
import { setImmediate } from 'node:timers/promises';
import { monotonic } from './clock.ts';

const TURN_MS = 10;

/** Shared by all loops. Otherwise a hundred 5 ms loops in a row would never yield. */
let turnEndsAt = 0;

export async function findPaced<T>(
  items: Iterable<T>,
  fits: (item: T) => boolean,
): Promise<T | undefined> {
  for (const item of items) {
    if (fits(item)) return item;
    if (monotonic() >= turnEndsAt) await giveWay();
  }
  return undefined;
}

/** For a loop that has `await`s of its own. */
export async function giveWay(): Promise<void> {
  if (monotonic() < turnEndsAt) return;
  await setImmediate();
  turnEndsAt = monotonic() + TURN_MS;
}

export async function eachPaced<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  await findPaced(items, (item) => {
    visit(item);
    return false;
  });
}

export async function mapPaced<T, R>(items: Iterable<T>, change: (item: T) => R): Promise<R[]> {
  const results: R[] = [];
  await eachPaced(items, (item) => results.push(change(item)));
  return results;
}

export async function flatMapPaced<T, R>(
  items: Iterable<T>,
  change: (item: T) => R[],
): Promise<R[]> {
  const results: R[] = [];
  await eachPaced(items, (item) => {
    for (const result of change(item)) results.push(result);
  });
  return results;
}

export const filterPaced = <T>(items: Iterable<T>, keep: (item: T) => boolean): Promise<T[]> =>
  flatMapPaced(items, (item) => (keep(item) ? [item] : []));
