import type { Observation } from '@stallwatch/core';
import { lookUp } from './wire.ts';

/** What one of a vendor's words says of a record. Each vendor keeps tables of these in its `statuses.ts`. */
export interface Meaning extends Pick<Observation, 'phase' | 'wanted' | 'waitsFor' | 'final'> {
  /** Why something can stay so for ever with no alert. Without it, a rule must speak up. */
  asWanted?: string;
}

/** A word that is not in the table is never well. */
export function meaningOf(table: Record<string, Meaning>, word: string): Omit<Meaning, 'asWanted'> {
  const { asWanted, ...state } = lookUp(table, word) ?? { phase: 'unknown' };
  return state;
}
