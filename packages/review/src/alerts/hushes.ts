import {
  compareText,
  groupBy,
  iso,
  maxBy,
  holdsBack,
  SilenceIndex,
  unique,
  type Alert,
} from '@stallwatch/core';
import { acksAt, alertsTouchedBy, listSilences, type Database } from '@stallwatch/store';
import { flatMapPaced } from '@stallwatch/runtime/pace';
import { z } from 'zod';

const ackSchema = z.object({
  author: z.string(),
  comment: z.string(),
  at: z.iso.datetime(),
  formerAuthor: z.string().nullable().describe('Who had it before'),
});
export type Ack = z.infer<typeof ackSchema>;

/** A hush is an alert's ack and its silences together: all that keeps it from paging anybody further. */
export const hushSchema = z.object({
  acknowledgedBy: z.string().nullable(),
  silencedUntil: z.iso.datetime().nullable(),
  ack: ackSchema.nullable(),
  silences: z.array(z.string()).describe('The ids of those that cover it'),
});
export type Hush = z.infer<typeof hushSchema>;

export const incidentHushSchema = hushSchema.extend({
  unclaimed: z.int().describe('How many of its open alerts are neither acknowledged nor silenced'),
  unacknowledged: z.int(),
});
export type IncidentHush = z.infer<typeof incidentHushSchema>;

/** Who has acknowledged each open alert, and how long it is silenced. Others are left out. */
export async function hushesOf(
  db: Database,
  alerts: Alert[],
  at: number,
): Promise<Record<string, Hush>> {
  const open = alerts.filter(({ resolvedAt }) => !resolvedAt);
  if (open.length === 0) return {};
  const acks = await acksAt(db, open, at);
  const active = new SilenceIndex(await listSilences(db, { from: at, to: at }));
  const hushes = await flatMapPaced(open, (alert) => {
    const covering = active
      .covering(alert)
      .filter((one) => one.site === alert.site && holdsBack(one, alert, at))
      .sort((a, b) => a.startsAt - b.startsAt || compareText(a.id, b.id));
    const held = acks.of(alert);
    const ack = held
      ? {
          author: held.author,
          comment: held.comment,
          at: iso(held.at),
          formerAuthor: held.formerAuthor ?? null,
        }
      : null;
    if (!ack && covering.length === 0) return [];
    const hush = {
      acknowledgedBy: ack?.author ?? null,
      silencedUntil:
        covering.length > 0 ? iso(Math.max(...covering.map(({ endsAt }) => endsAt))) : null,
      ack,
      silences: covering.map(({ id }) => id),
    };
    return [[alert.id, hush] as const];
  });
  return Object.fromEntries(hushes);
}

/** The ids of the open alerts that somebody has acknowledged or silenced, and each incident that has any. */
export async function hushesAt(
  db: Database,
  at: number | undefined,
  incident?: string,
): Promise<{ hushed: string[]; incidents: Map<string, IncidentHush> }> {
  const now = at ?? Date.now();
  const open = await alertsTouchedBy(db, await listSilences(db, { from: now, to: now }), {
    at,
    incident,
  });
  const hushes = await hushesOf(db, open, now);
  const incidents = [...groupBy(open, ({ incident }) => incident)].flatMap(([id, alerts]) => {
    const held = alerts.flatMap((alert) => hushes[alert.id] ?? []);
    return held.length > 0 ? [[id, incidentHushOf(held, alerts.length)] as const] : [];
  });
  return { hushed: Object.keys(hushes), incidents: new Map(incidents) };
}

/** An incident is silenced only while all its alerts are. */
function incidentHushOf(held: Hush[], alerts: number): IncidentHush {
  const acks = held.flatMap(({ ack }) => ack ?? []);
  const ack = maxBy(acks, ({ at }) => Date.parse(at)) ?? null;
  const ends = held.flatMap(({ silencedUntil }) => silencedUntil ?? []).sort();
  return {
    acknowledgedBy: ack?.author ?? null,
    silencedUntil: (ends.length === alerts ? ends[0] : undefined) ?? null,
    ack,
    silences: unique(held.flatMap((one) => one.silences)),
    unclaimed: alerts - held.length,
    unacknowledged: alerts - acks.length,
  };
}
