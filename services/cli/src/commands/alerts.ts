import type { TargetFlags } from '@stallwatch/app';
import { endingOf, localTime, plain, UserError, type Alert, type Pending } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import { filterOf, type FilterFlags } from '../alertFilter.ts';
import { alertColumns, describeAlert, describeDue, severityStyle } from '../alertText.ts';
import { allOf, noteIfUnwatched, withApi } from '../api.ts';
import { printRows, timeColumn, type Column, type FormatFlags } from '../table.ts';
import { paint, periodFlags, print, printNote, timeFlag } from '../terminal.ts';

type Flags = TargetFlags &
  FormatFlags &
  FilterFlags &
  Partial<Record<'at' | 'from' | 'to', string>> & { open?: boolean; pending?: boolean };

const ALERTS_IN_A_TABLE = 200;

export async function alerts(id: string | undefined, flags: Flags): Promise<void> {
  const at = timeFlag('--at', flags.at);
  if (flags.pending && id)
    throw new UserError('Pending trouble has no id yet. Run `stallwatch why NAME` for one.');
  if (flags.pending) return listPending(flags, at);
  if (id) return showAlert(await withApi(flags, (api) => api('alert', { id, at })), flags);
  const query = { at, ...periodFlags(flags), ...filterOf(flags) };
  const forPeople = !flags.json && !flags.csv;
  let pending = 0;
  const pages = await withApi(flags, async (api) => {
    if (!forPeople) return allOf(api, 'alerts', { ...query, state: flags.open ? 'open' : 'all' });
    // The count of pending trouble is only a remark, so the list is shown even if this fails.
    const counting =
      (query.from ?? query.to)
        ? undefined
        : api('pending', { ...query, unclaimed: undefined, limit: 0 }).catch(() => undefined);
    const open = await allOf(api, 'alerts', { ...query, state: 'open' });
    if (open[0]?.items.length === 0) await noteIfUnwatched(api);
    const ended = flags.open
      ? []
      : await allOf(api, 'alerts', { ...query, state: 'ended' }, ALERTS_IN_A_TABLE);
    pending = (await counting)?.total ?? 0;
    return [...open, ...ended];
  });
  const hushes = new Map(pages.flatMap((page) => Object.entries(page.hushes)));
  const stateOf = (alert: Alert): string => {
    const hush = hushes.get(alert.id);
    return (
      endingOf(alert) ??
      (hush?.silencedUntil
        ? 'silenced'
        : hush?.acknowledgedBy
          ? 'acknowledged'
          : alert.retrying && forPeople
            ? 'retrying'
            : 'open')
    );
  };
  // Data comes oldest first, as from `replay`. People see what is open first.
  const found = pages.flatMap(({ items }) => items);
  printRows(forPeople ? found : found.reverse(), alertColumns(stateOf), {
    flags,
    empty: Object.values(query).some(Boolean)
      ? 'No alert matches.'
      : flags.open
        ? 'No alert is open.'
        : 'There are no alerts.',
  });
  if (pending > 0)
    printNote(
      `Pending, with no alert yet: ${pending}. Add --pending to see ${pending === 1 ? 'it' : 'them'}.`,
    );
  if (forPeople && pages.at(-1)?.next)
    printNote('Older alerts are left out. Use --from and --to, or --csv, for those.');
}

async function listPending(flags: Flags, at: string | undefined): Promise<void> {
  const {
    items,
    caveats,
    at: now,
  } = await withApi(flags, (api) => api('pending', { at, ...filterOf(flags), limit: 1_000_000 }));
  const columns: Column<Pending>[] = [
    { name: 'due', value: ({ dueAt }) => dueAt, show: (one) => describeDue(one, Date.parse(now)) },
    { name: 'severity', value: (one) => one.severity, style: severityStyle },
    { name: 'rule', value: (one) => one.rule },
    { name: 'scope', value: ({ subject }) => subject.scope },
    { name: 'subject', value: ({ subject }) => subject.name },
    timeColumn('since', ({ since }) => since),
    { name: 'why', value: ({ cause, summary }) => cause ?? summary },
  ];
  printRows(items, columns, { flags, empty: 'No trouble is pending.' });
  for (const caveat of caveats) printNote(caveat);
}

function showAlert({ alert, activity }: Output<'alert'>, flags: FormatFlags): void {
  if (flags.json ?? flags.csv) return printRows([alert], alertColumns(), { flags, empty: '' });
  print(describeAlert(alert));
  for (const { at, type, actor, detail } of activity)
    print(
      paint('dim', `  ${localTime(at)}  ${plain(`${type}: ${actor}${detail && ` (${detail})`}`)}`),
    );
}
