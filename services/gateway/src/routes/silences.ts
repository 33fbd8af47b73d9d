import { createHash, randomUUID } from 'node:crypto';
import { DAY, endedAt, instantSchema } from '@stallwatch/core';
import {
  coverageOf,
  enginesAt,
  listedSilenceSchema,
  markOf,
  silenceCoverageSchema,
  silencesAt,
  silenceViewSchema,
  viewOf,
} from '@stallwatch/review';
import { listSilences } from '@stallwatch/store';
import { z } from 'zod';
import { HttpError } from '../httpError.ts';
import { limitedDurationSchema, limitedMatchSchema } from '../inputLimits.ts';
import { route, timeSchema } from '../route.ts';
import { checkSpelling } from '../spelling.ts';
import { author, comment, openAlert } from './acting.ts';
import { ADDRESSES } from './addresses.ts';

export const silences = route({
  ...ADDRESSES.silences,
  summary: 'The silences that have not ended, or the last 100 that have',
  input: z.strictObject({
    at: timeSchema.optional(),
    state: z.enum(['open', 'ended']).default('open'),
  }),
  output: z.object({ items: z.array(listedSilenceSchema) }),
  handle: async (query, { db }) => ({ items: await silencesAt(db, query) }),
});

export const silence = route({
  ...ADDRESSES.silence,
  summary: 'Keep one alert, an incident or all alerts that match from being announced for a while',
  despiteDamage: true,
  input: z
    .strictObject({
      match: limitedMatchSchema.optional().describe('A matcher. Give either this or `alert`'),
      alert: z.string().min(1).max(200).optional().describe('The id of an alert or an incident'),
      alone: z
        .boolean()
        .default(false)
        .describe('`alert` means only that alert, though its incident has the same id'),
      duration: limitedDurationSchema
        .refine((ms) => ms > 0 && ms <= 10 * 365 * DAY, 'use more than 0s, and at most ten years')
        .describe('Such as `2h`, up to ten years'),
      startsAt: timeSchema.optional(),
      dryRun: z.boolean().default(false).describe('Only say what it would cover'),
      key: z
        .string()
        .min(8)
        .max(200)
        .optional()
        .describe(
          'Any random text. A request that repeats it replaces that silence, and makes no second',
        ),
      author,
      comment,
    })
    .refine(
      ({ match, alert }) => Boolean(alert) === (Object.keys(match ?? {}).length === 0),
      'give either `alert`, or a `match` such as {"name": "cedar"}',
    ),
  output: silenceViewSchema.extend({
    openAlerts: z.number().describe('How many alerts that are open now it covers'),
    covers: silenceCoverageSchema.nullable().describe('Null if that cannot be told just now'),
  }),
  async handle(
    { alert: alertId, duration, startsAt = Date.now(), match, dryRun, key, alone, ...who },
    context,
  ) {
    if (startsAt + duration <= Date.now())
      throw new HttpError(
        400,
        'That silence would already be over. Give a later start, with its date, or a longer duration.',
      );
    if (!instantSchema.safeParse(startsAt + duration).success)
      throw new HttpError(400, 'That silence would end after 2099. Give an earlier start.');
    if (match) await checkSpelling(match, context);
    const { alert, incident } = alertId ? await openAlert(context.db, alertId, 'silence') : {};
    const id = createHash('sha256')
      .update(key ?? randomUUID())
      .digest('hex')
      .slice(0, 8);
    const made = {
      id,
      match: alert ? undefined : match,
      alerts: alert ? [alert.id] : [],
      whileWarning: alert?.severity === 'warning' ? [alert.id] : undefined,
      incident:
        alertId && !alone && incident?.id.startsWith(alertId) ? markOf(incident) : undefined,
      startsAt,
      endsAt: startsAt + duration,
      ...who,
    };
    for (const site of dryRun ? [] : alert ? [alert.site] : context.sites)
      await context.append(site, [{ type: 'silenced', silence: made }]);
    const covers = await enginesAt(context).then(
      (engines) => coverageOf(engines, made),
      (error: unknown) => {
        // The silence is logged already. If the database is down, reply without saying what it covers.
        if (dryRun) throw error;
        return null;
      },
    );
    return { ...viewOf(made), openAlerts: covers?.alerts.count ?? 0, covers };
  },
});

export const unsilence = route({
  ...ADDRESSES.unsilence,
  summary: 'End a silence now',
  input: z.strictObject({ id: z.string(), author: author.optional() }),
  output: z.object({ id: z.string() }),
  async handle({ id, author: endedBy }, context) {
    const now = Date.now();
    const copies = (await listSilences(context.db, { from: now })).filter((one) => one.id === id);
    if (copies.length === 0)
      throw new HttpError(
        404,
        `No silence ${id} is in force. \`stallwatch silence --list\` shows those that are.`,
      );
    if (copies.some(({ maintenance }) => maintenance))
      throw new HttpError(
        409,
        `Silence ${id} is a window of \`maintenance\`. To end it, change that in the configuration, and run \`stallwatch reload\`.`,
      );
    for (const { site, ...copy } of copies)
      await context.append(site, [
        { type: 'silenced', silence: { ...endedAt(copy, now), endedBy } },
      ]);
    return { id };
  },
});
