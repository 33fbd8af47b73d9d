import type { Resource, Severity, Site } from '@stallwatch/core';
import type { Subject } from './subject.ts';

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
  /** The trouble is the lack of progress itself, so progress ends an open alert. */
  endsOnProgress?: boolean;
  /** Removing the subject is the cure. Otherwise, one that goes away in trouble has not recovered. */
  curedByRemoval?: boolean;
  /** Whether the condition holds now. The engine keeps the time. */
  check(subject: Subject, site: Site): Finding | undefined;
}

/** A rule's condition, as it holds on one subject now. */
export interface Finding {
  /** The record that has the trouble. If the subject splits in two, the alert stays with this record. */
  about: Resource;
  /** The records that the finding rests on. Polls of all of them must confirm it. Default: `about`. */
  witnesses?: Resource[];
  /** The records to show. Default: every witness of a machine, else `about`. */
  evidence?: Resource[];
  /** The machine that a job's trouble is confined to, for the matchers `host` and `zone`. */
  on?: Resource;
  /** Otherwise: the nodes that are away, and that the job would run on. */
  away?(): Resource[];
  /** Replaces the rule's default. */
  severity?: Severity;
  timing?: Timing;
  progress?: Progress;
  /** What failed, such as a hook. A `retrying` or `doubtful` finding counts only for the same attempt. */
  attempt?: string;
  certainty?: Certainty;
  covers?: Covers;
  /** The records that it waits on. It follows from their troubles, as from those of what it stands on. */
  follows?: Resource[];
  /** What it may have in common with other alerts. Called as its own opens, with when the trouble began. */
  cause?(since: number): Cause | undefined;
  /** Called only for an alert that opens or is open, so it may be costly. */
  explain(): Explanation;
}

interface Timing {
  /** When the trouble began, if that may be before we noticed. */
  since?: number;
  /** The clock does not start before this. */
  notBefore?: number;
  /** A deadline that replaces the rule's, even one that is configured. */
  after?: number;
  /** A deadline that replaces only the rule's default. */
  defaultAfter?: number;
  /** A time that is normal, and after which the deadline starts. */
  grace?: number;
  /** When the trouble was last confirmed, where that is not a good poll of the witnesses. */
  confirmedAt?: number;
  /** When a warning becomes critical, if no record changes. */
  criticalAt?: number;
  /** When the finding stops holding, if no record changes. */
  until?: number;
  /** For trouble that comes and goes, and so is held open: since when the thing has worked. */
  wellSince?: number;
  /** When more went wrong than the first poll found. That part is not preexisting. */
  worseSince?: number;
}

/** What restarts the clock. */
interface Progress {
  /** One of these records reaching a stage that it has not reached before. */
  stages?: Resource[];
  /** This number passing its best so far. */
  score?: number;
  /** As the rule's `endsOnProgress`, for this finding alone. */
  endsAlert?: boolean;
}

/**
 * Left unset, the condition plainly holds.
 * - `retrying`: what failed is being tried again. It continues a known trouble, and starts none.
 * - `doubtful`: it keeps an open alert open, and opens none.
 * - `fleeting`: it holds for this poll only, even if no record changes.
 */
type Certainty = 'retrying' | 'doubtful' | 'fleeting';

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
