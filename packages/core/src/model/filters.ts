import { unique } from '../util/collections.ts';
import type { Alert, Pending } from './alert.ts';
import { titleOf } from './incident.ts';

/** What the filters of a list find an alert by. It is stored with each alert, so that SQL only compares. */
export function filterValuesOf(alert: Pending | Alert): {
  scopes: string[];
  sources: string[];
  words: string;
} {
  const { subject, evidence, rule, summary, cause, hosts, affected } = alert;
  const ids = 'id' in alert ? [alert.id, alert.incident] : [];
  // A hypervisor has no scope of its own, and is found under those of its guests, such as prod for prod/1.
  const scopes = subject.scope
    ? [subject.scope]
    : affected.flatMap((name) => (name.includes('/') ? name.split('/', 1) : []));
  return {
    scopes: unique(scopes),
    sources: unique([subject, ...evidence].map(({ source }) => source)),
    words: [...ids, subject.name, rule, titleOf(alert), summary, cause, ...hosts, ...affected].join(
      ' ',
    ),
  };
}
