import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { SECOND, type Stamp } from '@stallwatch/core';

const startedAt = uptime() * SECOND - performance.now();
let id: string | undefined;

/** Milliseconds since this machine booted. Use it for every duration: setting the time does not move it. */
export const monotonic = (): number => Math.round(startedAt + performance.now());

/** The present by both clocks, for an event. */
export const stampNow = (): Required<Stamp> => ({
  at: Date.now(),
  clock: { id: (id ??= bootId().replaceAll('-', '').slice(0, 12)), uptime: monotonic() },
});

/** Processes that share it can measure the time between their events, even across a restart. */
function bootId(): string {
  try {
    return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8');
  } catch {
    return randomUUID();
  }
}

/** Since when a service has done its job without a break: no failure, no frozen process. */
export class UptimeClock {
  #since = monotonic();
  #lastBeat = monotonic();

  constructor(private readonly longestGap: number) {}

  /** Call on each round of work. Gives the start of the present stretch, by the clock that says `now`. */
  beat(now: number): number {
    const time = monotonic();
    if (time - this.#lastBeat > this.longestGap) this.#since = time;
    this.#lastBeat = time;
    return Math.max(0, now - (time - this.#since));
  }

  /** The next beat begins a new stretch. */
  interrupt(): void {
    this.#lastBeat = -Infinity;
  }
}
