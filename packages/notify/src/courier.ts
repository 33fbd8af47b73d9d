import { MINUTE, SECOND, type Payload } from '@stallwatch/core';
import { withEscalations } from './compose.ts';
import { hasThreads, owedTo, type Receiver } from './difference.ts';
import { alertIdsIn, type Outbox } from './outbox.ts';
import type { TrackedAlert } from './outboxState.ts';
import { plan, type PlanContext } from './plan.ts';
import type { Notification, Outcome } from './receiver.ts';
import { REPEAT, Repeats } from './repeats.ts';
import { delayAfter, Setbacks, type Failure, type Setback } from './setbacks.ts';

/** So many 500s for one message suggest that the receiver chokes on that one, so the others go ahead. */
const ERRORS_IN_TURN = 5;
/** While so many queued messages are stuck, no more are queued. */
const MAX_STUCK = 100;
const PAUSE_AFTER_REFUSAL = SECOND / 4;

/** What to do next for a receiver. Events must be logged and folded before the next call. */
export type Move = { send: Notification } | { log: Payload[] } | { waitUntil: number };

/**
 * Works off what one receiver is owed for one site, until nothing is. It does no I/O: its caller makes
 * each move, and reports the outcome of each attempt. Its times are site times.
 */
export class Courier {
  readonly #name: string;
  readonly #repeats: Repeats;
  /** By alert, for a message that was refused. That one is planned again, from what is true by then. */
  readonly #refused = new Setbacks();
  /** By message, for one that stays queued and that the others may pass. */
  readonly #stuck = new Setbacks();
  /**
   * The queued messages that may have arrived, as after a timeout or a crash. Each stays as it is until
   * it is accepted: were its alert to end meanwhile, a pager that did get it would never be told.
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
    this.#repeats = new Repeats(outbox, receiver);
    this.#mayHaveArrived = new Set(outbox.queuedFor(this.#name).map(({ id }) => id));
  }

  next(now: number): Move {
    if (now < this.#outage.until) return { waitUntil: this.#outage.until };
    const queue = this.outbox.queuedFor(this.#name);
    const fresh = queue.find(({ id }) => !this.#stuck.has(id));
    // The plan goes by the log's time of the last message, which is early if our events come late.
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
    const repeat = this.#repeats.take(now);
    if (repeat) return { send: repeat };

    if (!stuck && this.#hasCaughtUp(now))
      return { log: [{ type: 'receiver-status', receiver: this.#name }] };
    return { waitUntil: Math.min(nextAt, stuck ? retryAt(stuck) : Infinity, this.#repeats.nextAt) };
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
      return message.id === REPEAT ? [] : [this.#accepted(message, outcome.thread)];
    }

    const status = this.#reportFailure(message, outcome, now);
    const failures = this.#outage.failures + 1;
    const isChoking =
      outcome.reason === '500' && (failures >= ERRORS_IN_TURN || this.#stuck.has(message.id));
    const isOutage = outcome.result === 'retry' && !isChoking;
    this.#outage = isOutage
      ? { failures, until: now + delayAfter(outcome, failures) }
      : { failures: 0, until: now + PAUSE_AFTER_REFUSAL };
    if (message.id === REPEAT) {
      if (outcome.result === 'refused' && outcome.forContent) this.#repeats.halve(message);
      return status;
    }
    if (outcome.result === 'retry' || outcome.partly) this.#mayHaveArrived.add(message.id);
    return isOutage ? status : [...this.#setAside(message, outcome, now), ...status];
  }

  #accepted(message: Notification, thread: string | undefined): Payload {
    for (const { id } of message.alerts) this.#refused.delete(id);
    this.#stuck.delete(message.id);
    this.#mayHaveArrived.delete(message.id);
    const escalations = message.escalations || undefined;
    return { type: 'notification-sent', ...about(message), thread, escalations };
  }

  /** Lets other messages go ahead of one that the receiver will not take. */
  #setAside(message: Notification, failure: Failure, now: number): Payload[] {
    const { id, alerts } = message;
    const mayHaveArrived = this.#mayHaveArrived.has(id) || undefined;
    // Kept whole, a program's batch would have one bad alert hold up the rest for ever.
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

  /** Whether a receiver that is logged as failing no longer lacks anything through its own fault. */
  #hasCaughtUp(now: number): boolean {
    if (!this.outbox.failing.has(this.#name)) return false;
    const waiting = new Set(this.waiting(now));
    for (const id of this.#refused.keys()) if (!waiting.has(id)) this.#refused.delete(id);
    if (this.#refused.size > 0) return false;
    // With nothing to send, as when all that waited was silenced, no attempt could ever clear it.
    return this.#works === true || (waiting.size === 0 && !this.#repeats.hasAny);
  }
}

const about = ({ id, receiver, kind, alerts }: Notification) => ({
  id,
  receiver,
  kind,
  alerts: alerts.map((alert) => alert.id),
});
