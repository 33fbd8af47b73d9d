import { createHash } from 'node:crypto';
import {
  chunks,
  groupBy,
  matches,
  same,
  type Alert,
  type NotificationKind,
  type Payload,
} from '@stallwatch/core';
import { announces, fingerprintOf, type Outbox } from './outbox.ts';
import type { Notified, TrackedAlert } from './outboxState.ts';
import type { Capabilities, CommonConfig } from './receiver.ts';
import { makesCritical } from './threads.ts';

export interface Receiver {
  config: CommonConfig;
  capabilities: Capabilities;
}

/** A message about one alert that a receiver has yet to get. It is due from the time `from`. */
interface PendingMessage {
  tracked: TrackedAlert;
  kind: NotificationKind;
  from: number;
}

/** Pending messages that can be sent as one notification. */
interface Group {
  kind: NotificationKind;
  /** The thread that it goes into, or begins. */
  key: string;
  messages: PendingMessage[];
}

interface PlanContext {
  now: number;
  /** When more preexisting problems may become alerts. The digest waits for them. */
  preexistingDeadlines: () => number[];
  /** Since when the subject of an open alert has worked again, if it does. */
  wellSince?: (alert: Alert) => number | undefined;
}

interface Plan {
  due: Payload[];
  /** When to plan again if no event comes first. */
  nextAt: number;
}

/**
 * A queued notification can no longer be silenced, regrouped or reordered, so a backlog is queued a
 * few at a time.
 */
const MAX_QUEUED = 10;

/** The next message for `receiver` about one alert, if any. */
export function pendingMessage(
  outbox: Outbox,
  tracked: TrackedAlert,
  receiver: Receiver,
  now: number,
): PendingMessage | undefined {
  const notified = tracked.notified[receiver.config.name];
  const message = notified
    ? followUp(outbox, tracked, notified, receiver)
    : announcement(outbox, tracked, receiver);
  if (!message) return undefined;
  const ended = tracked.alert.resolvedAt !== null;
  // Whatever a silence says, a pager's incident must still be acknowledged and closed.
  if (notified && !receiver.capabilities.chat && (ended || message.kind === 'acknowledged'))
    return message;
  if (tracked.muted) return undefined;
  if (ended) return message;
  return {
    ...message,
    from: Math.max(message.from, outbox.silences.until(tracked.alert, now) ?? 0),
  };
}

function announcement(
  outbox: Outbox,
  tracked: TrackedAlert,
  { config, capabilities }: Receiver,
): PendingMessage | undefined {
  const { alert } = tracked;
  const joins =
    capabilities.kinds.includes('joined') &&
    outbox.threads[alert.resolvedAt ? 'began' : 'has'](config.name, alert.incident);
  const kind = alert.preexisting ? 'digest' : joins ? 'joined' : 'opened';
  // An alert that ended before it was announced is noise to a person, unless it is a new one that
  // really recovered, and whose incident is news.
  const stale = alert.resolvedAt !== null && (alert.endReason !== 'recovered' || kind !== 'opened');
  if (!capabilities.kinds.includes(kind) || (stale && (capabilities.chat || capabilities.threaded)))
    return undefined;
  if (config.match && !matches(config.match, alert)) return undefined;
  if (config.except && matches(config.except, alert)) return undefined;
  return { tracked, kind, from: tracked.openedAt };
}

function followUp(
  outbox: Outbox,
  tracked: TrackedAlert,
  notified: Notified,
  { config, capabilities }: Receiver,
): PendingMessage | undefined {
  const { alert, changedAt } = tracked;
  const takes = (kind: NotificationKind): boolean => capabilities.kinds.includes(kind);
  if (notified.ended) return undefined;
  if (alert.resolvedAt) {
    const kind = alert.endReason === 'recovered' ? 'recovered' : 'closed';
    // In chat, a successor speaks for the alert that it superseded.
    return takes(kind) || (capabilities.chat && alert.endReason === 'retired')
      ? { tracked, kind, from: changedAt }
      : undefined;
  }

  const ack = outbox.acks.of(alert);
  if (ack && !notified.acknowledged && takes('acknowledged'))
    return { tracked, kind: 'acknowledged', from: ack.at };
  // People must hear that a warning has become critical, even where they get no other update.
  const escalated =
    (capabilities.chat ?? capabilities.threaded) &&
    alert.severity === 'critical' &&
    notified.severity !== 'critical';
  const hasChanged =
    fingerprintOf(alert) !== notified.fingerprint ||
    !same(alert.subject, notified.subject ?? alert.subject);
  if (escalated || (takes('updated') && hasChanged))
    return { tracked, kind: 'updated', from: changedAt };
  if (!ack && !alert.preexisting && config.remindEvery > 0 && takes('reminder'))
    return { tracked, kind: 'reminder', from: notified.at + config.remindEvery };
  return undefined;
}

/** The notifications to queue for a receiver now. Call again once they have been delivered. */
export function plan(outbox: Outbox, receiver: Receiver, context: PlanContext): Plan {
  const { now } = context;
  let nextAt = Infinity;
  const hasCome = (time: number): boolean => {
    if (time > now) nextAt = Math.min(nextAt, time);
    return time <= now;
  };
  const messages = [...outbox.tracked.values()]
    .flatMap((tracked) => pendingMessage(outbox, tracked, receiver, now) ?? [])
    .filter((message) => hasCome(message.from) && !recoveredInSilence(outbox, message, context));
  const groups = groupsOf(messages, receiver.config.name);
  const joining = new Map(
    groups.filter(({ kind }) => kind === 'joined').map((group) => [group.key, group]),
  );
  const sendAt = (group: Group): number => {
    const joins = group.kind === 'joined' ? undefined : joining.get(group.key);
    const own = Math.max(
      gatheredAt(group, receiver.config, context),
      calmUntil(outbox, group, receiver),
    );
    // The receiver must have the newcomers first, or it would take the incident to be over.
    return joins && isEnding(group.kind) ? Math.max(own, sendAt(joins)) : own;
  };
  const due = groups
    .filter((group) => hasCome(sendAt(group)))
    // New trouble goes ahead of follow-ups.
    .sort((a, b) => Number(announces(b.kind)) - Number(announces(a.kind)))
    .flatMap(({ kind, messages }) =>
      chunks(messages, receiver.capabilities.maxAlerts).map((some) => ({ kind, messages: some })),
    )
    .slice(0, MAX_QUEUED)
    .map((group) => queued(receiver.config.name, group));
  return { due, nextAt };
}

/** An alert outlasts its trouble by `resolveAfter`, and so can outlast a silence in which all was mended. */
function recoveredInSilence(
  { silences }: Outbox,
  { tracked: { alert }, kind }: PendingMessage,
  { wellSince }: PlanContext,
): boolean {
  if (alert.resolvedAt || kind === 'acknowledged' || !silences.everCover(alert)) return false;
  const since = wellSince?.(alert);
  return since !== undefined && silences.until(alert, since) !== undefined;
}

const isEnding = (kind: NotificationKind): boolean => kind === 'recovered' || kind === 'closed';

/** Two causes never share a message, but for the digest. */
function groupsOf(messages: PendingMessage[], receiver: string): Group[] {
  const keyOf = ({ alert, notified }: TrackedAlert): string =>
    notified[receiver]?.key ?? alert.incident;
  const topicOf = ({ kind, tracked }: PendingMessage): string =>
    kind === 'digest'
      ? kind
      : `${kind} ${keyOf(tracked)} ${tracked.alert.preexisting ? tracked.alert.incident : ''}`;
  return [...groupBy(messages, topicOf).values()].flatMap((some) =>
    some[0] ? { kind: some[0].kind, key: keyOf(some[0].tracked), messages: some } : [],
  );
}

/** Until when news that an incident has only grown, shrunk or changed is held back. */
function calmUntil(
  { threads }: Outbox,
  { kind, key, messages }: Group,
  { config, capabilities }: Receiver,
): number {
  const { updateEvery } = capabilities;
  if (!updateEvery || !(kind === 'joined' || kind === 'updated' || isEnding(kind))) return 0;
  const news = messages.map(({ tracked }) => tracked);
  const thread = threads
    .alertsOf(config.name, key)
    .filter(({ alert }) => alert.incident === key && !alert.preexisting);
  const open = thread.filter(({ alert }) => !alert.resolvedAt).length;
  const goesOn = kind === 'joined' || open > (kind === 'updated' ? 1 : 0);
  return goesOn && !makesCritical(news, thread, config.name)
    ? threads.toldAt(config.name, key) + updateEvery
    : 0;
}

/** When a group has waited long enough for more of its kind. */
function gatheredAt(
  { kind, messages }: Group,
  config: CommonConfig,
  { now, preexistingDeadlines }: PlanContext,
): number {
  const first = messages.reduce((earliest, { from }) => Math.min(earliest, from), now);
  const latest = first + config.digestWait;
  const waitsForMore =
    kind === 'digest' &&
    now < latest &&
    preexistingDeadlines().some((deadline) => deadline <= latest);
  return waitsForMore ? latest : first + config.groupWait;
}

/** The id is a hash of the state reported, so two processes that plan it give it the same id. */
function queued(receiver: string, { kind, messages }: Omit<Group, 'key'>): Payload {
  const included = messages.map(({ tracked }) => tracked);
  const state = messages.map(({ tracked: { alert, revision, notified }, from }) => [
    alert.id,
    revision,
    // A handover acknowledges the same revision again.
    kind === 'acknowledged' ? from : notified[receiver]?.at,
  ]);
  const id = createHash('sha256')
    .update(JSON.stringify([receiver, kind, state]))
    .digest('hex')
    .slice(0, 24);
  const alerts = included.map(({ alert }) => alert.id);
  return { type: 'notification-queued', id, receiver, kind, alerts };
}
