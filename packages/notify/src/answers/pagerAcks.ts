// Decides what to log when a pager says who has an incident. It does no I/O.
import { isWorse, unique, worstSeverity, type Payload } from '@stallwatch/core';
import type { OutboxView } from '../outboxView.ts';
import { pagerKeyOf } from '../threads.ts';
import type { Standing } from './answers.ts';

/** A thread that a pager has open, and the key under which it does. */
export interface Paged {
  thread: string;
  key: string;
}

/**
 * The incidents to ask a pager about. It acts on a message some time after accepting it, so one
 * that it was told of after `settledBy` is left for the next time.
 */
export function openAt(
  { tracked, threads }: OutboxView,
  receiver: string,
  settledBy: number,
): Paged[] {
  const open = [...tracked.values()].flatMap(({ alert, accepted }) =>
    alert.resolvedAt ? [] : (accepted[receiver]?.key ?? []),
  );
  return unique(open)
    .filter((thread) => threads.toldAt(receiver, thread) <= settledBy)
    .map((thread) => ({
      thread,
      key: pagerKeyOf(thread, threads.leadOf(receiver, thread)?.escalations),
    }));
}

/** The events that bring our ack into line with what people have since done at the pager. */
export function eventsFrom(
  { threads, acks, receivers }: OutboxView,
  receiver: string,
  { thread, key }: Paged,
  { ack, isPaging }: Standing,
): Payload[] {
  const open = threads.alertsOf(receiver, thread).filter(({ alert }) => !alert.resolvedAt);
  const [first] = open;
  // It has ended, or has paged again under a new key, while we asked.
  if (!first || key !== pagerKeyOf(thread, first.accepted[receiver]?.escalations)) return [];
  const { alert } = first;
  const heard = receivers.get(receiver)?.heard?.[thread];

  if (ack) {
    // Each ack counts once. The pager still shows one that was since undone or taken over here.
    if (heard?.id === ack.id) return [];
    // Whoever acknowledged a warning has not seen that it has become critical.
    const severity = worstSeverity(open.flatMap(({ accepted }) => accepted[receiver] ?? []));
    if (isWorse(worstSeverity(open.map((one) => one.alert)), severity)) return [];
    const { id, author, comment } = ack;
    const incident = { id: alert.incident, severity };
    const via = { receiver, thread, id, isPaging };
    return [{ type: 'acknowledged', alert: alert.id, incident, author, comment, via }];
  }

  const held = acks.of(alert);
  const isPagers = held && held.author === heard?.author && held.comment === heard.comment;
  return isPaging && isPagers
    ? [{ type: 'unacknowledged', alert: alert.id, incident: alert.incident, author: receiver }]
    : [];
}
