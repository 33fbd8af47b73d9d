import type { Roll } from '../../model/events.ts';
import { chunks } from '../../util/collections.ts';

/** For each of an event's beats, joiners and leavers, so that it stays under Kafka's default limit of 1 MB. */
export const CHARACTERS_PER_EVENT = 300_000;

/**
 * A gateway's roll: the agents that it has heard within `silentAfter`. The log is told only who joins it and who
 * leaves it, so a fleet in which nothing changes logs one empty event every 15 s.
 */
export class RollWriter {
  readonly #heardAt = new Map<string, number>();
  /** Those who have joined or left since the last `take`, the latter with when they were last heard. */
  #joined = new Set<string>();
  #left = new Map<string, number>();
  #number = 0;
  #earliest = Infinity;

  get size(): number {
    return this.#heardAt.size;
  }

  /** Nobody on the roll was last heard before this. */
  get earliest(): number {
    return this.#earliest;
  }

  get hasChanged(): boolean {
    return this.#joined.size + this.#left.size > 0;
  }

  has(key: string): boolean {
    return this.#heardAt.has(key);
  }

  /** Says whether the log has yet to learn that this agent is on the roll. */
  hear(key: string, now: number): boolean {
    if (!this.#heardAt.has(key)) {
      this.#joined.add(key);
      this.#left.delete(key);
      this.#earliest = Math.min(this.#earliest, now);
    }
    this.#heardAt.set(key, now);
    return this.#joined.has(key);
  }

  /** Takes off the roll whoever has not been heard after `time`. */
  expire(time: number): void {
    if (time < this.#earliest) return;
    this.#earliest = Infinity;
    for (const [key, at] of this.#heardAt) {
      if (at > time) this.#earliest = Math.min(this.#earliest, at);
      else {
        this.#heardAt.delete(key);
        this.#joined.delete(key);
        this.#left.set(key, at);
      }
    }
  }

  /** Makes the next `take` give the whole roll, for a fold that has missed a change to it. */
  startAnew(): void {
    this.#number = 0;
    this.#joined = new Set(this.#heardAt.keys());
  }

  /** The changes since the last call, as at least `least` events' worth. Each must be logged, in order. */
  take(now: number, least = 1): Roll[] {
    const ages = Array.from(this.#left, ([key, at]): [string, number] => [key, now - at]);
    const left = chunks(ages, CHARACTERS_PER_EVENT, ([key]) => key.length + 12);
    const joined = chunks(this.#joined, CHARACTERS_PER_EVENT, (key) => key.length + 3);
    [this.#joined, this.#left] = [new Set(), new Map<string, number>()];
    return Array.from({ length: Math.max(least, joined.length, left.length) }, (_, index) => ({
      number: this.#number++,
      joined: joined[index],
      left: left[index],
    }));
  }
}
