import { alertSchema, unique, type Alert } from '@stallwatch/core';
import { alertsById, listAlerts, searchRecords, seenBy, type Database } from '@stallwatch/store';
import { z } from 'zod';
import { candidateOf, candidateSchema, thingsNamed } from './resolve.ts';

const MAX_SIMILAR = 30;

export const foundSchema = z.object({
  alerts: z.array(alertSchema).describe('Those whose id begins with the text'),
  exact: z.array(candidateSchema).describe('What has, or once had, just that name or id'),
  similar: z.array(candidateSchema).describe('What has it as a part of one, the nearest first'),
  more: z.boolean().describe('There are more similar ones'),
});

/** What a pasted text may mean: "prod mysql/3" is `prod/mysql/3`, and an id may be broken across two lines. */
function readingsOf(text: string): string[] {
  const words = text.split(' ');
  return unique([
    text,
    words.join('/'),
    words.join(''),
    text.replace(/^(.+) in (\S+)$/, '$2/$1'),
    text.replace(/^(alert|incident|model|job|unit|machine) /i, ''),
  ]);
}

/** Alerts and things by any name or id, or a part of one. With `at`, nothing later is found. */
export async function find(
  db: Database,
  typed: string,
  at?: number,
): Promise<z.infer<typeof foundSchema>> {
  const text = typed
    .replace(/\p{Cf}/gu, '')
    .replace(/\s+/g, ' ')
    .trim();
  if (!text) return { alerts: [], exact: [], similar: [], more: false };
  const readings = readingsOf(text);
  const id = readings.find((one) => /^[0-9a-f]{4,16}$/i.test(one));
  const alerts = id ? await alertsThen(db, id.toLowerCase(), at) : [];
  let things: Things = [];
  for (const name of readings) if (things.length === 0) things = await thingsThen(db, name, at);

  const known = new Set(
    things.flatMap(({ cluster }) => cluster.map(({ site, subject }) => `${site} ${subject}`)),
  );
  const near = await searchRecords(db, {
    search: text,
    limit: things.length + MAX_SIMILAR + 1,
    at,
  });
  const similar = near.filter(({ site, subject }) => !known.has(`${site} ${subject}`));
  return {
    alerts,
    exact: things.map(({ lead }) => candidateOf(lead)),
    similar: similar.slice(0, MAX_SIMILAR).map(candidateOf),
    more: similar.length > MAX_SIMILAR,
  };
}

async function alertsThen(db: Database, prefix: string, at: number | undefined): Promise<Alert[]> {
  const alerts = await alertsById(db, prefix);
  if (at === undefined || alerts.length === 0) return alerts;
  const ids = alerts.map(({ id }) => id);
  return (await listAlerts(db, { ids, at, state: 'all', limit: ids.length })).items;
}

type Things = Awaited<ReturnType<typeof thingsNamed>>;

async function thingsThen(db: Database, name: string, at: number | undefined): Promise<Things> {
  const things = await thingsNamed(db, name);
  if (at === undefined || things.length === 0) return things;
  const seen = new Set(await seenBy(db, { ids: things.map(({ lead }) => lead.id), at }));
  return things.filter(({ lead }) => seen.has(candidateOf(lead).id));
}
