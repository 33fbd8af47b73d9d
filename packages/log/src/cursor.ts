import { setImmediate } from 'node:timers/promises';
import { chunks, parseEvent, SECOND, truncate, type Bookmark } from '@stallwatch/core';
import { monotonic, tryParseTrustedJson } from '@stallwatch/runtime';
import type { LogEntry, LogRecord, Partition, Reader } from './log.ts';

const CHARACTERS_PER_BATCH = 100_000;
const LONGEST_TURN = SECOND / 4;

type Fetched = Omit<LogRecord, 'body'> & { body: string | Buffer };

/**
 * Identifies a record by its start, which is long enough to include the writer and sequence number.
 */
const markOf = (body: string): string => truncate(body, 200);

/**
 * Turns a partition's records into entries. After every seek it reads the last known record again:
 * if that is not the same record, the topic was replaced, and a new epoch begins.
 */
export class Cursor {
  #epoch: number;
  #yieldAt = 0;
  #last: Bookmark | undefined;

  constructor(
    after: Bookmark | undefined,
    private readonly partition: Partition,
  ) {
    this.#epoch = after?.epoch ?? 0;
    this.#last = after && after.offset >= 0 ? after : undefined;
  }

  /** Where to seek to. Undefined means the oldest record. */
  get offset(): number | undefined {
    return this.#last?.offset;
  }

  /**
   * Passes the records to `reader` in small batches, to keep memory low and the event loop free.
   * Returns false if the log has been replaced, and the caller must seek again.
   */
  async feed(records: Fetched[], reader: Reader): Promise<boolean> {
    for (const some of chunks(records, CHARACTERS_PER_BATCH, ({ body }) => body.length)) {
      const entries = this.#toEntries(some);
      if (!entries) return false;
      if (entries.length > 0) await reader.read(entries);
      if (monotonic() >= this.#yieldAt) await this.#yield();
    }
    return true;
  }

  /**
   * Lets other work run. If that took 100 ms, we then fold for 100 ms before yielding again, so a
   * flood of requests gets half of the thread at most.
   */
  async #yield(): Promise<void> {
    const from = monotonic();
    await setImmediate();
    const now = monotonic();
    this.#yieldAt = now + Math.min(now - from, LONGEST_TURN);
  }

  #toEntries(records: Fetched[]): LogEntry[] | undefined {
    const entries: LogEntry[] = [];
    for (const record of records) {
      const last = this.#last;
      const body = record.body.toString();
      const position = { epoch: this.#epoch, offset: record.offset, mark: markOf(body) };
      if (last && record.offset <= last.offset) {
        if (record.offset === last.offset && position.mark === last.mark) continue;
        this.startNewEpoch();
        return undefined;
      }
      const lost = last ? record.offset - last.offset - 1 : 0;
      if (lost > 0)
        entries.push({
          type: 'gap',
          position: { epoch: this.#epoch, offset: record.offset - 1 },
          lost,
        });
      entries.push(this.#decode(record.site, body, position));
      this.#last = position;
    }
    return entries;
  }

  startNewEpoch(): void {
    this.#epoch++;
    this.#last = undefined;
  }

  #decode(site: string, body: string, position: Bookmark): LogEntry {
    const reject = (reason: string): LogEntry => ({
      type: 'rejected',
      position,
      site,
      reason,
      body,
    });
    const json = tryParseTrustedJson(body);
    if (json === undefined) return reject('it is not JSON');
    const { data: event, error } = parseEvent(json);
    if (!event)
      return reject(
        `it is no event that this version knows (${error.issues[0]?.path.join('.') ?? ''}: ${error.issues[0]?.message ?? ''})`,
      );
    if (!this.partition.holds(event.site))
      return reject('it is in the wrong partition for its site');
    return { type: 'event', position, event, body };
  }
}
