import {
  compareText,
  Index,
  linkKeys,
  LOOKUPS,
  type Change,
  type Lookup,
  type Reads,
} from '@stallwatch/core';
import TinyQueue from 'tinyqueue';
import { z } from 'zod';

/** What a subject's rules looked at when they were last evaluated, or a memo when it was last worked out. */
export const watchSchema = z.object({
  /** A subject's id, or a memo's key after `MEMO`. */
  reader: z.string(),
  reads: z.array(z.tuple([z.enum(LOOKUPS), z.string()])),
  until: z.number().optional(),
});
type Watch = z.infer<typeof watchSchema>;

/** The prefix that tells a memo's key from a subject's id, which never begins with a space. */
const MEMO = ' ';

/**
 * Knows which subjects to evaluate again: those that looked at something which has since changed. A healthy
 * subject looks only at its own records, and so has no watch.
 */
export class Watches {
  readonly #byReader = new Map<string, Watch>();
  readonly #readers = Object.fromEntries(LOOKUPS.map((one) => [one, new Index()])) as Record<
    Lookup,
    Index
  >;
  readonly #noted = new WeakSet<Reads>();
  /** A watch that has been replaced stays in the heap, and is skipped. */
  #timers = new TinyQueue<Watch>([], byTime);
  /** The subjects whose watches have fired. */
  readonly due: string[] = [];

  constructor(saved: Watch[]) {
    for (const watch of saved) this.#add(watch);
  }

  save(): Watch[] {
    return [...this.#byReader.values()].sort((a, b) => compareText(a.reader, b.reader));
  }

  set(reader: string, { all, memos, until }: Reads): void {
    this.delete(reader);
    const reads =
      all.length > 1 ? [...new Map(all.map((read) => [read.join(), read])).values()] : [...all];
    for (const [key, inner] of memos) {
      reads.push(['memo', key]);
      if (!this.#noted.has(inner)) this.set(MEMO + key, inner);
      this.#noted.add(inner);
    }
    if (reads.length > 0 || until < Infinity)
      this.#add({ reader, reads, until: until < Infinity ? until : undefined });
  }

  delete(reader: string): void {
    const watch = this.#byReader.get(reader);
    if (!watch) return;
    this.#byReader.delete(reader);
    for (const [lookup, key] of watch.reads) this.#readers[lookup].delete(key, reader);
  }

  #add(watch: Watch): void {
    this.#byReader.set(watch.reader, watch);
    for (const [lookup, key] of watch.reads) this.#readers[lookup].add(key, watch.reader);
    if (watch.until === undefined) return;
    this.#timers.push(watch);
    if (this.#timers.length > 2 * this.#byReader.size + 1000)
      this.#timers = new TinyQueue(
        this.#timers.data.filter((one) => this.#isLive(one)),
        byTime,
      );
  }

  #isLive(watch: Watch): boolean {
    return this.#byReader.get(watch.reader) === watch;
  }

  /** Call when this lookup would now give something else. */
  changed(lookup: Lookup, key: string | undefined): void {
    if (key === undefined) return;
    for (const reader of this.#readers[lookup].get(key)) this.#fire(reader);
  }

  recordsChanged(changes: Change[]): void {
    if (changes.length > 0) this.changed('any record', '');
    for (const { before, after } of this.#byReader.size > 0 ? changes : []) {
      for (const record of [before, after]) {
        if (!record) continue;
        this.changed('record', record.id);
        this.changed('subject', record.subject);
        this.changed('dependents', record.parent);
        this.changed('dependents', record.host);
        this.changed('source', record.source);
        for (const key of linkKeys(record)) this.changed('key', key);
      }
    }
  }

  timePassed(now: number): void {
    for (let next; (next = this.#timers.peek()) && (next.until ?? 0) <= now; this.#timers.pop())
      if (this.#isLive(next)) this.#fire(next.reader);
  }

  fireAll(): void {
    for (const reader of this.#byReader.keys()) this.#fire(reader);
  }

  #fire(reader: string): void {
    this.delete(reader);
    if (reader.startsWith(MEMO)) this.changed('memo', reader.slice(MEMO.length));
    else this.due.push(reader);
  }
}

const byTime = (a: Watch, b: Watch): number => (a.until ?? 0) - (b.until ?? 0);
