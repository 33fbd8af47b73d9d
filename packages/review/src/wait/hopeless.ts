import type { Observation, Reading, Witness } from '@stallwatch/core';
import { TRIES } from '@stallwatch/sources';

interface Failure {
  message: string | undefined;
  since: number | undefined;
  times: number;
  isRetrying: boolean;
}

/**
 * Marks as `final` what a pipeline need not wait for, though a pager would give it time. Whoever is on call may
 * yet mend it, and nobody is there to mend it for a pipeline.
 */
export class Hopeless {
  /** For what is tried again in place, such as a unit's hook. Its vendor shows only the last try. */
  readonly #failures = new Map<string, Failure>();

  constructor(private readonly witness: Witness) {}

  mark(reading: Reading): Reading {
    const observed = reading.observed.map((one) => {
      if (one.role === 'workload' && one.cutShort)
        return { ...one, flaw: { text: one.cutShort }, final: true };
      const isHopeless = one.inVain || this.#isFailedBuild(one) || this.#timesFailed(one) >= TRIES;
      return isHopeless ? { ...one, final: true } : one;
    });
    return { ...reading, observed };
  }

  /** No provider tries again by itself. An orchestrator may, with another machine. */
  #isFailedBuild(one: Observation): boolean {
    return (
      this.witness === 'provider' &&
      one.role === 'machine' &&
      one.phase === 'failed' &&
      !one.owner?.scope
    );
  }

  #timesFailed(one: Observation): number {
    if (one.role !== 'replica' || !one.permanent) return 0;
    const { id, message, since } = one;
    const last = this.#failures.get(id);
    if (one.phase !== 'failed') {
      if (last && one.attempt?.running) last.isRetrying = true;
      else this.#failures.delete(id);
      return 0;
    }
    const isSame = last !== undefined && last.message === message;
    const times = isSame ? last.times + Number(last.isRetrying || last.since !== since) : 1;
    this.#failures.set(id, { message, since, times, isRetrying: false });
    return times;
  }
}
