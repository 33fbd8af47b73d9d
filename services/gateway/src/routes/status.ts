import { iso } from '@stallwatch/core';
import {
  blindSpotSchema,
  blindSpotsOf,
  hushedFor,
  findTimeline,
  siteGaps,
  timelineSchema,
} from '@stallwatch/review';
import {
  durationRowSchema,
  facetsSchema,
  fleetFilterSchema,
  fleetSchema,
  gapSchema,
  groupingSchema,
  historySpan,
  historySpanSchema,
  lastPolls,
  listFacets,
  listFleet,
  listOpenings,
  listStatus,
  openingSchema,
  pageSchema,
  pagingSchema,
  pollSummarySchema,
  recordSchema,
  stageDurations,
  statusFilterSchema,
} from '@stallwatch/store';
import { KINDS } from '@stallwatch/sources';
import { z } from 'zod';
import { periodKeys, route, timeSchema } from '../route.ts';
import { requireKind, requireRule } from '../spelling.ts';
import { listingKeys } from './listing.ts';
import { ADDRESSES } from './addresses.ts';

const at = timeSchema.optional();
const kind = z.enum(KINDS).or(z.string().min(1).max(63));
const KIND_HINT = `One of ${KINDS.map((one) => `\`${one}\``).join(', ')}, or a custom source's own`;

export const status = route({
  ...ADDRESSES.status,
  summary: "Every witness's records, now or at a past instant",
  input: z.strictObject({
    at,
    ...statusFilterSchema.shape,
    kind: kind.optional().describe(KIND_HINT),
    order: z
      .enum(['name', 'id'])
      .optional()
      .describe(
        '`id` is much quicker for reading all of a large fleet. A page may then be short, or empty, and still have a `next`',
      ),
    ...pagingSchema.shape,
  }),
  output: pageSchema(recordSchema),
  async handle(query, { db }) {
    await requireKind(query, db);
    return listStatus(db, query);
  },
});

export const fleet = route({
  ...ADDRESSES.fleet,
  summary: 'Machines, units or jobs with their witnesses together, worst first',
  input: z.strictObject({
    ...fleetFilterSchema.shape,
    kind: kind
      .default('machine')
      .describe(`${KIND_HINT}. \`machine\` takes in containers, and machines of any kind`),
    ...listingKeys,
    limit: z.coerce.number().int().min(1).max(500).default(100),
  }),
  output: fleetSchema,
  async handle(query, { db, engines }) {
    await requireKind(query, db);
    await requireRule(query.rule, { db, engines });
    const { at, orderAt = at } = query;
    const hushed = await hushedFor(db, query);
    const hushedThen = orderAt === at ? hushed : await hushedFor(db, { ...query, at: orderAt });
    return listFleet(db, { ...query, hushed, hushedThen });
  },
});

export const facets = route({
  ...ADDRESSES.facets,
  summary: 'The models and namespaces, sources, zones and rules that there are to filter by',
  input: z.strictObject({ at }),
  output: facetsSchema,
  handle: (query, { db }) => listFacets(db, query.at),
});

export const outline = route({
  ...ADDRESSES.outline,
  summary: 'When alerts opened in a period, and when nothing was polled',
  input: z.strictObject(periodKeys).required(),
  output: z.object({ openings: z.array(openingSchema), gaps: z.array(gapSchema) }),
  handle: async (period, { db }) => ({
    openings: await listOpenings(db, period),
    gaps: await siteGaps(db, period),
  }),
});

export const sources = route({
  ...ADDRESSES.sources,
  summary: 'The health of each source, and how far the history goes',
  input: z.strictObject({ at }),
  output: z.object({
    now: z.iso.datetime().describe("The gateway's clock"),
    history: historySpanSchema,
    items: z.array(recordSchema.extend({ polls: pollSummarySchema.nullable() })),
    blindSpots: z
      .array(blindSpotSchema)
      .describe('What is not being read, and so may be out of date'),
    live: z
      .boolean()
      .describe('False for stored history, which is then taken to be of its last event'),
    readOnly: z.boolean().describe('No acknowledgement or silence can be made here'),
  }),
  async handle({ at }, { db, live, readOnly = false }) {
    const history = await historySpan(db);
    const { items } = await listStatus(db, { at, kind: 'source', limit: 10_000 });
    const polls = await lastPolls(db, at ?? Date.now());
    const now = Date.now();
    return {
      ...{ now: iso(now), history, live, readOnly },
      items: items.map((item) => {
        const own = polls.find(({ site, source }) => site === item.site && source === item.source);
        return { ...item, polls: own ? pollSummarySchema.parse(own) : null };
      }),
      blindSpots: blindSpotsOf(
        items,
        polls,
        at ?? (live || !history.to ? now : Date.parse(history.to)),
      ),
    };
  },
});

export const timeline = route({
  ...ADDRESSES.timeline,
  summary:
    'The merged history of one machine, unit or job, or with no name of all that changed, and then `subject` is null. An ambiguous name gives 409 and `candidates`',
  input: z.strictObject({ name: z.string().min(1).max(1000).optional(), ...periodKeys }),
  output: timelineSchema,
  handle: (query, { db }) => findTimeline(db, query),
});

export const durations = route({
  ...ADDRESSES.durations,
  summary: 'How long each provisioning stage usually takes',
  input: z.strictObject({ by: groupingSchema.default('source'), ...periodKeys }),
  output: z.object({ items: z.array(durationRowSchema) }),
  handle: async (query, { db }) => ({ items: await stageDurations(db, query) }),
});
