import {
  count,
  appliesTo,
  describeMatch,
  formatDuration,
  groupBy,
  HOUR,
  iso,
  listOf,
  sizeOf,
  titleOf,
  truncate,
  unique,
  worstSeverity,
  type Alert,
  type Pending,
} from '@stallwatch/core';
import {
  listAlerts,
  listIncidents,
  listSilences,
  type Database,
  type Period,
  type SiteSilence,
} from '@stallwatch/store';
import { filterPaced } from '@stallwatch/runtime/pace';
import { hushesOf } from '../alerts/hushes.ts';
import { md, utc } from './markdown.ts';
import { pendingIn } from '../alerts/pending.ts';
import { caveatsOf, enginesAt, timeOf, type States } from '../why/refold.ts';

const SHIFT = 12 * HOUR;
const MOST = { incidents: 6, pending: 4, silences: 4, alerts: 10_000 };

/** A handover on one screen, as Markdown: how things stand at `to`, and what ended since `from`. */
export async function writeBrief(states: States, period: Period): Promise<string> {
  const { db } = states;
  const engines = await enginesAt(states, { at: period.to });
  const pending = await pendingIn(engines);
  const caveats = caveatsOf(engines, period.to ?? Date.now());
  const at = timeOf(engines, period.to);
  const from = period.from ?? at - SHIFT;

  const open = await listAlerts(db, { state: 'open', at: period.to, limit: MOST.alerts });
  const incidents = [...groupBy(open.items.toReversed(), ({ incident }) => incident).values()];
  const assignees = await assigneesOf(db, open.items, period.to ?? Math.max(at, Date.now()));
  // Critical incidents come first, and within a severity those with an alert that is neither acked nor silenced.
  const weightOf = (alerts: Alert[]): number =>
    2 * Number(worstSeverity(alerts) === 'critical') +
    Number(alerts.some(({ id }) => !assignees.has(id)));
  incidents.sort((a, b) => weightOf(b) - weightOf(a));
  const ended = await listIncidents(db, {
    state: 'ended',
    at: period.to,
    from,
    limit: MOST.alerts,
  });
  const silences = [
    ...new Map((await listSilences(db, { from: at })).map((one) => [one.id, one])).values(),
  ].sort((a, b) => a.endsAt - b.endsAt);
  const silenceItems = [];
  for (const silence of silences) silenceItems.push(await silenceItem(silence, open.items, at));
  const causes = [
    ...groupBy(pending, ({ rule, commonCause }) => `${rule} ${commonCause?.title ?? ''}`).values(),
  ];

  return (
    [
      `# Handover at ${utc(iso(at))}`,
      ...(caveats.length > 0
        ? [
            list(
              caveats.map((text) => `- **${md(text)}**`),
              3,
              'stallwatch doctor',
            ),
          ]
        : []),
      `## Open: ${incidents.length > 0 ? `${count(incidents.length, 'incident')}${open.next ? ' or more' : ''}` : 'nothing'}`,
      list(
        incidents.flatMap((alerts) => incidentItem(alerts, assignees, at)),
        MOST.incidents,
        'stallwatch incidents --open',
      ),
      `## Pending: ${pending.length || 'nothing'}`,
      list(
        causes.flatMap((some) => pendingItem(some, at)),
        MOST.pending,
        'stallwatch alerts --pending',
      ),
      `## Silences: ${silences.length || 'none'}`,
      list(silenceItems, MOST.silences, 'stallwatch silence --list'),
      `Ended in the last ${formatDuration(Math.max(0, at - from))}: ${
        md(
          listOf(
            ended.items.map(({ title }) => truncate(title, 60)),
            3,
          ),
        ) || 'nothing'
      }`,
    ]
      .filter(Boolean)
      .join('\n\n') + '\n'
  );
}

function list(items: string[], most: number, command: string): string {
  const rest = items.length > most ? [`- And ${items.length - most} more: \`${command}\``] : [];
  return [...items.slice(0, most), ...rest].join('\n');
}

/** For each alert that is acknowledged or silenced, words for who has it and why. */
async function assigneesOf(
  db: Database,
  alerts: Alert[],
  at: number,
): Promise<Map<string, string>> {
  return new Map(
    Object.entries(await hushesOf(db, alerts, at)).map(([id, { ack, silencedUntil }]) => {
      const words = [
        ack && `${ack.author} has it${ack.comment ? `: ${truncate(ack.comment, 80)}` : ''}`,
        silencedUntil && `silenced until ${utc(silencedUntil)}`,
      ];
      return [id, words.filter(Boolean).join('; ')];
    }),
  );
}

function incidentItem(alerts: Alert[], assignees: Map<string, string>, at: number): string[] {
  return alerts.slice(0, 1).map((first) => {
    const what =
      alerts.length > 1
        ? `${titleOf(first)}: ${sizeOf(alerts)}`
        : `${first.rule} on ${first.subject.name}`;
    const age = formatDuration(Math.max(0, at - Date.parse(first.since ?? first.openedAt)));
    const who = unique(alerts.map(({ id }) => assignees.get(id) ?? 'nobody has it'))
      .slice(0, 2)
      .join('; ');
    return `- **${worstSeverity(alerts)}** ${first.incident.slice(0, 8)} ${md(truncate(what, 90))}, for ${age} (${md(who)})\n  ${md(truncate(first.cause ?? first.summary, 110))}`;
  });
}

function pendingItem(some: Pending[], at: number): string[] {
  return some.slice(0, 1).map(({ rule, dueAt, cause, summary }) => {
    const left = Date.parse(dueAt) - at;
    const names = listOf(
      some.map(({ subject }) => subject.name),
      3,
    );
    return `- ${rule} on ${md(truncate(names, 60))}, ${left > 0 ? `due in ${formatDuration(left)}` : 'overdue'}: ${md(truncate(cause ?? summary, 70))}`;
  });
}

async function silenceItem(silence: SiteSilence, open: Alert[], at: number): Promise<string> {
  const { id, match, alerts, startsAt, endsAt, author, comment } = silence;
  const what = match ? describeMatch(match) : `alert ${alerts[0]?.slice(0, 8) ?? ''}`;
  const held = (await filterPaced(open, (alert) => appliesTo(silence, alert))).length;
  const when = `${startsAt > at ? `starts in ${formatDuration(startsAt - at)} and ` : ''}ends in ${formatDuration(endsAt - at)}`;
  return `- ${id} ${md(truncate(what, 50))} ${when}${held > 0 ? `, and holds back ${count(held, 'alert')}` : ''} (${md(truncate(comment ? `${author}: ${comment}` : author, 60))})`;
}
