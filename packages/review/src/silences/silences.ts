import {
  alertSchema,
  groupBy,
  iso,
  matchSchema,
  scheduleSchema,
  SilenceIndex,
  unique,
  type Alert,
  type Silence,
} from '@stallwatch/core';
import { alertsTouchedBy, listAlerts, listSilences, type Database } from '@stallwatch/store';
import { eachPaced, mapPaced } from '@stallwatch/runtime/pace';
import { z } from 'zod';

const MAX_ENDED = 100;
const LISTED = 5;

export const silenceViewSchema = z.object({
  id: z.string(),
  match: matchSchema.nullable(),
  alerts: z.array(z.string()),
  incident: z.string().nullable(),
  startsAt: z.iso.datetime(),
  endsAt: z.iso.datetime(),
  author: z.string(),
  comment: z.string(),
  maintenance: scheduleSchema
    .nullable()
    .describe('Set for a window of `maintenance`, which only the configuration can end'),
});

export const viewOf = (silence: Silence): z.infer<typeof silenceViewSchema> => {
  const { id, match, alerts, incident, startsAt, endsAt, author, comment } = silence;
  return {
    id,
    match: match ?? null,
    alerts,
    incident: incident?.id ?? null,
    author,
    comment,
    startsAt: iso(startsAt),
    endsAt: iso(endsAt),
    maintenance: silence.maintenance ? scheduleSchema.parse(silence.maintenance) : null,
  };
};

const briefSchema = alertSchema.pick({ id: true, rule: true, severity: true, subject: true });

export const listedSilenceSchema = silenceViewSchema.extend({
  state: z.enum(['upcoming', 'current', 'ended']),
  endedBy: z.string().nullable().describe('Who ended it early, if that is known'),
  madeFor: briefSchema.nullable().describe('The alert that it names'),
  openAlerts: z.int().describe('How many open alerts it covers. 0 once it has ended'),
  heldByOthers: z.int().describe('How many of them another silence holds back now'),
  examples: z.array(briefSchema).describe(`Up to ${LISTED} of them`),
});

/** The silences that have not ended, or else the latest that have, with the alerts that each applies to. */
export async function silencesAt(
  db: Database,
  { at, state }: { at?: number; state: 'open' | 'ended' },
): Promise<z.infer<typeof listedSilenceSchema>[]> {
  const now = at ?? Date.now();
  const stored = await listSilences(db, state === 'open' ? { from: now, to: at } : { to: now });
  // Each site has its own copy of a silence, so merge them.
  const all = [...groupBy(stored, ({ id }) => id).values()].flatMap((copies) =>
    copies
      .slice(0, 1)
      .map((one) => ({ ...one, alerts: unique(copies.flatMap(({ alerts }) => alerts)) })),
  );
  const chosen =
    state === 'open'
      ? all
      : all
          .filter(({ endsAt }) => endsAt <= now)
          .sort((a, b) => b.endsAt - a.endsAt)
          .slice(0, MAX_ENDED);
  const open =
    state === 'open' && chosen.length > 0 ? await alertsTouchedBy(db, chosen, { at }) : [];
  const named = await alertsWith(db, unique(chosen.flatMap(({ alerts }) => alerts.slice(0, 1))));
  const stateOf = ({ startsAt, endsAt }: Silence): string =>
    endsAt <= now ? 'ended' : startsAt > now ? 'upcoming' : 'current';
  const index = new SilenceIndex(chosen);
  const coverage = new Map(chosen.map((silence) => [silence, new Array<Alert>()]));
  const holders = new Map<Alert, Silence[]>();
  await eachPaced(open, (alert) => {
    const covering = index.covering(alert);
    for (const silence of covering) coverage.get(silence)?.push(alert);
    holders.set(
      alert,
      covering.filter((one) => stateOf(one) === 'current'),
    );
  });
  return mapPaced(coverage, ([silence, covered]) =>
    listedSilenceSchema.parse({
      ...viewOf(silence),
      state: stateOf(silence),
      endedBy: (state === 'ended' && silence.endedBy) || null,
      madeFor: named.find(({ id }) => id === silence.alerts[0]) ?? null,
      openAlerts: covered.length,
      heldByOthers: covered.filter((alert) => holders.get(alert)?.some((one) => one !== silence))
        .length,
      examples: covered.slice(0, LISTED),
    }),
  );
}

const alertsWith = async (db: Database, ids: string[]): Promise<Alert[]> =>
  ids.length > 0
    ? (await listAlerts(db, { ids: ids.slice(0, 2000), state: 'all', limit: ids.length })).items
    : [];
