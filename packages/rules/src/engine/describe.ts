import {
  descendants,
  hypervisorsAt,
  iso,
  MINUTE,
  placesOf,
  scopeNameOf,
  Subject,
  truncate,
  unique,
  type Alert,
  type Evidence,
  type Matchable,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { describePast } from '../causes/history.ts';
import { downCriticalAt } from '../causes/impact.ts';
import { namesIn } from '../causes/outageText.ts';
import { waitingOn } from '../causes/relations.ts';
import type { Finding, Rule } from '../rule.ts';
import { sentences } from '../wording.ts';
import { wasAtWork } from '../causes/replicas.ts';
import { affects } from './cover.ts';

const RUNBOOK = 'docs/runbook.md';
/** A node and its replicas come from separate lists, which can show the same loss up to this far apart. */
const LISTS_APART = MINUTE;
export const MAX_EVIDENCE = 10;
export const MAX_AFFECTED = 500;

export interface Evaluation {
  rule: Rule;
  subject: Subject;
  finding: Finding;
}

/** A site time as an alert shows it. */
export const wallIso = (site: Site, time: number): string => iso(site.wallTime(time));

/** The fields of an alert that matchers look at. They are cheap to work out. */
export function identify(
  site: Site,
  { rule, subject, finding }: Evaluation,
): Omit<Matchable, 'severity' | 'incident'> {
  const evidence = finding.evidence ?? (subject.isMachine ? subject.records : [finding.about]);
  const on = finding.on?.() ?? [];
  return {
    site: site.name,
    rule: rule.name,
    subject: nameOf(site, subject),
    evidence: evidence.slice(0, MAX_EVIDENCE).map((record) => evidenceOf(site, record)),
    ...placesOf(site, (on.length === 1 ? on[0] : undefined) ?? finding.about),
    ...(on.length > 1 && { awayHosts: on.map((node) => placesOf(site, node).hosts) }),
  };
}

export function nameOf(site: Site, { lead }: Subject): Alert['subject'] {
  const { id, name, kind, source } = lead;
  return {
    id,
    name,
    kind,
    source,
    scope: scopeNameOf(site, lead) ?? null,
  };
}

/** The fields of an alert that say what is wrong, why, and what to run. */
export function explain(
  site: Site,
  evaluation: Evaluation,
): Pick<Alert, 'summary' | 'cause' | 'suggestion' | 'affected'> {
  const {
    summary,
    cause,
    suggestion = [],
    affected = dependents(site, evaluation),
  } = evaluation.finding.explain();
  const isDown = downCriticalAt(evaluation.subject) !== undefined;
  const past = sentences(describePast(site, evaluation.subject, evaluation.finding));
  return {
    summary,
    cause:
      [isDown && 'It has no working replica.', cause && truncate(cause, 4000), past]
        .filter(Boolean)
        .join(' ') || null,
    suggestion: script(suggestion),
    affected: affected.slice(0, MAX_AFFECTED),
  };
}

export const script = (lines: (string | undefined)[]): string | null =>
  unique(lines.filter(Boolean)).join('\n') || null;

export const runbookOf = ({ name }: Rule): string => `${RUNBOOK}#${name}`;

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

export function evidenceOf(site: Site, record: Resource): Evidence {
  const { source, name, status, message = '', id, role, kind, witness, phase, health } = record;
  return {
    source,
    name,
    status,
    message,
    since: wallIso(site, record.since),
    id,
    role,
    kind,
    witness,
    phase,
    health,
    host: site.hostName(record),
  };
}
