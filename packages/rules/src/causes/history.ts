import {
  isMachine,
  MINUTE,
  REMEMBERED_FOR,
  Subject,
  type Resource,
  type Site,
} from '@stallwatch/core';
import type { Finding } from '../rule.ts';

export const AGENT_LOST_AFTER = 5 * MINUTE;
const ORDINALS = ['second', 'third', 'fourth', 'fifth', 'sixth', 'seventh', 'eighth', 'ninth'];

/** A loss that is over within this gets no `agent-lost` alert. */
export function longestBriefLoss(site: Site): number {
  const after = site.policy.rules['agent-lost']?.after;
  return typeof after === 'number' ? after : AGENT_LOST_AFTER;
}

/** How often the hardware or the job has failed in the week up to `at`. */
export const failuresBefore = (site: Site, { subject }: Resource, at: number): number =>
  site.memory.of(subject, 'failure').filter(({ from }) => from <= at && at - from <= REMEMBERED_FOR)
    .length;

/** How often the same source lost this machine in the week before, for long enough to get an alert. */
function earlierLosses(site: Site, lost: Resource): number {
  const isLike = (id: string): boolean => id.startsWith(`${lost.source}/`);
  return site.memory
    .of(lost.subject, 'loss')
    .filter(
      ({ record, from, to = Infinity }) => isLike(record) && to - from > longestBriefLoss(site),
    )
    .filter(({ from }) => from < lost.since && lost.since - from <= REMEMBERED_FOR).length;
}

const nth = (n: number, noun: string, name: string): string =>
  `This is ${n > 9 ? 'at least the tenth' : `the ${ORDINALS[n - 2] ?? ''}`} ${noun} of ${name} in 7 days`;

/** What else has lately gone wrong with the subject of an alert, if that is worth knowing. */
export function describePast(
  site: Site,
  subject: Subject,
  { about, evidence = subject.records }: Finding,
): string | undefined {
  const { name } = subject.provider() ?? subject.lead;
  const losses = about.phase === 'lost' && isMachine(about) ? earlierLosses(site, about) : 0;
  if (losses > 0) return nth(losses + 1, 'loss', name);

  const latest = site.memory.of(about.subject, 'failure').at(-1);
  const isOngoing =
    latest !== undefined &&
    evidence.some(({ id, parent }) => [id, parent].includes(latest.record)) &&
    site.get(latest.record)?.phase === 'failed';
  const failures = failuresBefore(
    site,
    about,
    isOngoing ? latest.from : Math.max(about.since, latest?.from ?? 0),
  );
  if (failures < 2 || (latest && !isOngoing && site.isPast(latest.from + REMEMBERED_FOR)))
    return undefined;
  return isOngoing
    ? nth(failures, 'failure', name)
    : `${name} has lately failed ${failures} times in 7 days`;
}
