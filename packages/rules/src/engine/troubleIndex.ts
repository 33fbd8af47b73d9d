import { compareText, Site, Subject } from '@stallwatch/core';
import type { Trouble } from './trouble.ts';

export class Troubles {
  readonly #byAnchor = new Map<string, Trouble[]>();
  readonly #byRule = new Map<string, Set<Trouble>>();

  constructor(private readonly site: Site) {}

  /** In no fixed order. */
  ofRule(rule: string): Iterable<Trouble> {
    return this.#byRule.get(rule) ?? [];
  }

  all(): Trouble[] {
    return [...this.#byAnchor.values()].flat().sort(inOrder);
  }

  at(anchor: string): Trouble[] {
    this.site.reads?.add('troubles', anchor);
    return this.#at(anchor);
  }

  #at(anchor: string): Trouble[] {
    return this.#byAnchor.get(anchor) ?? [];
  }

  /** Those with an alert first, then the oldest: of two for one rule, the first is kept. */
  of(subject: Subject): Trouble[] {
    // All records are searched, not just `own`: a job that has a trouble may since have become a run of this one.
    return subject.records
      .flatMap(({ id }) => this.#at(id))
      .sort(
        (a, b) =>
          Number(!a.open) - Number(!b.open) || a.clock.since - b.clock.since || inOrder(a, b),
      );
  }

  add(trouble: Trouble): void {
    this.#byRule.set(trouble.rule, (this.#byRule.get(trouble.rule) ?? new Set()).add(trouble));
    this.#byAnchor.set(trouble.anchor, [...this.#at(trouble.anchor), trouble].sort(inOrder));
  }

  delete(trouble: Trouble): void {
    this.#byRule.get(trouble.rule)?.delete(trouble);
    const rest = this.#at(trouble.anchor).filter((other) => other !== trouble);
    if (rest.length > 0) this.#byAnchor.set(trouble.anchor, rest);
    else this.#byAnchor.delete(trouble.anchor);
  }
}

/** One order, whatever the order of arrival, so that a fold from a snapshot decides the same. */
export const inOrder = (a: Trouble, b: Trouble): number =>
  compareText(a.anchor, b.anchor) || compareText(a.rule, b.rule) || a.clock.since - b.clock.since;
