import { findError, isTopicDenied, isUnreadable } from './errors.ts';
import type { Fetcher } from './fetch.ts';

/** Kafka takes a record with no timestamp, and expires its segment by the file's own age. */
const NONE = -1;

/**
 * Chooses records' timestamps, which no fold reads. But unless the topic has
 * LogAppendTime, Kafka refuses one that is ahead and expires a segment by the newest in it.
 *
 * So we send none, unless the topic already holds some: their segment would then expire by those,
 * and take our newer records with it. There, we never stamp earlier than the topic's newest record
 * plus the time that has really passed since we read it.
 */
export class RecordTimestamps {
  /** The least that a stamp should be, less `performance.now()`. */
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

  /** Goes on from the newest records of the topic. */
  static async after(fetcher: Fetcher): Promise<RecordTimestamps> {
    try {
      const records = await fetcher.read(await fetcher.newest());
      const newest = records.reduce((most, { timestamp }) => Math.max(most, timestamp), NONE);
      return newest === NONE ? RecordTimestamps.none() : new RecordTimestamps(true, newest);
    } catch (error) {
      // An account that may only write has just its own clock to go by.
      if (isTopicDenied(error) || isUnreadable(error)) return new RecordTimestamps(true);
      throw error;
    }
  }

  /** Calls `send` with the latest stamp that the broker takes. */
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
