import type { Alert, Match } from '@stallwatch/core';

export const UNTILS = ['up', 'done', 'promotable', 'gone'] as const;
export type Until = (typeof UNTILS)[number];

export interface Goal {
  match: Match;
  /** Unset, it is what is wanted of each thing: that a batch job is done, and that all else is up. */
  until?: Until;
  /** The fewest things that will do. */
  count?: number;
  /** Trouble that has lasted this long fails the wait, whatever its rule's deadline. */
  patience?: number;
}

/** Something that is not there yet. */
export interface Outstanding {
  subject: Alert['subject'];
  /** What holds it up, in its witness's words, and since when. */
  stage: string;
  since: string | null;
  /** What the rules make of it, or of what it waits on, and when that would be an alert. */
  why: string | null;
  dueAt: string | null;
  /** It never will be, for a reason that is no alert's. */
  final: boolean;
}

/** A machine, unit or job that is waited for, or a pattern that fits none. */
export interface Awaited {
  subject: Alert['subject'];
  /** A model or an application is not counted. Its machines and units are. */
  isCounted: boolean;
  outstanding?: Outstanding;
  /** The alerts that would open on it, or on what it waits on. */
  alerts: Alert[];
}

export interface Progress {
  /** How many machines, units and jobs are as asked, out of `total`. */
  up: number;
  total: number;
  /** The slowest first. */
  outstanding: Outstanding[];
  alerts: Alert[];
  awaited: Awaited[];
  hasFailed: boolean;
  settled: boolean;
}

/** For what has no record to tell of it. */
export const withoutRecord = (
  subject: Alert['subject'],
  stage: string,
  final = false,
): Outstanding => ({
  ...{ subject, stage, final },
  ...{ since: null, why: null, dueAt: null },
});
