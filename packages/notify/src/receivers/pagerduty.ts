import { MINUTE, SECOND, truncate } from '@stallwatch/core';
import { retryAfter, secretSchema, secretUrlSchema } from '@stallwatch/runtime';
import { z } from 'zod';
import { cardOf } from '../card.ts';
import {
  commonKeys,
  escalates,
  isNotice,
  MAX_ALERTS_PER_CARD,
  type Message,
  type Notice,
  type ReceiverType,
} from '../receiver.ts';

const configSchema = z.strictObject({
  type: z.literal('pagerduty'),
  ...commonKeys({ groupWait: '10s' }),
  routingKey: secretSchema,
  url: secretUrlSchema.default('https://events.pagerduty.com/v2/enqueue'),
});

const NOTICE_ACTIONS: Record<Notice['kind'], string[]> = {
  test: ['trigger', 'resolve'],
  'log-lost': ['trigger'],
  'log-back': ['resolve'],
  impaired: ['trigger'],
  repaired: ['resolve'],
};

/** An incident is acknowledged or resolved when the last of its alerts is. */
function actionsFor(message: Message): string[] {
  if (isNotice(message)) return NOTICE_ACTIONS[message.kind];
  const { kind, others, alerts, acks } = message;
  // A trigger for an open incident only adds to its log. It takes a new one to page again.
  if (escalates(message)) return ['resolve', 'trigger'];
  if (kind === 'joined' || kind === 'updated') return ['trigger'];
  if (kind === 'opened')
    return alerts.every(({ id }) => acks[id]) ? ['trigger', 'acknowledge'] : ['trigger'];
  if (kind !== 'acknowledged' && others.open === 0) return ['resolve'];
  return others.unacknowledged === 0 ? ['acknowledge'] : [];
}

function trigger(message: Message): object {
  const card = cardOf(message);
  const first = isNotice(message) ? undefined : message.alerts[0];
  return {
    client: 'stallwatch',
    links: card.links.map(({ label, url }) => ({ href: url, text: label })),
    payload: {
      summary: truncate(`${card.title}. ${card.lead}`, 1024),
      source: truncate(first?.subject.source ?? 'stallwatch', 255),
      severity: card.tone === 'good' ? 'info' : card.tone,
      timestamp: first?.openedAt,
      class: first?.rule,
      custom_details: {
        ...Object.fromEntries(card.facts.map(({ label, lines }) => [label, lines.join('\n')])),
        Run: card.commands.join('\n') || undefined,
      },
    },
  };
}

export const pagerduty = {
  type: 'pagerduty',
  configSchema,
  capabilities: () => ({
    kinds: ['opened', 'joined', 'acknowledged', 'recovered', 'closed'],
    threaded: true,
    updateEvery: MINUTE,
    maxAlerts: MAX_ALERTS_PER_CARD,
  }),
  requests: ({ url, routingKey }, message) =>
    actionsFor(message).map((action) => ({
      url,
      body: {
        routing_key: routingKey,
        event_action: action,
        dedup_key: message.key,
        ...(action === 'trigger' && trigger(message)),
      },
    })),
  // The limit is counted over a minute, and PagerDuty asks for this long between attempts.
  interpretReply: (reply) =>
    reply.status === 429
      ? { result: 'retry', error: 'answered 429', waitMs: retryAfter(reply) ?? 30 * SECOND }
      : undefined,
} satisfies ReceiverType<z.infer<typeof configSchema>>;
