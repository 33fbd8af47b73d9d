import {
  adoptRestated,
  SECOND,
  sumBy,
  UserError,
  type SavedState,
  type Site,
} from '@stallwatch/core';
import type { Follower, LogEntry, SiteHandler } from '@stallwatch/log';
import {
  aborted,
  describeError,
  Queue,
  retry,
  Wakeup,
  type Logger,
  type Problems,
} from '@stallwatch/runtime';
import {
  eventRow,
  historyPart,
  HistoryRows,
  redate,
  rejectedRow,
  reportRows,
  restate,
  RowBuffer,
  versionOf,
  type Database,
  type LazyRows,
  type Row,
} from '@stallwatch/store';
import { AttemptMetrics } from './attempts.ts';
import { measure } from './measure.ts';

/**
 * The pause between flushes grows with the fleet, since an insert costs much the same however few
 * rows it has.
 */
const FLUSH_INTERVAL = { min: SECOND / 2, max: 5 * SECOND, perRecord: 0.05 };

/** A backlog has ended when the log has given nothing for this long. */
const QUIET = SECOND / 4;

/** These are flushed at once, so that a person sees the effect of what they just did. */
const OPERATOR_EVENTS = new Set(['acknowledged', 'unacknowledged', 'silenced', 'forgotten']);

/**
 * A `heartbeats` event that changes nothing gets no insert of its own, and is archived with the next tick. Should no
 * alerter tick, it waits this long.
 */
const LONGEST_WAIT = 20 * SECOND;

interface Batch {
  tables: Map<string, RowBuffer>;
  bytes: number;
  /** Corrects stored rows, after a clock step or a gap in the log. It runs before this batch is written. */
  repair?: () => Promise<void>;
  /**
   * The rest of a baseline that is too large for one insert. Each time the batch is written, it is
   * refilled from these.
   */
  overflow?: Iterator<Row>;
}

interface Options {
  db: Database;
  logger: Logger;
  problems: Problems;
  /** Once it aborts, a failed write is no longer tried again. */
  stopping: AbortSignal;
}

const SUBJECT = 'database';

/**
 * Writes the projection to ClickHouse. During an outage it buffers rows, and then stops reading the
 * log.
 */
export class Projector implements Follower {
  readonly name = 'projector';
  readonly parts = [historyPart];
  readonly #writes = new Queue();
  readonly #wakeup = new Wakeup();
  readonly #flushNow = new Wakeup();
  /** A batch is removed only once written, so that no snapshot is saved ahead of its rows. */
  readonly #batches: Batch[] = [];
  readonly #sites = new Set<Site>();
  /**
   * Memory that written batches are done with. V8 collects the whole heap for each 64 MB of new buffers, which in a
   * backlog would be every second or two.
   */
  readonly #spare: Buffer[] = [];
  #filling: Batch | undefined;
  /** Runs from the first full batch, so that the last rows of a backlog need not wait for the next flush. */
  #backlogEnd: NodeJS.Timeout | undefined;

  constructor(private readonly options: Options) {}

  attach(site: Site, saved: SavedState): SiteHandler {
    const attempts = new AttemptMetrics(site);
    const history = new HistoryRows(site, saved, (one) => attempts.count(one));
    const derived = this.derive(site, history);
    return {
      ...derived,
      apply: (step, position, body) => {
        attempts.apply(step);
        derived.apply(step, position);
        this.#buffer(eventRow(site, step.event, position, body));
        if (step.event.type !== 'heartbeats') this.#wakeup.wake();
        if (OPERATOR_EVENTS.has(step.event.type)) this.#flushNow.wake();
      },
      run: async (signal) => {
        measure(site, history.alerted, signal);
        this.#sites.add(site);
        await aborted(signal);
        this.#sites.delete(site);
      },
    };
  }

  /** Writes a site's query tables, and leaves its archive alone. */
  derive(site: Site, history: HistoryRows): SiteHandler {
    return {
      apply: (folded, position) => {
        const { db } = this.options;
        const { event } = folded;
        const step =
          event.type === 'restated' ? { ...folded, ...adoptRestated(site, event) } : folded;
        const misdated = history.misdated(step, position);
        if (misdated) this.#repair(() => redate(db, misdated));
        if (event.type === 'restated') {
          const stamp = { at: site.wallTime(), version: versionOf(position, 1) };
          this.#repair(() => restate(db, event, stamp));
        }
        history.alerted.apply(event, site.now);
        this.add(history.changes(step, position));
        this.add(reportRows(site, step, position));
      },
      endDay: (midnight, position) => this.add([history.baseline(midnight, position)]),
      save: () => history.save(),
    };
  }

  setAside(entry: Exclude<LogEntry, { type: 'event' }>): void {
    const what =
      entry.type === 'gap'
        ? { site: '', reason: `gap: ${entry.lost} events expired unread`, body: '' }
        : entry;
    this.add([rejectedRow(entry.position, what, Date.now())]);
  }

  /** Backpressure: the fold may run up to two batches ahead of the one being written. */
  async ready(): Promise<void> {
    while (sumBy(this.#batches, ({ bytes }) => bytes) >= 3 * this.options.db.batchBytes)
      await this.#write(this.#batches[0]);
    this.#backlogEnd?.refresh();
  }

  flush(): Promise<void> {
    this.#filling = undefined;
    return this.#write(this.#batches.at(-1));
  }

  async run(signal: AbortSignal): Promise<void> {
    while (await this.#wakeup.wait(signal, LONGEST_WAIT)) {
      await this.flush().catch((error: unknown) => {
        if (!signal.aborted) throw error;
      });
      const records = sumBy(this.#sites, ({ size }) => size);
      await this.#flushNow.wait(
        signal,
        Math.min(FLUSH_INTERVAL.max, FLUSH_INTERVAL.min + FLUSH_INTERVAL.perRecord * records),
      );
    }
  }

  add(rows: Iterable<Row | LazyRows>): void {
    for (const row of rows) {
      this.#buffer(row);
      this.#wakeup.wake();
    }
  }

  #buffer(row: Row | LazyRows): void {
    if (!this.#filling) this.#batches.push((this.#filling = { tables: new Map(), bytes: 0 }));
    if (Array.isArray(row)) this.#put(this.#filling, row);
    else this.#fill(this.#filling, row.rows);
    if (this.#filling.bytes < this.options.db.batchBytes) return;
    this.#filling = undefined;
    this.#backlogEnd ??= setTimeout(() => {
      this.#backlogEnd = undefined;
      this.#flushNow.wake();
    }, QUIET).unref();
    // If this fails the batch stays, and the next flush says so.
    this.#write(this.#batches.at(-1)).catch(() => undefined);
  }

  #put(batch: Batch, [table, row]: Row): void {
    let buffer = batch.tables.get(table);
    if (!buffer) batch.tables.set(table, (buffer = new RowBuffer(row, this.#spare)));
    batch.bytes += buffer.add(row);
  }

  /** Takes from `rows` until the batch is full, and keeps the rest as its overflow. */
  #fill(batch: Batch, rows: Iterator<Row>): void {
    batch.overflow = rows;
    while (batch.overflow && batch.bytes < this.options.db.batchBytes) {
      const next = rows.next();
      if (next.done) batch.overflow = undefined;
      else this.#put(batch, next.value);
    }
  }

  #repair(repair: () => Promise<void>): void {
    this.#batches.push((this.#filling = { tables: new Map(), bytes: 0, repair }));
  }

  /** Writes the batches up to `last`, unless that has been done. */
  #write(last: Batch | undefined): Promise<void> {
    const { db, problems, stopping } = this.options;
    const retrying = { signal: stopping, onError: (error: unknown) => this.#reportFailure(error) };
    return this.#writes.run(async () => {
      for (const batch of this.#batches.slice(0, last ? this.#batches.indexOf(last) + 1 : 0)) {
        const { tables, repair } = batch;
        if (repair) await retry(repair, retrying);
        batch.repair = undefined;
        for (;;) {
          for (const [table, buffer] of tables) {
            await retry(() => db.insert(table, buffer.encode()), retrying);
            tables.delete(table);
            buffer.release();
          }
          if (!batch.overflow) break;
          batch.bytes = 0;
          this.#fill(batch, batch.overflow);
        }
        this.#batches.shift();
        if (this.#batches.length === 0) this.#spare.length = 0;
        problems.clear(SUBJECT);
      }
    });
  }

  #reportFailure(error: unknown): void {
    if (error instanceof UserError) throw error;
    const { logger, problems } = this.options;
    const text = describeError(error);
    logger.error({}, `Cannot write to the database, trying again: ${text}`);
    problems.raise({ subject: SUBJECT, kind: 'outage', title: 'cannot store its history', text });
  }
}
