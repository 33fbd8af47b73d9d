import type { Alert, Evidence } from './alert.ts';
import { HEALTH_BY_PHASE } from './health.ts';

/** Whether the alert's cause already has the witness's message, which it may have cut short. */
export const isQuoted = ({ cause }: Alert, { message }: Evidence): boolean =>
  !message || Boolean(cause?.includes(message.slice(0, 60)));

/**
 * The evidence that is worth showing beside an alert's words. Two sources are there to be compared. One alone
 * mostly repeats the summary, or seems to deny it: a scheduler calls a job "running" that never started. So of that
 * only a fault is shown, if the words do not name the thing or, `withMessages`, do not quote it.
 */
export function tellingEvidence(alert: Alert, { withMessages = false } = {}): Evidence[] {
  const { evidence, subject, summary, cause } = alert;
  if (new Set(evidence.map(({ source }) => source)).size > 1) return evidence;
  const isNamed = ({ id, name }: Evidence): boolean =>
    id === subject.id || `${summary} ${cause ?? ''}`.includes(name);
  return evidence.filter(
    (one) =>
      HEALTH_BY_PHASE[one.phase] === 'unwell' &&
      (one.phase === 'gone' || !isNamed(one) || (withMessages && !isQuoted(alert, one))),
  );
}
