import {
  alertSchema,
  entrySchema,
  heldAckSchema,
  receiverFailureSchema,
  severitySchema,
  SnapshotPart,
  upgradeAlert,
  type Sections,
} from '@stallwatch/core';
import { z } from 'zod';
import { ackSchema, notificationSchema } from './receiver.ts';

/** What one receiver has accepted about one alert. */
const acceptedSchema = z.object({
  /** When it was announced, or last reminded of. */
  at: z.number(),
  /** When it was last in any message. */
  toldAt: z.number().optional(),
  key: z.string(),
  thread: z.string().optional(),
  escalations: z.number().optional(),
  severity: severitySchema,
  subject: alertSchema.shape.subject.optional(),
  fingerprint: z.string(),
  /** The facts that it has been told. Unset if release 0.2 told it. */
  heard: z.array(z.string()).optional(),
  acknowledged: z.boolean(),
  ended: z.boolean(),
});
export type Accepted = z.infer<typeof acceptedSchema>;

/** A logged alert. */
const trackedAlertSchema = z.object({
  alert: alertSchema,
  revision: z.number(),
  /** When it was first logged. */
  openedAt: z.number(),
  /** When its fingerprint last changed, or it ended. */
  changedAt: z.number(),
  factsSince: z.record(z.string(), z.number()).optional(),
  /** Nobody is to be told of it: it comes from a replay, or it ended during a silence. */
  muted: z.boolean(),
  /** The receivers that may have it without having said so, as after a timeout. They are sent its end. */
  mayBeOpenAt: z.array(z.string()).optional(),
  /** By receiver. What an earlier destination accepted is under its `formerName`. */
  accepted: z.record(z.string(), acceptedSchema),
});
export type TrackedAlert = z.infer<typeof trackedAlertSchema>;

const receiverStateSchema = z.object({
  destination: z.string().optional(),
  addedAt: z.number(),
  /** When it accepted its latest messages, so that a quota outlasts a restart. */
  acceptedAt: z.array(z.number()),
  /** By thread, the last ack that was made at this receiver. */
  heard: z.record(z.string(), ackSchema.extend({ id: z.string() })).optional(),
});
export type ReceiverState = z.infer<typeof receiverStateSchema>;

const queuedSchema = notificationSchema.extend({ queuedAt: z.number() });
export type QueuedNotification = z.infer<typeof queuedSchema>;

export const outboxPart = new SnapshotPart(
  'outbox',
  {
    alerts: entrySchema(trackedAlertSchema),
    acks: entrySchema(heldAckSchema),
    incidentAcks: entrySchema(heldAckSchema),
    queue: queuedSchema,
    failing: entrySchema(receiverFailureSchema),
    receivers: entrySchema(receiverStateSchema),
  },
  [fromVersion1, (sections) => sections, fromVersion3],
);

/** Version 1 had other names, and one time for both the message and its place in the queue. */
function fromVersion1({ outbox = [], notifications = [], acks = [] }: Sections): Sections {
  const told = z.record(z.string(), z.looseObject({ gist: z.string() }));
  const entries = z.array(entrySchema(z.looseObject({ told }))).parse(outbox);
  const alerts = entries.map(([id, { told, ...entry }]) => {
    const notified = Object.entries(told).map(
      ([receiver, { gist, ...rest }]) => [receiver, { ...rest, fingerprint: gist }] as const,
    );
    return [id, { ...entry, notified: Object.fromEntries(notified) }];
  });
  const queue = z
    .array(z.looseObject({ at: z.number() }))
    .parse(notifications)
    .map((one) => ({ ...one, queuedAt: one.at }));
  return { alerts, acks, queue };
}

/**
 * Version 3 marked an alert as `notified` once its message was queued. That can stand as
 * `accepted`, since a message that is in the queue at a start is sent until it is accepted.
 */
function fromVersion3({ alerts = [], queue = [], ...sections }: Sections): Sections {
  const alert = z.unknown().transform(upgradeAlert);
  const tracked = z
    .looseObject({ alert, notified: z.unknown() })
    .transform(({ notified, ...rest }) => ({ ...rest, accepted: notified }));
  return {
    ...sections,
    alerts: z.array(entrySchema(tracked)).parse(alerts),
    queue: z.array(z.looseObject({ alerts: z.array(alert) })).parse(queue),
  };
}
