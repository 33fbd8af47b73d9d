import { compileGlob } from '@stallwatch/core';
import { nearest } from '@stallwatch/runtime';

const lastPart = (text: string): string =>
  text.slice(Math.max(text.lastIndexOf('/'), text.lastIndexOf(':')) + 1);

/** The values that things have for one key of a matcher, such as all their names. */
export class KnownValues {
  /** The original spelling of each value, by its lower case. */
  readonly #values = new Map<string, string>();

  add(values: string[]): void {
    for (const value of values) this.#values.set(value.toLowerCase(), value);
  }

  has(pattern: string): boolean {
    if (!pattern.includes('*')) return this.#values.has(pattern.toLowerCase());
    const fits = compileGlob(pattern);
    for (const value of this.#values.keys()) if (fits(value)) return true;
    return false;
  }

  /** What a pattern that fits nothing was probably meant to be. */
  guess(pattern: string): string | undefined {
    // As `admin/prod` for `prod`, or `web` for `shop/web`. A unit's number alone says nothing.
    const last = lastPart(pattern.toLowerCase());
    if (!/^\d+$/.test(last))
      for (const [lower, value] of this.#values) if (lastPart(lower) === last) return value;
    return nearest(pattern, this.#values.values());
  }
}
