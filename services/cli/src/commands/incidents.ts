import type { Api, TargetFlags } from '@stallwatch/app';
import { localTime, plain } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import { filterOf, type FilterFlags } from '../alertFilter.ts';
import { alertColumns, describeAlert } from '../alertText.ts';
import { allOf, noteIfUnwatched, withApi } from '../api.ts';
import { printRows, timeColumn, type Column, type FormatFlags } from '../table.ts';
import { paint, periodFlags, print, printNote, timeFlag } from '../terminal.ts';

type Incident = Output<'incident'>['incident'];
type Flags = TargetFlags &
  FormatFlags &
  FilterFlags &
  Partial<Record<'at' | 'from' | 'to', string>> & { open?: boolean };

const ROWS_IN_A_TABLE = 200;

const styleOf = ({ resolvedAt, severity }: Incident): 'red' | 'yellow' | undefined =>
  resolvedAt ? undefined : severity === 'critical' ? 'red' : 'yellow';

const COLUMNS: Column<Incident>[] = [
  { name: 'id', value: ({ id }) => id, show: ({ id }) => id.slice(0, 8) },
  {
    name: 'state',
    value: ({ resolvedAt }) => (resolvedAt ? 'ended' : 'open'),
    show: ({ resolvedAt, supersededBy }) =>
      supersededBy ? `superseded by ${supersededBy.slice(0, 8)}` : resolvedAt ? 'ended' : 'open',
  },
  { name: 'severity', value: ({ severity }) => severity, style: styleOf },
  timeColumn('opened', ({ openedAt }) => openedAt),
  timeColumn('ended', ({ resolvedAt }) => resolvedAt),
  { name: 'size', value: ({ size }) => size },
  { name: 'cause', value: ({ title }) => title },
];

export function incidents(id: string | undefined, flags: Flags): Promise<void> {
  const at = timeFlag('--at', flags.at);
  return withApi(flags, (api) => (id ? show(api, { id, at }, flags) : list(api, at, flags)));
}

async function list(api: Api, at: string | undefined, flags: Flags): Promise<void> {
  const query = { at, ...periodFlags(flags), ...filterOf(flags) };
  const forPeople = !flags.json && !flags.csv;
  const pages = await allOf(api, 'incidents', {
    ...query,
    state: flags.open || forPeople ? 'open' : 'all',
  });
  if (forPeople && pages[0]?.items.length === 0) await noteIfUnwatched(api);
  if (forPeople && !flags.open)
    pages.push(...(await allOf(api, 'incidents', { ...query, state: 'ended' }, ROWS_IN_A_TABLE)));
  // Data comes oldest first, as from `alerts`. People see what is open first.
  const found = pages.flatMap(({ items }) => items);
  const none = flags.open ? 'No incident is open.' : 'There are no incidents.';
  printRows(forPeople ? found : found.reverse(), COLUMNS, {
    flags,
    empty: Object.values(query).some(Boolean) ? 'No incident matches.' : none,
  });
  if (forPeople && pages.at(-1)?.next)
    printNote('Older incidents are left out. Use --from and --to, or --csv, for those.');
}

async function show(
  api: Api,
  { id, at }: { id: string; at?: string },
  flags: Flags,
): Promise<void> {
  const { incident } = await api('incident', { id, at });
  const pages = await allOf(api, 'alerts', { incident: incident.id, at });
  const alerts = pages.flatMap(({ items }) => items).reverse();
  const printing = { flags, json: { incident, alerts }, empty: '' };
  if (flags.json ?? flags.csv) return printRows(alerts, alertColumns(), printing);

  const example = alerts.find(({ resolvedAt }) => !resolvedAt) ?? alerts[0];
  if (example && alerts.length > 1) {
    const { severity, title, size, openedAt, resolvedAt } = incident;
    print(
      `${paint(styleOf(incident), severity.toUpperCase())} ${paint('bold', plain(`${title}: ${size}`))}  ${paint('dim', incident.id.slice(0, 8))}`,
    );
    print(`  Opened ${localTime(openedAt)}${resolvedAt ? `, ended ${localTime(resolvedAt)}` : ''}`);
    for (const line of example.commonCause?.remedy?.split('\n') ?? []) print(`  ${plain(line)}`);
    print();
    printRows(alerts.slice(0, ROWS_IN_A_TABLE), alertColumns(), printing);
    if (alerts.length > ROWS_IN_A_TABLE)
      printNote('Later alerts are left out. Use --csv for all of them.');
    print('\nFor example:');
  }
  if (example) print(describeAlert(example));
  if (incident.supersededBy)
    printNote(
      `Another incident took over: stallwatch incidents ${incident.supersededBy.slice(0, 8)}`,
    );
}
