import {
  compareText,
  fullyCurrent,
  HEARTBEATS,
  isMachine,
  type Change,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { RULE_NAMES } from '../catalogue.ts';
import { bearsOn, type Subject } from '../subject.ts';
import { isDue, type Trouble } from './trouble.ts';

/** A site's troubles, each kept under the record that carries it. */
export class Troubles {
  readonly #byAnchor = new Map<string, Trouble[]>();
  /** The anchors whose record has gone. */
  readonly #dropped = new Set<string>();

  constructor(
    private readonly site: Site,
    saved: Trouble[],
  ) {
    for (const trouble of saved) {
      this.#add(trouble);
      this.#dropped.add(trouble.anchor);
    }
  }

  all(): Trouble[] {
    return [...this.#byAnchor.values()].flat().sort(inOrder);
  }

  /** Those with an alert first, then the oldest: of two for one rule, the first is kept. */
  of(subject: Subject): Trouble[] {
    return this.#at(subject.isMachine ? subject.records : [subject.lead]).sort(
      (a, b) => Number(!a.alert) - Number(!b.alert) || a.since - b.since || inOrder(a, b),
    );
  }

  /** The troubles of whatever the subject stands on, from which `trouble` would merely follow. */
  above(subject: Subject, trouble: Trouble): Trouble[] {
    const own = subject.isMachine ? subject.records : [subject.lead];
    const ancestors = new Set(own);
    const anchor = this.site.get(trouble.anchor);
    const gateway = anchor?.witness === 'agent' && this.site.sourceRecord(HEARTBEATS.name);
    if (gateway) ancestors.add(gateway);
    for (const { parent, host } of ancestors) {
      for (const record of [this.site.get(parent), this.site.get(host)]) {
        if (!record) continue;
        for (const peer of this.site.records(record.subject)) {
          if (bearsOn(peer, record)) ancestors.add(peer);
        }
      }
    }
    return [...ancestors]
      .filter((record) => !own.includes(record))
      .flatMap((record) =>
        this.#at([record]).filter(({ covers, coversDuring: span, rule }) => {
          if (span && anchor && (anchor.since < span.from || anchor.since > span.to)) return false;
          if (covers) return covers.includes(trouble.rule);
          if (isMachine(record) && subject.is('unit')) return true;
          return RULE_NAMES.indexOf(rule) <= RULE_NAMES.indexOf(trouble.rule);
        }),
      );
  }

  /** Those whose time has come, and those whose record has gone, passed to another witness's. */
  due(changes: Change[]): Trouble[] {
    for (const { before, after } of changes) if (before && !after) this.#dropped.add(before.id);
    for (const id of this.#dropped)
      if (!this.#byAnchor.has(id) || this.site.get(id)) this.#dropped.delete(id);
    const current = fullyCurrent(this.site);
    const due: Trouble[] = [];
    for (const [anchor, troubles] of this.#byAnchor) {
      for (const trouble of troubles)
        if (this.#dropped.has(anchor) || isDue(this.site, trouble, current)) due.push(trouble);
    }
    for (const trouble of due.filter(({ anchor }) => !this.site.get(anchor))) {
      // One that was already over must not come back to life on the machine's next tenant.
      const successor =
        (trouble.holds || trouble.alert) && trouble.members.find((id) => this.site.get(id));
      if (successor) this.#move(trouble, successor);
    }
    return due.sort(inOrder);
  }

  anchor(trouble: Trouble, record: Resource, subject: Subject): void {
    trouble.members = subject.isMachine ? subject.records.map(({ id }) => id) : [];
    this.#move(trouble, record.id);
  }

  drop(trouble: Trouble): void {
    const rest = this.#byAnchor.get(trouble.anchor)?.filter((other) => other !== trouble) ?? [];
    if (rest.length > 0) this.#byAnchor.set(trouble.anchor, rest);
    else this.#byAnchor.delete(trouble.anchor);
  }

  #move(trouble: Trouble, anchor: string): void {
    this.drop(trouble);
    trouble.anchor = anchor;
    this.#add(trouble);
  }

  #add(trouble: Trouble): void {
    const others = this.#byAnchor.get(trouble.anchor) ?? [];
    this.#byAnchor.set(trouble.anchor, [...others, trouble].sort(inOrder));
  }

  #at(records: Resource[]): Trouble[] {
    return records.flatMap(({ id }) => this.#byAnchor.get(id) ?? []);
  }
}

const inOrder = (a: Trouble, b: Trouble): number =>
  compareText(a.anchor, b.anchor) || compareText(a.rule, b.rule) || a.since - b.since;
