import {
  compareText,
  count,
  endingOf,
  formatDuration,
  groupBy,
  iso,
  isWorse,
  listOf,
  MINUTE,
  ownRunbookOf,
  sizeOf,
  sumBy,
  titleOf,
  unique,
  UserError,
  type Alert,
} from '@stallwatch/core';
import {
  episodesOf,
  historySpan,
  listAlerts,
  wholeTroublesOf,
  type Database,
  type Episode,
  type Period,
  type WholeTrouble,
} from '@stallwatch/store';
import { notYetOpen } from '../alerts/alerts.ts';
import { alertEntries, type TimelineEntry } from '../timeline/entries.ts';
import { codeBlock, md, table, utc } from './markdown.ts';
import { resolveAlert, resolveIds } from '../names/resolve.ts';
import type { Interval } from '../timeline/spans.ts';
import { readTimelines } from '../timeline/subjects.ts';
import type { Timeline } from '../timeline/schema.ts';
import { isCollective, withMembers } from '../timeline/timeline.ts';

export const MAX_REPORTED_ALERTS = 2000;
/** How many alerts are told in detail. */
const MAX_DETAILED = 25;
/** How many alerts of one incident are told in detail. */
const EXAMPLES = 3;
const MAX_ENTRIES = 500;
const LEAD_IN = 30 * MINUTE;
const LEAD_OUT = 5 * MINUTE;

const between = (from: string, to: string): string =>
  formatDuration(Date.parse(to) - Date.parse(from));

const began = (alert: Alert): string => alert.since ?? alert.openedAt;

/** A post-mortem's raw material, as Markdown, on one alert, one incident or all of a period. */
export async function writeReport(
  db: Database,
  { alert: id, from, to: until }: Period & { alert?: string },
): Promise<string> {
  const to = until ?? Date.parse((await historySpan(db)).to ?? iso(Date.now()));
  if (from !== undefined && from > to) {
    const what = until === undefined ? 'history' : 'period';
    throw new UserError(`The ${what} ends at ${utc(iso(to))}. Start before that.`);
  }
  if (id) {
    const alert = await resolveAlert(db, id);
    if (Date.parse(alert.openedAt) > to) throw notYetOpen(alert);
    const members = await listAlerts(db, {
      state: 'all',
      incident: alert.id,
      at: to,
      limit: MAX_REPORTED_ALERTS,
    });
    if (members.items.length < 2)
      return reportOn(db, await withWholeTroubles(db, [alert]), {
        title: `Incident: ${alert.rule} on ${alert.subject.name}`,
        from,
        to,
      });
    const title = `Incident: ${titleOf(alert)}${members.next ? `, in its last ${MAX_REPORTED_ALERTS} alerts` : ''}`;
    return reportOn(db, await withWholeTroubles(db, members.items), { title, from, to });
  }
  const { items, next } = await listAlerts(db, {
    state: 'all',
    from,
    at: to,
    limit: MAX_REPORTED_ALERTS,
  });
  if (next)
    throw new UserError(
      `More than ${MAX_REPORTED_ALERTS} alerts were open in that period. Choose a shorter one.`,
    );
  const title = `Incidents from ${utc(iso(from ?? 0))} to ${utc(iso(to))}`;
  return reportOn(db, items, { title, from, to });
}

/** These alerts, with those that they superseded and those that superseded them. */
async function withWholeTroubles(db: Database, alerts: Alert[]): Promise<Alert[]> {
  const known = new Set(alerts.map(({ id }) => id));
  const ids = [...(await wholeTroublesOf(db, alerts)).keys()]
    .filter((id) => !known.has(id))
    .slice(0, MAX_REPORTED_ALERTS);
  if (ids.length === 0) return alerts;
  return [...alerts, ...(await listAlerts(db, { state: 'all', ids, limit: ids.length })).items];
}

/** Leaves out everything that happened after `to`. */
async function reportOn(
  db: Database,
  alerts: Alert[],
  { title, from, to }: { title: string; from?: number; to: number },
): Promise<string> {
  const heading = `# ${md(title)}`;
  const episodes = await episodesOf(db, alerts, to);
  if (episodes.length === 0) return `${heading}\n\nNo alert was open in this period.\n`;
  const ordered = episodes.map(({ latest }) => latest);
  const incidents = [...groupBy(episodes, ({ latest }) => latest.incident).values()];
  const examples = new Set(incidents.flatMap((some) => some.slice(0, EXAMPLES)));
  const detailed = episodes.filter((episode) => examples.has(episode)).slice(0, MAX_DETAILED);
  const shared = incidents
    .filter((some) => some.length > 1)
    .map((some) => some.map(({ latest }) => latest));
  const timelines = await timelinesAround(
    db,
    detailed.map(({ latest }) => latest),
    { from, to },
  );

  const affected = unique(ordered.flatMap((alert) => alert.affected));
  const open = ordered.filter(({ resolvedAt }) => !resolvedAt).length;
  const troubles = await wholeTroublesOf(db, ordered);
  const causes = unique(ordered.map((alert) => (troubles.get(alert.id) ?? alert).incident));
  const overview = ordered.map((alert) => [
    alert.id.slice(0, 8),
    alert.rule,
    md(alert.subject.name),
    ...timesOf(troubles.get(alert.id), to, alert.rolledBack),
  ]);
  const entries = [
    ...[...timelines.values()].flatMap((one) => [...one.earlier, ...one.entries, ...one.workloads]),
    ...episodes.flatMap(alertEntries),
  ];
  return (
    [
      heading,
      `${count(ordered.length, 'alert')}${shared.length > 0 ? ` in ${count(causes.length, 'incident')}` : ''}, ${open || 'none'} still open at ${utc(iso(to))}.`,
      ...shared.flatMap(commonCauseOf),
      ...(shared.length > 0 ? ['## Alerts'] : []),
      table(
        ['Alert', 'Rule', 'Subject', 'Trouble began', 'Time to detect', 'Time to recover'],
        overview,
      ),
      'Both times count from when the trouble began, which is before its alert opened.',
      ...(ordered.some(({ supersededBy }) => supersededBy)
        ? ['An alert that was superseded shares its times with the one that took over.']
        : []),
      '## What was affected',
      affected.length > 0 ? md(listOf(affected, 200)) : 'Nothing beyond the subjects above.',
      ...detailed.flatMap((episode) => details(episode, timelines.get(episode.latest), iso(to))),
      ...(ordered.length > detailed.length
        ? [
            `Only ${detailed.length} of the alerts are told in detail. Run \`stallwatch report ALERT\` for another.`,
          ]
        : []),
      '## Timeline',
      timelineTable(entries),
    ].join('\n\n') + '\n'
  );
}

/** An alert whose subject's history has expired has none. */
async function timelinesAround(
  db: Database,
  alerts: Alert[],
  { from, to }: { from?: number; to: number },
): Promise<Map<Alert, Timeline>> {
  const timelines = new Map<Alert, Timeline>();
  for (const [site, some] of groupBy(alerts, (alert) => alert.site)) {
    const subjects = await resolveIds(
      db,
      site,
      some.map(({ subject }) => subject.id),
    );
    const all = some.flatMap((alert, index) => {
      const [named, start] = [subjects[index], Date.parse(began(alert))];
      const ended =
        from === undefined && alert.resolvedAt ? Date.parse(alert.resolvedAt) : Infinity;
      const period = {
        from: Math.min(from ?? start - LEAD_IN, start),
        to: Math.min(to, ended + LEAD_OUT),
      };
      return named ? { alert, named, ...period } : [];
    });
    if (all.length === 0) continue;
    const timelineOf = await readTimelines(db, site, all);
    for (const asked of all) {
      const [{ alert, named }, own] = [asked, await timelineOf(asked)];
      timelines.set(alert, isCollective(named) ? await withMembers(db, named, own) : own);
    }
  }
  return timelines;
}

/** When it began, and its times to detect and to recover, as they were known at `to`. */
function timesOf(trouble: WholeTrouble | undefined, to: number, rolledBack = false): string[] {
  if (!trouble) return ['', '', ''];
  const { since, openedAt, resolvedAt, endedAt, endReason } = trouble;
  const start = [utc(since), between(since, openedAt)];
  if (!resolvedAt || !endedAt || Date.parse(resolvedAt) > to) return [...start, 'still open'];
  const took = between(since, endedAt);
  const ending = endingOf({ endReason, rolledBack }) ?? 'ended';
  return [...start, ending === 'recovered' ? took : `${ending} after ${took}`];
}

/** One incident of several alerts, given oldest first. */
function commonCauseOf(alerts: Alert[]): string[] {
  const [first] = alerts;
  if (!first) return [];
  const ends = alerts.map(({ resolvedAt }) => resolvedAt ?? '').sort();
  const outcome = ends[0] ? `ended at ${utc(ends.at(-1) ?? '')}` : 'has not ended';
  return [
    `## ${md(titleOf(first))}: ${md(sizeOf(alerts))}`,
    `Incident ${first.incident.slice(0, 8)} opened at ${utc(first.openedAt)}, and ${outcome}.`,
    ...codeBlock(first.commonCause?.remedy),
  ];
}

/** The alert as it opened, which is what people were told. */
function details(
  { opened: alert, latest }: Episode,
  timeline: Timeline | undefined,
  end: string,
): string[] {
  const episode = { from: began(latest), to: latest.wellSince ?? latest.resolvedAt ?? end };
  const overlap = ({ from, to }: Interval): number =>
    Math.max(
      0,
      Math.min(Date.parse(to ?? end), Date.parse(episode.to)) -
        Math.max(Date.parse(from), Date.parse(episode.from)),
    );
  const disagreed = sumBy(timeline?.disagreements ?? [], overlap);
  return [
    `## ${alert.rule} on ${md(alert.subject.name)}`,
    md(alert.summary),
    [
      `- **Severity:** ${alert.severity}${isWorse(latest.severity, alert.severity) ? ', and later critical' : ''}`,
      `- **Cause:** ${md(alert.cause ?? 'not known')}`,
      ...(latest.cause && !alert.cause?.includes(latest.cause)
        ? [`- **Cause, as last given:** ${md(latest.cause)}`]
        : []),
      ...(latest.rolledBack
        ? [
            `- **Outcome:** it was rolled back. The ${md(latest.subject.kind)} works, and the change did not ship`,
          ]
        : []),
      ...[ownRunbookOf(alert) ?? []].flat().map((url) => `- **Runbook:** <${url}>`),
      `- **Witnesses disagreed:** ${disagreed > 0 ? `for ${formatDuration(disagreed)}` : 'no'}`,
    ].join('\n'),
    table(
      ['Witness', 'Record', 'Said when it opened', 'Since'],
      alert.evidence.map(({ source, name, status, message, since }) => [
        md(source),
        md(name),
        md(message ? `${status}: ${message}` : status),
        since ? utc(since) : '',
      ]),
    ),
    ...codeBlock(alert.suggestion),
  ];
}

function timelineTable(entries: TimelineEntry[]): string {
  const distinct = [
    ...new Map(entries.map((entry) => [JSON.stringify(entry), entry])).values(),
  ].sort((a, b) => compareText(a.at, b.at));
  const rows = distinct
    .slice(0, MAX_ENTRIES)
    .map(({ at, source, name, text }) => [utc(at), md(source), md(name), md(text)]);
  const rest = distinct.length - rows.length;
  return (
    table(['Time', 'Who', 'About', 'What'], rows) +
    (rest > 0 ? `\n\n${rest} later entries are left out. Narrow the period to see them.` : '')
  );
}
