import { UserError, type Alert } from '@stallwatch/core';
import { activityOf, listAlerts, type Activity, type Database } from '@stallwatch/store';
import { hushesOf, type Hush } from './hushes.ts';
import { utc } from '../report/markdown.ts';
import { resolveAlert } from '../names/resolve.ts';

export const notYetOpen = ({ openedAt }: Alert): UserError =>
  new UserError(`This alert opened only at ${utc(openedAt)}. Choose a later time.`, {
    code: 'NOT_FOUND',
  });

/** One alert as it was `at`, or is now, with what had been done about it by then. */
export async function alertAt(
  db: Database,
  id: string,
  at?: number,
): Promise<{ alert: Alert; hush: Hush | null; activity: Activity[] }> {
  const latest = await resolveAlert(db, id);
  const [then] =
    at === undefined
      ? [latest]
      : (await listAlerts(db, { ownId: latest.id, at, state: 'all', limit: 1 })).items;
  if (!then) throw notYetOpen(latest);
  const activity = (await activityOf(db, [then])).filter(
    (one) => Date.parse(one.at) <= (at ?? Infinity),
  );
  return {
    alert: then,
    hush: (await hushesOf(db, [then], at ?? Date.now()))[then.id] ?? null,
    activity,
  };
}
