import type { Resource, Severity, Site, Subject } from '@stallwatch/core';

export interface Rule {
  name: string;
  /** The default deadline, in milliseconds. */
  after: number;
  /** For trouble that comes and goes: the least time that it must stay away for an alert to end. */
  resolveAfter?: number;
  /** Critical, except on a machine that no orchestrator counts on. */
  critical?: boolean;
  /** Its deadline is for one stage, so `after: auto` can learn it. */
  timesStages?: boolean;
  /** Removing the subject is the cure. Otherwise, one that goes away in trouble has not recovered. */
  curedByRemoval?: boolean;
  /**
   * Whether the condition holds now. The engine notes what this looks up in `site`, and asks again when any
   * of that changes, or when a time that was given to `site.isPast` comes.
   */
  check(subject: Subject, site: Site): Finding | undefined;
}

/** A rule's condition, as it holds on one subject now. */
export interface Finding {
  /** The record that has the trouble. If the subject splits in two, the alert stays with this record. */
  about: Resource;
  /** The records that the finding rests on. Polls of all of them must confirm it. Default: `about`. */
  witnesses?: Resource[];
  /** Unset if the condition plainly holds. */
  verdict?: Verdict;
  /** What failed, such as a hook. With a `verdict`, the finding counts only for the same one. */
  attempt?: string;
  /** Replaces the rule's default. */
  severity?: Severity;

  /** When the trouble began. Default: when it was first found. */
  since?: number;
  /** For trouble that was there at the first poll: when more went wrong. That part pages. */
  worseSince?: number;
  /** For trouble that comes and goes, and so is held open: since when the thing has worked. */
  wellSince?: number;
  /** When it was last confirmed, where that is not a good poll of the witnesses. */
  confirmedAt?: number;
  /** The time that this case needs, in place of the rule's default. */
  after?: number;
  progress?: Progress;

  covers?: Covers;
  /** The records that it waits on. It follows from their troubles, as from those of what it stands on. */
  follows?: Resource[];
  /** What it may have in common with other alerts. Called as its own opens, with when the trouble began. */
  cause?(since: number): Cause | undefined;

  /** The records to show. Default: every witness of a machine, else `about`. */
  evidence?: Resource[];
  /** The machines that a workload's trouble is confined to. If it gives none, an open alert keeps those it had. */
  on?: () => Resource[];
  /** Called only for an alert that opens or is open, so it may be costly. */
  explain(): Explanation;
}

/**
 * - `retrying`: what failed is being tried again. It continues a known trouble, and starts none.
 * - `unconfirmed`: it is known trouble, and needs one more failure to open an alert.
 * - `doubtful`: it keeps an open alert open, and does no more.
 */
type Verdict = 'retrying' | 'unconfirmed' | 'doubtful';

export const isRetry = ({ verdict }: Finding): boolean =>
  verdict === 'retrying' || verdict === 'unconfirmed';

/** What starts the clock again. */
interface Progress {
  /** The last time at which it could not have been expected to work, such as when its machine came up. */
  at?: number;
  /** One of these records reaching a stage that it has not reached before. */
  stages?: Resource[];
  /** This number passing its best so far. */
  score?: number;
  /** The trouble is the lack of progress itself, so progress ends an open alert. */
  endsAlert?: boolean;
}

/** The troubles that merely follow from this one, on what depends on its subject. */
export interface Covers {
  rules: string[];
  /** Only losses within this time, and other troubles that began no earlier. */
  during?: Span;
}

export interface Span {
  from: number;
  to: number;
}

/** Alerts with the same cause are one incident. */
export interface Cause {
  key: string;
  /**
   * - `named`: the key names a thing, such as an image, and joins for as long as the incident is open.
   * - `own`: as `named`, but it is just the subject. That a crowd has the same trouble says more.
   * - `words`: the key is only the same words, and joins within 15 minutes.
   */
  strength: 'named' | 'own' | 'words';
  /** A lost machine. If an alert already tells of that, its incident is the one. */
  sameAs?: Resource;
  title: string;
  /** Lines for a shell, which deal with all the incident's alerts at once. */
  remedy?: (string | undefined)[];
}

/** None of it may mention the current time or a duration, which would revise the alert at every poll. */
interface Explanation {
  summary: string;
  cause?: string;
  /** Lines for a shell. A step that needs a decision stays inside a comment. */
  suggestion?: (string | undefined)[];
  /** Default: whatever runs on the subject. */
  affected?: string[];
}
