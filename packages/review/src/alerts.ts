import { iso, isWorse, silences, UserError, type Alert } from '@stallwatch/core';
import {
  activityOf,
  listAlerts,
  listSilences,
  type Activity,
  type Database,
} from '@stallwatch/store';
import { z } from 'zod';
import { utc } from './markdown.ts';
import { resolveAlert } from './resolve.ts';

export const suppressionSchema = z.object({
  acknowledgedBy: z.string().nullable(),
  silencedUntil: z.iso.datetime().nullable(),
});
export type Suppression = z.infer<typeof suppressionSchema>;

/** Who has acknowledged each open alert, and how long it is silenced. Others are left out. */
export async function suppressionsOf(
  db: Database,
  alerts: Alert[],
  at: number,
): Promise<Record<string, Suppression>> {
  const open = alerts.filter(({ resolvedAt }) => !resolvedAt);
  const acks = (await activityOf(db, open)).filter(
    (one) => one.type === 'acknowledged' && Date.parse(one.at) <= at,
  );
  const active = await listSilences(db, { from: at, to: at });
  const suppressions = open.flatMap((alert) => {
    const ends = active
      .filter((one) => one.site === alert.site && silences(one, alert, at))
      .map(({ endsAt }) => endsAt);
    const acknowledgedBy =
      acks.findLast((ack) => ack.alert === alert.id && !isWorse(alert.severity, ack.severity))
        ?.actor ?? null;
    const silencedUntil = ends.length > 0 ? iso(Math.max(...ends)) : null;
    return (acknowledgedBy ?? silencedUntil)
      ? [[alert.id, { acknowledgedBy, silencedUntil }] as const]
      : [];
  });
  return Object.fromEntries(suppressions);
}

export const notYetOpen = ({ openedAt }: Alert): UserError =>
  new UserError(`This alert opened only at ${utc(openedAt)}. Choose a later time.`, {
    code: 'NOT_FOUND',
  });

/** One alert as it was `at`, or is now, with what had been done about it by then. */
export async function alertAt(
  db: Database,
  id: string,
  at?: number,
): Promise<{ alert: Alert; suppression: Suppression | null; activity: Activity[] }> {
  const latest = await resolveAlert(db, id);
  const [then] =
    at === undefined
      ? [latest]
      : (await listAlerts(db, { id: latest.id, at, state: 'all', limit: 1 })).items;
  if (!then) throw notYetOpen(latest);
  const activity = (await activityOf(db, [then])).filter(
    (one) => Date.parse(one.at) <= (at ?? Infinity),
  );
  return {
    alert: then,
    suppression: (await suppressionsOf(db, [then], at ?? Date.now()))[then.id] ?? null,
    activity,
  };
}
