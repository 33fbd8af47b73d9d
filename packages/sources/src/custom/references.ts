import { groupBy } from '@stallwatch/core';
import type { BadItem, Item } from './record.ts';

/** How deep parts may nest. The fold walks up from each record, so one long chain would cost its square. */
const MAX_DEPTH = 16;

/** Finds the records that `parent` and `host` mean, and those that contradict the rest of the list. */
export class References {
  readonly #byId: Map<string | undefined, (Item | BadItem)[]>;
  readonly #byName: Map<string | undefined, (Item | BadItem)[]>;
  readonly #depths = new Map<Item, number>();

  constructor(items: (Item | BadItem)[]) {
    this.#byId = groupBy(items, ({ id }) => id);
    this.#byName = groupBy(items, ({ name }) => name);
  }

  /** Whether any record, however bad, has this id or name. */
  has(reference: string): boolean {
    return this.#byId.has(reference) || this.#byName.has(reference);
  }

  /** The one usable record with this id, or else this name. */
  find(reference: string | undefined): Item | undefined {
    const item = this.#only(reference);
    return item && !this.faultOf(item) ? item : undefined;
  }

  faultOf(item: Item): string | undefined {
    if (this.#byId.get(item.id)?.length !== 1)
      return '`id` is that of another record too (give each its own)';
    return this.#depthOf(item) > MAX_DEPTH
      ? `\`parent\` or \`host\` leads in a circle, or through over ${MAX_DEPTH} records (remove one of them)`
      : undefined;
  }

  #only(reference: string | undefined): Item | undefined {
    if (reference === undefined) return undefined;
    const [item, another] = this.#byId.get(reference) ?? this.#byName.get(reference) ?? [];
    return item && !another && !('malformed' in item) ? item : undefined;
  }

  /** How many records are above it on the longest way. It is infinite in a circle, and below one. */
  #depthOf(item: Item, steps = 0): number {
    // A chain that is far too long must not overflow the stack.
    const known = steps > 100 * MAX_DEPTH ? Infinity : this.#depths.get(item);
    if (known !== undefined) return known;
    this.#depths.set(item, Infinity);
    const above = [item.parent, item.host].flatMap((one) => this.#only(one) ?? []);
    const depth = Math.max(0, ...above.map((one) => 1 + this.#depthOf(one, steps + 1)));
    this.#depths.set(item, depth);
    return depth;
  }
}
