import type { IncidentMark } from '@stallwatch/core';
import { listIncidents, type Database, type Incident } from '@stallwatch/store';
import { notYetOpen } from './alerts.ts';
import { resolveAlert } from '../names/resolve.ts';

/** The incident with this id, or that the alert with this id is in, as it was `at` or is now. */
export async function resolveIncident(db: Database, id: string, at?: number): Promise<Incident> {
  const find = async (start: string): Promise<Incident[]> =>
    (await listIncidents(db, { ownId: start, at, state: 'all', limit: 2 })).items;
  // Its first alert may have expired.
  const [own, other] = await find(id);
  if (own && !other) return own;
  const alert = await resolveAlert(db, id);
  const [incident] = await find(alert.incident);
  if (!incident) throw notYetOpen(alert);
  return incident;
}

export const markOf = ({ id, severity }: Incident): IncidentMark => ({ id, severity });
