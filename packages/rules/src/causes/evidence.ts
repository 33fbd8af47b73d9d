// What the vendors found on a closer look. Any rule's alert gives it, ahead of the rule's own words.
import {
  plain,
  unique,
  type Resource,
  type Site,
  type Steps,
  type Subject,
} from '@stallwatch/core';
import { advice } from '../commands.ts';
import type { Cause } from '../rule.ts';
import { sentences } from '../wording.ts';

const MAX_DIAGNOSES = 3;

/** The records whose evidence bears on an alert: those that it shows, and the other parts that are not well. */
export function examined(subject: Subject, shown: Resource[]): Resource[] {
  const parts = [
    ...subject.own,
    ...subject.replicas,
    ...subject.parts('attachment'),
    ...subject.parts('workload'),
  ];
  const own = new Set(subject.records);
  // A zone's alert shows some of its machines, whose own faults do not explain it.
  return unique([...shown.filter((one) => own.has(one)), ...parts.filter(isUnwell)]);
}

const isUnwell = ({ health }: Resource): boolean => health === 'unwell';

export const firstErrorIn = (records: Resource[]): string | undefined =>
  records.find(({ error }) => error)?.error;

/** The cause that a vendor's diagnosis names. */
export function diagnosedCause(site: Site, records: Resource[]): Cause | undefined {
  const record = records.find(({ diagnosis }) => diagnosis?.shared);
  const shared = record?.diagnosis?.shared;
  return (
    shared && {
      key: JSON.stringify([record.source, shared.key]),
      strength: 'named',
      sameAs: site.get(shared.key),
      title: shared.title,
      remedy: advice(site, record),
    }
  );
}

interface Evidence {
  diagnosis?: string;
  log?: string;
  steps: Steps;
  /** Says how to have a log quoted that is not. */
  hint?: string;
}

export function evidenceIn(site: Site, records: Resource[]): Evidence {
  const byText = new Map(records.toReversed().map((one) => [one.diagnosis?.text, one]));
  const diagnosed = records
    .filter((one) => one.diagnosis && byText.get(one.diagnosis.text) === one)
    .slice(0, MAX_DIAGNOSES);
  const quoted = records.find(({ log }) => log?.text)?.log;
  const withheld = quoted ? undefined : records.find(({ log }) => log?.withheld);
  return {
    diagnosis: sentences(...diagnosed.map(({ diagnosis }) => diagnosis?.text)),
    log: quoted && `The end of ${quoted.name}: “${quoted.text ?? ''}”`,
    steps: diagnosed.flatMap((one) => advice(site, one)),
    hint:
      withheld &&
      plain(
        `# With quoteLogs: true on source ${withheld.source}, this alert would quote ${withheld.log?.name ?? ''}`,
      ),
  };
}
