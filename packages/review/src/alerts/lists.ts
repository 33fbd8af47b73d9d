import {
  filterValuesOf,
  iso,
  matches,
  matchOfFilters,
  type Alert,
  type Pending,
} from '@stallwatch/core';
import {
  countAlerts,
  countIncidents,
  lastWrite,
  listAlerts,
  listIncidents,
  wordsOf,
  type AlertQuery,
  type Database,
  type Incident,
  type Page,
  type Paging,
  type Tally,
} from '@stallwatch/store';
import { hushesAt, hushesOf, type IncidentHush, type Hush } from './hushes.ts';

type Query = AlertQuery & Paging & { unclaimed?: boolean; orderAt?: number };
type Listing<T> = Page<T> & Tally & { listed: number; orderAt: string | null };

/** `orderAt` fixes the rows and their order, so that paging is stable. States and counts are as of `at`, or now. */
async function listing<T extends { id: string }>(
  db: Database,
  {
    list,
    count,
  }: {
    list: (db: Database, query: AlertQuery & Paging) => Promise<Page<T>>;
    count: (db: Database, query: AlertQuery) => Promise<Tally>;
  },
  { at, orderAt = at, ...query }: Query,
): Promise<Listing<T>> {
  const hushed = await hushedFor(db, { ...query, at });
  const then = {
    ...query,
    at: orderAt,
    hushed: orderAt === at ? hushed : await hushedFor(db, { ...query, at: orderAt }),
  };
  const tally = await count(db, { ...query, at, hushed });
  const orderedAt = orderAt === undefined ? await lastWrite(db) : iso(orderAt);
  const { items, next } = await list(db, then);
  const ids = items.map(({ id }) => id);
  const fresh =
    orderAt === at || ids.length === 0
      ? []
      : (await list(db, { ids, at, state: 'all', limit: ids.length })).items;
  const byId = new Map(fresh.map((item) => [item.id, item]));
  return {
    items: items.map((item) => byId.get(item.id) ?? item),
    next,
    ...tally,
    listed: (orderAt === at ? tally : await count(db, then)).total,
    orderAt: orderedAt,
  };
}

/** With the filter `unclaimed`, the ids to leave out: the alerts that are acknowledged or silenced. */
export const hushedFor = async (
  db: Database,
  { unclaimed, at }: Pick<Query, 'unclaimed' | 'at'>,
): Promise<string[] | undefined> => (unclaimed ? (await hushesAt(db, at)).hushed : undefined);

export async function pageOfAlerts(
  db: Database,
  query: Query,
): Promise<Listing<Alert> & { hushes: Record<string, Hush> }> {
  const page = await listing(db, { list: listAlerts, count: countAlerts }, query);
  return { ...page, hushes: await hushesOf(db, page.items, query.at ?? Date.now()) };
}

export async function pageOfIncidents(
  db: Database,
  query: Query,
): Promise<Listing<Incident> & { hushes: Record<string, IncidentHush> }> {
  const { incidents } = await hushesAt(db, query.at);

  const page = await listing(db, { list: listIncidents, count: countIncidents }, query);
  const hushes = page.items.flatMap(({ id }) => {
    const hush = incidents.get(id);
    return hush ? [[id, hush] as const] : [];
  });
  return { ...page, hushes: Object.fromEntries(hushes) };
}

/** The filters of alerts, for trouble that is not in the store yet. */
export function pendingFilter({
  rule,
  severity,
  scope,
  source,
  zone,
  search,
  ...filters
}: Partial<AlertQuery>): (pending: Pending) => boolean {
  const words = wordsOf(search?.toLowerCase());
  const match = matchOfFilters(filters);
  return (one) => {
    const values = filterValuesOf(one);
    const text = values.words.toLowerCase();
    return (
      (!rule || rule === one.rule) &&
      (!severity || severity === one.severity) &&
      (!scope || values.scopes.includes(scope)) &&
      (!source || values.sources.includes(source)) &&
      (!zone || one.zones.includes(zone)) &&
      matches(match, one) &&
      words.every((word) => word === one.subject.scope || text.includes(word))
    );
  };
}
