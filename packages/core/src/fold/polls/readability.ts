import type { Resource } from '../../model/resource.ts';
import { MINUTE } from '../../util/time.ts';
import type { Site } from '../site.ts';
import type { SourceState } from '../siteState.ts';
import { valueFor } from './parts.ts';

/** Enough of a record to tell when it was read, even after it has gone. */
type Origin = Pick<Resource, 'id' | 'source' | 'scope'>;

/** When the part of its source that holds the record was first read. */
export function firstRead(site: Site, record: Origin): number | undefined {
  const { lateReadAt, firstReadAt } = site.sources.get(record.source) ?? {};
  return (lateReadAt && valueFor(lateReadAt, record)) ?? firstReadAt;
}

/** Skips the lookup when every part was read, as it nearly always is: a lookup by a long id is slow. */
const unreadSince = (state: SourceState, record: Origin): number | undefined =>
  state.coverage?.unread.length || state.coverage?.forbidden
    ? valueFor(state.unreadSince, record)
    : undefined;

/** When the record was last read, whether or not it can be now. */
export function lastRead(site: Site, record: Origin): number {
  const state = site.sources.get(record.source);
  return (state && unreadSince(state, record)) ?? state?.readAt ?? 0;
}

/** Whether what we hold of the record is recent, and from a poll that could see it. */
export function isCurrent(site: Site, record: Origin): boolean {
  site.reads?.add('readability', '');
  const state = site.sources.get(record.source);
  if (!state || !isFresh(site, state) || unreadSince(state, record) !== undefined) return false;
  return !lists(state.unknown, record.id) && !lists(state.hidden, record.id);
}

/** Whether the record was read at `time` or later. If not, the rule that asks runs again at the next poll. */
export function wasReadSince(site: Site, record: Origin, time: number): boolean {
  if (lastRead(site, record) >= time) return true;
  if (site.isPast(time)) site.reads?.add('poll', record.source);
  return false;
}

/**
 * Whether a gateway has been taking heartbeats for long enough to have missed an agent that has stopped. It goes
 * by the gateway's last batch, since until that is folded a dead agent still looks alive.
 */
export function isListening(site: Site): boolean {
  const { since = 0, until = site.now } = site.services.gateway ?? {};
  return until - since >= site.policy.silentAfter;
}

/** Whether the source's last poll succeeded, and is recent. */
export const isFresh = (site: Site, { readAt, failing, nextInMs }: SourceState): boolean =>
  readAt !== undefined && !failing && site.now - readAt <= Math.max(2 * nextInMs, MINUTE / 2);

const sets = new WeakMap<readonly string[], Set<string>>();

/** `ids.includes(id)`, through a cached set, since an outage can make the list long. Never mutate such a list. */
function lists(ids: readonly string[], id: string): boolean {
  if (ids.length === 0) return false;
  const set = sets.get(ids) ?? new Set(ids);
  sets.set(ids, set);
  return set.has(id);
}
