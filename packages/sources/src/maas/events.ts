import { RemoteError } from '@stallwatch/runtime';
import { z } from 'zod';
import { text } from '../wire.ts';
import type { MaasApi, Query } from './api.ts';

const eventSchema = z.object({
  id: z.number(),
  node: text,
  type: z.string(),
  level: text,
  description: text,
  created: z.string(),
});
export type MaasEvent = z.infer<typeof eventSchema>;

/** Events of every level, since a change of status is only DEBUG. MAAS gives them newest first. */
export async function queryEvents(
  api: MaasApi,
  query: Query,
  signal: AbortSignal,
): Promise<MaasEvent[]> {
  const reply = await api.get('events/', signal, [['op', 'query'], ['level', 'DEBUG'], ...query]);
  const { data } = z.object({ events: z.array(eventSchema) }).safeParse(reply);
  if (data) return data.events;
  throw new RemoteError('MAAS did not answer with a list of events', 'Check `url`.');
}

/** The status that an event moves its machine to, if it is such an event. */
export const newStatusIn = ({ type, description }: MaasEvent): string | undefined =>
  type === 'Node changed status' ? (/ to '([^']+)'/.exec(description ?? '')?.[1] ?? '') : undefined;

/** As MAAS writes an event in `status_message`. */
export const messageOf = ({ type, description }: MaasEvent): string =>
  description ? `${type} - ${description}` : type;

/** `Fri, 07 Dec. 2018 20:11:08`, which names no zone. */
export function eventTime(created: string, timeZone: string): number | undefined {
  const asUtc = Date.parse(`${created.replace('.', '')} GMT`);
  if (Number.isNaN(asUtc)) return undefined;
  const wallClock = new Date(asUtc).toLocaleString('sv-SE', { timeZone });
  return asUtc - (Date.parse(`${wallClock.replace(' ', 'T')}Z`) - asUtc);
}
