// How a wait ended, in words for the terminal, JUnit and GitHub alike.
import { describeMatch, formatDuration, plain, troubleKeyOf, type Alert } from '@stallwatch/core';
import type { Awaited, Goal, Progress, Until } from '@stallwatch/review/gate';

export const STATUSES = { up: 0, failed: 1, timeout: 124, interrupted: 130 };

export interface Outcome {
  goal: Goal;
  result: keyof typeof STATUSES;
  tookMs: number;
  /** Unset if the first poll had not ended. */
  progress: Progress | undefined;
}

/** One thing's part in the outcome. What was merely still on its way when another failed is `unfinished`. */
export interface Case {
  subject: Alert['subject'];
  state: 'passed' | 'failed' | 'unfinished';
  /** Empty if it passed. */
  message: string;
  details: string;
}

export const labelOf = ({ subject }: Pick<Awaited, 'subject'>): string =>
  `${subject.kind} ${subject.name}`;

/** `2 of 3 up` */
export const standingOf = ({ up, total }: Progress, until: Until = 'up'): string =>
  `${up} of ${total} ${until}`;

export function verdictOf({ goal: { match, until }, result, tookMs, progress }: Outcome): string {
  const verdict = {
    up: `is ${until ?? 'up'}`,
    failed: 'failed',
    timeout: 'timed out',
    interrupted: 'was interrupted',
  }[result];
  const isUnsettled = result === 'timeout' && progress?.outstanding.length === 0;
  const standing = progress
    ? `${standingOf(progress, until)}${isUnsettled ? ', but not yet for long enough' : ''}`
    : 'the first poll had not ended';
  return plain(`${describeMatch(match)} ${verdict} after ${formatDuration(tookMs)}: ${standing}.`);
}

/** A case for each thing, the failed first. Unless the wait passed, at least one has failed. */
export function casesOf(outcome: Outcome): Case[] {
  const { result, progress, goal } = outcome;
  const awaited = progress?.awaited ?? [];
  const told = new Set(
    awaited.filter((one) => one.isCounted).flatMap((one) => one.alerts.map(troubleKeyOf)),
  );
  const cases = awaited.flatMap((one): Case | [] => {
    // A model has the alerts of all that is in it.
    const alerts = one.isCounted
      ? one.alerts
      : one.alerts.filter((alert) => !told.has(troubleKeyOf(alert)));
    const { subject, outstanding } = one;
    if (alerts[0])
      return {
        subject,
        state: 'failed',
        message: plain(alerts[0].summary),
        details: alerts.map(inFull).join('\n\n'),
      };
    if (!outstanding)
      return one.isCounted ? { subject, state: 'passed', message: '', details: '' } : [];
    const state = outstanding.final || result === 'timeout' ? 'failed' : 'unfinished';
    return {
      subject,
      state,
      message: plain(outstanding.stage),
      details: plain(outstanding.why ?? ''),
    };
  });
  const isAccountedFor =
    cases.length > 0 && (result === 'up' || cases.some(({ state }) => state === 'failed'));
  if (!isAccountedFor)
    cases.push(caseOfAll(goal, result === 'up' ? undefined : verdictOf(outcome)));
  return cases.sort((a, b) => Number(b.state === 'failed') - Number(a.state === 'failed'));
}

/** For the wait as a whole. */
export const caseOfAll = ({ match }: Goal, failure: string | undefined): Case => ({
  subject: { id: '', kind: 'wait', name: describeMatch(match), source: '', scope: null },
  state: failure === undefined ? 'passed' : 'failed',
  message: plain(failure ?? ''),
  details: '',
});

const inFull = ({ rule, summary, cause, suggestion }: Alert): string =>
  [`${rule}: ${summary}`, cause, ...(suggestion?.split('\n') ?? [])]
    .flatMap((line) => (line ? plain(line) : []))
    .join('\n');
