import {
  alertSchema,
  durationSchema,
  matchSchema,
  MINUTE,
  notificationKindSchema,
  severitySchema,
  type NotificationKind,
  type Severity,
} from '@stallwatch/core';
import { proxySchema, tlsSchema, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';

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
    .refine((name) => !(name in {}), 'this name is reserved. Choose another'),
  /** Only alerts that fit this, and none that fit `except`. */
  match: matchSchema.optional(),
  except: matchSchema.optional(),
  groupWait: durationSchema.prefault(defaults.groupWait),
  /** How long the digest may wait for preexisting trouble to reach its deadline. */
  digestWait: durationSchema.prefault(defaults.digestWait ?? '1m'),
  /** `0s` turns reminders off. */
  remindEvery: durationSchema.prefault(defaults.remindEvery ?? '0s'),
  timeout: durationSchema.prefault('15s'),
  tls: tlsSchema.optional(),
  proxy: proxySchema.optional(),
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
  /** Shared by the message that announced these alerts and all that follow it up: but for a digest, their incident's id. */
  key: z.string(),
  /** The receiver's own id for that first message. */
  thread: z.string().optional(),
  /** How many other alerts that were announced with these are open, and how many of those nobody has acknowledged. */
  others: z.object({ open: z.number(), unacknowledged: z.number() }),
  /**
   * The incident's open alerts as far as this receiver has them, with these: how many, that in words,
   * and whether these make it critical.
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
export type Notification = z.infer<typeof notificationSchema>;

/** A message about stallwatch itself. It bypasses the log, which may be what has failed. */
export interface Notice {
  id: string;
  kind: 'test' | 'log-lost' | 'log-back' | 'impaired' | 'repaired';
  /** What is impaired or repaired, and how bad that is or was. */
  problem?: { subject: string; severity: Severity };
  key: string;
  at: number;
  title: string;
  text: string;
}

export type Message = (Notification | Notice) & { externalUrl: string };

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
  headers?(body: string): Record<string, string>;
}

export type Outcome =
  | { result: 'sent'; thread?: string; waitMs?: number }
  /** `reason` is the error in a word, for a metric's label: `503`, `ECONNREFUSED`. */
  | { result: 'retry'; error: string; waitMs?: number; reason?: string }
  | { result: 'refused'; error: string };

/** Which notifications a receiver gets, and in what shape. */
export interface Capabilities {
  kinds: readonly NotificationKind[];
  /** People read it, so a silence also suppresses its recovery messages. */
  chat?: boolean;
  /** Follow-ups go under the first message. */
  threaded?: boolean;
  /** The least time between messages that only tell of an incident growing, shrinking or changing. */
  updateEvery?: number;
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
  /** The requests that deliver the message, in order. */
  requests(config: Config, message: Message): Request[];
  /** For a service whose status code is not enough. Return undefined to go by the status. */
  interpretReply?(reply: Reply, config: Config): Outcome | undefined;
}
