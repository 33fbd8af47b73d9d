import {
  HEALTH_BY_PHASE,
  isReplicaOf,
  MINUTE,
  unique,
  type Alert,
  type Evidence,
} from '@stallwatch/core';
import type { Accepted, TrackedAlert } from './outboxState.ts';

// A thread gets an update for a fact that it has not heard, once that has lasted. A crash loop or a flapping
// node only goes round the same few facts, and so soon has no more to say.

/** Nobody can act on what is over sooner, such as a task that is pending between two crashes. */
const LASTS = 5 * MINUTE;

const NOT_RETRYING = 'not retrying';
/** These are told again once a message has said otherwise. People must not be left thinking that a failed retry goes on. */
const CORRECTIONS = ['warning', 'critical', NOT_RETRYING];

/** The witnesses that say something is wrong. One that is merely on its way, or well, asks nothing of anybody. */
export const faultsOf = ({ subject, evidence }: Alert): Evidence[] =>
  evidence.filter((one) => HEALTH_BY_PHASE[one.phase] === 'unwell' && !isReplicaOf(subject, one));

/** What a person would act on: how bad it is, whose it is, whether it is being tried again, and what is wrong. */
const factsOf = (alert: Alert): string[] => [
  alert.severity,
  `named ${alert.subject.name}`,
  alert.retrying ? 'retrying' : NOT_RETRYING,
  ...faultsOf(alert).map(({ source, phase }) => `${source} says ${phase}`),
];

/** Since when each fact of the alert has held without a break. */
export const dateFacts = (
  alert: Alert,
  before: TrackedAlert['factsSince'],
  now: number,
): Record<string, number> =>
  Object.fromEntries(factsOf(alert).map((fact) => [fact, before?.[fact] ?? now]));

/** What a thread has heard, after a message that showed the alert. */
export const heardAfter = (alert: Alert, before: Accepted['heard'] = []): string[] =>
  unique([...before.filter((fact) => !CORRECTIONS.includes(fact)), ...factsOf(alert)]);

/** When a thread is due an update, if the alert stays as it is. */
export function newsDueAt(
  { alert, factsSince, changedAt }: TrackedAlert,
  { heard = [] }: Accepted,
): number | undefined {
  const unheard = factsOf(alert).filter((fact) => !heard.includes(fact));
  if (unheard.length === 0) return undefined;
  return Math.min(...unheard.map((fact) => factsSince?.[fact] ?? changedAt)) + LASTS;
}
