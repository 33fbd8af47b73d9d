/** The ways in which a site is looked into. Each takes one key, such as a record's id or a source's name. */
export const LOOKUPS = [
  'record',
  'subject',
  'dependents',
  'key',
  'source',
  'any record',
  'poll',
  'readability',
  'memo',
  'troubles',
  'incidents',
] as const;
export type Lookup = (typeof LOOKUPS)[number];
export type Read = [lookup: Lookup, key: string];

/** A zone's rule may look at each of 100,000 machines. To note them all would cost more than it saves. */
const MAX_RECORD_READS = 500;

/** What a computation has looked at. It would give the same result until one of those changes, or `until`. */
export class Reads {
  readonly all: Read[] = [];
  /** What each shared result that it used had looked at. */
  readonly memos = new Map<string, Reads>();
  until = Infinity;
  #records = 0;

  add(lookup: Lookup, key: string): void {
    this.all.push([lookup, key]);
  }

  addRecords(lookup: Lookup, key: string): void {
    if (++this.#records < MAX_RECORD_READS) this.add(lookup, key);
    else if (this.#records === MAX_RECORD_READS) this.add('any record', '');
  }

  expireAt(time: number): void {
    this.until = Math.min(this.until, time);
  }
}
