import { problemSchema, problemsInStore } from '@stallwatch/review';
import { describeError } from '@stallwatch/runtime';
import { z } from 'zod';
import { route } from '../route.ts';
import { ADDRESSES } from './addresses.ts';

export const health = route({
  ...ADDRESSES.health,
  summary: 'What is wrong with stallwatch itself. It reads the smaller tables in full',
  despiteDamage: true,
  input: z.strictObject({}),
  output: z.object({ items: z.array(problemSchema) }),
  async handle(_, { db, problems, live, sites }) {
    const own = problems.list().map(({ subject, kind, title, text }) => ({
      subject,
      text: `stallwatch ${title}. ${text}`,
      ongoing: kind !== 'mishap',
    }));
    const stored = await problemsInStore(db, live ? sites : []).catch((error: unknown) => [
      { subject: 'store', text: describeError(error), ongoing: true },
    ]);
    const isNew = ({ subject }: { subject: string }): boolean =>
      !stored.some((one) => one.subject === subject);
    return { items: [...stored, ...own.filter(isNew)] };
  },
});
