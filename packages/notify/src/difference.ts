import {
  HOUR,
  isReplicaOf,
  isWorse,
  matches,
  same,
  type Alert,
  type NotificationKind,
} from '@stallwatch/core';
import { acceptedFormerly } from './destinations.ts';
import { newsDueAt } from './news.ts';
import type { Accepted, TrackedAlert } from './outboxState.ts';
import type { OutboxView } from './outboxView.ts';
import type { Capabilities, CommonConfig } from './receiver.ts';

export interface Receiver {
  config: CommonConfig;
  capabilities: Capabilities;
}

/** What a receiver should know of one alert, and has not accepted. It is due from the time `from`. */
export interface Owed {
  tracked: TrackedAlert;
  kind: NotificationKind;
  from: number;
}

/** A program gets an update whenever this changes. It leaves out details such as a retry count. */
export const fingerprintOf = ({ severity, subject, evidence, retrying }: Alert): string =>
  JSON.stringify([
    severity,
    ...(retrying ? ['retrying'] : []),
    ...evidence
      .filter((one) => !isReplicaOf(subject, one))
      .map(({ source, phase }) => `${source} ${phase}`),
  ]);

/** Chat and PagerDuty get an incident as one thread. A webhook or Alertmanager gets each alert by itself. */
export const hasThreads = ({ capabilities }: Receiver): boolean =>
  capabilities.chat ?? capabilities.threaded ?? false;

export const announces = (kind: NotificationKind): boolean =>
  kind === 'opened' || kind === 'joined' || kind === 'digest';

export const isEnding = (kind: NotificationKind): boolean =>
  kind === 'recovered' || kind === 'closed';

/** The next step from what `receiver` has accepted of an alert to what is true of it, if they differ. */
export function owedTo(
  receiver: Receiver,
  outbox: OutboxView,
  tracked: TrackedAlert,
  now: number,
): Owed | undefined {
  const owed = difference(receiver, outbox, tracked);
  if (!owed) return undefined;
  // Whatever a silence says, a pager's incident must still be acknowledged and closed.
  if (!receiver.capabilities.chat && (isEnding(owed.kind) || owed.kind === 'acknowledged'))
    return owed;
  if (tracked.muted) return undefined;
  const { silences } = outbox;
  const { alert } = tracked;
  // The end of an alert waits for a window of maintenance. Any other silence has muted it, or came too late.
  if (alert.resolvedAt && !silences.inForce(alert, now).some(({ maintenance }) => maintenance))
    return owed;
  return { ...owed, from: Math.max(owed.from, silences.until(alert, now) ?? 0) };
}

function difference(
  receiver: Receiver,
  outbox: OutboxView,
  tracked: TrackedAlert,
): Owed | undefined {
  const { name } = receiver.config;
  const accepted = tracked.accepted[name];
  if (!tracked.alert.resolvedAt)
    return accepted
      ? followUp(receiver, outbox, tracked, accepted)
      : announcement(receiver, outbox, tracked);
  // If only an earlier URL accepted the alert, send its end to the new one. That often leads to the
  // same service, which would otherwise keep the alert open.
  const told = accepted ? [accepted] : acceptedFormerly(tracked, name);
  if (told.length > 0)
    return told.some(({ ended }) => ended)
      ? undefined
      : (ending(receiver, tracked) ?? endingOfSuccessors(receiver, outbox, tracked));
  const { addedAt = 0 } = outbox.receivers.get(name) ?? {};
  const isNews = !tracked.muted && tracked.changedAt >= addedAt - HOUR;
  const news = isNews ? announcement(receiver, outbox, tracked) : undefined;
  return news ?? (tracked.mayBeOpenAt?.includes(name) ? ending(receiver, tracked) : undefined);
}

function announcement(
  { config, capabilities }: Receiver,
  outbox: OutboxView,
  tracked: TrackedAlert,
): Owed | undefined {
  const { alert } = tracked;
  const joins =
    capabilities.kinds.includes('joined') &&
    outbox.threads[alert.resolvedAt ? 'began' : 'has'](config.name, alert.incident);
  const kind = alert.preexisting ? 'digest' : joins ? 'joined' : 'opened';
  // People need not hear of an alert that ended before it was announced. The exception is one that
  // would have begun a thread and has recovered, such as a whole outage that passed while the chat
  // was down.
  const stale = alert.resolvedAt !== null && (alert.endReason !== 'recovered' || kind !== 'opened');
  if (!capabilities.kinds.includes(kind) || (stale && (capabilities.chat || capabilities.threaded)))
    return undefined;
  if (config.match && !matches(config.match, alert)) return undefined;
  if (config.except && matches(config.except, alert)) return undefined;
  return { tracked, kind, from: tracked.openedAt };
}

function ending({ capabilities }: Receiver, tracked: TrackedAlert): Owed | undefined {
  const { endReason } = tracked.alert;
  const kind = endReason === 'recovered' ? 'recovered' : 'closed';
  // Chat hears of a retired alert, but not of a superseded one: its successor's message tells that.
  return capabilities.kinds.includes(kind) || (capabilities.chat && endReason === 'retired')
    ? { tracked, kind, from: tracked.changedAt }
    : undefined;
}

/**
 * Chat may never hear of a successor: that can come and go in a window of maintenance, or be routed elsewhere. Once
 * it is over, the alert that chat does know of gets the ending.
 */
function endingOfSuccessors(
  receiver: Receiver,
  outbox: OutboxView,
  tracked: TrackedAlert,
): Owed | undefined {
  const last = untoldSuccessors(outbox, tracked, receiver.config.name).at(-1);
  if (!last?.alert.resolvedAt || last.alert.supersededBy) return undefined;
  const willBeTold = !last.muted && difference(receiver, outbox, last) !== undefined;
  return willBeTold ? undefined : { tracked, kind: 'closed', from: last.changedAt };
}

/** The alerts that took over from one that a receiver has open, in turn. None if it has heard of any of them. */
export function untoldSuccessors(
  outbox: OutboxView,
  { alert, accepted, muted }: TrackedAlert,
  receiver: string,
): TrackedAlert[] {
  if (!alert.supersededBy || muted || accepted[receiver]?.ended !== false) return [];
  // The loop also visits what is added while it runs.
  const line = new Set([outbox.tracked.get(alert.supersededBy)]);
  for (const one of line)
    if (one?.alert.supersededBy) line.add(outbox.tracked.get(one.alert.supersededBy));
  const successors = [...line].filter((one) => one !== undefined);
  return successors.some((one) => one.accepted[receiver]) ? [] : successors;
}

function followUp(
  receiver: Receiver,
  outbox: OutboxView,
  tracked: TrackedAlert,
  accepted: Accepted,
): Owed | undefined {
  const { config, capabilities } = receiver;
  const { alert } = tracked;
  const takes = (kind: NotificationKind): boolean => capabilities.kinds.includes(kind);
  const ack = outbox.acks.of(alert);
  if (ack && !accepted.acknowledged && takes('acknowledged'))
    return { tracked, kind: 'acknowledged', from: ack.at };
  const updateAt = updateDueAt(receiver, tracked, accepted);
  const isReminded = !ack && !alert.preexisting && config.remindEvery > 0 && takes('reminder');
  const remindAt = isReminded ? accepted.at + config.remindEvery : Infinity;
  // News that has yet to last must not put off a reminder, which shows the alert as it is anyway.
  if (updateAt !== undefined && updateAt <= Math.max(remindAt, tracked.changedAt))
    return { tracked, kind: 'updated', from: updateAt };
  return isReminded ? { tracked, kind: 'reminder', from: remindAt } : undefined;
}

function updateDueAt(
  receiver: Receiver,
  tracked: TrackedAlert,
  accepted: Accepted,
): number | undefined {
  const { alert, changedAt } = tracked;
  // People must hear at once that a warning has become critical, even where they get no other update.
  if (hasThreads(receiver) && isWorse(alert.severity, accepted.severity)) return changedAt;
  const hasChanged =
    fingerprintOf(alert) !== accepted.fingerprint ||
    !same(alert.subject, accepted.subject ?? alert.subject);
  if (!hasChanged || !receiver.capabilities.kinds.includes('updated')) return undefined;
  return hasThreads(receiver) ? newsDueAt(tracked, accepted) : changedAt;
}
