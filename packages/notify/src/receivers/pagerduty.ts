import { MINUTE, SECOND, truncate } from '@stallwatch/core';
import { retryAfter, secretSchema, secretUrlSchema, urlSchema } from '@stallwatch/runtime';
import { z } from 'zod';
import { PagerDutyApi } from '../answers/pagerdutyApi.ts';
import { cardOf } from '../card.ts';
import {
  commonKeys,
  isNotice,
  MAX_ALERTS_PER_CARD,
  type Message,
  type Notice,
  type Notification,
  type ReceiverType,
} from '../receiver.ts';
import { pagerKeyOf } from '../threads.ts';

const configSchema = z.strictObject({
  type: z.literal('pagerduty'),
  ...commonKeys({ groupWait: '10s' }),
  routingKey: secretSchema.describe('The key of an Events API v2 integration'),
  url: secretUrlSchema
    .default('https://events.pagerduty.com/v2/enqueue')
    .describe('The address of the Events API'),
  apiKey: secretSchema
    .optional()
    .describe('A read-only REST API key, with which an ack in PagerDuty reaches stallwatch'),
  apiUrl: urlSchema
    .optional()
    .describe(
      "The address of the REST API. Without it, `https://api.pagerduty.com`, or the EU's if `url` is",
    ),
});

function incidentsUrl({ url, apiUrl }: z.infer<typeof configSchema>): URL {
  const region = new URL(url).hostname === 'events.eu.pagerduty.com' ? 'eu.' : '';
  const api = apiUrl ?? `https://api.${region}pagerduty.com`;
  return new URL(`${api.replace(/\/+$/, '')}/incidents`);
}

/**
 * PagerDuty answers before it acts, and promises no order. A resolve that overtook its trigger would
 * be dropped and leave the incident open, so two events with one key are kept this far apart.
 */
const SPACING = 5 * SECOND;

type Action = 'trigger' | 'acknowledge' | 'resolve';

const NOTICE_ACTIONS: Record<Notice['kind'], Action[]> = {
  test: ['trigger', 'resolve'],
  'log-lost': ['trigger'],
  'log-back': ['resolve'],
  impaired: ['trigger'],
  repaired: ['resolve'],
};

/** An incident is acknowledged or resolved when the last of its alerts is. */
function actionsFor(message: Notification): Action[] {
  const { kind, others, alerts, acks } = message;
  if (kind === 'opened' || message.pagesAgain) {
    const isAcknowledged = others.unacknowledged === 0 && alerts.every(({ id }) => acks[id]);
    return isAcknowledged ? ['trigger', 'acknowledge'] : ['trigger'];
  }
  if (kind === 'joined' || kind === 'updated') return ['trigger'];
  if (kind !== 'acknowledged' && others.open === 0) return ['resolve'];
  return others.unacknowledged === 0 ? ['acknowledge'] : [];
}

/**
 * A trigger for an open incident only adds to its log. So one that becomes critical moves to a new
 * key, which pages again, and only then is the old key resolved.
 */
function eventsFor(message: Message): { action: Action; key: string }[] {
  if (isNotice(message))
    return NOTICE_ACTIONS[message.kind].map((action) => ({ action, key: message.key }));
  const { key, escalations = 0 } = message;
  const events = actionsFor(message).map((action) => ({
    action,
    key: pagerKeyOf(key, escalations),
  }));
  return message.pagesAgain
    ? [...events, { action: 'resolve', key: pagerKeyOf(key, escalations - 1) }]
    : events;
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
  destination: ({ url, routingKey }) => [url, routingKey],
  capabilities: () => ({
    kinds: ['opened', 'joined', 'acknowledged', 'recovered', 'closed'],
    threaded: true,
    updateEvery: MINUTE,
    spacing: SPACING,
    maxAlerts: MAX_ALERTS_PER_CARD,
  }),
  answers: (config, http) =>
    config.apiKey ? new PagerDutyApi(incidentsUrl(config), config.apiKey, http) : undefined,
  requests: ({ url, routingKey }, message) =>
    eventsFor(message).map(({ action, key }, index, events) => ({
      url,
      afterMs: events[index - 1]?.key === key ? SPACING : 0,
      body: {
        routing_key: routingKey,
        event_action: action,
        dedup_key: key,
        ...(action === 'trigger' && trigger(message)),
      },
    })),
  // The limit is counted over a minute, and PagerDuty asks for this long between attempts.
  interpretReply: (reply) =>
    reply.status === 429
      ? { result: 'retry', error: 'answered 429', waitMs: retryAfter(reply) ?? 30 * SECOND }
      : undefined,
} satisfies ReceiverType<z.infer<typeof configSchema>>;
