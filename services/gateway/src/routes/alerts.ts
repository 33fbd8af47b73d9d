import { alertSchema, iso, silences, type Alert } from '@stallwatch/core';
import { RULE_NAMES } from '@stallwatch/rules';
import { nearest } from '@stallwatch/runtime';
import {
  activityOf,
  activitySchema,
  alertFilterSchema,
  deliverySchema,
  historySpan,
  lastDeliveries,
  listAlerts,
  listSilences,
  pageSchema,
  pagingSchema,
  type Database,
} from '@stallwatch/store';
import { z } from 'zod';
import { backtest as runBacktest, backtestSchema } from '../review/backtest.ts';
import { reportOn, utc } from '../review/report.ts';
import { resolveAlert } from '../review/resolve.ts';
import { periodKeys, Refusal, route, timeSchema } from '../route.ts';

const hushSchema = z.object({
  acknowledgedBy: z.string().nullable(),
  silencedUntil: z.iso.datetime().nullable(),
});
export type Hush = z.infer<typeof hushSchema>;

/** Who has acknowledged each open alert, and how long it is silenced. Others are left out. */
async function hushesOf(db: Database, alerts: Alert[], at: number): Promise<Record<string, Hush>> {
  const open = alerts.filter(({ resolvedAt }) => !resolvedAt);
  const acks = (await activityOf(db, open)).filter(
    (one) => one.type === 'acknowledged' && Date.parse(one.at) <= at,
  );
  const active = await listSilences(db, { from: at, to: at });
  const hushes = open.flatMap((alert) => {
    const ends = active
      .filter((one) => one.site === alert.site && silences(one, alert, at))
      .map(({ endsAt }) => endsAt);
    const acknowledgedBy = acks.findLast((ack) => ack.alert === alert.id)?.actor ?? null;
    const silencedUntil = ends.length > 0 ? iso(Math.max(...ends)) : null;
    return (acknowledgedBy ?? silencedUntil)
      ? [[alert.id, { acknowledgedBy, silencedUntil }] as const]
      : [];
  });
  return Object.fromEntries(hushes);
}

const notYetOpen = ({ openedAt }: Alert): Refusal =>
  new Refusal(404, `This alert opened only at ${utc(openedAt)}. Choose a later time.`);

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
  output: pageSchema(alertSchema).extend({ hushes: z.record(z.string(), hushSchema) }),
  async handle(query, { db }) {
    const page = await listAlerts(db, query);
    const { rule } = query;
    if (rule && page.items.length === 0 && !RULE_NAMES.includes(rule))
      throw new Refusal(
        400,
        `There is no rule "${rule}". Did you mean ${nearest(rule, RULE_NAMES) ?? ''}?`,
      );
    return { ...page, hushes: await hushesOf(db, page.items, query.at ?? Date.now()) };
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
    hush: hushSchema.nullable(),
    activity: z.array(activitySchema),
  }),
  async handle({ id, at }, { db }) {
    const latest = await resolveAlert(db, id);
    const [then] =
      at === undefined
        ? [latest]
        : (await listAlerts(db, { id: latest.id, at, state: 'all', limit: 1 })).items;
    if (!then) throw notYetOpen(latest);
    const activity = (await activityOf(db, [then])).filter(
      (one) => Date.parse(one.at) <= (at ?? Infinity),
    );
    return {
      alert: then,
      hush: (await hushesOf(db, [then], at ?? Date.now()))[then.id] ?? null,
      activity,
    };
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
  summary: 'Markdown for a post-mortem, on one alert or on a period',
  access: 'read',
  input: z
    .strictObject({ alert: z.string().optional(), ...periodKeys })
    .refine(
      ({ alert, from }) => Boolean(alert) || from !== undefined,
      'name an alert, or give `from`',
    ),
  output: z.object({ markdown: z.string() }),
  async handle({ alert: id, from, to: until }, { db }) {
    const to = until ?? Date.parse((await historySpan(db)).to ?? iso(Date.now()));
    if (from !== undefined && from > to)
      throw new Refusal(
        400,
        `The ${until === undefined ? 'history' : 'period'} ends at ${utc(iso(to))}. Start before that.`,
      );
    if (id) {
      const one = await resolveAlert(db, id);
      if (Date.parse(one.openedAt) > to) throw notYetOpen(one);
      return {
        markdown: await reportOn(db, [one], {
          title: `Incident: ${one.rule} on ${one.subject.name}`,
          from,
          to,
        }),
      };
    }
    const { items, next } = await listAlerts(db, { state: 'all', from, at: to, limit: 2000 });
    if (next)
      throw new Refusal(
        400,
        'More than 2000 alerts were open in that period. Choose a shorter one.',
      );
    return {
      markdown: await reportOn(db, items, {
        title: `Incidents from ${utc(iso(from ?? 0))} to ${utc(iso(to))}`,
        from,
        to,
      }),
    };
  },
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
        '`rules` and `resolveAfter`, as in the configuration file. Default: what was logged',
      ),
  }),
  output: backtestSchema,
  handle: ({ config, ...period }, context) =>
    runBacktest(context.db, {
      ...period,
      policy: config === undefined ? undefined : context.policyOf(config),
    }),
});
