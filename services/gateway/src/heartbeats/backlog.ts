import { sumBy } from '@stallwatch/core';
import type { Problems } from '@stallwatch/runtime';
import { HttpError } from '../httpError.ts';

/** A few seconds of work for the alerter. */
const LIMIT = 50_000;
/** In seconds. The agent tries three times, and must be done before its next heartbeat is due. */
const RETRY_AFTER = { min: 3, spread: 8 };

export type Progress = () => Promise<{ read: number; end: number }>;

/**
 * The heartbeats with news that a gateway has logged, and that the alerter has yet to read. Without a limit, a million
 * new machines would stand in the log ahead of the poll that shows a failure.
 */
export class Backlog {
  /** `count` heartbeats were logged before the offset `end`, so they are read once the alerter passes it. */
  #batches: { end: number; count: number }[] = [];
  /** Those logged since we last asked where the log ends. */
  #sinceLastAsked = 0;
  #isAsking = false;
  #hasRefused = false;

  constructor(
    private readonly site: string,
    private readonly problems: Problems,
    private readonly progress: Progress,
  ) {}

  get #size(): number {
    return this.#sinceLastAsked + sumBy(this.#batches, ({ count }) => count);
  }

  get #subject(): string {
    return `backlog of ${this.site}`;
  }

  /** `unlogged` is how many more have been taken, and wait for the log. */
  isFull(unlogged: number): boolean {
    return this.#size + unlogged >= LIMIT;
  }

  add(count: number): void {
    this.#sinceLastAsked += count;
  }

  /** Raises a problem, and gives the reply to a request with more news. */
  refusal(): HttpError {
    const text = `The alerter of site ${this.site} is ${LIMIT} heartbeats behind`;
    this.#hasRefused = true;
    this.problems.raise({
      subject: this.#subject,
      kind: 'warning',
      title: 'is putting off new heartbeats',
      text: `${text}, so new machines and changed checks must wait. If this lasts, check that it runs, or split the site`,
    });
    const seconds = RETRY_AFTER.min + Math.floor(Math.random() * RETRY_AFTER.spread);
    return new HttpError(429, `${text}. Send these again in ${seconds} s.`, {
      headers: { 'retry-after': String(seconds) },
    });
  }

  /** Asks how far the alerter has come, unless the backlog is too small to matter. Never fails. */
  async refresh(): Promise<void> {
    if (!this.#hasRefused && !this.isFull(0)) this.close();
    this.#hasRefused = false;
    if (this.#isAsking || this.#size < LIMIT / 10) return;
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

  close(): void {
    this.problems.clear(this.#subject);
  }
}
