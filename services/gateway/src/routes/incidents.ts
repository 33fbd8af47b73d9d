import {
  hushesAt,
  incidentHushSchema,
  pageOfIncidents,
  resolveIncident,
  stackOf,
  stackSchema,
} from '@stallwatch/review';
import {
  countAlerts,
  countIncidents,
  incidentFilterSchema,
  incidentSchema,
  pageSchema,
  tallySchema,
} from '@stallwatch/store';
import { z } from 'zod';
import { periodKeys, route, timeSchema } from '../route.ts';
import { requireRule } from '../spelling.ts';
import { listedKeys, listingKeys } from './listing.ts';
import { ADDRESSES } from './addresses.ts';

const at = timeSchema.optional();

export const incidents = route({
  ...ADDRESSES.incidents,
  summary: 'Incidents, newest or worst first. Each is the alerts that have one cause',
  input: z.strictObject({ ...periodKeys, ...incidentFilterSchema.shape, ...listingKeys }),
  output: pageSchema(incidentSchema).extend({
    ...listedKeys,
    hushes: z.record(z.string(), incidentHushSchema),
  }),
  async handle(query, context) {
    const page = await pageOfIncidents(context.db, query);
    if (page.items.length === 0) await requireRule(query.rule, context);
    return page;
  },
});

export const incident = route({
  ...ADDRESSES.incident,
  summary: 'One incident, by its own id or that of any of its alerts',
  input: z.strictObject({ id: z.string().min(1), at }),
  output: z.object({ incident: incidentSchema, hush: incidentHushSchema.nullable() }),
  async handle({ id, at }, { db }) {
    const incident = await resolveIncident(db, id, at);
    return {
      incident,
      hush: (await hushesAt(db, at, incident.id)).incidents.get(incident.id) ?? null,
    };
  },
});

export const stack = route({
  ...ADDRESSES.stack,
  summary: "What an incident's subjects stand on, and what stands on them",
  input: z.strictObject({
    id: z.string().min(1),
    at,
    all: z.stringbool().optional().describe('Up to 2,000 boxes, and not only the worst branches'),
  }),
  output: stackSchema,
  // An incident that has ended is shown as it was, which means folding old events again.
  worker: async ({ id, at }, { db }) =>
    at !== undefined || (await resolveIncident(db, id)).resolvedAt ? 'history' : undefined,
  handle: (query, context) => stackOf(context, query),
});

export const counts = route({
  ...ADDRESSES.counts,
  summary: 'How many incidents and alerts are open',
  input: z.strictObject({ at }),
  output: z.object({ incidents: tallySchema, alerts: tallySchema }),
  handle: async ({ at }, { db }) => ({
    incidents: await countIncidents(db, { state: 'open', at }),
    alerts: await countAlerts(db, { state: 'open', at }),
  }),
});
