import { MINUTE, SECOND } from '@stallwatch/core';
import type { Outcome } from './receiver.ts';

export type Failure = Exclude<Outcome, { result: 'sent' }>;

/** A refusal is seldom mended without a person, and Discord blocks an address that keeps getting them. */
const DELAYS = {
  retry: { first: SECOND / 4, longest: MINUTE / 2 },
  refused: { first: SECOND, longest: 15 * MINUTE },
};

/** How long to wait after so many failures in a row. */
export function delayAfter(failure: Failure, count: number): number {
  const { first, longest } = DELAYS[failure.result];
  const asked = failure.result === 'retry' ? (failure.waitMs ?? 0) : 0;
  return Math.max(asked, Math.min(longest, first * 2 ** (count - 1)));
}

export interface Setback {
  count: number;
  /** The last failure, and the next try. */
  at: number;
  until: number;
}

/**
 * What one receiver has lately failed to take, by id. It is only in memory, so that a reload or a
 * restart, which may have mended the cause, tries everything again at once.
 */
export class Setbacks extends Map<string, Setback> {
  note(id: string, failure: Failure, now: number): void {
    const count = (this.get(id)?.count ?? 0) + 1;
    this.set(id, { count, at: now, until: now + delayAfter(failure, count) });
  }

  /** Call when the receiver accepts anything. It may have been mended, so the rest need not wait long. */
  shorten(): void {
    for (const one of this.values()) one.until = Math.min(one.until, one.at + DELAYS.retry.longest);
  }
}
