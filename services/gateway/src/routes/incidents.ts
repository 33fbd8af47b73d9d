import { resolveIncident } from '@stallwatch/review';
import {
  incidentFilterSchema,
  incidentSchema,
  listIncidents,
  pageSchema,
  pagingSchema,
} from '@stallwatch/store';
import { z } from 'zod';
import { periodKeys, route, timeSchema } from '../route.ts';
import { requireRule } from '../spelling.ts';

export const incidents = route({
  method: 'GET',
  path: '/v1/incidents',
  summary: 'Incidents, newest first. Each is the alerts that have one cause',
  access: 'read',
  input: z.strictObject({
    at: timeSchema.optional(),
    ...periodKeys,
    ...incidentFilterSchema.shape,
    ...pagingSchema.shape,
  }),
  output: pageSchema(incidentSchema),
  async handle(query, { db }) {
    const page = await listIncidents(db, query);
    if (page.items.length === 0) requireRule(query.rule);
    return page;
  },
});

export const incident = route({
  method: 'GET',
  path: '/v1/incidents/:id',
  summary: 'One incident, by its own id or that of any of its alerts',
  access: 'read',
  input: z.strictObject({ id: z.string().min(1), at: timeSchema.optional() }),
  output: z.object({ incident: incidentSchema }),
  handle: async ({ id, at }, { db }) => ({ incident: await resolveIncident(db, id, at) }),
});
