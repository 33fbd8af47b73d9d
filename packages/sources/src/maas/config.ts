import { durationSchema, MINUTE } from '@stallwatch/core';
import { keepSecret, urlSchema } from '@stallwatch/runtime';
import { z } from 'zod';
import { commonKeys } from '../source.ts';

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

export const configSchema = z.strictObject({
  type: z.literal('maas'),
  ...commonKeys({ interval: '60s', timeout: '2m' }),
  url: urlSchema.describe('The address that ends in `/MAAS` or `/MAAS/api/2.0`'),
  apiKey: z
    .string()
    .trim()
    .regex(
      /^[^:\s]+:[^:\s]+:[^:\s]+$/,
      'a MAAS key has three parts with colons between. `maas apikey --username NAME` prints it',
    )
    .transform((key) => {
      key.split(':').forEach(keepSecret);
      return key;
    })
    .describe('The key that `maas apikey --username NAME` prints'),
  sweepEvery: durationSchema
    .refine((ms) => ms >= MINUTE, 'use at least 1m')
    .prefault('2h')
    .describe(
      'How long the sweep takes to read every machine again, at least `1m`. A change that makes no event in MAAS is seen up to this late',
    ),
  timeZone: z
    .string()
    .refine(isTimeZone, 'write a time zone such as UTC or Europe/Paris')
    .optional()
    .describe(
      "The region controller's, such as `Europe/Paris`. Only MAAS before 3.6 needs it, to date trouble that began before the first poll",
    ),
});
export type Config = z.infer<typeof configSchema>;
