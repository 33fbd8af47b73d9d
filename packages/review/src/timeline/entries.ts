import {
  compareText,
  appliesTo,
  describeMatch,
  endingOf,
  formatDuration,
  groupBy,
  iso,
  shortId,
  unique,
  type Alert,
} from '@stallwatch/core';
import type { Activity, Episode, Gap, HistoryRow, SiteSilence } from '@stallwatch/store';
import { findPaced } from '@stallwatch/runtime/pace';
import { z } from 'zod';
import { overlaps, type Outage } from './spans.ts';

export const timelineEntrySchema = z.object({
  at: z.iso.datetime(),
  type: z.enum(['status', 'source', 'alert', 'delivery', 'ack', 'silence']),
  source: z.string().describe('The witness, rule, receiver or author'),
  name: z.string(),
  text: z.string(),
  alert: z.string().nullable(),
});
export type TimelineEntry = z.infer<typeof timelineEntrySchema>;

const withDetail = (status: string, message: string): string =>
  message && message !== status ? `${status}: ${message}` : status;

/** Replicas of one name take each other's place, and only their nodes tell them apart. */
const statusOf = ({ id, subject, role, status, host }: HistoryRow): string =>
  role === 'replica' && id !== subject && host ? `${status} on ${host}` : status;

export function statusEntries(points: HistoryRow[]): TimelineEntry[] {
  const ages = new Map(unique(points.map(({ id }) => id)).map((id, index) => [id, index]));
  const ageOf = ({ id }: HistoryRow): number => ages.get(id) ?? 0;
  const namesakes = groupBy(points, ({ source, name }) => `${source} ${name}`);
  const shared = new Set(
    [...namesakes.values()].filter((rows) => rows.some(({ id }) => id !== rows[0]?.id)).flat(),
  );
  // Within one poll, older records come first, so that a removal precedes its replacement.
  return points
    .toSorted((a, b) => compareText(a.at, b.at) || ageOf(a) - ageOf(b))
    .map((row) => ({
      at: row.at,
      type: 'status',
      source: row.source,
      name: shared.has(row) ? `${row.name} (${shortId(row.id)})` : row.name,
      text: row.change === 'removed' ? 'no longer listed' : withDetail(statusOf(row), row.message),
      alert: null,
    }));
}

export function outageEntries(outages: Outage[]): TimelineEntry[] {
  const starts = new Set(outages.map(({ source, from }) => `${source} ${from}`));
  return outages.flatMap(({ source, from, to, status, message }) => {
    const entry = { type: 'source', source, name: source, alert: null } as const;
    const hasEnded = to !== null && !starts.has(`${source} ${to}`);
    return [
      { ...entry, at: from, text: `source ${withDetail(status, message)}` },
      ...(hasEnded ? [{ ...entry, at: to, text: 'source can be read again' }] : []),
    ];
  });
}

export function gapEntry({ source, from, to }: Gap, end: string): TimelineEntry {
  const lasted = formatDuration(Date.parse(to ?? end) - Date.parse(from));
  const text = `not polled for the next ${lasted}, so what happened then is not known`;
  return { at: from, type: 'source', source, name: source, text, alert: null };
}

export function alertEntries({ opened: first, latest }: Episode): TimelineEntry[] {
  const { id, rule, subject, openedAt, resolvedAt } = latest;
  const entry = { type: 'alert', source: rule, name: subject.name, alert: id } as const;
  const opened = {
    ...entry,
    at: openedAt,
    text: `${first.severity} alert ${id.slice(0, 8)} opened: ${first.summary}`,
  };
  if (!resolvedAt) return [opened];
  const openFor = formatDuration(Date.parse(resolvedAt) - Date.parse(openedAt));
  return [
    opened,
    {
      ...entry,
      at: resolvedAt,
      text: `alert ${id.slice(0, 8)} ${endingOf(latest) ?? 'ended'} after ${openFor}`,
    },
  ];
}

export function activityEntry({ at, alert, type, actor, detail }: Activity): TimelineEntry {
  const text = {
    acknowledged: withDetail('acknowledged', detail),
    unacknowledged: 'undid the acknowledgement',
    delivered: `notified (${detail})`,
    refused: `refused a notification (${detail})`,
  }[type];
  return {
    at,
    type: type === 'acknowledged' || type === 'unacknowledged' ? 'ack' : 'delivery',
    source: actor,
    name: alert.slice(0, 8),
    text,
    alert,
  };
}

/** The start and the end of each silence that covered any of `alerts`. */
export async function silenceEntries(
  silences: SiteSilence[],
  alerts: Alert[],
): Promise<TimelineEntry[]> {
  const entries = [];
  for (const silence of silences) {
    const period = { from: iso(silence.startsAt), to: iso(silence.endsAt) };
    const alert = await findPaced(
      alerts,
      (one) =>
        overlaps({ from: one.openedAt, to: one.resolvedAt }, period) && appliesTo(silence, one),
    );
    if (alert) entries.push(...startAndEndOf(silence, alert));
  }
  return entries;
}

function startAndEndOf(silence: SiteSilence, alert: Alert): TimelineEntry[] {
  const { startsAt, endsAt, author, comment, match, endedBy } = silence;
  const entry = {
    type: 'silence',
    source: author,
    name: match ? describeMatch(match) : alert.id.slice(0, 8),
    alert: alert.id,
  } as const;
  return [
    {
      ...entry,
      at: iso(startsAt),
      text: withDetail(`silenced for ${formatDuration(endsAt - startsAt)}`, comment),
    },
    // `endedBy` is unset if the silence simply expired, or was stored by release 0.1.
    { ...entry, source: endedBy ?? '', at: iso(endsAt), text: 'silence ended' },
  ];
}
