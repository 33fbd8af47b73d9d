import { groupBy, iso, isWorse, maxBy, silences, unique, type Alert } from '@stallwatch/core';
import {
  acksOf,
  alertsTouchedBy,
  listSilences,
  type Activity,
  type Database,
} from '@stallwatch/store';
import { flatMapPaced } from '@stallwatch/runtime/pace';
import { z } from 'zod';

const ackSchema = z.object({
  author: z.string(),
  comment: z.string(),
  at: z.iso.datetime(),
  formerAuthor: z.string().nullable().describe('Who had it before'),
});
export type Ack = z.infer<typeof ackSchema>;

export const suppressionSchema = z.object({
  acknowledgedBy: z.string().nullable(),
  silencedUntil: z.iso.datetime().nullable(),
  ack: ackSchema.nullable(),
  silences: z.array(z.string()).describe('The ids of those that cover it'),
});
export type Suppression = z.infer<typeof suppressionSchema>;

export const claimSchema = suppressionSchema.extend({
  unclaimed: z.int().describe('How many of its open alerts are neither acknowledged nor silenced'),
  unacknowledged: z.int(),
});
export type Claim = z.infer<typeof claimSchema>;

function ackOf(alert: Alert, activity: Activity[]): Ack | null {
  const standing = activity
    .slice(activity.findLastIndex(({ type }) => type === 'unacknowledged') + 1)
    .filter(({ severity }) => !isWorse(alert.severity, severity));
  const last = standing.at(-1);
  if (!last) return null;
  const former = standing.findLast(({ actor }) => actor !== last.actor);
  return {
    author: last.actor,
    comment: last.detail,
    at: last.at,
    formerAuthor: former?.actor ?? null,
  };
}

/** Who has acknowledged each open alert, and how long it is silenced. Others are left out. */
export async function suppressionsOf(
  db: Database,
  alerts: Alert[],
  at: number,
): Promise<Record<string, Suppression>> {
  const open = alerts.filter(({ resolvedAt }) => !resolvedAt);
  if (open.length === 0) return {};
  const acks = groupBy(await acksOf(db, open, at), ({ alert }) => alert);
  const active = await listSilences(db, { from: at, to: at });
  const suppressions = await flatMapPaced(open, (alert) => {
    const covering = active.filter((one) => one.site === alert.site && silences(one, alert, at));
    const ack = ackOf(alert, acks.get(alert.id) ?? []);
    if (!ack && covering.length === 0) return [];
    const suppression = {
      acknowledgedBy: ack?.author ?? null,
      silencedUntil:
        covering.length > 0 ? iso(Math.max(...covering.map(({ endsAt }) => endsAt))) : null,
      ack,
      silences: covering.map(({ id }) => id),
    };
    return [[alert.id, suppression] as const];
  });
  return Object.fromEntries(suppressions);
}

/** The ids of the open alerts that somebody has acknowledged or silenced, and each incident that has any. */
export async function claimsAt(
  db: Database,
  at: number | undefined,
  incident?: string,
): Promise<{ claimed: string[]; incidents: Map<string, Claim> }> {
  const now = at ?? Date.now();
  const open = await alertsTouchedBy(db, await listSilences(db, { from: now, to: now }), {
    at,
    incident,
  });
  const suppressions = await suppressionsOf(db, open, now);
  const incidents = [...groupBy(open, ({ incident }) => incident)].flatMap(([id, alerts]) => {
    const held = alerts.flatMap((alert) => suppressions[alert.id] ?? []);
    return held.length > 0 ? [[id, claimOf(held, alerts.length)] as const] : [];
  });
  return { claimed: Object.keys(suppressions), incidents: new Map(incidents) };
}

/** An incident is silenced only while all its alerts are. */
function claimOf(held: Suppression[], alerts: number): Claim {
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
