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
   * Its trouble is with the thing itself, whatever that is doing and whoever has it. So only an alert
   * covers it, and not the pending trouble of each new attempt, and it does not end with a change of tenant.
   */
  outlastsAttempts?: boolean;
  /** What it finds may be well, as a machine with a faulty BMC is. So turning it off explains no ill health. */
  findsWell?: boolean;
  /** For a team's own rule: what it is for. An alert that an edit of that leaves out is retired, and has not recovered. */
  definition?: string;
  /** A team's own address for it. */
  runbook?: string;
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
  /** Set if the evidence is too weak for some of what a finding does. */
  tentative?: Tentative;
  /** What failed, such as a hook. A tentative finding continues only a trouble about the same thing. */
  attempt?: string;
  /** Replaces the rule's default. */
  severity?: Severity;

  /** When the trouble began. Default: when it was first found. */
  since?: number;
  /** For preexisting trouble: when something more went wrong. That gets an ordinary alert, which pages. */
  worseSince?: number;
  /** For trouble that comes and goes, and so is held open: since when the thing has worked. */
  wellSince?: number;
  /** The time up to which it is known to hold, for trouble that no good poll can confirm, such as a source that is down. */
  confirmedAt?: number;
  /** The time that this case needs, in place of the rule's default. */
  after?: number;
  progress?: Progress;

  covers?: Covers;
  /** The records that it waits on. It follows from their troubles, as from those of what it stands on. */
  follows?: Resource[];
  /** What it may have in common with other alerts. Called as its own opens, with when the trouble began. */
  cause?(since: number): Cause | undefined;

  /** The records to show. Default: every witness of a machine, else `about`. A replica among them is compared with healthy ones. */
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
 * - `early`: the reverse. It starts a clock, and keeps no alert open: a new run does not prolong the last one's.
 */
type Tentative = 'retrying' | 'unconfirmed' | 'doubtful' | 'early';

export const isRetry = ({ tentative }: Finding): boolean =>
  tentative === 'retrying' || tentative === 'unconfirmed';

interface Progress {
  /** The deadline counts from no earlier than this, such as when a unit's machine came up. */
  at?: number;
  /** The clock restarts when one of these records reaches a stage that it has not reached before. */
  stages?: Resource[];
  /** The clock restarts at a step, such as a hook, that has not been taken before. */
  step?: string;
  /** The clock restarts when this number, such as a count of running replicas, passes its best so far. */
  score?: number;
  /** The trouble is the lack of progress itself, so after progress an open alert says that it is moving again. */
  isStall?: boolean;
}

/** The troubles that merely follow from this one, on what depends on its subject. */
export interface Covers {
  rules: string[];
  /** Limits the cover to losses within this span, and to other troubles that began no earlier than it. */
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
   * - `siblings`: as `named`, but it is just their workload. A comparison with the healthy says more, as it does than those below.
   * - `own`: as `named`, but it is just the subject. That a crowd has the same trouble says more.
   * - `words`: the key is only the same words, and joins within 15 minutes.
   */
  strength: 'named' | 'siblings' | 'own' | 'words';
  /** The record that is to blame, such as a lost machine. If an alert already tells of that, its incident is the one. */
  sameAs?: Resource;
  title: string;
  /** Lines for a shell, which deal with all the incident's alerts at once. */
  remedy?: (string | undefined)[];
}

/** An alert's text. It must not mention the current time or an age, which would revise the alert at every poll. */
export interface Explanation {
  summary: string;
  /** What is known. */
  cause?: string;
  /** What is likely. It is left out once there is better evidence. */
  guess?: string;
  /** Lines for a shell. A step that needs a decision stays inside a comment. */
  suggestion?: (string | undefined)[];
  /** For trouble that only a person can end. It follows "This alert ends when". Default: what the vendor says. */
  endsWhen?: string;
  /** Default: whatever runs on the subject. */
  affected?: string[];
  /** How bad it is now, such as how many machines are lost. An alert ends with the words of its greatest. */
  extent?: number;
}
