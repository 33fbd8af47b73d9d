import type { Severity } from '@stallwatch/core';

/** The way by which what people do at a receiver comes back to us. */
export interface Answers {
  /** For `doctor`: tries the credential, and says what it has shown. Throws if it does not work. */
  check(signal: AbortSignal): Promise<string>;
  readonly buttons?: Buttons;
  /** What has become of the incident that we sent under this key. Gives nothing if there is none. */
  standingOf?(key: string, signal: AbortSignal): Promise<Standing | undefined>;
}

export interface Buttons {
  /** Receivers with the same value get each other's clicks, so one of them listens for all. */
  readonly sharedBy: string;
  /** Never fails: it goes on trying until `signal` aborts. */
  listen(handler: ClickHandler, signal: AbortSignal): Promise<void>;
}

export interface ClickHandler {
  act(click: Click): Promise<ClickOutcome>;
  /** Clicks cannot arrive, for this reason. */
  onDown(reason: string): void;
  onUp(): void;
  warn(text: string): void;
}

export interface Click {
  /** The same if the click is delivered again. */
  id: string;
  verb: 'acknowledge' | 'silence';
  author: string;
  incident: string;
  /** The incident's severity and holder, as the message showed them. */
  severity: Severity;
  heldBy: string;
}

export type ClickOutcome =
  | { result: 'acknowledged' }
  | { result: 'silenced'; endsAt: number }
  /** Nothing was done, since the incident is no longer as the message showed it. */
  | { result: 'taken'; by: string }
  | { result: 'worse'; severity: Severity }
  | { result: 'ended' };

export const BUTTON_SILENCE = '2h';

/** An incident as a pager has it. */
export interface Standing {
  /** The latest ack by a person, which leaves out those that we sent. `id` is that ack's own. */
  ack?: { id: string; author: string; comment: string };
  /** Whether the pager is calling people for it. */
  isPaging: boolean;
}
