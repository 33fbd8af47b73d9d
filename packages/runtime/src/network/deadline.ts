import { formatDuration } from '@stallwatch/core';
import { RemoteError } from './network.ts';

interface Deadline {
  /** Named in the error message. */
  host: string;
  timeout: number;
  hint: string;
  signal?: AbortSignal;
}

/**
 * Passes `work` a signal that aborts with a `RemoteError` after `timeout`, or when `signal` does.
 * The timer is always cleared, so it cannot keep the process alive.
 */
export async function withDeadline<T>(
  { host, timeout, hint, signal }: Deadline,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const stop = new AbortController();
  const abort = (): void => stop.abort(signal?.reason);
  const expire = (): void =>
    stop.abort(new RemoteError(`${host} did not answer within ${formatDuration(timeout)}`, hint));
  const timer = setTimeout(expire, timeout);
  signal?.addEventListener('abort', abort);
  try {
    return await work(stop.signal);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}

/** Rejects with the signal's reason when it aborts. For work that cannot be cancelled. */
export function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason as Error);
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}

/** Waits for `work` for at most `ms`, and returns whether it finished. It is not cancelled. */
export function waitAtMost(ms: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, ms, false);
    void work.then(() => resolve(true), reject).finally(() => clearTimeout(timer));
  });
}
