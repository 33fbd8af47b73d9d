import { hushesAt, markOf, type Ack } from '@stallwatch/review';
import { incidentSchema, type Database } from '@stallwatch/store';
import { z } from 'zod';
import { HttpError } from '../httpError.ts';
import { route } from '../route.ts';
import { author, comment, openAlert } from './acting.ts';
import { ADDRESSES } from './addresses.ts';

const heldBy = z
  .string()
  .max(200)
  .optional()
  .describe('Refuse with 409 if somebody other than this has it. Empty for nobody');
const formerAuthor = z.string().nullable().describe('Who had it until now');

/**
 * The incident's present ack. Throws 409 if the caller expected another holder (`heldBy`), so that
 * two people who ack at once do not unknowingly take it from each other.
 */
async function holderOf(
  db: Database,
  incident: string,
  { author, heldBy }: { author: string; heldBy?: string },
): Promise<Ack | null> {
  const ack = (await hushesAt(db, undefined, incident)).incidents.get(incident)?.ack ?? null;
  if (!ack || heldBy === undefined || [heldBy, author].includes(ack.author)) return ack;
  throw new HttpError(409, `${ack.author} has this already. Talk to them, or take it over.`, {
    details: { ack },
  });
}

export const ack = route({
  ...ADDRESSES.ack,
  summary: 'Say that somebody is on an alert and its incident, which stops reminders',
  input: z.strictObject({ id: z.string().min(1), author, comment, heldBy }),
  output: z.object({ id: z.string(), summary: z.string(), incident: incidentSchema, formerAuthor }),
  async handle({ id, author, comment, heldBy }, context) {
    const { alert, incident } = await openAlert(context.db, id, 'acknowledge');
    const former = await holderOf(context.db, incident.id, { author, heldBy });
    await context.append(alert.site, [
      { type: 'acknowledged', alert: alert.id, incident: markOf(incident), author, comment },
    ]);
    return { id: alert.id, summary: alert.summary, incident, formerAuthor: former?.author ?? null };
  },
});

export const unack = route({
  ...ADDRESSES.unack,
  summary: 'Undo the acknowledgement of an alert and its incident, so that reminders resume',
  input: z.strictObject({ id: z.string().min(1), author, heldBy }),
  output: z.object({ id: z.string(), incident: incidentSchema, formerAuthor }),
  async handle({ id, author, heldBy }, context) {
    const { alert, incident } = await openAlert(context.db, id, 'hand back');
    const former = await holderOf(context.db, incident.id, { author, heldBy });
    await context.append(alert.site, [
      { type: 'unacknowledged', alert: alert.id, incident: incident.id, author },
    ]);
    return { id: alert.id, incident, formerAuthor: former?.author ?? null };
  },
});
