import { count, DAY, formatDuration, MINUTE } from '@stallwatch/core';
import {
  MAX_CHECKED_BYTES,
  corruptParts,
  findDamage,
  lastTicks,
  rejectedSince,
  type Database,
} from '@stallwatch/store';
import { z } from 'zod';

const STALE_AFTER = 2 * MINUTE;

export const problemSchema = z.object({
  subject: z.string(),
  text: z.string(),
  ongoing: z.boolean().describe('False for what happened in the last day, and is over'),
});
type Problem = z.infer<typeof problemSchema>;

/** What the store shows to be wrong with stallwatch itself. `liveSites` should be getting events now. */
export async function problemsInStore(db: Database, liveSites: string[]): Promise<Problem[]> {
  const damage = await findDamage(db, await corruptParts(db, MAX_CHECKED_BYTES));
  if (damage.length > 0)
    return damage.map(({ text }) => ({ subject: 'store', text, ongoing: true }));
  const found = await stoppedServices(db, liveSites);
  const rejected = await rejectedSince(db, Date.now() - DAY);
  if (!rejected) return found;
  const text = `${count(rejected.messages, 'message')} in the log could not be used in the last day. The last: ${rejected.reason}. The view \`rejected\` has them.`;
  return [...found, { subject: 'rejected', text, ongoing: false }];
}

async function stoppedServices(db: Database, sites: string[]): Promise<Problem[]> {
  const ticks = (await lastTicks(db)).filter(({ site }) => sites.includes(site));
  return ticks.flatMap(({ site, tickAt, eventAt }) => {
    const age = Date.now() - eventAt;
    const text =
      Math.abs(age) > STALE_AFTER
        ? `Its last stored event is ${formatDuration(Math.abs(age))} ${age < 0 ? 'in the future' : 'old'}. Check that the projector and the alerter run, and that the alerter's clock agrees with this one.`
        : eventAt - tickAt > STALE_AFTER &&
          `No alerter has followed it for ${formatDuration(eventAt - tickAt)}, so nobody is told of trouble. Check that one runs, and read its log.`;
    return text ? { subject: `site ${site}`, text, ongoing: true } : [];
  });
}
