import { unique } from '../util/collections.ts';
import { count, listOf } from '../util/text.ts';
import type { Alert } from './alert.ts';

/** The cause in a few words, or for an alert with no common cause its rule and subject. */
export const titleOf = ({
  commonCause,
  rule,
  subject,
}: Pick<Alert, 'commonCause' | 'rule' | 'subject'>): string =>
  commonCause?.title ?? `${rule} on ${subject.name}`;

/** `30 machines in prod and shop`, for so many alerts on subjects of these kinds, in these scopes. */
export function describeSize(alerts: number, kinds: string[], scopes: string[]): string {
  const [noun = 'alert', ...others] = unique(
    kinds.map((kind) => (kind === 'container' ? 'machine' : kind)),
  );
  const what = count(alerts, others.length > 0 ? 'alert' : noun);
  const places = listOf(unique(scopes.filter(Boolean)).sort(), 3);
  return places ? `${what} in ${places}` : what;
}

export const sizeOf = (alerts: Pick<Alert, 'subject'>[]): string =>
  describeSize(
    alerts.length,
    alerts.map(({ subject }) => subject.kind),
    alerts.map(({ subject: { name, scope } }) => (scope === name ? '' : (scope ?? ''))),
  );
