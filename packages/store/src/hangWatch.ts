import { get } from 'node:http';
import { get as getTls } from 'node:https';
import { SECOND } from '@stallwatch/core';
import { pause, RemoteError, unlessAborted, type TlsOptions } from '@stallwatch/runtime';

const PROBE_EVERY = 2 * SECOND;
const PROBE_TIMEOUT = 2.5 * SECOND;

/**
 * Distinguishes a hung server from a slow query. While calls are in flight the server must answer
 * `/ping`, and if it misses two in a row they all fail.
 */
export class HangWatch {
  readonly #calls = new Set<AbortController>();
  /** Aborts when no call is in flight. */
  #busy = new AbortController();
  /** Kept between calls, so that a call made during a hang fails sooner. */
  #misses = 0;

  constructor(
    private readonly url: string,
    private readonly tls: TlsOptions | undefined,
    private readonly onHang: () => void,
  ) {}

  async guard<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const call = new AbortController();
    if (this.#calls.size === 0) void this.#watch((this.#busy = new AbortController()).signal);
    this.#calls.add(call);
    try {
      const result = await unlessAborted(work(call.signal), call.signal);
      this.#misses = 0;
      return result;
    } finally {
      this.#calls.delete(call);
      if (this.#calls.size === 0) this.#busy.abort();
    }
  }

  async #watch(busy: AbortSignal): Promise<void> {
    while (await pause(this.#misses > 0 ? SECOND / 4 : PROBE_EVERY, busy)) {
      const answered = await this.#ping(busy);
      if (busy.aborted) return;
      this.#misses = answered ? 0 : this.#misses + 1;
      // One missed ping proves nothing: this process may have been frozen past the timeout.
      if (this.#misses < 2) continue;
      const hang = new RemoteError(
        'it does not answer, not even at /ping',
        'Check the server for overload or a stuck disk, and the network on the way.',
      );
      for (const call of this.#calls) call.abort(hang);
      this.onHang();
    }
  }

  /** On a connection of its own, since slow queries may hold all of the client's. Any status will do. */
  #ping(signal: AbortSignal): Promise<boolean> {
    const url = new URL('/ping', this.url);
    return new Promise((resolve) => {
      const options = { ...this.tls, agent: false, signal };
      const request = (url.protocol === 'https:' ? getTls : get)(url, options);
      const timer = setTimeout(() => end(false), PROBE_TIMEOUT);
      const end = (answered: boolean): void => {
        clearTimeout(timer);
        request.destroy();
        resolve(answered);
      };
      request.on('response', () => end(true)).on('error', () => end(false));
    });
  }
}
