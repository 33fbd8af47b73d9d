import { findTimeline, timelineSchema } from '@stallwatch/review';
import {
  durationRowSchema,
  fleetFilterSchema,
  fleetSchema,
  groupingSchema,
  historySpan,
  historySpanSchema,
  lastPolls,
  listFleet,
  listStatus,
  pageSchema,
  pagingSchema,
  pollSummarySchema,
  recordSchema,
  stageDurations,
  statusFilterSchema,
} from '@stallwatch/store';
import { z } from 'zod';
import { periodKeys, route, timeSchema } from '../route.ts';

const at = timeSchema.optional();

export const status = route({
  method: 'GET',
  path: '/v1/status',
  summary: "Every witness's records, now or at a past instant",
  access: 'read',
  input: z.strictObject({ at, ...statusFilterSchema.shape, ...pagingSchema.shape }),
  output: pageSchema(recordSchema),
  handle: (query, { db }) => listStatus(db, query),
});

export const fleet = route({
  method: 'GET',
  path: '/v1/fleet',
  summary: 'Machines, units or jobs with their witnesses together, worst first',
  access: 'read',
  input: z.strictObject({
    at,
    ...fleetFilterSchema.shape,
    ...pagingSchema.shape,
    limit: z.coerce.number().int().min(1).max(500).default(100),
  }),
  output: fleetSchema,
  handle: (query, { db }) => listFleet(db, query),
});

export const sources = route({
  method: 'GET',
  path: '/v1/sources',
  summary: 'The health of each source, and how far the history goes',
  access: 'read',
  input: z.strictObject({ at }),
  output: z.object({
    now: z.iso.datetime().describe("The gateway's clock"),
    history: historySpanSchema,
    items: z.array(recordSchema.extend({ polls: pollSummarySchema.nullable() })),
  }),
  async handle(query, { db }) {
    const { items } = await listStatus(db, { ...query, kind: 'source', limit: 10_000 });
    const polls = await lastPolls(db, query.at ?? Date.now());
    return {
      now: new Date().toISOString(),
      history: await historySpan(db),
      items: items.map((item) => ({
        ...item,
        polls:
          polls.find(({ site, source }) => site === item.site && source === item.source) ?? null,
      })),
    };
  },
});

export const timeline = route({
  method: 'GET',
  path: '/v1/timeline',
  summary:
    'The merged history of one machine, unit or job, or with no name of everything. An ambiguous name gives 409 and `candidates`',
  access: 'read',
  input: z.strictObject({ name: z.string().min(1).max(1000).optional(), ...periodKeys }),
  output: timelineSchema,
  handle: (query, { db }) => findTimeline(db, query),
});

export const durations = route({
  method: 'GET',
  path: '/v1/durations',
  summary: 'How long each provisioning stage usually takes',
  access: 'read',
  input: z.strictObject({ by: groupingSchema.default('source'), ...periodKeys }),
  output: z.object({ items: z.array(durationRowSchema) }),
  handle: async (query, { db }) => ({ items: await stageDurations(db, query) }),
});
