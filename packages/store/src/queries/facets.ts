import { z } from 'zod';
import { select, timeParam, type Database } from '../database.ts';
import type { Period } from './alerts.ts';
import { sortedNaturally } from './paging.ts';
import { statusAt } from './status.ts';

const MAX_VALUES = 2000;
const SLOTS = 300;

const values = z.array(z.string());
export const facetsSchema = z.object({
  scope: values,
  source: values,
  zone: values,
  rule: values,
  kind: values.describe(
    'Of the workloads, components and attachments, and of the replicas that have alerts of their own',
  ),
});

/** What there is to filter by: the values in the records `at` a time or now, and in any alert. */
export async function listFacets(
  db: Database,
  at: number | undefined,
): Promise<z.infer<typeof facetsSchema>> {
  const { table, params } = statusAt(at);
  const columns = Object.keys(facetsSchema.shape).map(
    (name) =>
      `${sortedNaturally(`groupUniqArrayIf(${MAX_VALUES})(one.${name}, one.${name} != '')`)} AS ${name}`,
  );
  const [facets] = await select(
    db,
    facetsSchema,
    `SELECT ${columns.join(', ')} FROM (
      SELECT DISTINCT scope, source, zone, '' AS rule, if(role IN ('workload', 'replica', 'component', 'attachment') AND id = subject, kind, '') AS kind FROM ${table}
      UNION ALL SELECT DISTINCT scope, source, zone, rule, '' FROM stored_alerts LEFT ARRAY JOIN zones AS zone) AS one`,
    params,
  );
  return facets ?? { scope: [], source: [], zone: [], rule: [], kind: [] };
}

export const openingSchema = z.object({ at: z.iso.datetime(), alerts: z.int(), critical: z.int() });

/** When alerts opened in a period, gathered into a few hundred slots. */
export const listOpenings = (
  db: Database,
  period: Required<Period>,
): Promise<z.infer<typeof openingSchema>[]> =>
  select(
    db,
    openingSchema,
    `SELECT min(opened_at) AS at, uniqExact(id) AS alerts, uniqExactIf(id, severity = 'critical') AS critical FROM stored_alerts
    WHERE opened_at BETWEEN ${timeParam('from')} AND ${timeParam('to')}
    GROUP BY intDiv(toUnixTimestamp64Milli(opened_at), {slot:UInt64}) ORDER BY at`,
    { ...period, slot: Math.max(1, Math.ceil((period.to - period.from) / SLOTS)) },
  );
