import type { Fault } from '../../model/events.ts';
import { type Phase } from '../../model/phase.ts';
import { resourceId, type Resource } from '../../model/resource.ts';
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

interface Health extends Partial<Fault> {
  phase: Phase;
  status: string;
  since?: number;
}

/** A source's health is a record like any other, so it has a status, a history and a rule. */
export function reportHealth(
  edit: Edit,
  source: SourceState,
  { error, hint, ...health }: Health,
): void {
  edit.observe(source, {
    id: resourceId(source.name, 'source'),
    kind: 'source',
    name: source.name,
    ...health,
    message: error && truncate(error, 2000),
    hint,
  });
}

/** Reports how much of the source its latest good poll could read. */
export function reportCoverage(edit: Edit, source: SourceState): void {
  const unread = source.coverage?.unread ?? [];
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
    reportHealth(edit, source, {
      phase: 'failed',
      status: 'partly read',
      error: problems.join('; '),
      hint,
    });
    return;
  }
  const malformed = source.coverage?.malformed ?? 0;
  const error = malformed > 0 ? `skipped ${count(malformed, 'malformed record')}` : undefined;
  reportHealth(edit, source, { phase: 'running', status: 'read', error });
}

const HIDDEN_HINT =
  'Give the account its access back. If what it lost sight of is really gone, run `stallwatch forget NAME`.';

const DOUBTED_HINT =
  'Check the server’s database, and the account. If they are really gone, run `stallwatch forget NAME` for each.';

const NO_POLL = {
  error: 'no poll has arrived from its collector',
  hint: 'Check that the collector is running and can reach the log.',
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
    reportHealth(edit, source, {
      phase: 'lost',
      status: 'not reporting',
      since: due,
      ...(source.outOfStep ? OUT_OF_STEP : NO_POLL),
    });
  }
}

/** Enough of a record to tell when it was read, even after it has gone. */
type Origin = Pick<Resource, 'id' | 'source' | 'scope'>;

/** When the part of its source that holds the record was first read. */
export function firstRead(site: Site, { source, scope, id }: Origin): number | undefined {
  const state = site.sources.get(source);
  return state?.lateReadAt?.[scope ?? id] ?? state?.firstReadAt;
}

/** Skips the lookup when every scope was read, as it nearly always is: a lookup by a long id is slow. */
const unreadSince = (state: SourceState, scope: string): number | undefined =>
  state.coverage?.unread.length ? state.unreadSince[scope] : undefined;

/** When the record was last read, whether or not it can be now. */
export function lastRead(site: Site, { source, scope, id }: Origin): number {
  const state = site.sources.get(source);
  return (state && unreadSince(state, scope ?? id)) ?? state?.readAt ?? 0;
}

/** Whether what we hold of the record is recent, and from a poll that could see it. */
export function isCurrent(site: Site, { source, scope, id }: Origin): boolean {
  const state = site.sources.get(source);
  if (!state || !isFresh(site, state) || unreadSince(state, scope ?? id) !== undefined)
    return false;
  return !lists(state.unknown, id) && !lists(state.hidden, id);
}

/** Whether every record of the source is current. */
export const isFullyCurrent = (site: Site, state: SourceState): boolean =>
  isFresh(site, state) &&
  Object.keys(state.unreadSince).length + state.unknown.length + state.hidden.length === 0;

/** Whether the source's last poll succeeded, and is recent. */
export const isFresh = (site: Site, { readAt, failing, nextInMs }: SourceState): boolean =>
  readAt !== undefined && !failing && site.now - readAt <= Math.max(2 * nextInMs, MINUTE / 2);

const sets = new WeakMap<readonly string[], Set<string>>();

/** `ids.includes(id)`, through a cached set: a partial outage can make the list long. It is never changed in place. */
function lists(ids: readonly string[], id: string): boolean {
  if (ids.length === 0) return false;
  const set = sets.get(ids) ?? new Set(ids);
  sets.set(ids, set);
  return set.has(id);
}
