import { SECOND, type Event } from '@stallwatch/core';
import { monotonic, RemoteError } from '@stallwatch/runtime';
import type { Log } from './log.ts';

/** If no append ends for this long, the log counts as hanging. */
export const WRITE_TIMEOUT = 15 * SECOND;
/**
 * How long a failed write keeps `ping` failing. Without a limit, one failure would leave a process
 * that seldom writes unready for hours. One that writes often fails again within this time.
 */
const FAILURE_COUNTS_FOR = 90 * SECOND;

/** A log whose `ping` also fails while writes do. On a full disk reads still work, so a plain ping would pass. */
export class WatchedLog implements Log {
  readonly subscribe: Log['subscribe'];
  readonly listen: Log['listen'];
  readonly progress: Log['progress'];
  #failure: { error: unknown; at: number } | undefined;
  #pending = 0;
  /** When an append last ended, or began with none pending. */
  #movedAt = 0;

  constructor(private readonly log: Log) {
    this.subscribe = log.subscribe.bind(log);
    this.listen = log.listen.bind(log);
    this.progress = log.progress.bind(log);
  }

  /** Why events cannot be written, if the last append failed or it hangs. */
  get writeFailure(): unknown {
    const now = monotonic();
    if (this.#failure && now - this.#failure.at < FAILURE_COUNTS_FOR) return this.#failure.error;
    return this.#pending > 0 && now - this.#movedAt > WRITE_TIMEOUT ? writeTimedOut() : undefined;
  }

  async append(events: Event[]): Promise<void> {
    if (this.#pending++ === 0) this.#movedAt = monotonic();
    try {
      await this.log.append(events);
      this.#failure = undefined;
    } catch (error) {
      this.#failure = { error, at: monotonic() };
      throw error;
    } finally {
      this.#pending--;
      this.#movedAt = monotonic();
    }
  }

  async ping(): Promise<void> {
    const { writeFailure } = this;
    if (writeFailure instanceof Error) throw writeFailure;
    await this.log.ping();
  }

  close(): Promise<void> {
    return this.log.close();
  }
}

export const writeTimedOut = (): RemoteError =>
  new RemoteError(
    `a write to the log has not ended in ${WRITE_TIMEOUT / SECOND}s`,
    'It may yet be stored. Check Kafka, or without that the disk of the database.',
  );
