import { alertSchema } from '@stallwatch/core';
import {
  alertAt,
  backtest as runBacktest,
  backtestSchema,
  pageOfAlerts,
  hushSchema,
  writeBrief,
  writeReport,
} from '@stallwatch/review';
import {
  activitySchema,
  alertFilterSchema,
  deliverySchema,
  lastDeliveries,
  pageSchema,
} from '@stallwatch/store';
import { z } from 'zod';
import { limitedConfigSchema } from '../inputLimits.ts';
import { periodKeys, route, timeSchema } from '../route.ts';
import { requireRule } from '../spelling.ts';
import { listedKeys, listingKeys } from './listing.ts';
import { ADDRESSES } from './addresses.ts';

export const alerts = route({
  ...ADDRESSES.alerts,
  summary: 'Alerts, newest or worst first',
  input: z.strictObject({
    ...periodKeys,
    ...alertFilterSchema.shape,
    ...listingKeys,
  }),
  output: pageSchema(alertSchema).extend({
    ...listedKeys,
    hushes: z.record(z.string(), hushSchema),
  }),
  async handle(query, context) {
    const page = await pageOfAlerts(context.db, query);
    if (page.items.length === 0) await requireRule(query.rule, context);
    return page;
  },
});

export const alert = route({
  ...ADDRESSES.alert,
  summary: 'One alert, with its acknowledgements and deliveries',
  input: z.strictObject({ id: z.string().min(1), at: timeSchema.optional() }),
  output: z.object({
    alert: alertSchema,
    hush: hushSchema.nullable(),
    activity: z.array(activitySchema),
  }),
  async handle({ id, at }, { db }) {
    const { alert, hush, activity } = await alertAt(db, id, at);
    return { alert, hush, activity };
  },
});

export const deliveries = route({
  ...ADDRESSES.deliveries,
  summary: 'For each receiver, that it is failing, or what became of its last notification',
  input: z.strictObject({}),
  output: z.object({
    items: z.array(deliverySchema),
    receivers: z
      .array(z.string())
      .nullable()
      .describe('Those in the configuration. Null if this process does not have them'),
    loadedAt: z.iso
      .datetime()
      .nullable()
      .describe("When this process's alerter last read their settings"),
  }),
  handle: async (_, { db, receivers }) => ({
    items: await lastDeliveries(db),
    receivers: receivers?.names ?? null,
    loadedAt: receivers?.loadedAt ?? null,
  }),
});

export const report = route({
  ...ADDRESSES.report,
  summary:
    'Markdown for a post-mortem, on an alert, an incident or a period. With `brief`, a handover',
  input: z
    .strictObject({
      alert: z
        .string()
        .optional()
        .describe('The id of an alert or an incident. Give this, `from` or `brief=true`'),
      brief: z.stringbool().optional(),
      ...periodKeys,
    })
    .refine(
      ({ alert, brief }) => !(alert && brief),
      'a brief is on all that is open, so leave out the alert',
    )
    .refine(
      ({ alert, brief, from }) => Boolean(alert ?? brief) || from !== undefined,
      'name an alert, or give `from`',
    ),
  output: z.object({ markdown: z.string() }),
  // A brief on the present reads the alerter's state, which only the main thread has.
  worker: ({ brief, to }) => (brief && to === undefined ? undefined : 'history'),
  handle: async ({ brief, ...query }, context) => ({
    markdown: await (brief ? writeBrief(context, query) : writeReport(context.db, query)),
  }),
});

export const backtest = route({
  ...ADDRESSES.backtest,
  summary: 'Which alerts would appear, vanish or move under other rule settings',
  input: z.strictObject({
    ...periodKeys,
    config: limitedConfigSchema
      .optional()
      .describe(
        '`rules`, `customRules`, `ignore` and `resolveAfter`, as in the configuration file. Default: what was logged',
      ),
  }),
  output: backtestSchema,
  worker: () => 'backtest',
  handle: async ({ config, ...period }, context) =>
    runBacktest(context.db, {
      ...period,
      policy: config === undefined ? undefined : await context.policyOf(config),
    }),
});
