import { loadConfig, tuningOf, type TargetFlags } from '@stallwatch/app';
import { count, formatDuration, type Alert, type Policy } from '@stallwatch/core';
import { withApi } from '../api.ts';
import { printRows, timeColumn, type Column, type FormatFlags } from '../table.ts';
import { periodFlags, print } from '../terminal.ts';

interface Difference {
  change: 'appears' | 'vanishes' | 'moves';
  alert: Alert;
  detail: string;
}

export async function backtest(
  flags: TargetFlags & FormatFlags & { from?: string; to?: string },
): Promise<void> {
  const config =
    flags.config === undefined
      ? undefined
      : asWritten(tuningOf(await loadConfig(flags, { secrets: false })));
  const result = await withApi(flags, (api) => api('backtest', { config, ...periodFlags(flags) }));
  const differences: Difference[] = [
    ...result.appeared.map((alert) => ({
      change: 'appears' as const,
      alert,
      detail: alert.summary,
    })),
    ...result.vanished.map((alert) => ({
      change: 'vanishes' as const,
      alert,
      detail: alert.summary,
    })),
    ...result.moved.map(({ before, after }) => ({
      change: 'moves' as const,
      alert: after,
      detail: describeMove(before, after),
    })),
  ].sort((a, b) => Date.parse(a.alert.openedAt) - Date.parse(b.alert.openedAt));

  const columns: Column<Difference>[] = [
    { name: 'change', value: ({ change }) => change },
    { name: 'rule', value: ({ alert }) => alert.rule },
    { name: 'subject', value: ({ alert }) => alert.subject.name },
    timeColumn('opens', ({ alert }) => alert.openedAt),
    { name: 'detail', value: ({ detail }) => detail },
  ];
  printRows(differences, columns, { flags, json: result, empty: 'No alert would differ.' });
  if (!flags.json && !flags.csv)
    print(
      `\n${count(result.unchanged.length, 'alert')} unchanged, over ${count(result.events, 'event')}. Incidents: ${result.incidents.before} then, ${result.incidents.after} with these rules.`,
    );
}

/** The settings with their durations as text again, which is how the API takes them. */
function asWritten({ rules, customRules, ignore, resolveAfter }: Policy): unknown {
  const durations = (key: string, value: unknown): unknown =>
    /^(after|resolveAfter)$/.test(key) && typeof value === 'number' ? `${value}ms` : value;
  return JSON.parse(JSON.stringify({ rules, customRules, ignore, resolveAfter }, durations));
}

function describeMove(before: Alert, after: Alert): string {
  const shift = (verb: string, from: string | null, to: string | null): string | false => {
    if (from === to) return false;
    if (!from || !to) return to ? 'ends, which it had not' : 'does not end';
    const ms = Date.parse(to) - Date.parse(from);
    return `${verb} ${formatDuration(Math.abs(ms))} ${ms < 0 ? 'earlier' : 'later'}`;
  };
  return [
    shift('opens', before.openedAt, after.openedAt),
    shift('ends', before.resolvedAt, after.resolvedAt),
    before.severity !== after.severity && `is ${after.severity}`,
  ]
    .filter(Boolean)
    .join(', ');
}
