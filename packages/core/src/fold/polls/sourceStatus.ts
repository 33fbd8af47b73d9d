import type { Coverage, Fault } from '../../model/events.ts';
import { type Phase } from '../../model/phase.ts';
import { resourceId } from '../../model/resource.ts';
import { count, listOf, truncate } from '../../util/text.ts';
import { MINUTE } from '../../util/time.ts';
import type { Edit } from '../edit.ts';
import type { Site } from '../site.ts';
import type { SourceState } from '../siteState.ts';

type Identity = Pick<SourceState, 'name' | 'system' | 'witness'>;

export function ensureSource(
  site: Site,
  { name, system, witness }: Identity,
  nextInMs: number,
): SourceState {
  const source = site.sources.get(name) ?? {
    name,
    system,
    witness,
    heardAt: site.now,
    nextInMs,
    failing: false,
    unreadSince: {},
    unknown: [],
    absent: [],
    hidden: [],
    excluded: [],
  };
  site.sources.set(name, Object.assign(source, { system, witness }));
  return source;
}

export const isPushed = ({ policy }: Site, { name }: SourceState): boolean =>
  policy.sources?.some((one) => one.name === name && one.pushed) ?? false;

interface SourceStatus extends Partial<Fault> {
  phase: Phase;
  status: string;
  since?: number;
}

/** Whether a source can be read is kept as a record like any other, so it has a history and rules can see it. */
export function reportStatus(
  edit: Edit,
  source: SourceState,
  { error, hint, ...state }: SourceStatus,
): void {
  edit.observe(source, {
    id: resourceId(source.name, 'source'),
    role: 'source',
    kind: 'source',
    name: source.name,
    ...state,
    message: error && truncate(error, 2000),
    hint,
  });
}

/** Reports how much of the source its latest good poll could read. */
export function reportCoverage(edit: Edit, source: SourceState): void {
  const { forbidden = [] } = source.coverage ?? {};
  const held = forbidden.length > 0 ? edit.site.ofSource(source.name) : [];
  const lost = forbidden.filter(({ scope }) => held.some(({ id }) => id.startsWith(scope)));
  const unread = [...(source.coverage?.unread ?? []), ...lost];
  const hidden = source.hidden
    .flatMap((id) => edit.site.get(id) ?? [])
    .filter(({ id, scope }) => (scope ?? id) === id)
    .map(({ name }) => name);
  const problems = unread.map(({ name, error }) => `${name}: ${error}`);
  if (hidden.length > 0) problems.push(`the account no longer sees ${listOf(hidden)}`);
  if (source.doubted)
    problems.push(
      `it suddenly lacks ${count(source.doubted, 'record')}, with no sign that they were removed`,
    );

  if (problems.length > 0) {
    const hint =
      unread[0]?.hint ??
      (hidden.length > 0 ? HIDDEN_HINT : source.doubted ? DOUBTED_HINT : undefined);
    reportStatus(edit, source, {
      phase: 'failed',
      status: 'partly read',
      error: problems.join('; '),
      hint,
    });
    return;
  }
  const malformed = source.coverage?.malformed ?? 0;
  const notes = [
    describeBadRecords(source.coverage) ??
      (malformed > 0 && `skipped ${count(malformed, 'malformed record')}`),
    forbidden.length > 0 && `may not read ${listOf(forbidden.map(({ name }) => name))}`,
  ];
  const error = notes.filter(Boolean).join('; ') || undefined;
  reportStatus(edit, source, { phase: 'running', status: 'read', error });
}

/** Names the first few bad records, if the source says which they are. */
export function describeBadRecords(coverage: Coverage | undefined): string | undefined {
  if (!coverage?.badRecords) return undefined;
  const named = coverage.badRecords.slice(0, 5);
  const more = coverage.malformed - named.length;
  return `${count(coverage.malformed, 'bad record')}: ${named.join('; ')}${more > 0 ? `; and ${more} more` : ''}`;
}

const HIDDEN_HINT =
  'Give the account its access back. If what it lost sight of is really gone, run `stallwatch forget NAME`.';

const DOUBTED_HINT =
  'Check the server’s database, and the account. If they are really gone, run `stallwatch forget NAME` for each.';

const NO_POLL = {
  error: 'no poll has arrived from its collector',
  hint: 'Check that the collector is running and can reach the log.',
};

const NO_PUSH = {
  error: 'no list of its records has been pushed in time',
  hint: 'Check that its sender runs at least once in each `interval`, has the right token, and can reach the gateway.',
};

const OUT_OF_STEP = {
  error: 'a poll was lost or set aside, and those after it cannot be used without it',
  hint: 'Restart its collector, which then sends a full poll.',
};

/** Marks the sources whose poll is overdue. Time during which the alerter was down does not count. */
export function reportQuietSources(edit: Edit, awakeSince: number): void {
  for (const source of edit.site.sources.values()) {
    if (source.witness === 'agent') continue;
    const due = Math.max(source.heardAt, source.workingAt ?? 0, awakeSince) + source.nextInMs;
    if (edit.site.now <= due + Math.min(source.nextInMs, MINUTE)) continue;
    reportStatus(edit, source, {
      phase: 'lost',
      status: 'not reporting',
      since: due,
      ...(isPushed(edit.site, source) ? NO_PUSH : source.outOfStep ? OUT_OF_STEP : NO_POLL),
    });
  }
}
