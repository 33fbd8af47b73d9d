import { HOUR, ITEMS_PER_PIECE, MINUTE, SECOND } from '@stallwatch/core';
import type { Engine } from '@stallwatch/rules';
import { pause, Queue, unlessAborted } from '@stallwatch/runtime';
import { SnapshotStore, type Database } from '@stallwatch/store';
import { resume, type Refold } from './refold.ts';

const FOLLOW_EVERY = 10 * SECOND;
/** Some 150,000 machines, and 600 MB. */
const MAX_PIECES = 640_000 / ITEMS_PER_PIECE;

/**
 * The present state of the sites whose alerter is in another process. It follows the archive, so that a question has
 * only the last few seconds to fold, and not a whole snapshot to load.
 */
export class KeptFolds {
  readonly #kept = new Map<string, Refold>();
  readonly #turns = new Queue();
  /** The id of the latest snapshot of each site that there is room for. */
  #wanted = new Map<string, string>();

  constructor(
    private readonly db: Database,
    /** The sites that this process's own alerter follows. */
    private readonly live: ReadonlyMap<string, unknown>,
  ) {}

  engineOf(site: string): Promise<Engine | undefined> {
    return this.#turns.run(async () => {
      const kept = this.#kept.get(site);
      this.#kept.delete(site);
      const fresh = await resume(this.db, kept, { site });
      if (fresh && this.#wanted.has(site)) this.#kept.set(site, fresh);
      return fresh?.fold.engine;
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    for (let wait = SECOND; await pause(wait, signal);)
      // Whoever asks is told why the store cannot be read.
      wait = await unlessAborted(this.follow(), signal).then(
        () => FOLLOW_EVERY,
        () => MINUTE,
      );
  }

  /** Brings as many sites as there is room for up to date. The rest are loaded for each question. */
  async follow(): Promise<void> {
    let room = MAX_PIECES;
    const snapshots = (await new SnapshotStore(this.db).latest('alerter')).filter(
      ({ site, pieces }) => !this.live.has(site) && pieces <= room && (room -= pieces) >= 0,
    );
    const before = this.#wanted;
    this.#wanted = new Map(snapshots.map(({ site, id }) => [site, id]));
    for (const site of this.#kept.keys()) if (!this.#wanted.has(site)) this.#kept.delete(site);
    for (const { site, id, at } of snapshots) {
      const kept = id !== before.get(site) && this.#kept.get(site);
      // The alerter's own state is the truth, so begin again from it each hour, and while the projector is behind.
      if (kept && at > Math.min(kept.startedAt + HOUR, kept.fold.site.wallTime() + MINUTE))
        this.#kept.delete(site);
      await this.engineOf(site);
    }
  }
}
