import { SECOND } from '@stallwatch/core';
import { Backlog, type Progress } from './backlog.ts';

const MAX_UNREAD = 1_000_000;
/** Three times what a site of 100,000 machines sends at 15 s, and about a fifth of a thread. */
const PER_SECOND_WHILE_BEHIND = 20_000;

/**
 * Limits how many heartbeats are read while the alerter is far behind. Even to put one off costs a
 * parse and a key in the log, and enough of those would leave the fold no time ever to catch up.
 */
export class LoadShedder {
  /** Heartbeats of every kind: new, repeated and deferred. */
  readonly unread: Backlog;
  #window = { from: -Infinity, read: 0 };

  constructor(progress: Progress) {
    this.unread = new Backlog(MAX_UNREAD, progress);
  }

  noteRead(count: number, now: number): void {
    if (now - this.#window.from >= SECOND) this.#window = { from: now, read: 0 };
    this.#window.read += count;
  }

  mustShed(now: number): boolean {
    const { from, read } = this.#window;
    return read >= PER_SECOND_WHILE_BEHIND && now - from < SECOND && this.unread.size >= MAX_UNREAD;
  }
}
