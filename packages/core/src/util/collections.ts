/** Deep equality of JSON values, in which a key that is undefined equals one that is absent. */
export function same(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false;
  const left = a as Record<string, unknown>;
  const right = b as Record<string, unknown>;
  for (const key in left) if (!same(left[key], right[key])) return false;
  for (const key in right) if (right[key] !== undefined && !Object.hasOwn(left, key)) return false;
  return true;
}

export const unique = <T>(items: Iterable<T>): T[] => [...new Set(items)];

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** The item that scores highest; of equals, the first. */
export function maxBy<T>(items: Iterable<T>, score: (item: T) => number): T | undefined {
  let best: { item: T; score: number } | undefined;
  for (const item of items) {
    const own = score(item);
    if (!best || own > best.score) best = { item, score: own };
  }
  return best?.item;
}

export function sumBy<T>(items: Iterable<T>, amount: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += amount(item);
  return total;
}

/** Splits `items` into runs that weigh at most `limit`. An item heavier than that goes alone. */
export function chunks<T>(
  items: Iterable<T>,
  limit: number,
  weigh: (item: T) => number = () => 1,
): T[][] {
  const runs: T[][] = [];
  let weight = Infinity;
  for (const item of items) {
    const added = weigh(item);
    if (weight + added > limit) {
      runs.push([]);
      weight = 0;
    }
    runs.at(-1)?.push(item);
    weight += added;
  }
  return runs;
}
