import { firstRead, isWorse, type Severity, type Site } from '@stallwatch/core';
import { downCriticalAt } from '../causes/impact.ts';
import { isPreexisting, type Trouble, type TroubleClock } from './trouble.ts';
import { isRetry, type Finding } from '../rule.ts';
import type { Settings } from './settings.ts';
import type { Evaluation } from './describe.ts';

interface Escalation {
  /** The severity against which to tell whether it gets worse. Unset for trouble that is not preexisting. */
  severity?: Severity;
  /** Set if it has just got worse: when the change for the worse began. */
  worseSince?: number;
}

/**
 * Whether preexisting trouble has got worse, under any rule. It pages nobody only for as long as it is
 * what the first poll found: a service with 2 of 3 replicas that later loses all is news.
 */
export function escalationOf(
  site: Site,
  trouble: Trouble,
  found: Evaluation & Settings,
): Escalation {
  if (!isPreexisting(trouble)) return {};
  const { clock } = trouble;
  const { subject, finding } = found;
  const { lead } = subject;
  const { severity, reviewedAt = 0 } = clock;
  const worse = { severity, worseSince: Math.max(clock.since, lead.downSince ?? site.now) };
  // A failed deployment is critical already while 2 of 3 replicas work, and can still get worse.
  const wentDownLater =
    (lead.downSince ?? 0) > Math.max(firstRead(site, lead) ?? Infinity, reviewedAt);
  if (wentDownLater && (downCriticalAt(site, subject) ?? Infinity) <= site.now) return worse;

  // A service that is down at the first poll turns critical two minutes later, and is no worse then.
  const eventual = found.criticalAt === undefined ? found.severity : found.severityWhenDown;
  // Nor is a failed machine worse because a second source's first poll shows who waits for it.
  const isFirstSight =
    reviewedAt === site.now ||
    subject.records.some((record) => firstRead(site, record) === site.now);
  if (isFirstSight || !severity || isWorse(severity, eventual)) return { severity: eventual };
  return isWorse(found.severity, severity) && !isRetry(finding) ? worse : { severity };
}

/** When its rule says that something more went wrong, unless that was before an upgrade brought it to light. */
export const worsenedAt = (
  { reviewedAt = -Infinity }: TroubleClock,
  { worseSince }: Finding,
): number | undefined =>
  worseSince !== undefined && worseSince > reviewedAt ? worseSince : undefined;
