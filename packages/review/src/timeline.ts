import {
  alertSchema,
  BAD_PHASES,
  compareText,
  groupBy,
  iso,
  resourceId,
  unique,
} from '@stallwatch/core';
import {
  activityOf,
  alertsAbout,
  episodesOf,
  historyOf,
  historySpan,
  listSilences,
  recordSchema,
  type Database,
  type Period,
} from '@stallwatch/store';
import { z } from 'zod';
import {
  activityEntry,
  alertEntries,
  outageEntries,
  silenceEntries,
  statusEntries,
  timelineEntrySchema,
  type TimelineEntry,
} from './entries.ts';
import type { NamedSubject } from './resolve.ts';
import {
  disagreements,
  intervalSchema,
  outageSchema,
  overlaps,
  spanSchema,
  spansOf,
  stateChanges,
  type Outage,
} from './spans.ts';

const identitySchema = recordSchema.pick({
  site: true,
  id: true,
  name: true,
  kind: true,
  source: true,
  witness: true,
  scope: true,
});

export const timelineSchema = z.object({
  subject: identitySchema,
  from: z.iso.datetime(),
  to: z.iso.datetime(),
  lanes: z.array(identitySchema.extend({ spans: z.array(spanSchema) })),
  disagreements: z.array(intervalSchema),
  outages: z.array(outageSchema).describe('When a source of these records could not be read'),
  alerts: z.array(alertSchema),
  earlier: z
    .array(timelineEntrySchema)
    .describe('Entries from before the period that still held when it began'),
  entries: z.array(timelineEntrySchema),
});
export type Timeline = z.infer<typeof timelineSchema>;

/** Everything that happened to one subject, across its witnesses. */
export async function timelineOf(
  db: Database,
  named: NamedSubject,
  period: Period,
): Promise<Timeline> {
  const { lead, records } = named;
  const { site } = lead;
  const { from, to } = await periodOf(db, named, period);
  const ids = records.map(({ id }) => id);
  const history = await historyOf(db, { site, ids, to });
  const points = stateChanges(history);
  const window = { from: from === undefined ? (points[0]?.at ?? iso(to)) : iso(from), to: iso(to) };

  const about = await alertsAbout(db, { site, ids, name: lead.name, scope: lead.scope });
  const alerts = about.filter(({ openedAt, resolvedAt }) =>
    overlaps({ from: openedAt, to: resolvedAt }, window),
  );
  const outages = (await outagesOf(db, named, to)).filter((outage) => overlaps(outage, window));
  const silences = await listSilences(db, { from: Date.parse(window.from), to });
  const byRecord = groupBy(points, ({ id }) => id);
  const held = [...byRecord.values()]
    .flatMap((rows) => rows.findLast(({ at }) => at < window.from) ?? [])
    .filter(({ change }) => change !== 'removed');

  const entries = [
    ...statusEntries([...held, ...points.filter(({ at }) => at >= window.from)]),
    ...outages.flatMap((outage) => outageEntries(outage, outages)),
    ...(await episodesOf(db, alerts, to)).flatMap(alertEntries),
    ...(await activityOf(db, alerts)).map(activityEntry),
    ...silences
      .filter((silence) => silence.site === site)
      .flatMap((silence) => silenceEntries(silence, alerts)),
  ].sort((a, b) => compareText(a.at, b.at));
  const isEarlier = ({ at }: TimelineEntry): boolean => at < window.from;
  return {
    subject: identitySchema.parse(lead),
    ...window,
    lanes: records
      .map((record) => ({
        ...identitySchema.parse(record),
        spans: spansOf(byRecord.get(record.id) ?? []).filter((span) => overlaps(span, window)),
      }))
      .filter(({ spans }) => spans.length > 0),
    disagreements: disagreements(history).filter((interval) => overlaps(interval, window)),
    outages,
    alerts,
    earlier: entries.filter((entry) => isEarlier(entry) && entry.type !== 'delivery'),
    entries: entries.filter((entry) => !isEarlier(entry) && entry.at <= window.to),
  };
}

/**
 * By default a machine's timeline covers only its own time on hardware that others have also used.
 */
async function periodOf(
  db: Database,
  { lead, others }: NamedSubject,
  { from, to }: Period,
): Promise<{ from?: number; to: number }> {
  const end = to ?? Date.parse((await historySpan(db)).to ?? iso(0));
  if (others.length === 0 || from !== undefined) return { from, to: end };
  const ids = [lead, ...others].map(({ id }) => id);
  const rows = await historyOf(db, { site: lead.site, ids, to: end });
  const own = rows.filter(({ id }) => id === lead.id);
  const [first, last] = [own[0], own.at(-1)];
  if (!first || !last) return { to: end };
  const next = rows.find(
    ({ id, at, subject }) => id !== lead.id && subject === last.subject && at >= last.at,
  );
  const handedOver = to === undefined && last.change === 'removed' && next;
  return {
    from: Date.parse(first.at),
    to: handedOver ? Math.max(Date.parse(last.at), Date.parse(next.at) - 1) : end,
  };
}

async function outagesOf(
  db: Database,
  { lead, records }: NamedSubject,
  to: number,
): Promise<Outage[]> {
  const ids = unique(
    records.flatMap(({ kind, source }) => (kind === 'source' ? [] : resourceId(source, 'source'))),
  );
  const health = stateChanges(await historyOf(db, { site: lead.site, ids, to }));
  return [...groupBy(health, ({ source }) => source)].flatMap(([source, rows]) =>
    spansOf(rows)
      .filter(({ phase }) => BAD_PHASES.includes(phase))
      .map((span) => ({ source, ...span })),
  );
}
