import { sumBy } from '@stallwatch/core';

export type Progress = () => Promise<{ read: number; end: number }>;

/** Counts heartbeats that a gateway has logged, and that the alerter has yet to read. */
export class Backlog {
  /** `count` heartbeats were logged before the offset `end`, so they are read once the alerter passes it. */
  #batches: { end: number; count: number }[] = [];
  /** Those logged since we last asked where the log ends. */
  #sinceLastAsked = 0;
  #isAsking = false;

  constructor(
    private readonly limit: number,
    private readonly progress: Progress,
  ) {}

  get size(): number {
    return this.#sinceLastAsked + sumBy(this.#batches, ({ count }) => count);
  }

  add(count: number): void {
    this.#sinceLastAsked += count;
  }

  /** Asks how far the alerter has come, unless the backlog is too small to matter. Never fails. */
  async refresh(): Promise<void> {
    if (this.#isAsking || this.size < this.limit / 10) return;
    this.#isAsking = true;
    const count = this.#sinceLastAsked;
    // If we cannot find out, assume no backlog. Otherwise a failing query would turn good heartbeats away.
    const { read, end } = await this.progress().catch(() => ({ read: Infinity, end: 0 }));
    this.#sinceLastAsked -= count;
    this.#batches = [...this.#batches, { end, count }].filter(
      (one) => one.count > 0 && one.end > read,
    );
    this.#isAsking = false;
  }
}
