import {
  count,
  endingOf,
  formatDuration,
  isQuoted,
  labelTexts,
  listOf,
  localTime,
  ownRunbookOf,
  plain,
  SECOND,
  tellingEvidence,
  titleOf,
  truncate,
  unique,
  type Alert,
  type Pending,
} from '@stallwatch/core';
import { printRows, timeColumn, type Column, type FormatFlags } from './table.ts';
import { paint, print, styleOf, type Style } from './terminal.ts';

const INDENT = ' '.repeat(12);

export const severityStyle = ({ severity }: Pick<Alert, 'severity'>): Style =>
  severity === 'critical' ? 'red' : 'yellow';

export function wrap(text: string, indent: string): string {
  const width = Math.max(40, Math.min(process.stdout.columns || 110, 110) - indent.length);
  const lines = plain(text).match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S+`, 'g')) ?? [];
  return lines.join(`\n${indent}`);
}

const field = (label: string, text: string): string => `  ${paint('dim', label.padEnd(10))}${text}`;

/** An alert in full: what each witness says, why, and what to run. */
export function describeAlert(alert: Alert, { times = true } = {}): string {
  const { severity, rule, subject, cause, affected, suggestion, usual, resolvedAt } = alert;
  const evidence = tellingEvidence(alert, { withMessages: true });
  const widest = (pick: (one: Alert['evidence'][number]) => string): number =>
    Math.max(0, ...evidence.map((one) => plain(pick(one)).length));
  const witnesses = evidence.map((witness) => {
    const { source, name, status, message, since, phase, health, role, host } = witness;
    const who = `${plain(source).padEnd(widest((one) => one.source))}  ${plain(name).padEnd(widest((one) => one.name))}`;
    const said = isQuoted(alert, witness) ? '' : ` (${truncate(plain(message), 70)})`;
    const gone =
      phase === 'gone' && status !== 'no longer listed' ? ', and now no longer listed' : '';
    return `${who}  ${paint(health === 'well' ? undefined : styleOf({ phase, health }), plain(status))}${role === 'replica' && host ? ` on ${plain(host)}` : ''}${said}${since ? paint('dim', ` since ${localTime(since)}`) : ''}${gone}`;
  });
  // Saved output has no time of its own, so there only the vendor can say since when.
  const since = times
    ? alert.since
    : alert.evidence.find((one) => one.health !== 'well' && one.since)?.since;
  const taken = alert.since
    ? `, and had taken ${formatDuration(Date.parse(alert.openedAt) - Date.parse(alert.since))} when this opened`
    : '';
  const labels = labelTexts(alert.labels);
  const runbook = ownRunbookOf(alert);
  const ending = resolvedAt ? `, ${endingOf(alert) ?? 'ended'} ${localTime(resolvedAt)}` : '';
  return [
    `${paint(severityStyle(alert), severity.toUpperCase())} ${paint('bold', rule)} ${plain(subject.name)}${times ? paint('dim', `  ${alert.id.slice(0, 8)}`) : ''}`,
    `  ${wrap(alert.summary, '  ')}`,
    times &&
      field(
        'Opened',
        `${localTime(alert.openedAt)}${alert.preexisting ? ' (already there at the first poll)' : ''}${ending}`,
      ),
    alert.incident !== alert.id &&
      field(
        'Part of',
        plain(`${titleOf(alert)}${times ? ` (${alert.incident.slice(0, 8)})` : ''}`),
      ),
    alert.retrying &&
      field(
        'Retrying',
        `It stays open until it works.${witnesses.length > 0 ? ' The witnesses are shown as they were before.' : ''}`,
      ),
    witnesses.length > 0
      ? field('Witnesses', witnesses.join(`\n${INDENT}`))
      : since && field('Since', localTime(since)),
    cause && field('Why', wrap(cause, INDENT)),
    usual &&
      field(
        'Usually',
        `"${plain(usual.stage)}" takes ${formatDuration(usual.p50Seconds * SECOND)} (p95 ${formatDuration(usual.p95Seconds * SECOND)})${taken}`,
      ),
    affected.length > 0 && field('Affects', wrap(listOf(affected, 12), INDENT)),
    labels.length > 0 && field('Labels', wrap(labels.join(', '), INDENT)),
    runbook && field('Runbook', runbook),
    suggestion &&
      field(
        'Run',
        suggestion
          .split('\n')
          .map((line) => paint(line.startsWith('#') ? undefined : 'cyan', plain(line)))
          .join(`\n${INDENT}`),
      ),
  ]
    .filter(Boolean)
    .join('\n');
}

export const alertColumns = (
  stateOf = (alert: Alert): string => endingOf(alert) ?? 'open',
): Column<Alert>[] => [
  { name: 'id', value: ({ id }) => id, show: ({ id }) => id.slice(0, 8) },
  { name: 'state', value: stateOf },
  {
    name: 'severity',
    value: ({ severity }) => severity,
    style: (alert) => (alert.resolvedAt ? undefined : severityStyle(alert)),
  },
  { name: 'rule', value: ({ rule }) => rule },
  { name: 'subject', value: ({ subject }) => subject.name },
  timeColumn('opened', ({ openedAt }) => openedAt),
  timeColumn('ended', ({ resolvedAt }) => resolvedAt),
  { name: 'summary', value: ({ summary }) => summary },
];

/** Each alert in full for a person, and otherwise as data. */
export function printAlerts(
  alerts: Alert[],
  { flags, times, empty }: { flags: FormatFlags; times: boolean; empty: string },
): void {
  if (flags.json ?? flags.csv) return printRows(alerts, alertColumns(), { flags, empty });
  for (const alert of alerts) print(`${describeAlert(alert, { times })}\n`);
  const critical = alerts.filter(({ severity }) => severity === 'critical').length;
  const causes = unique(alerts.map(({ incident }) => incident)).length;
  const grouped = causes < alerts.length ? ` in ${count(causes, 'incident')}` : '';
  print(
    alerts.length === 0
      ? empty
      : `${count(alerts.length, times ? 'alert' : 'finding')}${grouped}, ${critical} critical.`,
  );
}

/** When pending trouble would get its alert, as seen at the time `now`. */
export function describeDue({ dueAt, waitsFor }: Pending, now: number): string {
  if (waitsFor === 'source') return 'once its source can be read';
  const left = Date.parse(dueAt) - now;
  return waitsFor === 'deadline' && left > 0 ? `in ${formatDuration(left)}` : 'when next confirmed';
}
