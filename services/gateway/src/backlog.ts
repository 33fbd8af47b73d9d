import { sumBy } from '@stallwatch/core';

export type Progress = () => Promise<{ read: number; end: number }>;

/** Counts heartbeats that a gateway has logged, and that the alerter has yet to read. */
export class Backlog {
  /** Each count was logged before the offset `end`. */
  #placed: { end: number; count: number }[] = [];
  #unplaced = 0;
  #isAsking = false;

  constructor(
    private readonly limit: number,
    private readonly progress: Progress,
  ) {}

  get size(): number {
    return this.#unplaced + sumBy(this.#placed, ({ count }) => count);
  }

  add(count: number): void {
    this.#unplaced += count;
  }

  /** Asks how far the alerter has come, unless the backlog is too small to matter. Never fails. */
  async refresh(): Promise<void> {
    if (this.#isAsking || this.size < this.limit / 10) return;
    this.#isAsking = true;
    const count = this.#unplaced;
    // Heartbeats that the log would take are not refused on a guess.
    const { read, end } = await this.progress().catch(() => ({ read: Infinity, end: 0 }));
    this.#unplaced -= count;
    this.#placed = [...this.#placed, { end, count }].filter(
      (one) => one.count > 0 && one.end > read,
    );
    this.#isAsking = false;
  }
}
