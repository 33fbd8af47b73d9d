import { HEARTBEATS, key, KINDS, type Change, type Resource, type Site } from '@stallwatch/core';
import { descendants } from '../subject.ts';

/** The subjects that one event makes worth evaluating. Models come before machines and machines before units, since one may cover the next. */
export class WorkQueue {
  readonly #byDepth = KINDS.map(() => new Set<string>());

  constructor(private readonly site: Site) {}

  add(id: string | undefined): void {
    const head = this.site.get(this.site.get(id)?.subject);
    if (head) this.#byDepth[KINDS.indexOf(head.kind)]?.add(head.id);
  }

  /** What a change can matter to: its subject, what that counts towards, and what stands on it. */
  addChange({ before, after }: Change): void {
    for (const record of [before, after]) {
      if (!record) continue;
      for (const id of [record.subject, record.parent, record.host, record.scope]) this.add(id);
      if (record.witness === 'agent') this.add(this.site.sourceRecord(HEARTBEATS.name)?.id);
    }
    const record = after ?? before;
    if (!record) return;
    const moved = before?.phase !== after?.phase;
    if (record.kind === 'model' && record.instanceId) {
      if (!moved && before?.partial === after?.partial) return;
      for (const { id } of this.site.withKey(key.heldFor(record.instanceId))) this.add(id);
    } else if (before && moved) {
      for (const { id } of this.site.dependents(record.id)) this.add(id);
    }
  }

  /** The instances that were made for a model, and that no orchestrator's machine claims. */
  addUnclaimed(): void {
    const claimed = new Set<string>();
    for (const { witness, subject } of this.site.all())
      if (witness === 'orchestrator') claimed.add(subject);
    for (const { owner, subject } of this.site.all())
      if (owner?.model && !claimed.has(subject)) this.add(subject);
  }

  addBelow(records: Resource[]): void {
    for (const record of records) {
      const below =
        record.kind === 'source'
          ? this.site.ofSource(record.source)
          : descendants(this.site, record);
      for (const { id, subject } of below) if (subject !== record.subject) this.add(id);
    }
  }

  *[Symbol.iterator](): Iterator<string> {
    for (;;) {
      const level = this.#byDepth.find((ids) => ids.size > 0);
      if (!level) return;
      const ids = [...level].sort();
      level.clear();
      yield* ids;
    }
  }
}
