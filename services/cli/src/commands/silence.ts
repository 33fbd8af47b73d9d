import {
  count,
  describeMatch,
  describeSchedule,
  groupBy,
  listOf,
  localTime,
  plain,
} from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import { withApi } from '../api.ts';
import { matchIn } from '../matchers.ts';
import { printRows, timeColumn, type Column } from '../table.ts';
import { print, printNote, timeFlag } from '../terminal.ts';
import { authorOf, confirm, type Flags } from './operate.ts';

const USAGE =
  "Say what to silence: an alert's id, or matchers such as name=cedar or 'model=staging-*'.";

export async function silence(
  targets: string[],
  flags: Flags & { for: string; start?: string; list?: boolean; dryRun?: boolean; end?: string },
): Promise<void> {
  if (flags.list) return listSilences(flags);
  if (flags.end)
    return confirm(
      flags,
      await withApi(flags, (api) => api('unsilence', { id: flags.end, author: authorOf(flags) })),
      `Ended silence ${flags.end}.`,
    );

  const [first = ''] = targets;
  const what =
    targets.length === 1 && /^[0-9a-f]{4,16}$/.test(first)
      ? { alert: first }
      : { match: matchIn(targets, USAGE) };
  const input = {
    ...what,
    duration: flags.for,
    startsAt: timeFlag('--start', flags.start),
    dryRun: flags.dryRun,
    author: authorOf(flags),
    comment: flags.comment,
  };
  const made = await withApi(flags, (api) => api('silence', input));
  const { id, covers } = made;
  const span = `from ${localTime(made.startsAt)} to ${localTime(made.endsAt)}`;
  const open = count(made.openAlerts, 'open alert');
  confirm(
    flags,
    made,
    flags.dryRun
      ? `Nothing was silenced. It would run ${span}, and cover ${open}.`
      : `Silence ${id} runs ${span}, and covers ${open}. To end it early: stallwatch silence --end ${id}`,
  );
  if (!covers) return printNote('What else it matches cannot be told just now.');
  if (!flags.json) for (const line of describeCoverage(covers)) print(`  ${plain(line)}`);
  for (const warning of covers.warnings) printNote(`Warning: ${warning}`);
  for (const other of covers.overlaps)
    printNote(
      `It overlaps silence ${other.id} by ${other.author}, on ${other.covers}, which ends at ${localTime(other.endsAt)}.`,
    );
}

function describeCoverage({
  things,
  alerts,
  pending,
}: NonNullable<Output<'silence'>['covers']>): string[] {
  const more = ({ count: all, items }: { count: number; items: unknown[] }): string[] =>
    all > items.length ? [`and ${all - items.length} more`] : [];
  const kinds = [...groupBy(things.items, ({ kind }) => kind)].map(
    ([kind, some]) =>
      `${kind}${some.length > 1 ? 's' : ''} ${listOf(
        some.map(({ name }) => name),
        6,
      )}`,
  );
  return [
    ...(things.count > 0
      ? [
          `It matches ${count(things.count, 'thing')}${things.count > things.items.length ? ', among them' : ':'} ${kinds.join('; ')}.`,
        ]
      : []),
    ...alerts.items.map(
      ({ id, rule, subject }) => `open     ${id.slice(0, 8)} ${rule} on ${subject.name}`,
    ),
    ...more(alerts),
    ...pending.items.map(({ rule, subject }) => `pending  ${rule} on ${subject.name}`),
    ...more(pending),
  ];
}

async function listSilences(flags: Flags): Promise<void> {
  const { items } = await withApi(flags, (api) => api('silences'));
  const columns: Column<(typeof items)[number]>[] = [
    { name: 'id', value: ({ id }) => id },
    {
      name: 'covers',
      value: ({ match, alerts, incident }) =>
        match
          ? describeMatch(match)
          : `alert ${alerts.join(', ')}${incident ? ', and its incident' : ''}`,
    },
    timeColumn('starts', ({ startsAt }) => startsAt),
    timeColumn('ends', ({ endsAt }) => endsAt),
    { name: 'author', value: ({ author }) => author },
    { name: 'comment', value: ({ comment }) => comment },
    { name: 'state', value: ({ state }) => state },
    { name: 'recurs', value: ({ maintenance }) => maintenance && describeSchedule(maintenance) },
  ];
  printRows(items, columns, { flags, empty: 'Nothing is silenced.' });
}
