import { monotonic } from '@stallwatch/runtime';

/** Changes to one of a vendor's lists. A record that is not named stays as it was. */
export interface Changes<T> {
  changed?: Iterable<T>;
  removed?: Iterable<string>;
}

/** Our copy of one of a vendor's lists, which knows how old each record is. */
export class Mirror<T> {
  /** Least recently read first. */
  readonly #records = new Map<string, { record: T; readAt: number }>();
  /** Kept until a record is added. */
  #sortedKeys: string[] | undefined;

  constructor(private readonly keyOf: (record: T) => string) {}

  get size(): number {
    return this.#records.size;
  }

  /** How long ago the least recently read record was read. */
  get ageMs(): number {
    const [oldest] = this.#records.values();
    return oldest ? monotonic() - oldest.readAt : 0;
  }

  get(key: string): T | undefined {
    return this.#records.get(key)?.record;
  }

  /** Least recently read first. */
  keys(): string[] {
    return [...this.#records.keys()];
  }

  /** By key, so that the order does not depend on how the copy came about. */
  values(): T[] {
    const values = [];
    for (const key of (this.#sortedKeys ??= this.keys().sort())) {
      const record = this.get(key);
      if (record) values.push(record);
    }
    return values;
  }

  /** Each record with how long ago it was read, least recently first. */
  ages(): [record: T, ageMs: number][] {
    const now = monotonic();
    return Array.from(this.#records.values(), ({ record, readAt }) => [record, now - readAt]);
  }

  /** `readAt` is by the monotonic clock, and no earlier than in any call before. */
  apply({ changed = [], removed = [] }: Changes<T>, readAt = monotonic()): void {
    for (const key of removed) this.#records.delete(key);
    for (const record of changed) {
      const key = this.keyOf(record);
      if (!this.#records.delete(key)) this.#sortedKeys = undefined;
      this.#records.set(key, { record, readAt });
    }
  }

  replace(records: Iterable<T>): void {
    this.#records.clear();
    this.apply({ changed: records });
  }
}
