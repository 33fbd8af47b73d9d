import { alertSchema, chunks, type Alert } from '@stallwatch/core';
import { z } from 'zod';
import type { Database } from '../database.ts';
import { IDS_PER_QUERY, selectMany } from './paging.ts';

const time = z.iso.datetime();

const wholeTroubleSchema = z.object({
  alert: z.string(),
  incident: z.string(),
  since: time,
  openedAt: time,
  resolvedAt: time.nullable(),
  endedAt: time.nullable(),
  endReason: alertSchema.shape.endReason.catch(null),
});
/** A row of the view `troubles`: an alert, with the times of all that it superseded or was superseded by. */
export type WholeTrouble = z.infer<typeof wholeTroubleSchema>;

/** By alert id, for these alerts and for the others of the same troubles. */
export async function wholeTroublesOf(
  db: Database,
  alerts: Alert[],
): Promise<Map<string, WholeTrouble>> {
  const found = new Map<string, WholeTrouble>();
  for (const some of chunks(alerts, IDS_PER_QUERY)) {
    const rows = await selectMany(
      db,
      wholeTroubleSchema,
      `SELECT alert, incident, since, opened_at AS openedAt, resolved_at AS resolvedAt, ended_at AS endedAt, end_reason AS endReason
      FROM troubles QUALIFY max(alert IN {ids:Array(String)}) OVER (PARTITION BY site, last_alert)`,
      { ids: some.map(({ id }) => id) },
    );
    for (const row of rows) found.set(row.alert, row);
  }
  return found;
}
