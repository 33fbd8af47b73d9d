import {
  iso,
  matches,
  truncate,
  unique,
  usualTime,
  type Alert,
  type Evidence,
  type Matchable,
  type Resource,
  type Severity,
  type Site,
} from '@stallwatch/core';
import type { Finding, Rule } from '../rule.ts';
import { bearsOn, descendants, type Subject } from '../subject.ts';

const RUNBOOK = 'docs/runbook.md';
const MOST_EVIDENCE = 10;
const MOST_AFFECTED = 500;

/** A rule's finding on a subject, with the settings that the configuration gives it there. */
export class Verdict {
  readonly enabled: boolean;
  readonly after: number;
  readonly severity: Severity;

  constructor(
    private readonly site: Site,
    private readonly subject: Subject,
    readonly rule: Rule,
    readonly finding: Finding,
  ) {
    const configured = site.policy.rules[rule.name];
    const override = configured?.overrides?.find(({ match }) => matches(match, this.#identity()));
    const matters = !subject.isMachine || subject.countedOn !== undefined;
    this.enabled = override?.enabled ?? configured?.enabled ?? true;
    this.after = override?.after ?? finding.after ?? configured?.after ?? rule.after;
    this.severity =
      override?.severity ??
      configured?.severity ??
      (rule.critical && matters ? 'critical' : 'warning');
  }

  /** All that an alert says of the trouble, apart from its times. */
  describe(): Omit<
    Alert,
    'id' | 'since' | 'openedAt' | 'preexisting' | 'resolvedAt' | 'endReason' | 'supersededBy'
  > {
    const {
      summary,
      cause,
      suggestion = [],
      affected = this.#dependents(),
    } = this.finding.explain();
    const usual = this.finding.stages?.map((record) => usualTime(this.site, record));
    return {
      ...this.#identity(),
      severity: this.severity,
      summary,
      cause: cause ? truncate(cause, 4000) : null,
      suggestion: unique(suggestion.filter(Boolean)).join('\n') || null,
      affected: affected.slice(0, MOST_AFFECTED),
      usual: usual?.findLast(Boolean) ?? null,
      runbook: `${RUNBOOK}#${this.rule.name}`,
    };
  }

  /** An open alert brought up to date. It keeps what a witness said before dropping its record. */
  refresh(alert: Alert): Alert {
    const next = this.describe();
    const dropped = alert.evidence
      .filter(
        ({ source, id }) =>
          !this.site.get(id) && next.evidence.every((now) => now.source !== source),
      )
      .map((evidence) => ({ ...evidence, phase: 'gone' as const }));
    return {
      ...alert,
      ...next,
      subject: alert.subject,
      severity: alert.severity === 'critical' && dropped.length > 0 ? 'critical' : next.severity,
      evidence: [...dropped, ...next.evidence].slice(0, MOST_EVIDENCE),
      affected: unique([...alert.affected, ...next.affected]).slice(0, MOST_AFFECTED),
      usual: alert.usual,
    };
  }

  #identity(): Omit<Matchable, 'severity'> {
    const { lead, records, isMachine } = this.subject;
    const shown = this.finding.evidence ?? (isMachine ? records : [this.finding.about]);
    const { id, name, kind, source } = lead;
    return {
      site: this.site.name,
      rule: this.rule.name,
      subject: { id, name, kind, source, scope: this.site.scopeName(lead) ?? null },
      evidence: shown.slice(0, MOST_EVIDENCE).map((record) => evidenceOf(this.site, record)),
    };
  }

  #dependents(): string[] {
    if (this.subject.is('job')) return [];
    const below = this.subject.records
      .filter((record) => bearsOn(this.finding.about, record))
      .flatMap((record) => descendants(this.site, record));
    return unique(below.filter(({ phase }) => phase !== 'finished').map(({ name }) => name));
  }
}

function evidenceOf(site: Site, record: Resource): Evidence {
  const { source, name, status, message = '', id, kind, witness, phase } = record;
  const since = iso(site.wallTime(record.since));
  return { source, name, status, message, since, id, kind, witness, phase };
}
