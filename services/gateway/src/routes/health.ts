import { count, DAY, formatDuration, MINUTE } from '@stallwatch/core';
import { describeFault, faultOf } from '@stallwatch/runtime';
import {
  CHECKED_UP_TO,
  corruptParts,
  findDamage,
  lastTicks,
  rejectedSince,
  type Database,
} from '@stallwatch/store';
import { z } from 'zod';
import { route } from '../route.ts';

const STALE_AFTER = 2 * MINUTE;

const problemSchema = z.object({
  subject: z.string(),
  text: z.string(),
  ongoing: z.boolean().describe('False for what happened in the last day, and is over'),
});
type Found = z.infer<typeof problemSchema>;

export const health = route({
  method: 'GET',
  path: '/v1/health',
  summary: 'What is wrong with stallwatch itself. It reads the smaller tables in full',
  access: 'admin',
  despiteDamage: true,
  input: z.strictObject({}),
  output: z.object({ items: z.array(problemSchema) }),
  async handle(_, { db, problems, live, sites }) {
    const own = problems.list().map(({ subject, kind, title, text }) => ({
      subject,
      text: `stallwatch ${title}. ${text}`,
      ongoing: kind !== 'mishap',
    }));
    const stored = await examine(db, live ? sites : []).catch((error: unknown) => [
      { subject: 'store', text: describeFault(faultOf(error)), ongoing: true },
    ]);
    const isNew = ({ subject }: Found): boolean => !stored.some((one) => one.subject === subject);
    return { items: [...stored, ...own.filter(isNew)] };
  },
});

async function examine(db: Database, liveSites: string[]): Promise<Found[]> {
  const damage = await findDamage(db, await corruptParts(db, CHECKED_UP_TO));
  if (damage.length > 0)
    return damage.map(({ text }) => ({ subject: 'store', text, ongoing: true }));
  const found = await stoppedServices(db, liveSites);
  const rejected = await rejectedSince(db, Date.now() - DAY);
  if (!rejected) return found;
  const text = `${count(rejected.messages, 'message')} in the log could not be used in the last day. The last: ${rejected.reason}. The view \`rejected\` has them.`;
  return [...found, { subject: 'rejected', text, ongoing: false }];
}

async function stoppedServices(db: Database, sites: string[]): Promise<Found[]> {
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
