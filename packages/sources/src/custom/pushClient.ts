import { formatDuration } from '@stallwatch/core';
import { monotonic, RemoteError, unlessAborted } from '@stallwatch/runtime';
import type { Client, PollResult, PushReader } from '../source.ts';

/** Reads a pushed source from the running gateway, for a command such as `wait`. */
export class PushClient implements Client {
  /** Kept here, since of two gateways behind one address only one has the newest. */
  #newest: { records: unknown[]; at: number } | undefined;

  constructor(
    private readonly name: string,
    private readonly read: PushReader,
  ) {}

  async poll(signal: AbortSignal): Promise<PollResult> {
    const asked = monotonic();
    const withinMs = this.#newest && asked - this.#newest.at;
    const { push, intervalMs } = await unlessAborted(this.read(this.name, withinMs), signal);
    if (push) this.#newest = { records: push.records, at: asked - push.ageMs };
    if (!this.#newest || asked - this.#newest.at > 2 * intervalMs)
      throw new RemoteError(
        `the gateway holds no list of its records from the last ${formatDuration(2 * intervalMs)}`,
        'Push one, or try again after the next push.',
      );
    return { data: this.#newest.records, ageMs: monotonic() - this.#newest.at };
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
