import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { SECOND, type Stamp } from '@stallwatch/core';

const startedAt = uptime() * SECOND - performance.now();
let id: string | undefined;

/** Milliseconds since this machine booted. Use it for every duration: setting the time does not move it. */
export const monotonic = (): number => Math.round(startedAt + performance.now());

/** The current wall time and monotonic time, to stamp an event with. */
export const stampNow = (): Required<Stamp> => ({
  at: Date.now(),
  clock: { id: (id ??= bootId().replaceAll('-', '').slice(0, 12)), uptime: monotonic() },
});

/** Processes with the same boot id can compare monotonic times, even across a restart. */
function bootId(): string {
  try {
    return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8');
  } catch {
    return randomUUID();
  }
}

/** Tracks how long a service has worked without a failure or a freeze of the process. */
export class UptimeClock {
  #since = monotonic();
  #lastCallAt = monotonic();

  constructor(private readonly longestGap: number) {}

  /** Call once per loop, with the wall time. Gives the wall time since which there has been no break. */
  upSince(now: number): number {
    const time = monotonic();
    if (time - this.#lastCallAt > this.longestGap) this.#since = time;
    this.#lastCallAt = time;
    return Math.max(0, now - (time - this.#since));
  }

  /** Records a failure, so that the next call of `upSince` starts a new period. */
  interrupt(): void {
    this.#lastCallAt = -Infinity;
  }
}
