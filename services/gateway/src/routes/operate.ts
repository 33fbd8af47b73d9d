import { randomUUID } from 'node:crypto';
import {
  DAY,
  durationSchema,
  groupBy,
  instantSchema,
  isForgettable,
  iso,
  listOf,
  matchSchema,
  messageOf,
  silences as isSilencing,
  truncate,
  unique,
  type Alert,
  type Silence,
} from '@stallwatch/core';
import { markOf, resolveAlert, resolveIncident, resolveName } from '@stallwatch/review';
import { RemoteError } from '@stallwatch/runtime';
import {
  EXPLORE_LIMITS,
  incidentSchema,
  listAlerts,
  listSilences,
  presentRecords,
  queryErrorCode,
  type Database,
  type Incident,
  type SiteSilence,
} from '@stallwatch/store';
import { z } from 'zod';
import { HttpError } from '../httpError.ts';
import { route, timeSchema } from '../route.ts';
import { checkSpelling } from '../spelling.ts';

const author = z.string().trim().min(1).max(200);
const comment = z.string().max(2000).default('');

const silenceViewSchema = z.object({
  id: z.string(),
  match: matchSchema.nullable(),
  alerts: z.array(z.string()),
  incident: z.string().nullable(),
  startsAt: z.iso.datetime(),
  endsAt: z.iso.datetime(),
  author: z.string(),
  comment: z.string(),
});

const viewOf = ({
  id,
  match,
  alerts,
  incident,
  startsAt,
  endsAt,
  author,
  comment,
}: Silence): z.infer<typeof silenceViewSchema> => ({
  id,
  match: match ?? null,
  alerts,
  incident: incident?.id ?? null,
  author,
  comment,
  startsAt: iso(startsAt),
  endsAt: iso(endsAt),
});

/** The open alert that `id` names, and its incident. An incident outlasts its first alert, whose id it has. */
async function openAlert(
  db: Database,
  id: string,
  verb: string,
): Promise<{ alert: Alert; incident: Incident }> {
  const incident = await resolveIncident(db, id);
  const firstOpen = async (filter: object): Promise<Alert | undefined> =>
    (await listAlerts(db, { ...filter, state: 'open', limit: 1 })).items[0];
  const member =
    incident.id.startsWith(id) &&
    ((await firstOpen({ id: incident.id })) ?? (await firstOpen({ incident: incident.id })));
  if (member) return { alert: member, incident };
  const named = await resolveAlert(db, id);
  if (!named.resolvedAt) return { alert: named, incident };
  throw new HttpError(
    409,
    named.supersededBy
      ? `That alert has given way to ${named.supersededBy}, so ${verb} that one.`
      : `That alert has ended, so there is nothing to ${verb}.`,
  );
}

export const ack = route({
  method: 'POST',
  path: '/v1/alerts/:id/ack',
  summary: 'Say that somebody is on an alert and its incident, which stops reminders',
  access: 'admin',
  input: z.strictObject({ id: z.string().min(1), author, comment }),
  output: z.object({ id: z.string(), summary: z.string(), incident: incidentSchema }),
  async handle({ id, ...who }, context) {
    const { alert, incident } = await openAlert(context.db, id, 'acknowledge');
    await context.append(alert.site, [
      { type: 'acknowledged', alert: alert.id, incident: markOf(incident), ...who },
    ]);
    return { id: alert.id, summary: alert.summary, incident };
  },
});

export const silences = route({
  method: 'GET',
  path: '/v1/silences',
  summary: 'The silences that have not ended',
  access: 'read',
  input: z.strictObject({ at: timeSchema.optional() }),
  output: z.object({ items: z.array(silenceViewSchema) }),
  async handle({ at }, { db }) {
    // Each site has its own copy.
    const copies = groupBy(
      await listSilences(db, { from: at ?? Date.now(), to: at }),
      ({ id }) => id,
    );
    const merged = (some: SiteSilence[]): Silence[] =>
      some
        .slice(0, 1)
        .map((one) => ({ ...one, alerts: unique(some.flatMap(({ alerts }) => alerts)) }));
    return { items: [...copies.values()].flatMap(merged).map(viewOf) };
  },
});

export const silence = route({
  method: 'POST',
  path: '/v1/silences',
  summary: 'Keep one alert, an incident or all alerts that match from being announced for a while',
  access: 'admin',
  despiteDamage: true,
  input: z
    .strictObject({
      match: matchSchema.optional(),
      alert: z.string().min(1).optional(),
      duration: durationSchema.refine(
        (ms) => ms > 0 && ms <= 10 * 365 * DAY,
        'use more than 0s, and at most ten years',
      ),
      startsAt: timeSchema.optional(),
      author,
      comment,
    })
    .refine(
      ({ match, alert }) => Boolean(alert) === (Object.keys(match ?? {}).length === 0),
      'give either `alert`, or a `match` such as {"name": "cedar"}',
    ),
  output: silenceViewSchema.extend({
    openAlerts: z.number().describe('How many alerts that are open now it covers'),
  }),
  async handle({ alert: alertId, duration, startsAt = Date.now(), match, ...who }, context) {
    if (startsAt + duration <= Date.now())
      throw new HttpError(
        400,
        'That silence would already be over. Give a later start, with its date, or a longer duration.',
      );
    if (!instantSchema.safeParse(startsAt + duration).success)
      throw new HttpError(400, 'That silence would end after 2099. Give an earlier start.');
    if (match) checkSpelling(match);
    const { alert, incident } = alertId ? await openAlert(context.db, alertId, 'silence') : {};
    const id = randomUUID().slice(0, 8);
    const made = {
      id,
      match: alert ? undefined : match,
      alerts: alert ? [alert.id] : [],
      whileWarning: alert?.severity === 'warning' ? [alert.id] : undefined,
      incident: alertId && incident?.id.startsWith(alertId) ? markOf(incident) : undefined,
      startsAt,
      endsAt: startsAt + duration,
      ...who,
    };
    for (const site of alert ? [alert.site] : context.sites)
      await context.append(site, [{ type: 'silenced', silence: made }]);
    // The silence is logged already, so a database outage must only lose the count.
    const open = await listAlerts(context.db, { state: 'open', limit: 10_000 }).catch(() => ({
      items: [],
    }));
    return {
      ...viewOf(made),
      openAlerts: open.items.filter((one) => isSilencing(made, one, startsAt)).length,
    };
  },
});

export const unsilence = route({
  method: 'DELETE',
  path: '/v1/silences/:id',
  summary: 'End a silence now',
  access: 'admin',
  input: z.strictObject({ id: z.string() }),
  output: z.object({ id: z.string() }),
  async handle({ id }, context) {
    const now = Date.now();
    const copies = (await listSilences(context.db, { from: now })).filter((one) => one.id === id);
    if (copies.length === 0)
      throw new HttpError(
        404,
        `No silence ${id} is in force. \`stallwatch silence --list\` shows those that are.`,
      );
    for (const { site, ...copy } of copies) {
      await context.append(site, [
        {
          type: 'silenced',
          silence: { ...copy, startsAt: Math.min(copy.startsAt, now), endsAt: now },
        },
      ]);
    }
    return { id };
  },
});

export const forget = route({
  method: 'POST',
  path: '/v1/forget',
  summary:
    "Stop expecting a machine's heartbeats, or drop a record that its source no longer lists",
  access: 'admin',
  input: z.strictObject({ name: z.string().min(1).max(1000), author }),
  output: z.object({ forgotten: z.array(z.object({ source: z.string(), name: z.string() })) }),
  async handle({ name, author }, context) {
    const { lead, records } = await resolveName(context.db, name);
    const present = await presentRecords(
      context.db,
      lead.site,
      records.map(({ id }) => id),
    );
    const forgettable = present.filter(isForgettable);
    if (forgettable.length === 0) {
      const listers = listOf(unique(present.map(({ source }) => source)));
      throw new HttpError(
        409,
        listers
          ? `${listers} still lists ${lead.name}, so it would come straight back. Silence it, or add it to the source's \`exclude\`.`
          : `${lead.name} is gone already. There is nothing to do.`,
      );
    }
    await context.append(lead.site, [
      { type: 'forgotten', ids: forgettable.map(({ id }) => id), author },
    ]);
    return { forgotten: forgettable.map(({ source, name }) => ({ source, name })) };
  },
});

export const sql = route({
  method: 'POST',
  path: '/v1/sql',
  summary: 'Run a query that only reads',
  access: 'socket',
  input: z.strictObject({ query: z.string().min(1) }),
  output: z.object({ columns: z.array(z.string()), rows: z.array(z.array(z.unknown())) }),
  handle: ({ query }, { db }) =>
    db.explore(query.replace(/[\s;]+$/, '')).catch((error: unknown) => {
      if (error instanceof RemoteError) throw error;
      throw new HttpError(400, `The query failed: ${whyItFailed(error)}.`, { cause: error });
    }),
});

const OVER_A_LIMIT = [
  'MEMORY_LIMIT_EXCEEDED',
  'TIMEOUT_EXCEEDED',
  'TOO_SLOW',
  'TOO_MANY_ROWS_OR_BYTES',
];

function whyItFailed(error: unknown): string {
  if (error instanceof SyntaxError) return 'leave out the FORMAT clause, and use --json or --csv';
  const limit = queryErrorCode(error, OVER_A_LIMIT);
  return limit
    ? `${limit}. A query may take ${EXPLORE_LIMITS}. Narrow it with WHERE or LIMIT`
    : `${truncate(messageOf(error), 1000)}. docs/sql.md describes the views`;
}
