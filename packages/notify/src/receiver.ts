import {
  alertSchema,
  durationSchema,
  matchSchema,
  MINUTE,
  notificationKindSchema,
  severitySchema,
  type NotificationKind,
} from '@stallwatch/core';
import { proxySchema, tlsSchema, type Http, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import type { Answers } from './answers/answers.ts';

/** The keys that every receiver has, with its type's defaults. */
export const commonKeys = (defaults: {
  groupWait: string;
  digestWait?: string;
  remindEvery?: string;
}) => ({
  name: z
    .string()
    .regex(/^\w[\w.-]{0,62}$/, 'use up to 63 letters, digits, dots, dashes and underscores')
    // Names are keys of plain objects.
    .refine((name) => !(name in {}), 'this name is reserved. Choose another')
    .describe('Unique. A receiver with a new name is told of all that is open'),
  match: matchSchema
    .optional()
    .describe(
      'Send only the alerts that fit this. Once told of an alert, a receiver gets its follow-ups even if it no longer fits',
    ),
  except: matchSchema.optional().describe('Send no alert that fits this'),
  groupWait: durationSchema
    .prefault(defaults.groupWait)
    .describe('How long a message waits for more alerts of its incident'),
  digestWait: durationSchema
    .prefault(defaults.digestWait ?? '1m')
    .describe(
      'How long the digest waits for preexisting trouble to reach its deadline. The rest comes in a later one. PagerDuty gets no digest',
    ),
  remindEvery: durationSchema
    .prefault(defaults.remindEvery ?? '0s')
    .describe(
      'How often chat or a webhook is reminded of an alert that nobody has acknowledged. `0s` is never',
    ),
  timeout: durationSchema.prefault('15s').describe('How long one request may take'),
  tls: tlsSchema.optional().describe('How to trust the server, and a client certificate'),
  proxy: proxySchema
    .optional()
    .describe(
      'The `http://` or `https://` URL of a proxy, which may hold a percent-encoded `user:password@`, or `false` for a direct connection. Without it, `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` decide',
    ),
});

export const chatKeys = commonKeys({ groupWait: '10s', digestWait: '30m', remindEvery: '4h' });

export type CommonConfig = z.infer<z.ZodObject<typeof chatKeys>>;

export const ackSchema = z.object({
  author: z.string(),
  comment: z.string(),
});
export type Ack = z.infer<typeof ackSchema>;

/** What to tell one receiver, once. */
export const notificationSchema = z.object({
  /** The same in every attempt, across restarts too. */
  id: z.string(),
  receiver: z.string(),
  kind: notificationKindSchema,
  site: z.string(),
  at: z.number(),
  alerts: z.array(alertSchema),
  /**
   * The thread: the same in the message that announced these alerts and in all its follow-ups. It
   * is their incident's id, or for a digest the digest's own.
   */
  key: z.string(),
  /** The receiver's own id for that first message. */
  thread: z.string().optional(),
  /** How many other alerts that were announced with these are open, and how many of those nobody has acknowledged. */
  others: z.object({ open: z.number(), unacknowledged: z.number() }),
  /**
   * The incident as this receiver will know it after this message. `size` is in words, such as "30
   * machines in 3 models", and `escalates` says that this message makes it critical.
   */
  incident: z
    .object({
      open: z.number(),
      size: z.string(),
      severity: severitySchema,
      escalates: z.boolean(),
    })
    .optional(),
  acks: z.record(z.string(), ackSchema),
  /** For an alert whose severity has changed, the one that this receiver last heard. */
  formerSeverity: z.record(z.string(), severitySchema),
  /** Likewise its subject, which changes when the orchestrator or the model becomes known. */
  formerSubject: z.record(z.string(), alertSchema.shape.subject).optional(),
});
export type Notification = z.infer<typeof notificationSchema> & {
  /**
   * `pagesAgain`: the receiver has the incident as a warning, and this makes it critical.
   * `escalations`: how often that has happened in this thread, this time included.
   */
  pagesAgain?: boolean;
  escalations?: number;
};

/** A message about stallwatch itself. It bypasses the log, which may be what has failed. */
export const noticeSchema = z.object({
  id: z.string(),
  kind: z.enum(['test', 'log-lost', 'log-back', 'impaired', 'repaired']),
  /** What is impaired or repaired, and how bad that is or was. */
  problem: z.object({ subject: z.string(), severity: severitySchema }).optional(),
  key: z.string(),
  at: z.number(),
  title: z.string(),
  text: z.string(),
});
export type Notice = z.infer<typeof noticeSchema>;

/** `plain` is set for the form without details that follows a refusal. */
export type Message = (Notification | Notice) & { externalUrl: string; plain?: boolean };

export const isNotice = (message: Notification | Notice): message is Notice => 'title' in message;

/** Whether it tells of an incident that was a warning, and has become critical. */
export const escalates = ({ kind, incident, formerSeverity }: Notification): boolean =>
  (kind === 'updated' || kind === 'joined') &&
  (incident?.escalates ?? Object.values(formerSeverity).includes('warning'));

/** Whether a follow-up must reach the whole channel, not only its thread. */
export const shouldBroadcast = (message: Message): boolean =>
  !isNotice(message) && (message.kind === 'reminder' || escalates(message));

export interface Request {
  url: string | URL;
  body: unknown;
  /** How long to wait before it. */
  afterMs?: number;
  headers?(body: string): Record<string, string>;
}

export type Outcome =
  | { result: 'sent'; thread?: string; waitMs?: number }
  /** It is busy or down, and may have the message even so. */
  | (SendError & { result: 'retry'; waitMs?: number })
  /**
   * It said no. `forContent`: the text may be why, so a plainer form is worth a try. `partly`: it
   * had accepted an earlier request of the same message.
   */
  | (SendError & { result: 'refused'; forContent?: boolean; partly?: boolean });

interface SendError {
  error: string;
  /** The error in a word, for a metric's label: `503`, `ECONNREFUSED`. */
  reason?: string;
}

/** Which notifications a receiver gets, and in what shape. */
export interface Capabilities {
  kinds: readonly NotificationKind[];
  /** People read it, so a silence also suppresses its recovery messages. */
  chat?: boolean;
  /** Follow-ups go under the first message. */
  threaded?: boolean;
  /** The least time between messages that only tell of an incident growing, shrinking or changing. */
  updateEvery?: number;
  /** The least time between any two messages of a thread, for a receiver that may swap close ones. */
  spacing?: number;
  /** The receiver expires an alert that is not sent again this often. */
  resendEvery?: number;
  /** A rate limit that it enforces by dropping messages which it has accepted. */
  quota?: { messages: number; per: number };
  maxAlerts: number;
}

/**
 * A card names only a few alerts, but all their ids go into one log event, whose size this bounds.
 */
export const MAX_ALERTS_PER_CARD = 10_000;

export const CHAT: Capabilities = {
  kinds: ['opened', 'joined', 'digest', 'reminder', 'recovered'],
  chat: true,
  // Without threads, every message reaches the whole channel.
  updateEvery: 15 * MINUTE,
  maxAlerts: MAX_ALERTS_PER_CARD,
};
export const THREADED_CHAT: Capabilities = {
  ...CHAT,
  kinds: [...CHAT.kinds, 'updated', 'acknowledged'],
  threaded: true,
  updateEvery: MINUTE,
};

/** Everything that stallwatch knows of one kind of receiver. */
export interface ReceiverType<Config = unknown> {
  type: string;
  configSchema: z.ZodType<Config>;
  capabilities(config: Config): Capabilities;
  /** The settings that decide where messages end up. If one changes, all that is open is sent again. */
  destination(config: Config): unknown[];
  /** The requests that deliver the message, in order. */
  requests(config: Config, message: Message): Request[];
  /** For a service at which people can answer, if it is configured for that. */
  answers?(config: Config, http: Http): Answers | undefined;
  /** For a service whose status code is not enough. Return undefined to go by the status. */
  interpretReply?(reply: Reply, config: Config): Outcome | undefined;
}
