import { alertSchema } from '@stallwatch/core';
import {
  alertAt,
  backtest as runBacktest,
  backtestSchema,
  suppressionSchema,
  suppressionsOf,
  writeBrief,
  writeReport,
} from '@stallwatch/review';
import {
  activitySchema,
  alertFilterSchema,
  deliverySchema,
  lastDeliveries,
  listAlerts,
  pageSchema,
  pagingSchema,
} from '@stallwatch/store';
import { z } from 'zod';
import { periodKeys, route, timeSchema } from '../route.ts';
import { requireRule } from '../spelling.ts';

export const alerts = route({
  method: 'GET',
  path: '/v1/alerts',
  summary: 'Alerts, newest first',
  access: 'read',
  input: z.strictObject({
    at: timeSchema.optional(),
    ...periodKeys,
    ...alertFilterSchema.shape,
    ...pagingSchema.shape,
  }),
  output: pageSchema(alertSchema).extend({ hushes: z.record(z.string(), suppressionSchema) }),
  async handle(query, { db }) {
    const page = await listAlerts(db, query);
    if (page.items.length === 0) requireRule(query.rule);
    return { ...page, hushes: await suppressionsOf(db, page.items, query.at ?? Date.now()) };
  },
});

export const alert = route({
  method: 'GET',
  path: '/v1/alerts/:id',
  summary: 'One alert, with its acknowledgements and deliveries',
  access: 'read',
  input: z.strictObject({ id: z.string().min(1), at: timeSchema.optional() }),
  output: z.object({
    alert: alertSchema,
    hush: suppressionSchema.nullable(),
    activity: z.array(activitySchema),
  }),
  async handle({ id, at }, { db }) {
    const { alert, suppression, activity } = await alertAt(db, id, at);
    return { alert, hush: suppression, activity };
  },
});

export const deliveries = route({
  method: 'GET',
  path: '/v1/deliveries',
  summary: 'For each receiver, that it is failing, or what became of its last notification',
  access: 'read',
  input: z.strictObject({}),
  output: z.object({ items: z.array(deliverySchema) }),
  handle: async (_, { db }) => ({ items: await lastDeliveries(db) }),
});

export const report = route({
  method: 'GET',
  path: '/v1/report',
  summary:
    'Markdown for a post-mortem, on an alert, an incident or a period. With `brief`, a handover',
  access: 'read',
  input: z
    .strictObject({ alert: z.string().optional(), brief: z.stringbool().optional(), ...periodKeys })
    .refine(
      ({ alert, brief }) => !(alert && brief),
      'a brief is on all that is open, so leave out the alert',
    )
    .refine(
      ({ alert, brief, from }) => Boolean(alert ?? brief) || from !== undefined,
      'name an alert, or give `from`',
    ),
  output: z.object({ markdown: z.string() }),
  handle: async ({ brief, ...query }, context) => ({
    markdown: await (brief ? writeBrief(context, query) : writeReport(context.db, query)),
  }),
});

export const backtest = route({
  method: 'POST',
  path: '/v1/backtest',
  summary: 'Which alerts would appear, vanish or move under other rule settings',
  // It only reads, but at length.
  access: 'admin',
  input: z.strictObject({
    ...periodKeys,
    config: z
      .unknown()
      .optional()
      .describe(
        '`rules`, `ignore` and `resolveAfter`, as in the configuration file. Default: what was logged',
      ),
  }),
  output: backtestSchema,
  handle: ({ config, ...period }, context) =>
    runBacktest(context.db, {
      ...period,
      policy: config === undefined ? undefined : context.policyOf(config),
    }),
});
