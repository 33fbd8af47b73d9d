import { createHash } from 'node:crypto';
import {
  same,
  unique,
  usualTime,
  withoutIds,
  type Alert,
  type AlertChange,
  type Severity,
  type Site,
} from '@stallwatch/core';
import {
  explain,
  identify,
  MAX_AFFECTED,
  MAX_EVIDENCE,
  runbookOf,
  wallIso,
  type Evaluation,
} from './describe.ts';
import type { Membership } from './incidents.ts';
import type { OpenAlert } from './trouble.ts';

export function openAlert(
  site: Site,
  evaluation: Evaluation,
  {
    severity,
    since,
    preexisting,
    incident,
    cause,
    commonCause,
  }: Membership & { severity: Severity; since: number; preexisting: boolean },
): OpenAlert {
  const identity = identify(site, evaluation);
  const openedAt = wallIso(site, site.now);
  // Whoever folds the same events gives the alert the same id.
  const id = createHash('sha256')
    .update(JSON.stringify([identity.site, identity.rule, identity.subject.id, openedAt]))
    .digest('hex')
    .slice(0, 16);
  const usual = evaluation.finding.progress?.stages?.map((record) => usualTime(site, record));
  const alert = {
    id,
    incident: incident ?? id,
    ...identity,
    severity,
    ...explain(site, evaluation),
    commonCause,
    usual: usual?.findLast(Boolean) ?? null,
    runbook: runbookOf(evaluation.rule),
    since: wallIso(site, since),
    openedAt,
    preexisting,
    resolvedAt: null,
    endReason: null,
    supersededBy: null,
  };
  return { alert, revision: 1, cause, since, openedAt: site.now };
}

/** Brings an open alert up to date. It keeps the last word of a witness whose record has gone. */
export function refreshAlert(
  site: Site,
  open: OpenAlert,
  evaluation: Evaluation,
  severity: Severity,
): OpenAlert {
  const { alert } = open;
  const { subject, evidence, hosts, zones, awayHosts } = identify(site, evaluation);
  // Keep the old hosts. A job is placed a poll or two after its node is back, and a silence of that node must
  // apply to it until then.
  const isPlaceLost = evaluation.finding.on && hosts.length === 0 && !awayHosts;
  const explanation = explain(site, evaluation);
  const dropped = alert.evidence
    .filter(({ source, id }) => !site.get(id) && evidence.every((one) => one.source !== source))
    .map((one) => ({ ...one, phase: 'gone' as const }));
  // An alert that opened on a provider's record takes the orchestrator's name and model once those are known.
  const isBetterKnown =
    alert.subject.id === subject.id ? subject.scope !== null : isClaimedNow(site, alert, subject);
  const revised = revise(open, {
    ...explanation,
    subject: isBetterKnown ? subject : alert.subject,
    ...(!isPlaceLost && { hosts, zones, ...((awayHosts ?? alert.awayHosts) && { awayHosts }) }),
    severity: alert.severity === 'critical' && dropped.length > 0 ? 'critical' : severity,
    evidence: [...dropped, ...evidence].slice(0, MAX_EVIDENCE),
    affected: unique([...alert.affected, ...explanation.affected]).slice(0, MAX_AFFECTED),
  });
  return revised !== open && same(gistOf(alert), gistOf(revised.alert)) ? open : revised;
}

const isClaimedNow = (site: Site, alert: Alert, { id }: Alert['subject']): boolean =>
  site.get(id)?.witness === 'orchestrator' &&
  site.sources.get(alert.subject.source)?.witness !== 'orchestrator';

/** As `withoutIds`, but also masks what only looks like an id: long numbers, and mixes of letters and digits. */
const withoutAnyId = (text: string): string =>
  withoutIds(text)
    .replace(/\b(?:\d{4,}|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{5,})\b/gi, '#')
    .replace(/#(-#)+/g, '#');

/** An alert without ids and times. A message that only has a new request id at each poll must not revise the alert. */
const gistOf = (alert: Alert): Alert => ({
  ...alert,
  cause: alert.cause && withoutAnyId(alert.cause),
  evidence: alert.evidence.map((one) => ({
    ...one,
    message: withoutAnyId(one.message),
    since: null,
  })),
});

/** Gives an open alert the times that the wall clock shows for it after a step. */
export function redateAlert(site: Site, open: OpenAlert): OpenAlert {
  const evidence = open.alert.evidence.map((one) => {
    const record = site.get(one.id);
    return record?.status === one.status ? { ...one, since: wallIso(site, record.since) } : one;
  });
  return revise(open, {
    since: wallIso(site, open.since),
    openedAt: wallIso(site, open.openedAt),
    evidence,
  });
}

export function endAlert(
  site: Site,
  open: OpenAlert,
  endReason: Alert['endReason'],
  successor?: Alert,
): AlertChange {
  const resolvedAt = wallIso(site, site.now);
  return changeOf(revise(open, { resolvedAt, endReason, supersededBy: successor?.id ?? null }));
}

export const changeOf = ({ alert, revision }: OpenAlert): AlertChange => ({ alert, revision });

/** Gives `open` itself if nothing differs. */
function revise(open: OpenAlert, fields: Partial<Alert>): OpenAlert {
  const alert = { ...open.alert, ...fields };
  return same(open.alert, alert) ? open : { ...open, alert, revision: open.revision + 1 };
}

/** Notes on each new alert of a subject which of its alerts it supersedes, and so takes acks and silences from. */
export function withInheritance(changes: AlertChange[]): AlertChange[] {
  return changes.map((change) => {
    if (change.revision !== 1) return change;
    const { id, rule, preexisting } = change.alert;
    const inherits = changes
      .map(({ alert }) => alert)
      .filter(({ supersededBy }) => supersededBy === id)
      // An ack on a failure that was there at the first poll must not hide a new one.
      .filter((old) => !(old.rule === rule && old.preexisting && !preexisting))
      .map((old) => old.id);
    return inherits.length > 0 ? { ...change, inherits } : change;
  });
}
