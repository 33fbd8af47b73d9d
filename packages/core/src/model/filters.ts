import { unique } from '../util/collections.ts';
import type { Alert, Pending } from './alert.ts';
import { titleOf } from './incident.ts';
import type { Match } from './matchSchema.ts';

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

export interface MatcherFilters {
  id?: string;
  phase?: string;
  /** Each is `KEY=VALUE`, or `KEY` for any value. */
  label?: string | string[];
}

/** The filters of a list that mean what the matchers of the same name do. */
export function matchOfFilters({ id, phase, label = [] }: MatcherFilters): Match {
  const labels: Record<string, string[]> = {};
  for (const text of [label].flat().filter(Boolean)) {
    const [key = '', ...value] = text.split('=');
    (labels[`label.${key}`] ??= []).push(value.length > 0 ? value.join('=') : '*');
  }
  return { ...(id && { id }), ...(phase && { phase }), ...labels };
}

/** Each label as `KEY=VALUE`, which is how people see it and how the filter takes it. */
export const labelTexts = (labels: Alert['labels']): string[] =>
  Object.entries(labels).map(([key, value]) => `${key}=${value}`);
