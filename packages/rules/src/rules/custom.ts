import {
  describeMatch,
  labelsOf,
  matches,
  maxBy,
  placesOf,
  reasonFor,
  unique,
  type CustomRule,
  type Match,
  type Matchable,
  type Resource,
  type Site,
  type Subject,
} from '@stallwatch/core';
import { command } from '../commands.ts';
import { evidenceOf, nameOf } from '../naming.ts';
import type { Rule } from '../rule.ts';
import { kindOf, sentences, title, vendor } from '../wording.ts';

export function customRule({ name, match, after, severity, summary, runbook }: CustomRule): Rule {
  // A record's `since` dates its status. It does not tell when a label or a message came.
  const isDatedByStatus = Object.keys(match).every((key) => !/^(message|label\.)/.test(key));
  return {
    name,
    after,
    runbook,
    check(subject, site) {
      const fitting = candidatesIn(subject, match).filter((records) =>
        matches(match, matchableOf(site, subject, records)),
      );
      // Of several runs or replicas that fit, the one that has fitted longest.
      const evidence = maxBy(fitting, (records) => -sinceOf(records));
      const [record] = evidence ?? [];
      if (!evidence || !record) return undefined;
      const since = isDatedByStatus ? sinceOf(evidence) : undefined;
      return {
        about: subject.lead,
        evidence: unique([subject.lead, ...evidence]),
        severity,
        since,
        progress: { at: since },
        covers: { rules: [] },
        cause: () => ({ key: `rule ${name}`, strength: 'words', title: summary ?? name }),
        explain: () => ({
          summary: summary
            ? `${title(site, subject)}: ${summary}`
            : `${kindOf(record)} ${record === subject.lead ? title(site, subject) : record.name} stays as the rule ${name} forbids.`,
          cause: sentences(
            `It fits ${describeMatch(match)}`,
            ...evidence.map((one) => `${vendor(site, one)}: ${reasonFor(one)}`),
          ),
          suggestion: [command(site, record, 'inspect')],
          affected: [],
        }),
      };
    },
  };
}

const sinceOf = (records: Resource[]): number => Math.max(...records.map(({ since }) => since));

/**
 * What a matcher is tried on: a machine with all its witnesses, or one record at a time. A job that only launches
 * runs says "running" for ever, so it is its runs that have a phase. Other parts count if `kind` asks for them.
 */
function candidatesIn(subject: Subject, { kind, phase, status }: Match): Resource[][] {
  if (subject.isMachine) return [subject.records];
  return subject.records
    .filter((one) =>
      one.role === 'workload'
        ? !one.launcher || (phase ?? status) === undefined
        : one === subject.lead || kind !== undefined,
    )
    .map((one) => [one]);
}

/** This is tried on every subject at every change, so it looks up only what the matcher asks for. */
const matchableOf = (site: Site, subject: Subject, records: Resource[]): Matchable => {
  const [record = subject.lead] = records;
  return {
    site: site.name,
    rule: '',
    get subject() {
      return { ...nameOf(site, subject), kind: record.kind };
    },
    get evidence() {
      return records.map((one) => evidenceOf(site, one));
    },
    get hosts() {
      return placesOf(site, record).hosts;
    },
    get zones() {
      return placesOf(site, record).zones;
    },
    get labels() {
      return labelsOf(site, records);
    },
  };
};
