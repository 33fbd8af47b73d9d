import {
  descendants,
  hasRole,
  hypervisorsAt,
  labelsOf,
  MINUTE,
  placesOf,
  type Subject,
  truncate,
  unique,
  type Alert,
  type Matchable,
  type Replica,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { RULE_NAMES } from '../catalogue.ts';
import { evidenceIn, examined } from '../causes/evidence.ts';
import { describePast } from '../causes/history.ts';
import { describeImpact, otherReasons } from '../causes/impact.ts';
import { namesIn } from '../causes/outageText.ts';
import { waitingOn } from '../causes/relations.ts';
import { note } from '../commands.ts';
import type { Blame } from '../comparison/compare.ts';
import { amongTwins, isFlawless } from '../comparison/twins.ts';
import { evidenceOf, nameOf } from '../naming.ts';
import type { Finding, Rule } from '../rule.ts';
import { sentences } from '../wording.ts';
import { wasAtWork } from '../causes/replicas.ts';
import { affects } from './cover.ts';
import type { Comparison } from './trouble.ts';

const RUNBOOK = 'docs/runbook.md';
/** A node and its replicas come from separate lists, which can show the same loss up to this far apart. */
const LISTS_APART = MINUTE;
export const MAX_EVIDENCE = 10;
export const MAX_AFFECTED = 500;

export interface Evaluation {
  rule: Rule;
  subject: Subject;
  finding: Finding;
  /** The first specific error of the trouble, which its records may no longer have. */
  firstError?: string;
}

/** The records that an alert shows as its evidence. */
export const shownBy = ({ subject, finding }: Omit<Evaluation, 'rule'>): Resource[] =>
  subject.lead.role === 'replica'
    ? subject.own
    : (finding.evidence ?? (subject.isMachine ? subject.records : [finding.about]));

/** The replica that shows a trouble best, to compare with the healthy. */
export const specimenOf = ({ subject, finding }: Omit<Evaluation, 'rule'>): Replica | undefined =>
  subject.isMachine
    ? undefined
    : finding.evidence?.filter(hasRole('replica')).findLast((one) => !isFlawless(one));

/** The fields of an alert that matchers look at. They are cheap to work out. */
export function identify(
  site: Site,
  { rule, subject, finding }: Evaluation,
): Omit<Matchable, 'severity' | 'incident'> {
  const evidence = shownBy({ subject, finding });
  const blamed = finding.on
    ? undefined
    : amongTwins(site, subject, specimenOf({ subject, finding }))?.place;
  const on = finding.on?.() ?? (blamed?.role === 'machine' ? [blamed] : []);
  return {
    site: site.name,
    rule: rule.name,
    subject: nameOf(site, subject),
    evidence: evidence.slice(0, MAX_EVIDENCE).map((record) => evidenceOf(site, record)),
    labels: labelsOf(site, subject.own),
    ...placesOf(site, (on.length === 1 ? on[0] : undefined) ?? finding.about),
    ...(on.length > 1 && { awayHosts: on.map((node) => placesOf(site, node).hosts) }),
  };
}

/** The fields of an alert that say what is wrong, why, and what to run. */
export function explain(
  site: Site,
  evaluation: Evaluation,
  withPeers: Comparison | undefined,
): Pick<Alert, 'summary' | 'cause' | 'suggestion' | 'affected'> & { extent?: number } {
  const { subject, finding, firstError } = evaluation;
  const {
    summary,
    cause,
    guess,
    suggestion = [],
    affected = dependents(site, evaluation),
    extent,
    endsWhen,
  } = finding.explain();
  const shown = shownBy(evaluation);
  const { diagnosis, log, steps, hint } = evidenceIn(site, examined(subject, shown));
  const ofTwins = amongTwins(site, subject, specimenOf(evaluation));
  const comparison = ofTwins ? comparisonOf(ofTwins) : withPeers;
  const known = [diagnosis, cause && truncate(cause, 4000), sentences(comparison?.text)]
    .filter(Boolean)
    .join(' ');
  const forgotten =
    firstError && !known.includes(firstError) && sentences(`The first error was: ${firstError}`);
  const ending = endsWhen ?? shown.flatMap((record) => note(site, record, 'ending') ?? [])[0];
  return {
    summary,
    cause:
      [
        describeImpact(site, subject),
        known,
        forgotten,
        !diagnosis && !forgotten && !comparison && sentences(guess),
        log,
        otherReasons(site, subject, shown, known),
        sentences(describePast(site, subject, finding)),
      ]
        .filter(Boolean)
        .join(' ') || null,
    suggestion: script([
      ...steps,
      ...(withPeers?.steps ?? []),
      ...suggestion,
      ...(ofTwins?.cause.remedy ?? []),
      hint,
      ending && `# This alert ends when ${ending}`,
    ]),
    affected: affected.slice(0, MAX_AFFECTED),
    extent,
  };
}

export const comparisonOf = ({ text, cause }: Blame): Comparison => ({
  text,
  steps: (cause.remedy ?? []).flatMap((line) => line ?? []),
});

export const script = (lines: (string | undefined)[]): string | null =>
  unique(lines.filter(Boolean)).join('\n') || null;

export const runbookOf = ({ name }: Rule): string =>
  `${RUNBOOK}#${RULE_NAMES.includes(name) ? name : 'rules-of-your-own'}`;

function dependents(site: Site, { subject, finding }: Evaluation): string[] {
  const below = subject.own
    .filter((record) => affects(finding.about, record))
    .flatMap((record) => descendants(site, record))
    .filter((record) => record.subject !== subject.lead.subject);
  const waiting = waitingOn(site, [...subject.own, ...below]);
  const guests = hypervisorsAt(site, subject).flatMap((hypervisor) =>
    namesIn(site, hypervisor, Infinity),
  );
  const names = [...below, ...waiting]
    .filter((one) => wasAtWork(one, finding.about.since - LISTS_APART))
    .map(({ name }) => name);
  return unique([...names, ...guests]).filter((name) => name !== subject.lead.name);
}
