import { MINUTE, SECOND, type Payload } from '@stallwatch/core';
import { withEscalations } from './compose.ts';
import { hasThreads, owedTo, type Receiver } from './difference.ts';
import { alertIdsIn, type Outbox } from './outbox.ts';
import type { TrackedAlert } from './outboxState.ts';
import { plan, type PlanContext } from './plan.ts';
import type { Notification, Outcome } from './receiver.ts';
import { RESEND, Resends } from './resends.ts';
import { delayAfter, Setbacks, type Failure, type Setback } from './setbacks.ts';

/**
 * After this many failures in a row, a 500 is blamed on the message and not on the receiver, and
 * other messages go ahead of it.
 */
const ERRORS_IN_A_ROW = 5;
/** While this many messages are queued and failing, no more are queued. */
const MAX_STUCK = 100;
const PAUSE_AFTER_REFUSAL = SECOND / 4;

/** What to do next for a receiver. Events must be logged and folded before the next call. */
export type Move = { send: Notification } | { log: Payload[] } | { waitUntil: number };

/**
 * Decides what to do next for one receiver of one site, until it has accepted all that it should
 * know. It does no I/O: its caller makes each `Move`, and reports how each send went. Its times are
 * site times.
 */
export class Courier {
  readonly #name: string;
  readonly #resends: Resends;
  /** By alert id. A refused message leaves the queue, and its alerts are planned again from their state by then. */
  readonly #refused = new Setbacks();
  /** By message id. These keep failing but stay queued, because they may have arrived. Others go ahead of them. */
  readonly #stuck = new Setbacks();
  /**
   * Queued messages that the receiver may have got, as after a timeout or a crash. They are sent
   * again unchanged. If one were dropped because its alert has ended, a pager that did get it would
   * stay open.
   */
  readonly #mayHaveArrived: Set<string>;
  /** The failures since the receiver last accepted or refused a message, and the pause after them. */
  #outage = { failures: 0, until: -Infinity };
  /** By thread, for a receiver that needs `spacing`: when the next message may go. */
  readonly #spacedUntil = new Map<string, number>();
  /** Whether the last attempt succeeded. Unset before the first. */
  #works: boolean | undefined;

  constructor(
    private readonly outbox: Outbox,
    private readonly receiver: Receiver,
    private readonly context: Pick<PlanContext, 'preexistingDeadlines' | 'wellSince'>,
  ) {
    this.#name = receiver.config.name;
    this.#resends = new Resends(outbox, receiver);
    this.#mayHaveArrived = new Set(outbox.queuedFor(this.#name).map(({ id }) => id));
  }

  next(now: number): Move {
    if (now < this.#outage.until) return { waitUntil: this.#outage.until };
    const queue = this.outbox.queuedFor(this.#name);
    const fresh = queue.find(({ id }) => !this.#stuck.has(id));
    // `plan` spaces messages too, but by the times in the log, which can be earlier than the real sends.
    for (const [key, until] of this.#spacedUntil) if (until <= now) this.#spacedUntil.delete(key);
    const waitUntil = fresh && this.#spacedUntil.get(fresh.key);
    if (waitUntil) return { waitUntil };
    if (fresh) return { send: withEscalations(this.outbox, fresh) };

    const { due, nextAt } = plan(this.outbox, this.receiver, {
      ...this.context,
      now,
      refusalsOf: (tracked) => this.#refusalsOf(tracked),
    });
    if (due.length > 0 && queue.length < MAX_STUCK) return { log: due };
    const retryAt = ({ id }: Notification): number => this.#stuck.get(id)?.until ?? now;
    const [stuck] = queue.sort((a, b) => retryAt(a) - retryAt(b));
    if (stuck && retryAt(stuck) <= now) return { send: withEscalations(this.outbox, stuck) };
    const resend = this.#resends.take(now);
    if (resend) return { send: resend };

    if (!stuck && this.#hasCaughtUp(now))
      return { log: [{ type: 'receiver-status', receiver: this.#name }] };
    return { waitUntil: Math.min(nextAt, stuck ? retryAt(stuck) : Infinity, this.#resends.nextAt) };
  }

  /** Takes note of an attempt. Gives the events that record it. */
  attempted(message: Notification, outcome: Outcome, now: number): Payload[] {
    this.#works = outcome.result === 'sent';
    if (outcome.result === 'sent') {
      this.#outage = { failures: 0, until: now + Math.min(outcome.waitMs ?? 0, MINUTE) };
      const { spacing } = this.receiver.capabilities;
      if (spacing) this.#spacedUntil.set(message.key, now + spacing);
      this.#refused.shorten();
      this.#stuck.shorten();
      return message.id === RESEND ? [] : [this.#accepted(message, outcome.thread)];
    }

    const status = this.#reportFailure(message, outcome, now);
    const failures = this.#outage.failures + 1;
    const failsOnThisMessage =
      outcome.reason === '500' && (failures >= ERRORS_IN_A_ROW || this.#stuck.has(message.id));
    const isOutage = outcome.result === 'retry' && !failsOnThisMessage;
    this.#outage = isOutage
      ? { failures, until: now + delayAfter(outcome, failures) }
      : { failures: 0, until: now + PAUSE_AFTER_REFUSAL };
    if (message.id === RESEND) {
      if (outcome.result === 'refused' && outcome.forContent) this.#resends.halve(message);
      return status;
    }
    if (outcome.result === 'retry' || outcome.partly) this.#mayHaveArrived.add(message.id);
    return isOutage ? status : [...this.#letOthersPass(message, outcome, now), ...status];
  }

  #accepted(message: Notification, thread: string | undefined): Payload {
    for (const { id } of message.alerts) this.#refused.delete(id);
    this.#stuck.delete(message.id);
    this.#mayHaveArrived.delete(message.id);
    const escalations = message.escalations || undefined;
    return { type: 'notification-sent', ...about(message), thread, escalations };
  }

  /** Lets other messages go ahead of one that the receiver will not take. */
  #letOthersPass(message: Notification, failure: Failure, now: number): Payload[] {
    const { id, alerts } = message;
    const mayHaveArrived = this.#mayHaveArrived.has(id) || undefined;
    // A batch for a webhook or Alertmanager is split up even so, or one bad alert would block the rest for ever.
    if (mayHaveArrived && (hasThreads(this.receiver) || alerts.length === 1)) {
      this.#stuck.note(id, failure, now);
      return [];
    }
    this.#mayHaveArrived.delete(id);
    const again = alerts.every((alert) => this.#refused.has(alert.id)) || undefined;
    for (const alert of alerts) this.#refused.note(alert.id, failure, now);
    const { error } = failure;
    return [{ type: 'notification-refused', ...about(message), error, again, mayHaveArrived }];
  }

  /** The ids of the alerts of which the receiver should by now have heard something, and has not. */
  waiting(now: number): string[] {
    const { outbox, receiver } = this;
    const ids = alertIdsIn(outbox.queuedFor(this.#name));
    for (const tracked of outbox.tracked.values())
      if ((owedTo(receiver, outbox, tracked, now)?.from ?? Infinity) <= now)
        ids.add(tracked.alert.id);
    return [...ids];
  }

  /** An alert that has changed since it was refused is news, and does not wait. */
  #refusalsOf({ alert, changedAt }: TrackedAlert): Setback | undefined {
    const setback = this.#refused.get(alert.id);
    return setback && changedAt > setback.at ? { ...setback, until: setback.at } : setback;
  }

  #reportFailure({ alerts }: Notification, failure: Failure, now: number): Payload[] {
    const { error, reason = 'no answer' } = failure;
    const logged = this.outbox.failing.get(this.#name);
    const ids = this.waiting(now);
    if (logged?.reason === reason && logged.waiting === ids.length) return [];
    const since = logged?.since ?? Math.round(this.outbox.site.wallTime(now));
    const alert = ids[0] ?? alerts[0]?.id ?? '';
    return [
      {
        type: 'receiver-status',
        receiver: this.#name,
        failure: { since, error, reason, waiting: ids.length, alert },
      },
    ];
  }

  /** Whether a receiver that is marked as failing can be marked as working again. */
  #hasCaughtUp(now: number): boolean {
    if (!this.outbox.failing.has(this.#name)) return false;
    const waiting = new Set(this.waiting(now));
    for (const id of this.#refused.keys()) if (!waiting.has(id)) this.#refused.delete(id);
    if (this.#refused.size > 0) return false;
    // If nothing is left to send, as when all that waited was silenced, no send could ever succeed and clear it.
    return this.#works === true || (waiting.size === 0 && !this.#resends.hasAny);
  }
}

const about = ({ id, receiver, kind, alerts }: Notification) => ({
  id,
  receiver,
  kind,
  alerts: alerts.map((alert) => alert.id),
});
