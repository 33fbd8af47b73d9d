import { HOUR } from '@stallwatch/core';
import { mapLimited, monotonic } from '@stallwatch/runtime';
import { CONCURRENCY } from '../rest.ts';
import { instant, isMalformed } from '../wire.ts';
import type { Listed, Nova, NovaServer } from './nova.ts';
import type { Stop } from './schema.ts';

const READS_PER_POLL = 40;
const MAX_TRIES = 3;
/** A stop this long before the first listing still counts: stallwatch may have gone down with the same host. */
const LOOK_BACK = HOUR;
/** An access rule refuses with 401, which costs a login each time. */
const WAIT_AFTER_REFUSAL = HOUR;

interface Asked {
  /** A server can be started and stopped again with no poll in between, which moves this. */
  updated: NovaServer['updated'];
  triesLeft: number;
  stop?: Stop;
}

/** Finds out who stopped each server that has newly become SHUTOFF. */
export class StopReader {
  #asked = new Map<string, Asked>();
  /** By Nova's clock. */
  #since: number | undefined;
  #refusedAt = -Infinity;

  constructor(private readonly nova: Nova) {}

  /** `listedAt` is by Nova's clock. Only the first call counts. */
  beginAt(listedAt: number): void {
    this.#since ??= listedAt - LOOK_BACK;
  }

  async addTo(servers: Listed[], signal: AbortSignal): Promise<Listed[]> {
    const since = this.#since ?? Infinity;
    const isNewlyOff = (one: Listed): one is NovaServer =>
      !isMalformed(one) && one.status === 'SHUTOFF' && (instant(one.updated) ?? 0) >= since;
    this.#asked = new Map(
      servers.filter(isNewlyOff).map(({ id, updated }) => {
        const asked = this.#asked.get(id);
        return [id, asked && asked.updated === updated ? asked : { updated, triesLeft: MAX_TRIES }];
      }),
    );

    const due = [...this.#asked].filter(([, { triesLeft }]) => triesLeft > 0);
    await mapLimited(due.slice(0, READS_PER_POLL), CONCURRENCY, async ([id, asked]) => {
      if (monotonic() - this.#refusedAt < WAIT_AFTER_REFUSAL) return;
      const answer = await this.nova.lastStop(id, signal);
      if (answer === 'refused') this.#refusedAt = monotonic();
      asked.triesLeft = answer === 'failed' ? asked.triesLeft - 1 : 0;
      // Renaming a server that has been off for months moves `updated` too.
      if (typeof answer === 'object' && answer.at >= since) asked.stop = answer;
    });
    return servers.map((one) => {
      const stop = this.#asked.get(one.id ?? '')?.stop;
      return stop && !isMalformed(one) ? { ...one, stop } : one;
    });
  }
}
