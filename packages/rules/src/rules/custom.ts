import {
  describeMatch,
  firstRead,
  formatDuration,
  isLabelKey,
  keysOf,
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
  const { phase, status } = match;
  const state = { phase, status };
  // A record's `since` dates its status. It does not tell when a label or a message came.
  const isDated = !keysOf(match).some((key) => key === 'message' || isLabelKey(key));
  return {
    name,
    after,
    runbook,
    definition: describeMatch(match),
    check(subject, site) {
      const fitting = candidatesIn(subject, match).filter((records) =>
        matches(match, matchableOf(site, subject, records)),
      );
      // A machine is dated by the witnesses that are in that state, and not by an agent that came later.
      const sinceOf = (records: Resource[]): number => {
        const inState = records.filter((one) => matches(state, matchableOf(site, subject, [one])));
        return Math.min(...(inState.length > 0 ? inState : records).map(({ since }) => since));
      };
      // Of several runs or replicas that fit, the one that has fitted longest.
      const evidence = maxBy(fitting, (records) => -sinceOf(records));
      const [record] = evidence ?? [];
      if (!evidence || !record) return undefined;
      const since = sinceOf(evidence);
      const isRun = record.role === 'workload' || record !== subject.lead;
      const isFirstPoll = !site.isPast((firstRead(site, record) ?? 0) + 1);
      const thing = record === subject.lead ? title(site, subject) : record.name;
      return {
        about: subject.lead,
        evidence: unique([subject.lead, ...evidence]),
        severity,
        // At the first poll nobody saw the label come, and a server that leaked last week must not get its time anew.
        since: isDated || isFirstPoll ? since : undefined,
        // Each run has its own time, though the next may begin within the poll in which the last ended.
        progress: { at: isRun ? since : undefined },
        tentative: isRun && !site.isPast(since + after) ? 'early' : undefined,
        covers: { rules: [] },
        cause: () => ({
          key: `rule ${name}`,
          strength: 'words',
          title: summary ?? `Found by the rule ${name}`,
        }),
        explain: () => ({
          summary: summary
            ? `${title(site, subject)}: ${summary}`
            : `${kindOf(record)} ${thing} is ${record.status}, ${after > 0 ? `and ${name} allows that for only ${formatDuration(after)}` : `which ${name} does not allow`}.`,
          cause: sentences(
            ...evidence.map((one) => `${vendor(site, one)} says of ${one.name}: ${reasonFor(one)}`),
            `The rule is for ${describeMatch(match)}`,
          ),
          suggestion: [command(site, record, 'inspect')],
          affected: [],
        }),
      };
    },
  };
}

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
