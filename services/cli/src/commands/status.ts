import type { TargetFlags } from '@stallwatch/app';
import { compareText, localTime, MINUTE } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { StatusRecord } from '@stallwatch/store';
import { allOf, withApi } from '../api.ts';
import { printRows, timeColumn, type Column, type FormatFlags } from '../table.ts';
import { printNote, styleOf, timeFlag } from '../terminal.ts';

type Filter = 'at' | 'site' | 'source' | 'scope' | 'kind' | 'phase' | 'health' | 'search' | 'id';
type Flags = TargetFlags & FormatFlags & Partial<Record<Filter, string>> & { label?: string[] };

const STALE_AFTER = 5 * MINUTE;

export async function status(flags: Flags): Promise<void> {
  const { site, source, scope, kind, phase, health, search, id, label } = flags;
  const query = {
    at: timeFlag('--at', flags.at),
    site,
    source,
    scope,
    kind,
    phase,
    health,
    search,
    id,
    label,
  };
  const [pages, sources] = await withApi(flags, (api) =>
    Promise.all([
      allOf(api, 'status', { ...query, order: 'id' }),
      api('sources', { at: query.at }),
    ]),
  );
  const records = byName(pages.flatMap(({ items }) => items));
  const columns: Column<StatusRecord>[] = [
    ...(records.some((record) => record.site !== 'default')
      ? [{ name: 'site', value: (record: StatusRecord) => record.site }]
      : []),
    { name: 'source', value: (record) => record.source },
    { name: 'scope', value: (record) => record.scope },
    { name: 'kind', value: (record) => record.kind },
    { name: 'name', value: (record) => record.name },
    {
      name: 'instance',
      value: (record) => (record.role === 'machine' ? record.instanceId : ''),
    },
    { name: 'phase', value: (record) => record.phase, style: styleOf },
    { name: 'status', value: (record) => record.status },
    timeColumn('since', (record) => record.since),
    { name: 'message', value: (record) => record.message },
  ];
  // Programs may take the columns of the CSV by position, so there the newest comes last.
  columns.splice(flags.csv ? columns.length : -3, 0, {
    name: 'health',
    value: (record) => record.health,
    style: styleOf,
  });
  const { from, to } = sources.history;
  const span =
    from && to
      ? `The history runs from ${localTime(from)} to ${localTime(to)}.`
      : 'No poll has been stored yet.';
  printRows(records, columns, { flags, empty: `Nothing matches. ${span}` });
  for (const caveat of caveats(records, sources, query.at)) printNote(caveat);
}

/** As the API sorts them by default: machine 2 comes before machine 10. */
function byName(records: StatusRecord[]): StatusRecord[] {
  const keyed = records.map((record) => {
    const { site, source, scope, kind, name, id } = record;
    const padded = name.replace(/0*(\d+)/g, (_, digits: string) => digits.padStart(6, '0'));
    return { record, key: [site, source, scope, kind, padded, id].join(' ') };
  });
  return keyed.sort((a, b) => compareText(a.key, b.key)).map(({ record }) => record);
}

/** Reasons why these records may be out of date. */
function caveats(
  records: StatusRecord[],
  { history, items }: Output<'sources'>,
  at?: string,
): string[] {
  const unread = items
    .filter(({ phase }) => phase !== 'running')
    .filter(({ site, source }) => records.some((one) => one.site === site && one.source === source))
    .map(
      ({ source, status, since }) =>
        `${source}: ${status} since ${localTime(since)}, so its records may be out of date.`,
    );
  const asked = at === undefined ? Date.now() : Date.parse(at);
  return records.length > 0 && history.to && asked > Date.parse(history.to) + STALE_AFTER
    ? [...unread, `The history ends at ${localTime(history.to)}. This is how things stood then.`]
    : unread;
}
