import { unique } from '../util/collections.ts';
import { count } from '../util/text.ts';
import type { Alert } from './alert.ts';
import type { Kind } from './resource.ts';

/** The cause in a few words, or for an alert with no common cause its rule and subject. */
export const titleOf = ({
  commonCause,
  rule,
  subject,
}: Pick<Alert, 'commonCause' | 'rule' | 'subject'>): string =>
  commonCause?.title ?? `${rule} on ${subject.name}`;

/** `30 machines in 3 models`, for so many alerts on subjects of these kinds, in these scopes. */
export function describeSize(alerts: number, kinds: Kind[], scopes: string[]): string {
  const [noun = 'alert', ...others] = unique(
    kinds.map((kind) => (kind === 'container' ? 'machine' : kind)),
  );
  const what = count(alerts, others.length > 0 ? 'alert' : noun);
  const [scope, ...more] = unique(scopes.filter(Boolean));
  if (!scope || noun === 'model') return what;
  const place = noun === 'job' ? 'namespace' : 'model';
  return `${what} in ${more.length > 0 ? count(more.length + 1, place) : scope}`;
}

export const sizeOf = (alerts: Pick<Alert, 'subject'>[]): string =>
  describeSize(
    alerts.length,
    alerts.map(({ subject }) => subject.kind),
    alerts.map(({ subject }) => subject.scope ?? ''),
  );
