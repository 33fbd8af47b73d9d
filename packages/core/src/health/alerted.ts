import type { Alert } from '../model/alert.ts';
import type { Health } from '../model/health.ts';

/**
 * The ids of the records that an alert is about: its subject's. If every witness of a machine is well, as with a
 * BMC that does not answer, none of them shows the trouble, and the alert is about all but its heartbeats.
 */
export function recordsAbout({ subject, evidence }: Alert): string[] {
  const isUnshown =
    evidence.some(({ id }) => id === subject.id) &&
    evidence.every(({ role, health }) => role === 'machine' && health === 'well');
  const others = evidence.filter(({ id, witness }) => id !== subject.id && witness !== 'agent');
  return [subject, ...(isUnshown ? others : [])].map(({ id }) => id);
}

/**
 * The health in which to show a record that an open alert is about. An orphan runs, and so does a machine whose
 * recovery has yet to last. The rules never read this, or no alert could end.
 */
export const underAlert = (health: Health): Health => (health === 'well' ? 'unwell' : health);
