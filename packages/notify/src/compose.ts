import { same, sizeOf, worstSeverity, type Alert, type EventOf } from '@stallwatch/core';
import { acceptedFormerly } from './destinations.ts';
import type { TrackedAlert } from './outboxState.ts';
import type { OutboxView } from './outboxView.ts';
import { escalates, type Notification } from './receiver.ts';
import { makesCritical, threadKeyOf } from './threads.ts';

/** Fills in a message about these alerts, from their present state and what the receiver has of their thread. */
export function compose(
  { threads, acks }: OutboxView,
  { id, receiver, kind, site }: EventOf<'notification-queued'>,
  included: [TrackedAlert, ...TrackedAlert[]],
  at: number,
): Notification {
  const [first] = included;
  const key = kind === 'digest' ? id : threadKeyOf(first, receiver);
  const earlier = threads.alertsOf(receiver, key);
  const own = new Set(included);
  const others = openOf(earlier.filter((one) => !own.has(one)));
  const open = [...others, ...openOf(included)].filter(
    ({ incident }) => incident === first.alert.incident,
  );
  const notification: Notification = {
    id,
    receiver,
    kind,
    site,
    at,
    alerts: included.map(({ alert }) => alert),
    key,
    thread: threads.leadOf(receiver, key)?.thread,
    others: {
      open: others.length,
      unacknowledged: others.filter((alert) => !acks.of(alert)).length,
    },
    incident: {
      open: open.length,
      size: sizeOf(open),
      severity: worstSeverity(open),
      escalates: makesCritical(included, earlier, receiver),
    },
    acks: {},
    formerSeverity: {},
  };
  for (const { alert, accepted } of included) {
    const { subject = alert.subject, severity = alert.severity } = accepted[receiver] ?? {};
    const ack = acks.of(alert);
    if (ack) notification.acks[alert.id] = { author: ack.author, comment: ack.comment };
    if (severity !== alert.severity) notification.formerSeverity[alert.id] = severity;
    if (!same(subject, alert.subject)) (notification.formerSubject ??= {})[alert.id] = subject;
  }
  return notification;
}

/**
 * Adds whether the message must page again, and how often its incident has done so, from which
 * PagerDuty's key is made. This is worked out at each send, from what the receiver has accepted by
 * then.
 */
export function withEscalations(
  { threads, tracked }: OutboxView,
  message: Notification,
): Notification {
  const { receiver, key, kind, alerts, incident } = message;
  const lead = threads.leadOf(receiver, key);
  // After a change of URL or key, the new one may lead to the same PagerDuty service. That still
  // has the incident under the key and severity that the old one accepted.
  const former = (lead ? [] : alerts).flatMap(({ id }) => {
    const one = tracked.get(id);
    return one ? acceptedFormerly(one, receiver).slice(-1) : [];
  });
  const outgrowsFormer =
    kind === 'opened' &&
    incident?.severity === 'critical' &&
    former.length > 0 &&
    worstSeverity(former) === 'warning';
  const pagesAgain = escalates(message) || outgrowsFormer;
  const { escalations = 0 } = lead ?? former[0] ?? {};
  return { ...message, pagesAgain, escalations: escalations + Number(pagesAgain) };
}

const openOf = (some: TrackedAlert[]): Alert[] =>
  some.flatMap(({ alert }) => (alert.resolvedAt ? [] : alert));
