const MAX_LISTED = 32;

/** Ids by key. There are millions of keys, so a few ids are kept in a sorted list and not in a set. */
export class Index {
  readonly #ids = new Map<string, string | string[] | Set<string>>();
  /** A sorted copy of each set, which is dropped when the set changes. */
  readonly #sorted = new WeakMap<Set<string>, string[]>();

  add(key: string, id: string): void {
    const held = this.#ids.get(key);
    if (held === undefined) this.#ids.set(key, id);
    else if (held instanceof Set) this.#sorted.delete(held.add(id));
    else {
      const ids = listOf(held);
      const before = ids.findLastIndex((other) => other <= id);
      if (ids[before] !== id) this.#put(key, ids.toSpliced(before + 1, 0, id));
    }
  }

  delete(key: string, id: string): void {
    const held = this.#ids.get(key);
    if (held instanceof Set && held.size > MAX_LISTED) {
      held.delete(id);
      this.#sorted.delete(held);
    } else {
      const ids = this.get(key);
      if (ids.includes(id)) this.#put(key, ids.toSpliced(ids.indexOf(id), 1));
    }
  }

  count(key: string): number {
    const held = this.#ids.get(key);
    return held instanceof Set ? held.size : listOf(held).length;
  }

  /** Sorted, so that no result depends on whether the index was rebuilt from a snapshot. */
  get(key: string): readonly string[] {
    const held = this.#ids.get(key);
    if (!(held instanceof Set)) return listOf(held);
    const sorted = this.#sorted.get(held) ?? [...held].sort();
    this.#sorted.set(held, sorted);
    return sorted;
  }

  #put(key: string, ids: string[]): void {
    const [first] = ids;
    if (first === undefined) this.#ids.delete(key);
    else this.#ids.set(key, ids.length > MAX_LISTED ? new Set(ids) : ids.length > 1 ? ids : first);
  }
}

const listOf = (held: string | string[] = []): string[] =>
  typeof held === 'string' ? [held] : held;
