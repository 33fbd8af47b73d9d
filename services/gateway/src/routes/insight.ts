import { iso, pendingSchema } from '@stallwatch/core';
import {
  caveatsOf,
  enginesAt,
  find as findByName,
  foundSchema,
  isOfThePast,
  pendingFilter,
  pendingIn,
  statsOf,
  statsSchema,
  timeOf,
  whyOf,
  whySchema,
} from '@stallwatch/review';
import { alertFilterSchema, statsGroupingSchema } from '@stallwatch/store';
import { filterPaced } from '@stallwatch/runtime/pace';
import { z } from 'zod';
import { periodKeys, route, timeSchema } from '../route.ts';
import { requireRule } from '../spelling.ts';
import { ADDRESSES } from './addresses.ts';

export const why = route({
  ...ADDRESSES.why,
  summary:
    'What a model, job, unit, machine or alert waits on. An ambiguous name gives 409 and `candidates`',
  input: z.strictObject({ name: z.string().min(1).max(1000), at: timeSchema.optional() }),
  output: whySchema,
  worker: async (query, { db }) => ((await isOfThePast(db, query)) ? 'history' : undefined),
  handle: (query, context) => whyOf(context, query),
});

export const find = route({
  ...ADDRESSES.find,
  summary:
    'Find alerts, models, machines, units and jobs by a name or an id. Exact matches are listed separately',
  input: z.strictObject({ text: z.string().min(1).max(1000), at: timeSchema.optional() }),
  output: foundSchema,
  handle: ({ text, at }, { db }) => findByName(db, text, at),
});

export const pending = route({
  ...ADDRESSES.pending,
  summary: 'Trouble that has no alert yet, the soonest due first',
  input: z.strictObject({
    at: timeSchema.optional(),
    ...alertFilterSchema.omit({ state: true, incident: true, order: true }).shape,
    limit: z.coerce.number().int().min(0).max(1_000_000).default(1000),
  }),
  output: z.object({
    at: z.iso.datetime().describe('The time that it is of'),
    items: z.array(pendingSchema),
    total: z.int(),
    caveats: z.array(z.string()).describe('Why this may be out of date or incomplete'),
  }),
  worker: ({ at }) => (at === undefined ? undefined : 'history'),
  async handle({ limit, ...query }, context) {
    await requireRule(query.rule, context);
    const engines = await enginesAt(context, query);
    const items = await filterPaced(await pendingIn(engines), pendingFilter(query));
    return {
      at: iso(timeOf(engines, query.at)),
      items: items.slice(0, limit),
      total: items.length,
      caveats: caveatsOf(engines, query.at ?? Date.now()),
    };
  },
});

export const stats = route({
  ...ADDRESSES.stats,
  summary:
    'Provisioning attempts, incidents and the worst offenders, by default of the last 30 days',
  input: z.strictObject({
    by: statsGroupingSchema.optional(),
    month: z
      .string()
      .max(100)
      .optional()
      .describe('A calendar month in UTC, such as 2026-11, in place of `from`'),
    ...periodKeys,
  }),
  output: statsSchema,
  handle: (query, { db }) => statsOf(db, query),
});
