import { createHash } from 'node:crypto';
import {
  isWorse,
  same,
  unique,
  usualTime,
  withoutIds,
  type Alert,
  type AlertChange,
  type Resource,
  type Severity,
  type Site,
} from '@stallwatch/core';
import { wallIso } from '../naming.ts';
import { says, sentences } from '../wording.ts';
import { explain, identify, MAX_AFFECTED, MAX_EVIDENCE, type Evaluation } from './describe.ts';
import type { Membership } from './incidents.ts';
import type { Settings } from './settings.ts';
import type { OpenAlert, Words } from './trouble.ts';

export function openAlert(
  site: Site,
  evaluation: Evaluation & Pick<Settings, 'runbook'>,
  {
    severity,
    since,
    began = since,
    preexisting,
    incident,
    cause,
    comparison,
    commonCause,
  }: Membership & { severity: Severity; since: number; began?: number; preexisting: boolean },
): OpenAlert {
  const identity = identify(site, evaluation);
  const openedAt = wallIso(site, site.now);
  // Whoever folds the same events gives the alert the same id.
  const id = createHash('sha256')
    .update(JSON.stringify([identity.site, identity.rule, identity.subject.id, openedAt]))
    .digest('hex')
    .slice(0, 16);
  const usual = evaluation.finding.progress?.stages?.map((record) => usualTime(site, record));
  const { extent, ...explanation } = explain(site, evaluation, comparison);
  const alert = {
    id,
    incident: incident ?? id,
    ...identity,
    severity,
    ...explanation,
    commonCause,
    usual: usual?.findLast(Boolean) ?? null,
    runbook: evaluation.runbook,
    since: wallIso(site, Math.min(began, since)),
    openedAt,
    preexisting,
    resolvedAt: null,
    endReason: null,
    supersededBy: null,
  };
  return {
    alert,
    revision: 1,
    cause,
    comparison,
    since,
    began: Math.min(began, since),
    openedAt: site.now,
    extent,
  };
}

/**
 * Brings an open alert up to date. It turns milder only once that has lasted `resolveAfter`: the witnesses of an
 * outage that ends are polled in turn, and in between they disagree.
 */
export function refreshAlert(site: Site, open: OpenAlert, found: Evaluation & Settings): OpenAlert {
  const { milderSince = site.now } = open;
  if (
    isWorse(open.alert.severity, found.severity) &&
    !site.isPast(milderSince + site.policy.resolveAfter)
  )
    return { ...open, milderSince, heldSince: undefined };
  const next = reworded(site, open, found);
  const peak = open.peak ?? wordsOf(open);
  const isMilder =
    isWorse(peak.severity, next.alert.severity) ||
    (peak.severity === next.alert.severity && (peak.extent ?? 0) > (next.extent ?? 0));
  return {
    ...next,
    peak: isMilder ? peak : undefined,
    milderSince: undefined,
    heldSince: undefined,
  };
}

function wordsOf({ alert, extent }: OpenAlert): Words {
  const { severity, summary, cause, suggestion, evidence } = alert;
  return { severity, summary, cause, suggestion, evidence, extent };
}

/** Has an alert say that it is open only because `record` is not well yet. Its evidence stays, for silences go by that. */
export function holdAlert(site: Site, open: OpenAlert, record: Resource): OpenAlert {
  const peak = open.peak ?? wordsOf(open);
  const retrying = record.health === 'changing' || undefined;
  const state = retrying ? 'It is on its way again, and not well yet' : 'It is still not well';
  const part = record.id === open.alert.subject.id ? '' : ` (${record.kind} ${record.name})`;
  const cause = sentences(
    `${state}${part}: ${record.flaw?.text ?? says(site, record)}`,
    peak.cause ? `Before that: ${peak.cause}` : false,
  );
  return { ...revise(open, { cause, retrying }), peak, heldSince: open.heldSince ?? site.now };
}

/** It keeps the last word of a witness whose record has gone. */
function reworded(site: Site, open: OpenAlert, evaluation: Evaluation & Settings): OpenAlert {
  const { alert } = open;
  const { severity, runbook } = evaluation;
  const { subject, evidence, labels, hosts, zones, awayHosts } = identify(site, evaluation);
  // Keep the old hosts. A job is placed a poll or two after its node is back, and a silence of that node must
  // apply to it until then.
  const isPlaceLost = evaluation.finding.on && hosts.length === 0 && !awayHosts;
  const { extent, ...explanation } = explain(site, evaluation, open.comparison);
  const dropped = alert.evidence
    .filter(({ source, id }) => !site.get(id) && evidence.every((one) => one.source !== source))
    .map((one) => ({ ...one, phase: 'gone' as const }));
  // An alert that opened on a provider's record takes the orchestrator's name and model once those are known.
  const isBetterKnown =
    alert.subject.id === subject.id ? subject.scope !== null : isClaimedNow(site, alert, subject);
  const revised = revise(open, {
    ...explanation,
    runbook,
    ...(alert.retrying && { retrying: undefined }),
    labels: { ...(dropped.length > 0 && alert.labels), ...labels },
    subject: isBetterKnown ? subject : alert.subject,
    ...(!isPlaceLost && { hosts, zones, ...((awayHosts ?? alert.awayHosts) && { awayHosts }) }),
    severity: alert.severity === 'critical' && dropped.length > 0 ? 'critical' : severity,
    evidence: [...dropped, ...evidence].slice(0, MAX_EVIDENCE),
    affected: unique([...alert.affected, ...explanation.affected]).slice(0, MAX_AFFECTED),
  });
  const isSame = revised === open || same(gistOf(alert), gistOf(revised.alert));
  return { ...(isSame ? open : revised), extent };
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
    since: wallIso(site, open.began ?? open.since),
    openedAt: wallIso(site, open.openedAt),
    evidence,
  });
}

/** An alert ends with the severity and the words of its worst moment, which is what a review must find. */
export function endAlert(
  site: Site,
  open: OpenAlert,
  endReason: Alert['endReason'],
  { successor, wellSince }: { successor?: Alert; wellSince?: number } = {},
): AlertChange {
  const { extent, ...words } = open.peak ?? wordsOf(open);
  const { name, kind } = open.alert.subject;
  return changeOf(
    revise(open, {
      ...words,
      ...(endReason === 'recovered' &&
        open.rollback !== undefined && {
          rolledBack: true,
          summary: `${name} was rolled back: the ${kind} works, and the change did not ship. Before that: ${words.summary}`,
        }),
      ...(open.alert.retrying && { retrying: undefined }),
      resolvedAt: wallIso(site, site.now),
      ...(wellSince !== undefined && { wellSince: wallIso(site, wellSince) }),
      endReason,
      supersededBy: successor?.id ?? null,
    }),
  );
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
