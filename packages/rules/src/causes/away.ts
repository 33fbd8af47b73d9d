import { groupBy, resourceId, unique, type Resource, type Site } from '@stallwatch/core';
import type { Subject } from '../subject.ts';

const isAway = ({ cordoned, phase }: Resource): boolean =>
  cordoned === true || phase === 'lost' || phase === 'stopped' || phase === 'provisioning';

/** The nodes of a job's cluster that take no work. */
export const nodesAway = (site: Site, { source }: Resource): Resource[] =>
  site.memo(`away ${source}`, () =>
    site.dependents(resourceId(source, 'cluster'), 'machine').filter(isAway),
  );

/** The nodes that take no work, and whose absence explains why a job lacks replicas. */
export function nodesMissedBy(site: Site, job: Subject): Resource[] {
  const away = nodesAway(site, job.lead);
  if (away.length === 0) return [];
  // Replicas of one name take each other's place.
  const latest = [...groupBy(job.parts('allocation'), ({ name }) => name).values()].flatMap(
    (some) => some.slice(-1),
  );
  const displaced = latest.filter(
    ({ phase }) => phase === 'finished' || phase === 'lost' || phase === 'removing',
  );
  const left = away.filter(({ id }) => displaced.some(({ host }) => host === id));
  if (left.length > 0) return left;
  // A job that has never run there can still be pinned to it by a constraint.
  const words = new Set(
    job.parts('job', 'blocked').flatMap(({ message }) => message?.split(/[\s"]+/) ?? []),
  );
  return unique(away.filter(({ name, ref = name }) => words.has(name) || words.has(ref)));
}
