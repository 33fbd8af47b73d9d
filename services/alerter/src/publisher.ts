import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { Writer, type Event, type Payload, type Stamp } from '@stallwatch/core';
import type { Log } from '@stallwatch/log';
import { describeError, monotonic, Queue, retry, stampNow, type Logger } from '@stallwatch/runtime';

/** Appends the alerter's own events for one site, and waits for the fold to read them back. */
export class Publisher {
  /** When the fold last read back an event that we had appended, by the monotonic clock. */
  lastRoundTripAt = 0;
  readonly #writer: Writer;
  readonly #appends = new Queue();
  readonly #folds = new EventEmitter().setMaxListeners(0);
  #loggedSeq = 0;
  #foldedSeq = 0;
  #lastFoldAt = -Infinity;

  constructor(
    site: string,
    private readonly log: Log,
    private readonly logger: Logger,
  ) {
    this.#writer = new Writer(site, randomUUID());
  }

  /** Resolves once the events are folded, and so is everything before them. Throws only if stopped. */
  async publish(
    payloads: Payload[] | ((stamp: Stamp) => Payload[]),
    signal: AbortSignal,
  ): Promise<void> {
    const onError = (error: unknown): void =>
      this.logger.warn({}, `Cannot write to the log, trying again: ${describeError(error)}`);
    const last = await this.#appends.run(async () => {
      const { at, clock } = stampNow();
      const events = (Array.isArray(payloads) ? payloads : payloads({ at })).map((payload) =>
        this.#writer.stamp(payload, at, clock),
      );
      if (events.length === 0) return 0;
      // A retry reuses the sequence numbers, so the fold drops any duplicates.
      await retry(() => this.log.append(events), { signal, onError });
      this.#loggedSeq = this.#writer.seq;
      return this.#loggedSeq;
    });
    while (this.#foldedSeq < last) await once(this.#folds, 'folded', { signal });
  }

  /** Call with every event that is folded. */
  onFolded({ writer, seq }: Event): void {
    this.#lastFoldAt = monotonic();
    if (writer !== this.#writer.id) return;
    this.#foldedSeq = seq;
    this.lastRoundTripAt = this.#lastFoldAt;
    this.#folds.emit('folded');
  }

  /**
   * Whether the fold has been working through a backlog since `time`: it reads events, so the log
   * works, but it has not reached the last one that we appended.
   */
  isBehindSince(time: number): boolean {
    const isWaiting = this.#foldedSeq < this.#loggedSeq;
    return isWaiting && this.lastRoundTripAt <= time && time < this.#lastFoldAt;
  }
}
