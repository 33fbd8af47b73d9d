/** The lookups that a rule can make in a site. Each takes one key, such as a record's id or a source's name. */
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

/** Past this many lookups, as by a zone's rule on 100,000 machines, it is cheaper to depend on every record. */
const MAX_RECORD_READS = 500;

/** The lookups that a computation made. Its result holds until one of them changes, or the time `until` comes. */
export class Reads {
  readonly all: Read[] = [];
  /** The lookups behind each `Site.memo` that it used. */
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
