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
  url: urlSchema,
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
    }),
  /** How long the sweep takes to read every machine. It finds the changes that make no event. */
  sweepEvery: durationSchema.refine((ms) => ms >= MINUTE, 'use at least 1m').prefault('2h'),
  /** The region controller's, which its events are dated in before MAAS 3.6. */
  timeZone: z
    .string()
    .refine(isTimeZone, 'write a time zone such as UTC or Europe/Paris')
    .optional(),
});
export type Config = z.infer<typeof configSchema>;
