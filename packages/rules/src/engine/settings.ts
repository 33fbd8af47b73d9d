import {
  matches,
  maxBy,
  MINUTE,
  SECOND,
  stageQuantile,
  Subject,
  type Matchable,
  type Severity,
  type Site,
} from '@stallwatch/core';
import { RULE_NAMES } from '../catalogue.ts';
import { criticalFrom, downCriticalAt } from '../causes/impact.ts';
import type { Finding } from '../rule.ts';
import { identify, runbookOf, shownBy, type Evaluation } from './describe.ts';

/** `after: auto` needs this many samples of a stage, and never gives a deadline under `AUTO_LEAST`. */
const AUTO_SAMPLES = 30;
const AUTO_LEAST = 5 * MINUTE;

/** What is final has nothing to wait for, except a person who is about to submit it again. */
const FINAL_AFTER = 30 * SECOND;

export interface Settings {
  enabled: boolean;
  ignored: boolean;
  after: number;
  severity: Severity;
  /** For a service that is down: when that has lasted long enough to be critical. */
  criticalAt?: number;
  severityWhenDown: Severity;
  /** The alert opens by then at the latest. */
  dueBy?: number;
  /** Nothing will try again. */
  final: boolean;
  runbook: string;
}

export const deadlineOf = ({ after, dueBy = Infinity }: Settings, since: number): number =>
  Math.min(since + after, dueBy);

/**
 * What applies to a finding: the first override that matches, else the rule's configuration, else its
 * defaults. `incidentOf` gives the incident that its alert is in, or would join.
 */
export function settingsFor(
  site: Site,
  evaluation: Evaluation,
  incidentOf: () => string | undefined,
): Settings {
  const { rule, subject, finding } = evaluation;
  const configured = site.policy.rules[rule.name];
  let known: Matchable | undefined;
  const identity = (): Matchable => (known ??= identify(site, evaluation));
  const override = configured?.overrides?.find(({ match }) =>
    matches(match, match.incident ? { ...identity(), incident: incidentOf() } : identity()),
  );
  const isCritical = rule.critical && (!subject.isMachine || subject.wantedBy !== undefined);
  const final = shownBy(evaluation).some((one) => one.final && one.health === 'unwell');
  const { after: usual = rule.after } = finding;
  const isCustom = !RULE_NAMES.includes(rule.name);
  const needs = final && !isCustom ? Math.min(usual, FINAL_AFTER) : usual;
  const general = configured?.after ?? needs;
  // A finding that needs longer than its rule's default keeps that: erasing disks takes a day even with `after: 1h`.
  const after =
    override?.after ??
    (needs > rule.after ? Math.max(needs, general === 'auto' ? 0 : general) : general);
  const downAt = isCustom ? undefined : downCriticalAt(site, subject);
  const criticalAt = isCustom ? undefined : criticalFrom(subject, finding, downAt);
  const byImpact =
    criticalAt !== undefined && site.isPast(criticalAt) ? 'critical' : finding.severity;
  return {
    final,
    runbook: override?.runbook ?? configured?.runbook ?? rule.runbook ?? runbookOf(rule),
    criticalAt,
    severityWhenDown: override?.severity ?? configured?.severity ?? 'critical',
    dueBy: (override?.after ?? configured?.after) === undefined ? downAt : undefined,
    enabled: override?.enabled ?? configured?.enabled ?? true,
    ignored:
      site.policy.ignore?.some((match) => matches(match, ownPart(identity(), subject))) ?? false,
    after: after === 'auto' ? learnedDeadline(site, finding, needs) : after,
    severity:
      override?.severity ??
      configured?.severity ??
      byImpact ??
      (isCritical ? 'critical' : 'warning'),
  };
}

/** A dead hypervisor is not to be ignored because one of the guests in its evidence is. */
const ownPart = (identity: Matchable, { records }: Subject): Matchable => ({
  ...identity,
  evidence: identity.evidence.filter(({ id }) => records.some((own) => own.id === id)),
});

/** Three times the 95th percentile of the stage that was reached last, and at most `longest`. */
function learnedDeadline(site: Site, { progress }: Finding, longest: number): number {
  const latest = maxBy(progress?.stages?.toReversed() ?? [], ({ since }) => since);
  const { ms = 0, samples = 0 } = latest ? stageQuantile(site, latest, 0.95) : {};
  return samples < AUTO_SAMPLES ? longest : Math.min(Math.max(3 * ms, AUTO_LEAST), longest);
}
