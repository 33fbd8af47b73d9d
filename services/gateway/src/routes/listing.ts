import { pagingSchema, placeSchema, tallySchema } from '@stallwatch/store';
import { z } from 'zod';
import { timeSchema } from '../route.ts';

/** What the lists of alerts, of incidents and of the fleet all take. */
export const listingKeys = {
  at: timeSchema.optional(),
  unclaimed: z
    .stringbool()
    .optional()
    .describe('Only those with an open alert that is neither acknowledged nor silenced'),
  ...pagingSchema.shape,
  ...placeSchema.shape,
  orderAt: timeSchema
    .optional()
    .describe('Take the members and their order from this time, and their state from now or `at`'),
};

export const listedKeys = {
  ...tallySchema.shape,
  listed: z.int().describe('How many the pages hold: the `total` as it was at `orderAt`'),
  orderAt: z.iso.datetime().nullable().describe('Pass it on, so that later pages keep this order'),
};
