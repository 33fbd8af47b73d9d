import { findError, isTopicDenied, isUnreadable } from './errors.ts';
import type { Fetcher } from './fetch.ts';

/** Kafka takes a record with no timestamp, and expires its segment by the file's own age. */
const NONE = -1;

/**
 * Chooses record timestamps. We never read them, but on a topic without LogAppendTime Kafka rejects
 * one that is in the future, and expires a segment by its newest. A wrong clock could thus block
 * writes or expire records early.
 *
 * So we send none, unless the topic already has some: that segment would expire by the old
 * timestamps, and take our newer records with it. In that case we send at least the topic's newest
 * timestamp plus the monotonic time since we read it.
 */
export class RecordTimestamps {
  /** The lowest safe timestamp, minus `performance.now()`. */
  #floor: number | undefined;

  private constructor(
    private readonly sendsTimestamps: boolean,
    newest?: number,
  ) {
    if (newest !== undefined) this.#floor = newest - performance.now();
  }

  static none(): RecordTimestamps {
    return new RecordTimestamps(false);
  }

  /** Continues from the timestamps of the topic's newest records. */
  static async after(fetcher: Fetcher): Promise<RecordTimestamps> {
    try {
      const records = await fetcher.read(await fetcher.newest());
      const newest = records.reduce((most, { timestamp }) => Math.max(most, timestamp), NONE);
      return newest === NONE ? RecordTimestamps.none() : new RecordTimestamps(true, newest);
    } catch (error) {
      // If the topic cannot be read, as with a write-only account, use our own clock.
      if (isTopicDenied(error) || isUnreadable(error)) return new RecordTimestamps(true);
      throw error;
    }
  }

  /** Calls `send` with each candidate, latest first, until the broker accepts one. */
  async use(send: (timestamp: number) => Promise<unknown>): Promise<void> {
    const floor = this.#floor === undefined ? [] : [Math.round(this.#floor + performance.now())];
    const candidates = this.sendsTimestamps ? [Date.now(), ...floor].sort((a, b) => b - a) : [];
    for (const timestamp of candidates) {
      const offset = timestamp - performance.now();
      try {
        await send(timestamp);
        this.#floor = offset;
        return;
      } catch (error) {
        if (!findError(error, 'INVALID_TIMESTAMP')) throw error;
      }
    }
    await send(NONE);
  }
}
