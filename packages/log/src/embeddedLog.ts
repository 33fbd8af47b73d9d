import { chunks, type Event } from '@stallwatch/core';
import { aborted, describeError, Queue, retry, Wakeup, type Logger } from '@stallwatch/runtime';
import { Cursor } from './cursor.ts';
import { listenerFor } from './listener.ts';
import type { ListenOptions, Log, LogRecord, Partition, SubscribeOptions } from './log.ts';

/** Durable rows in order of offset. */
interface LogTable {
  /** The offset after the last row's. */
  end(): Promise<number>;
  write(records: LogRecord[]): Promise<void>;
  /** Some of the rows from `offset` on. */
  read(offset: number): Promise<LogRecord[]>;
}

const ONLY_PARTITION: Partition = { topic: '', partitions: 1, holds: () => true };
const RECENT_BYTES = 8 * 2 ** 20;
/** A first poll can be many megabytes, and a write takes several times its size in memory. */
const BYTES_PER_WRITE = 2 ** 20;

/** The log of a single process: one partition, kept in a table. */
export class EmbeddedLog implements Log {
  readonly #writes = new Queue();
  readonly #readers = new Map<Wakeup, { group: string; cursor: Cursor }>();
  readonly #listeners = new Set<(event: Event) => void>();
  /**
   * The next offset. Unknown at first, and after a failed write, which may still have been stored.
   */
  #end: number | undefined;
  /** The newest records that a reader has yet to pass, so that one that keeps up never has to query. */
  #recent: LogRecord[] = [];
  #recentBytes = 0;
  /** Appends that arrive during a write share the next one, and its fsync. */
  #next: { events: Event[][]; written: Promise<void> } | undefined;

  constructor(
    private readonly table: LogTable,
    private readonly logger: Logger,
  ) {}

  append(events: Event[]): Promise<void> {
    if (!this.#next) {
      const batches: Event[][] = [];
      const written = this.#writes.run(() => {
        this.#next = undefined;
        return this.#write(batches.flat());
      });
      this.#next = { events: batches, written };
    }
    this.#next.events.push(events);
    return this.#next.written;
  }

  async subscribe({ group, open }: SubscribeOptions, signal: AbortSignal): Promise<void> {
    const reader = await open(ONLY_PARTITION, signal);
    const cursor = new Cursor(reader.after, ONLY_PARTITION);
    const wakeup = new Wakeup();
    const onError = (error: unknown): void =>
      this.logger.warn({}, `Cannot read the log, trying again: ${describeError(error)}`);
    this.#readers.set(wakeup, { group, cursor });
    try {
      while (!signal.aborted) {
        const records = await retry(() => this.#readFrom(cursor), { signal, onError }).catch(
          () => [],
        );
        const before = cursor.offset;
        if ((await cursor.feed(records, reader)) && cursor.offset === before)
          await wakeup.wait(signal);
      }
    } finally {
      this.#readers.delete(wakeup);
      await reader.close();
    }
  }

  async listen(
    options: ListenOptions,
    onEvent: (event: Event) => void,
    signal: AbortSignal,
  ): Promise<void> {
    const listener = listenerFor(options, onEvent, this.logger);
    this.#listeners.add(listener);
    await aborted(signal);
    this.#listeners.delete(listener);
  }

  async progress(group: string): Promise<{ read: number; end: number }> {
    const reader = [...this.#readers.values()].find((one) => one.group === group);
    return { read: (reader?.cursor.offset ?? -1) + 1, end: this.#end ?? (await this.table.end()) };
  }

  async ping(): Promise<void> {
    await this.table.end();
  }

  close(): Promise<void> {
    return this.#writes.idle();
  }

  async #write(events: Event[]): Promise<void> {
    const start = this.#end ?? (await this.table.end());
    const records = events.map((event, index) => ({
      offset: start + index,
      site: event.site,
      body: JSON.stringify(event),
    }));
    if (this.#recent.at(-1)?.offset !== start - 1) [this.#recent, this.#recentBytes] = [[], 0];
    this.#end = undefined;
    for (const some of chunks(records, BYTES_PER_WRITE, ({ body }) => body.length))
      await this.table.write(some);
    this.#end = start + records.length;
    for (const record of records) {
      this.#recent.push(record);
      this.#recentBytes += record.body.length;
    }
    const slowest = Math.min(
      ...Array.from(this.#readers.values(), ({ cursor }) => cursor.offset ?? 0),
    );
    while (this.#recentBytes > RECENT_BYTES || (this.#recent[0]?.offset ?? Infinity) < slowest)
      this.#recentBytes -= this.#recent.shift()?.body.length ?? 0;
    for (const wakeup of this.#readers.keys()) wakeup.wake();
    for (const listener of this.#listeners) for (const event of events) listener(event);
  }

  async #readFrom(cursor: Cursor): Promise<LogRecord[]> {
    const offset = cursor.offset ?? 0;
    const skip = offset - (this.#recent[0]?.offset ?? Infinity);
    if (skip >= 0 && skip < this.#recent.length) return this.#recent.slice(skip);
    const records = await this.table.read(offset);
    if (records.length > 0 || cursor.offset === undefined) return records;
    // The reader's saved position is past the end, so it belongs to an earlier log. Start this one anew.
    cursor.startNewEpoch();
    return this.table.read(0);
  }
}
