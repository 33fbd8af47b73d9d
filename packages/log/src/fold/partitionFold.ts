import { setMaxListeners } from 'node:events';
import {
  comparePositions,
  count,
  MINUTE,
  piecesOf,
  SNAPSHOT_VERSION,
  unique,
  type Bookmark,
  type Position,
  type Snapshot,
} from '@stallwatch/core';
import { describeError, monotonic, Queue, runTasks } from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import type { LogEntry, Partition, Reader, RejectedEntry } from '../log.ts';
import type { FollowOptions } from './follower.ts';
import type { Quarantine } from './quarantine.ts';
import { readArchive } from './readArchive.ts';
import type { SiteStart, Start } from './resume.ts';
import { SiteFold } from './siteFold.ts';

const SNAPSHOT_EVERY = 5 * MINUTE;
const MAX_SNAPSHOTS_WAITING = 4;

interface PartitionContext {
  partition: Partition;
  start: Start;
  quarantine: Quarantine;
  stop: AbortSignal;
  failed: AbortController;
}

/** The sites of one partition, folded and saved together. */
export class PartitionFold implements Reader {
  readonly after: Bookmark | undefined;
  readonly #folds = new Map<string, SiteFold>();
  readonly #stop = new AbortController();
  readonly #running: Promise<void>[] = [];
  readonly #saves = new Queue();
  /** Sites with a missing or old snapshot, which must catch up from the archive before the log. */
  #behind: string[];
  #position: Bookmark | undefined;
  #saved: { position?: Bookmark; at: number; waiting: number };
  /** True while an event or an archive read is partly applied, when the state must not be saved. */
  #halfApplied = false;

  constructor(
    private readonly options: FollowOptions,
    private readonly context: PartitionContext,
  ) {
    const { partition, start } = context;
    setMaxListeners(0, this.#stop.signal);
    this.after = this.#position = start.after;
    this.#behind = start.sites.filter(({ behind }) => behind).map(({ name }) => name);
    const isSaved = start.sites.length > 0 && this.#behind.length === 0;
    this.#saved = { position: this.after, at: isSaved ? monotonic() : -Infinity, waiting: 0 };
    for (const site of start.sites) this.#foldOf(site.name, site);
    for (const name of options.sites) if (partition.holds(name)) this.#foldOf(name);
  }

  async read(entries: LogEntry[]): Promise<void> {
    const { followers } = this.options;
    for (const follower of followers) await follower.ready?.();
    if (this.#waitsForStore && this.#saved.waiting > 1) await this.#saves.idle();
    for (const entry of entries) {
      if (entry.type === 'gap') {
        await this.#fillGap(entry);
        continue;
      }
      if (this.#behind.length > 0) {
        const before = { ...entry.position, offset: entry.position.offset - 1 };
        await this.#readArchive(this.#behind.splice(0), before);
      }
      // A reader with no saved position gets no `gap` entry. But if the first record is not number
      // 0, earlier ones have expired.
      if ((this.#position?.offset ?? -1) < 0 && entry.position.offset > 0) await this.#reportGap();
      if (entry.type === 'event') this.#fold(entry);
      else this.#setAside(entry);
      this.#position = entry.position;
    }
    if (this.#position) this.options.onProgress?.(this.#position);
    if (monotonic() - this.#saved.at >= SNAPSHOT_EVERY) void this.#snapshot();
  }

  async close(): Promise<void> {
    this.#stop.abort();
    for (const name of this.#folds.keys()) this.options.folded?.delete(name);
    await Promise.all(this.#running);
    await this.#saves.idle();
    if (this.#position !== this.#saved.position) await this.#snapshot();
  }

  /**
   * Whether a follower writes to the store, as the projector does. The alerter alone does not:
   * while the store is down it skips snapshots and goes on alerting.
   */
  get #waitsForStore(): boolean {
    return this.options.followers.some((follower) => 'flush' in follower);
  }

  #fold({ event, position, body }: Extract<LogEntry, { type: 'event' }>): void {
    const { quarantine } = this.context;
    const fold = this.#foldOf(event.site);
    if (!fold || (fold.after && comparePositions(position, fold.after) <= 0)) return;
    const reason = quarantine.reasonFor(event);
    if (reason) {
      this.#setAside({ type: 'rejected', position, site: event.site, reason, body });
      // Take a snapshot after this batch, so that a restart does not hit the same event.
      this.#saved.at = -Infinity;
      return;
    }
    if (fold.endDay(event, position)) void this.#snapshot(event.site);
    this.#halfApplied = true;
    const step = fold.apply(event, position, body);
    this.#halfApplied = false;
    if (step?.clockStep) this.#saved.at = -Infinity;
    if (step?.heartbeatsWanted)
      this.options.onHeartbeatsWanted?.(event.site, step.heartbeatsWanted);
    if (
      step?.outOfStep &&
      event.type === 'poll' &&
      !quarantine.isPoisonSource(event.site, event.source)
    )
      this.options.onOutOfStep?.(event);
  }

  /**
   * Replaces expired records with archived events. They are lost only if the archive lacks them
   * too.
   */
  async #fillGap(gap: Extract<LogEntry, { type: 'gap' }>): Promise<void> {
    const { archive, followers, logger, problems } = this.options;
    const archived = (await archive.sites().catch(() => [])).filter(({ site }) =>
      this.context.partition.holds(site),
    );
    const sites = unique([...this.#behind.splice(0), ...archived.map(({ site }) => site)]);
    await this.#readArchive(sites, gap.position);
    if (archived.some(({ last }) => comparePositions(last, gap.position) >= 0)) return;

    const text = `${count(gap.lost, 'event')} expired before they were read. The present state will be restored, but not the history. Keep the topic for longer`;
    logger.error({ offset: gap.position.offset }, `Gap in the log: ${text}`);
    problems.raise({ subject: 'gap', kind: 'mishap', title: 'has lost events', text });
    for (const follower of followers) {
      metrics.lost.inc({ service: follower.name }, gap.lost);
      follower.setAside?.(gap);
    }
    await this.#reportGap();
  }

  async #reportGap(): Promise<void> {
    for (const site of this.#folds.keys()) await this.options.onGap?.(site, this.context.stop);
  }

  /** Folds these sites' archived events, from each site's current position up to `last`. */
  async #readArchive(sites: string[], last: Position): Promise<void> {
    const { start, quarantine, stop } = this.context;
    const passed = this.#position === start.after ? undefined : this.#position;
    this.#halfApplied = true;
    for (const fold of sites.flatMap((name) => this.#foldOf(name) ?? []))
      await readArchive(this.options, fold, {
        after: later(fold.after, passed),
        last,
        quarantine,
        stop,
      });
    this.#halfApplied = false;
  }

  #setAside(entry: RejectedEntry): void {
    const { followers, logger, problems } = this.options;
    const text = `Set aside a message because ${entry.reason}. The view \`rejected\` has it`;
    logger.error({ offset: entry.position.offset }, text);
    problems.raise({ subject: 'rejected', kind: 'mishap', title: 'has set an event aside', text });
    for (const follower of followers) {
      metrics.setAside.inc({ service: follower.name });
      follower.setAside?.(entry);
    }
  }

  /** Gets or creates the site's fold. A halted site has none, and keeps its old snapshot. */
  #foldOf(name: string, start?: SiteStart): SiteFold | undefined {
    const known = this.#folds.get(name);
    if (known || this.context.quarantine.halted.has(name)) return known;
    const fold = new SiteFold(this.options, start ?? { name, saved: {} });
    const tasks = fold.handlers.map((one) => async (signal: AbortSignal) => one.run?.(signal));
    this.#running.push(
      runTasks(tasks, this.#stop.signal).catch((error: unknown) =>
        this.context.failed.abort(error),
      ),
    );
    metrics.lag(this.#stop.signal, (gauge) => {
      for (const { name: service } of fold.site.now > 0 ? this.options.followers : [])
        gauge.set({ service, site: name }, fold.lagSeconds);
    });
    this.#folds.set(name, fold);
    this.options.folded?.set(name, fold.site);
    return fold;
  }

  /**
   * Captures every site now, and saves in the background. The snapshot of the site named by `daily`
   * is kept long term, as a starting point for rebuilds and backtests.
   */
  async #snapshot(daily?: string): Promise<void> {
    const position = this.#position;
    if (!position || this.#halfApplied || this.#behind.length > 0 || this.#folds.size === 0) return;
    if (!daily && !this.#waitsForStore && this.#saved.waiting >= MAX_SNAPSHOTS_WAITING) return;
    const { followers, snapshots, logger } = this.options;
    const { topic, partitions } = this.context.partition;
    const taken = [...this.#folds.values()].map((fold): Snapshot => ({
      site: fold.site.name,
      version: SNAPSHOT_VERSION,
      topic,
      partitions,
      position: later(fold.after, position) ?? position,
      at: fold.site.wallTime(),
      daily: fold.site.name === daily,
      pieces: piecesOf(fold.save()),
    }));
    this.#saved = { position, at: monotonic(), waiting: this.#saved.waiting + 1 };
    try {
      await this.#saves.run(async () => {
        for (const follower of followers) await follower.flush?.();
        await snapshots.save(
          followers.map(({ name }) => name),
          taken,
        );
      });
    } catch (error) {
      this.#saved.position = undefined;
      logger.warn(
        {},
        `Could not save a snapshot, so the next start will read more of the log: ${describeError(error)}`,
      );
    } finally {
      this.#saved.waiting--;
    }
  }
}

const later = (a?: Bookmark, b?: Bookmark): Bookmark | undefined =>
  a && (!b || comparePositions(a, b) > 0) ? a : b;
