import { userInfo } from 'node:os';
import type { TargetFlags } from '@stallwatch/app';
import {
  count,
  describeMatch,
  listOf,
  localTime,
  matchSchema,
  plain,
  UserError,
  type Match,
} from '@stallwatch/core';
import { RULE_NAMES } from '@stallwatch/rules';
import { withApi } from '../api.ts';
import { listCandidates, requireKnown } from '../names.ts';
import { printRows, timeColumn, type Column, type FormatFlags } from '../table.ts';
import { print, printJson, timeFlag } from '../terminal.ts';

type Flags = TargetFlags & FormatFlags & { author?: string; comment?: string };

const authorOf = ({ author }: Flags): string =>
  author ?? process.env.SUDO_USER ?? process.env.USER ?? userInfo().username;

function confirm(flags: Flags, result: unknown, text: string): void {
  if (flags.json) printJson(result);
  else print(plain(text));
}

export async function ack(id: string, flags: Flags): Promise<void> {
  const result = await withApi(flags, (api) =>
    api('ack', { id, author: authorOf(flags), comment: flags.comment }),
  );
  const { id: incident, title, size, openAlerts } = result.incident;
  confirm(
    flags,
    result,
    openAlerts > 1
      ? `Acknowledged incident ${incident}: ${title}: ${size}.`
      : `Acknowledged ${result.id}: ${result.summary}`,
  );
}

export async function forget(name: string, flags: Flags): Promise<void> {
  const result = await withApi(flags, (api) =>
    api('forget', { name, author: authorOf(flags) }),
  ).catch(listCandidates);
  confirm(
    flags,
    result,
    `Forgot ${listOf(result.forgotten.map((record) => `${record.name} (${record.source})`))}.`,
  );
}

export async function silence(
  targets: string[],
  flags: Flags & { for: string; start?: string; list?: boolean; end?: string },
): Promise<void> {
  if (flags.list) return listSilences(flags);
  if (flags.end)
    return confirm(
      flags,
      await withApi(flags, (api) => api('unsilence', { id: flags.end })),
      `Ended silence ${flags.end}.`,
    );

  const [first = ''] = targets;
  const what =
    targets.length === 1 && /^[0-9a-f]{4,16}$/.test(first)
      ? { alert: first }
      : { match: matchIn(targets) };
  const input = {
    ...what,
    duration: flags.for,
    startsAt: timeFlag('--start', flags.start),
    author: authorOf(flags),
    comment: flags.comment,
  };
  const made = await withApi(flags, (api) => api('silence', input));
  confirm(
    flags,
    made,
    `Silence ${made.id} runs from ${localTime(made.startsAt)} to ${localTime(made.endsAt)}, and covers ${count(made.openAlerts, 'open alert')}. To end it early: stallwatch silence --end ${made.id}`,
  );
}

function matchIn(matchers: string[]): Match {
  const pairs = matchers.map((matcher) => /^(\w+)=(.+)$/s.exec(matcher)?.slice(1));
  if (pairs.length === 0 || pairs.includes(undefined)) {
    throw new UserError(
      "Say what to silence: an alert's id, or matchers such as name=cedar or 'model=staging-*'.",
    );
  }
  const match: Record<string, string[]> = {};
  for (const [key = '', pattern = ''] of pairs.filter((pair) => pair !== undefined)) {
    requireKnown('matcher', [key], matchSchema.keyof().options);
    if (key === 'rule' && !pattern.includes('*')) requireKnown('rule', [pattern], RULE_NAMES);
    (match[key] ??= []).push(pattern);
  }
  return match;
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
  ];
  printRows(items, columns, { flags, empty: 'Nothing is silenced.' });
}
