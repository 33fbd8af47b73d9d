import type { Alert } from '@stallwatch/core';
import { resolveAlert, resolveIncident } from '@stallwatch/review';
import { listAlerts, type Database, type Incident } from '@stallwatch/store';
import { z } from 'zod';
import { HttpError } from '../httpError.ts';

export const author = z
  .string()
  .trim()
  .min(1)
  .max(200)
  .describe('Who is doing this. A user whom `trustedProxy` names may leave it out');
export const comment = z.string().max(2000).default('').describe('The reason, for others to read');

/**
 * The open alert that `id` names, and its incident. An incident has the id of its first alert, so
 * if that one has ended, the id stands for another of its open alerts.
 */
export async function openAlert(
  db: Database,
  id: string,
  verb: string,
): Promise<{ alert: Alert; incident: Incident }> {
  const incident = await resolveIncident(db, id);
  const firstOpen = async (filter: object): Promise<Alert | undefined> =>
    (await listAlerts(db, { ...filter, state: 'open', limit: 1 })).items[0];
  const member =
    incident.id.startsWith(id) &&
    ((await firstOpen({ ownId: incident.id })) ?? (await firstOpen({ incident: incident.id })));
  if (member) return { alert: member, incident };
  const named = await resolveAlert(db, id);
  if (!named.resolvedAt) return { alert: named, incident };
  throw new HttpError(
    409,
    named.supersededBy
      ? `That alert has given way to ${named.supersededBy}, so ${verb} that one.`
      : `That alert has ended, so there is nothing to ${verb}.`,
  );
}
