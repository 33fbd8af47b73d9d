import { setTimeout } from 'node:timers/promises';
import { MINUTE, SECOND } from '@stallwatch/core';

const MAX_TIMER = 2 ** 31 - 1;

/** Waits for `ms`, or until `signal` aborts. Returns false if it has aborted. */
export async function pause(ms: number, signal: AbortSignal): Promise<boolean> {
  await setTimeout(Math.min(ms, MAX_TIMER), undefined, { signal }).catch(() => undefined);
  return !signal.aborted;
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    else signal.addEventListener('abort', () => resolve(), { once: true });
  });
}

/** Exponential backoff, with jitter so that many clients do not retry at once. */
export function backoff(failures: number, first = SECOND / 4, longest = MINUTE / 2): number {
  const ceiling = Math.min(longest, first * 2 ** Math.min(failures - 1, 30));
  return Math.round(ceiling * (0.8 + 0.2 * Math.random()));
}

/**
 * Retries `work` until it succeeds, `onError` throws or `signal` aborts. It always makes one
 * attempt, so a last write can be tried during shutdown.
 */
export async function retry<T>(
  work: () => Promise<T>,
  { signal, onError }: { signal: AbortSignal; onError: (error: unknown) => void | Promise<void> },
): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await work();
    } catch (error) {
      await onError(error);
      if (!(await pause(backoff(failures, SECOND / 4, 5 * SECOND), signal))) throw error;
    }
  }
}

/** Lets a loop sleep until there is work. A `wake` while the loop is busy ends its next wait. */
export class Wakeup {
  #woken = false;
  #wake: (() => void) | undefined;

  wake(): void {
    this.#woken = true;
    this.#wake?.();
  }

  /**
   * Resolves at the next `wake`, after `ms`, or when `signal` aborts. Returns false if it has
   * aborted.
   */
  async wait(signal: AbortSignal, ms = MAX_TIMER): Promise<boolean> {
    if (!this.#woken && !signal.aborted) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          signal.removeEventListener('abort', wake);
          this.#wake = undefined;
          resolve();
        };
        const timer = globalThis.setTimeout(wake, Math.max(0, Math.min(ms, MAX_TIMER)));
        signal.addEventListener('abort', wake);
        this.#wake = wake;
      });
    }
    this.#woken = false;
    return !signal.aborted;
  }
}

/** Runs jobs one at a time, in the order given. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();

  run<T>(job: () => Promise<T>): Promise<T> {
    const result = this.#last.then(job);
    this.#last = result.catch(() => undefined);
    return result;
  }

  /** Resolves when the jobs given so far are done. */
  async idle(): Promise<void> {
    await this.#last;
  }
}

/**
 * Maps `items` with at most `limit` calls at a time. After a failure it starts no more, waits for
 * those under way, and throws.
 */
export async function mapLimited<T, R>(
  items: T[],
  limit: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  const failures: unknown[] = [];
  const todo = items.entries();
  const worker = async (): Promise<void> => {
    for (const [index, item] of todo) {
      if (failures.length > 0) return;
      await work(item).then(
        (result) => (results[index] = result),
        (error: unknown) => failures.push(error),
      );
    }
  };
  await Promise.all(Array.from({ length: limit }, worker));
  if (failures.length > 0) throw failures[0];
  return results;
}
