import { createHmac } from 'node:crypto';
import { iso, notificationKindSchema } from '@stallwatch/core';
import { secretSchema, secretUrlSchema } from '@stallwatch/runtime';
import { z } from 'zod';
import { commonKeys, isNotice, type ReceiverType } from '../receiver.ts';

const configSchema = z.strictObject({
  type: z.literal('webhook'),
  ...commonKeys({ groupWait: '0s' }),
  url: secretUrlSchema.describe('Where to POST'),
  secret: secretSchema
    .refine(
      (secret) => /^(whsec_)?[A-Za-z0-9+/]{32,}={0,2}$/.test(secret),
      'use 24 bytes or more in base64. `echo whsec_$(openssl rand -base64 32)` makes one',
    )
    .optional()
    .describe(
      'Signs each request, as Standard Webhooks describes. It is 24 bytes or more in base64, optionally after `whsec_`',
    ),
  headers: z
    .record(z.string().regex(/^[\w-]+$/), secretSchema)
    .default({})
    .describe('More headers, as a map from name to value'),
  maxAlerts: z
    .int()
    .min(1)
    .max(1000)
    .default(100)
    .describe('The most alerts in one request, up to 1000. Lower it if the server limits bodies'),
});

/** As Standard Webhooks defines it. */
export function signature(
  secret: string,
  signed: { id: string; timestamp: string; body: string },
): string {
  const key = Buffer.from(secret.replace(/^whsec_/, ''), 'base64');
  return `v1,${createHmac('sha256', key).update(`${signed.id}.${signed.timestamp}.${signed.body}`).digest('base64')}`;
}

export const webhook = {
  type: 'webhook',
  configSchema,
  destination: ({ url, headers }) => [url, Object.entries(headers).sort()],
  capabilities: ({ maxAlerts }) => ({
    // A program gets `opened` for every alert, and can tell a newcomer by its `incident`.
    kinds: notificationKindSchema.options.filter((kind) => kind !== 'joined'),
    maxAlerts,
  }),
  requests({ url, secret, headers }, message) {
    const { id, kind, at } = message;
    const content = isNotice(message)
      ? {
          type: `stallwatch.${kind}`,
          data: { title: message.title, text: message.text, alerts: [] },
        }
      : {
          type: `alert.${kind}`,
          data: { site: message.site, alerts: message.alerts, acknowledgements: message.acks },
        };
    const sign = (body: string): Record<string, string> => {
      const timestamp = String(Math.floor(Date.now() / 1000));
      return {
        // In lower case they replace ours, and are not sent beside them.
        ...Object.fromEntries(
          Object.entries(headers).map(([name, text]) => [name.toLowerCase(), text]),
        ),
        'webhook-id': id,
        'webhook-timestamp': timestamp,
        ...(secret && { 'webhook-signature': signature(secret, { id, timestamp, body }) }),
      };
    };
    return [
      { url, body: { id, timestamp: iso(at), ...content, plain: message.plain }, headers: sign },
    ];
  },
} satisfies ReceiverType<z.infer<typeof configSchema>>;
