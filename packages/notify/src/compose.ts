import { same, sizeOf, worstSeverity, type Alert, type EventOf } from '@stallwatch/core';
import { acceptedFormerly } from './destinations.ts';
import type { Outbox } from './outbox.ts';
import type { TrackedAlert } from './outboxState.ts';
import { escalates, type Notification } from './receiver.ts';
import { makesCritical, threadKeyOf } from './threads.ts';

/** Fills in a message about these alerts, from their present state and what the receiver has of their thread. */
export function compose(
  { threads, acks }: Pick<Outbox, 'threads' | 'acks'>,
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
  // A new URL may lead to the same PagerDuty service, where the incident has its escalated key.
  const { escalations = 0 } =
    threads.leadOf(receiver, key) ?? acceptedFormerly(first, receiver).at(-1) ?? {};
  return { ...notification, escalations: escalations + Number(escalates(notification)) };
}

const openOf = (some: TrackedAlert[]): Alert[] =>
  some.flatMap(({ alert }) => (alert.resolvedAt ? [] : alert));
