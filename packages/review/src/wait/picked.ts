import { patternsOf, Subject, type Match, type Site } from '@stallwatch/core';
import { select, type Thing } from '../names/selection.ts';

export interface Picked {
  subject: Subject;
  /** It was asked for by its own name or id, and not by a pattern or as a part of something. */
  isNamed: boolean;
}

/** Those of `things` that the matcher picks, with all that belongs to them. */
export function pick(site: Site, things: Thing[], match: Match): Picked[] {
  const names = patternsOf(match, 'name').map((name) => name.toLowerCase());
  const hasExactId = patternsOf(match, 'id').some((id) => !id.includes('*'));
  const found = new Map<string, Picked>();
  for (const { of: subject, evidence } of select(things, match)) {
    // A component that only shares a job's name or labels must not hold that job up.
    if (subject.lead.role === 'component' && (match.kind ?? match.id) === undefined) continue;
    const isNamed = hasExactId || evidence.some(({ name }) => names.includes(name.toLowerCase()));
    found.set(subject.lead.id, { subject, isNamed });
  }
  // The loop also visits what is added while it runs.
  for (const id of found.keys())
    for (const child of site.dependents(id)) {
      const belongs = child.parent === id || (match.host && child.phase !== 'finished');
      const subject = belongs && child.subject !== id && Subject.of(site, child);
      if (subject && !found.has(subject.lead.id))
        found.set(subject.lead.id, { subject, isNamed: false });
    }
  return [...found.values()];
}

/** A workload whose replicas have alerts of their own is counted by those. */
export const isCounted = ({ lead }: Subject): boolean =>
  lead.role === 'workload' ? !lead.permanent : lead.role === 'machine' || lead.role === 'replica';
