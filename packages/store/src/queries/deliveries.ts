import { groupBy, sumBy } from '@stallwatch/core';
import { z } from 'zod';
import { select, type Database } from '../database.ts';
import { activitySchema, IS_ACK } from './activity.ts';

export const deliverySchema = activitySchema.omit({ severity: true }).extend({
  type: z.enum(['delivered', 'refused', 'failing']),
  failingSince: z.iso.datetime().nullable(),
  waiting: z.number().describe('How many alerts a failing receiver has yet to hear of'),
});
export type Delivery = z.infer<typeof deliverySchema>;

/** Each receiver's current failure, or else the outcome of its last notification. */
export async function lastDeliveries(db: Database): Promise<Delivery[]> {
  const failing = await select(
    db,
    deliverySchema,
    `SELECT alert, at, 'failing' AS type, receiver AS actor, error AS detail, since AS failingSince, waiting
    FROM stored_receivers FINAL WHERE failing ORDER BY since`,
  );
  const settled = await select(
    db,
    deliverySchema,
    `SELECT *, NULL AS failingSince, 0 AS waiting FROM (
      SELECT * FROM activity WHERE NOT ${IS_ACK} ORDER BY version DESC LIMIT 1 BY site, actor)
    ORDER BY at DESC`,
  );
  // Each site has a queue of its own for a receiver.
  return [...groupBy([...failing, ...settled], ({ actor }) => actor).values()].flatMap((sites) =>
    sites.slice(0, 1).map((first) => ({ ...first, waiting: sumBy(sites, (one) => one.waiting) })),
  );
}
