import { z } from 'zod';
import { instantSchema } from '../util/time.ts';
import { alertChangeSchema, alertSchema, incidentMarkSchema, severitySchema } from './alert.ts';
import { policySchema } from './policy.ts';
import { observationSchema, resourceSchema, witnessSchema } from './resource.ts';
import { silenceSchema } from './silence.ts';

export const EVENT_VERSION = 2;

/** A monotonic clock, which no setting of the time can move. `id` names one boot of one machine. */
export const uptimeSchema = z.object({
  id: z.string().regex(/^[0-9a-f]{8,64}$/),
  uptime: z.int().min(0),
});

/** When something happened, by its producer's two clocks. */
export interface Stamp {
  at: number;
  clock?: z.infer<typeof uptimeSchema>;
}

const envelope = z.object({
  v: z.literal(EVENT_VERSION),
  site: z.string().min(1),
  /** One run of one producer. With `seq`, which only rises, it identifies the event. */
  writer: z.string(),
  seq: z.int().min(1),
  at: instantSchema,
  clock: uptimeSchema.optional(),
  /** A W3C traceparent, while tracing is on. */
  trace: z.string().optional(),
});

const event = <Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<typeof envelope.shape & { type: z.ZodLiteral<Type> } & Shape> =>
  z.object({ ...envelope.shape, type: z.literal(type), ...shape });

const ids = z.array(z.string());

/** Something that a poll could not read, and why. */
const faultSchema = z.object({ error: z.string(), hint: z.string().optional() });
export type Fault = z.infer<typeof faultSchema>;

export const coverageSchema = z.object({
  /** Parts of the source that could not be read. `scope` is a model's or a namespace's id, or a `listPart`. */
  unread: z.array(faultSchema.extend({ name: z.string(), scope: z.string().optional() })),
  /** The lists that the account may not read. That is a choice, and no fault, unless we hold records from one. */
  forbidden: z.array(faultSchema.extend({ name: z.string(), scope: z.string() })).optional(),
  malformed: z.int(),
  /** Which the first of those are, and what to write instead, where the user wrote them. */
  badRecords: z.array(z.string()).optional(),
  /** Whether the account sees everything; absent where nobody can tell. */
  seesAll: z.boolean().optional(),
  /** Only the records that `stallwatch wait` needs were read. */
  focused: z.boolean().optional(),
  /** Records that are not listed, and are known still to exist out of the account's sight. */
  hidden: ids.optional(),
  /** The id with which this orchestrator tags the instances that it makes. */
  controller: z.string().optional(),
  /** The name by which the vendor's commands reach this controller or region, and no other. */
  context: z.string().optional(),
  /** The images that a provider can deploy. */
  images: z.array(z.string()).optional(),
  /** Those of them that it has yet to download in full. */
  incompleteImages: z.array(z.string()).optional(),
});
export type Coverage = z.infer<typeof coverageSchema>;

const contents = {
  observed: z.array(observationSchema),
  /** In a poll of differences: what is no longer listed. */
  removed: ids,
  /** What is listed, but could not be understood. */
  unknown: ids,
  /** What the configuration leaves out. */
  excluded: ids,
};

const poller = {
  source: z.string(),
  system: z.string(),
  witness: witnessSchema,
  /** When this collector started, by its own clock. */
  startedAt: instantSchema,
  tookMs: z.int().min(0),
  /** When to expect the next poll. */
  nextInMs: z.int().min(0),
};

export const heartbeatSchema = z.object({
  hostname: z.string().trim().min(1).max(255),
  instanceId: z.string().max(255).optional(),
  bootId: z.string().max(255).optional(),
  checks: z
    .record(z.string().max(64), z.string().max(255))
    .refine((checks) => Object.keys(checks).length <= 32, 'send at most 32 checks')
    .optional(),
});
export type Heartbeat = z.infer<typeof heartbeatSchema>;

/** A change to the agents that a gateway hears, each by its instance id or else its host name. */
const rollSchema = z.object({
  /** One more than that of the change before. 0 starts from an empty roll. */
  number: z.int().min(0),
  joined: ids.optional(),
  /** Each with how many milliseconds ago it was last heard. */
  left: z.array(z.tuple([z.string(), z.int().min(0)])).optional(),
});
export type Roll = z.infer<typeof rollSchema>;

export const notificationKindSchema = z.enum([
  'opened',
  'joined',
  'digest',
  'updated',
  'reminder',
  'acknowledged',
  'recovered',
  'closed',
]);
export type NotificationKind = z.infer<typeof notificationKindSchema>;

const notification = {
  id: z.string(),
  receiver: z.string(),
  kind: notificationKindSchema,
  alerts: ids,
};

export const receiverFailureSchema = z.object({
  since: instantSchema,
  error: z.string(),
  /** The error in a word, such as `503` or `ECONNREFUSED`. */
  reason: z.string(),
  /** How many alerts it has yet to hear of, and the first of them. */
  waiting: z.int().min(0),
  alert: z.string(),
});
export type ReceiverFailure = z.infer<typeof receiverFailureSchema>;

const restatedAck = z.object({
  author: z.string(),
  comment: z.string(),
  at: instantSchema,
  severity: severitySchema.optional(),
  incident: incidentMarkSchema.optional(),
});

/** A piece of a large poll. It does nothing until the `poll` that closes it. */
export const pollPartSchema = event('poll-part', { source: z.string(), ...contents });

export const eventSchema = z.discriminatedUnion('type', [
  pollPartSchema,
  event('poll', {
    ...poller,
    ...contents,
    coverage: coverageSchema,
    /** How many of this writer's events, just before this one, are its parts. */
    parts: z.int().min(0),
    /** The `seq` of the poll that these differences continue. Absent in a full poll. */
    continues: z.int().optional(),
    /** Something unidentifiable was skipped, so absence from this poll proves nothing. */
    incomplete: z.boolean().optional(),
    /** The release that read the source, such as `0.3`. Those before it did not say. */
    release: z.string().optional(),
  }),
  /** A long poll, such as the first of a large fleet, is still making progress. */
  event('poll-progress', { ...poller, progress: z.string() }),
  event('poll-failed', { ...poller, ...faultSchema.shape }),
  /** A fold had to ignore a poll, since it lacks the one before. That collector answers with a full poll. */
  event('full-poll-wanted', {
    source: z.string(),
    ignored: z.object({ writer: z.string(), seq: z.int() }),
  }),
  event('heartbeats', {
    /** Since when the gateway has been taking heartbeats without a break. */
    upSince: instantSchema,
    beats: z.array(heartbeatSchema),
    /** Absent in the archive and in a replay, where each beat that counts is in `beats`. */
    roll: rollSchema.optional(),
    /** From release 0.2, which dropped beats without noting whose. No agent counts as silent for the time up to now. */
    missed: z.boolean().optional(),
    /** The agents that fell silent. The archive has no rolls, so a replay could not work this out. */
    silent: z.array(z.object({ id: z.string(), since: instantSchema })).optional(),
    /** Also only in the archive: the agents that are overdue because their gateway has stopped logging. */
    cutOff: z.object({ count: z.int(), names: ids }).optional(),
  }),
  event('heartbeats-wanted', {
    /** These are on a roll, and a fold has no record of them. Gateways log their next beat in full. */
    agents: ids,
    /** A fold has missed a change to a roll. Gateways start theirs anew. */
    rolls: z.boolean().optional(),
  }),
  event('tick', { upSince: instantSchema }),
  event('configured', {
    policy: policySchema,
    /** By receiver: a hash of where its messages go. The URL or key itself is a secret. */
    destinations: z.record(z.string(), z.string()).optional(),
  }),
  event('forgotten', { ids, author: z.string() }),
  event('alert', {
    ...alertChangeSchema.shape,
    /** From a replay: history, of which nobody is told. */
    replayed: z.boolean().optional(),
  }),
  event('acknowledged', {
    alert: z.string(),
    incident: incidentMarkSchema.optional(),
    /** The ack lapses if the alert becomes more severe than this. Default: that of `incident`, or no limit. */
    severity: severitySchema.optional(),
    author: z.string(),
    comment: z.string(),
    /**
     * Set if it was made at a receiver, which knows it as `id`. `isPaging`: the receiver still pages
     * for a copy of the incident, as in a second service, and so must be sent the ack even so.
     */
    via: z
      .object({ receiver: z.string(), thread: z.string(), id: z.string(), isPaging: z.boolean() })
      .optional(),
  }),
  /** Undoes every ack of an incident and of its alerts. */
  event('unacknowledged', { alert: z.string(), incident: z.string(), author: z.string() }),
  /** Creates the silence with this id, or replaces it. */
  event('silenced', { silence: silenceSchema }),
  event('notification-queued', notification),
  event('notification-sent', {
    ...notification,
    /** The receiver's id for the message, under which follow-ups go. */
    thread: z.string().optional(),
    /** How often its thread has now paged again, if ever. */
    escalations: z.int().optional(),
  }),
  /** The receiver does not have the message, so what it said is still owed. */
  event('notification-refused', {
    ...notification,
    error: z.string(),
    /** The receiver has rejected these alerts before, so their timelines need no new entry. */
    again: z.boolean().optional(),
    /** An earlier try may have arrived even so. It is given up only to be sent in smaller parts. */
    mayHaveArrived: z.boolean().optional(),
  }),
  /** Without `failure`, the receiver takes messages again. */
  event('receiver-status', { receiver: z.string(), failure: receiverFailureSchema.optional() }),
  /** The projector has missed events that are now expired. The alerter answers with `restated`. */
  event('state-wanted', {}),
  /**
   * The alerter's copy of the state that no poll would bring back, for a projector that has missed events. Each
   * event has the ids from `from` up to `to`, or to the end. Its times are wall times.
   */
  event('restated', {
    from: z.string(),
    to: z.string().optional(),
    alerts: z.array(
      z.object({ alert: alertSchema, revision: z.int(), ack: restatedAck.optional() }),
    ),
    silences: z.array(silenceSchema),
    /** Those of agents, and those that are kept though their source no longer lists them. */
    records: z.array(resourceSchema),
    failing: z.record(z.string(), receiverFailureSchema),
  }),
]);

export type Event = z.infer<typeof eventSchema>;
export type EventOf<Type extends Event['type']> = Extract<Event, { type: Type }>;
export type PollContents = Pick<EventOf<'poll'>, keyof typeof contents>;

/** An event before a writer has put it in its envelope. */
export type Payload<E = Event> = E extends Event
  ? Omit<E, 'v' | 'site' | 'writer' | 'seq' | 'at' | 'clock'>
  : never;

/** Numbers the events of one producer, which must append them in that order. */
export class Writer {
  #seq = 0;

  constructor(
    readonly site: string,
    readonly id: string,
  ) {}

  get seq(): number {
    return this.#seq;
  }

  stamp(payload: Payload, at: number, clock?: Stamp['clock']): Event {
    const { site, id: writer } = this;
    return { v: EVENT_VERSION, site, writer, seq: ++this.#seq, at, clock, ...payload };
  }
}
