import { SECOND, type Alert } from '@stallwatch/core';
import {
  Courier,
  type Notification,
  type Outbox,
  type Outcome,
  type Sender,
} from '@stallwatch/notify';
import { failTrace, monotonic, pause, traced, Wakeup, type Logger } from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import type { Publisher } from './publisher.ts';

/**
 * At shutdown, how long a request in flight may take to finish. Aborting it could cause a
 * duplicate.
 */
const GRACE = 3 * SECOND;

/**
 * A plan looks at every alert, and in a storm each event would ask for another. So after one that
 * finds nothing to send, rest for this many times as long as it took.
 */
const REST = 20;

interface DispatchContext {
  outbox: Outbox;
  publisher: Publisher;
  logger: Logger;
  /** Site time. */
  now: () => number;
  /** See `AlertState.pendingPreexisting`. */
  preexistingDeadlines: () => number[];
  wellSince: (alert: Alert) => number | undefined;
  /** The span in which an alert last changed, by its id. */
  traces: ReadonlyMap<string, string>;
  /** Called whenever the receiver has accepted a message. */
  onAccepted: (receiver: string) => void;
}

/** Does the I/O for the `Courier` of one site and one receiver: it sends, logs or waits as that tells it to. */
export class Dispatcher {
  readonly wakeup = new Wakeup();

  constructor(
    private readonly sender: Sender,
    private readonly context: DispatchContext,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    const { sender, context } = this;
    const { outbox, publisher, now } = context;
    const courier = new Courier(outbox, sender, context);
    this.#measure(courier, signal);
    const { acceptedAt = [] } = outbox.receivers.get(sender.config.name) ?? {};
    sender.countSent(acceptedAt.map((at) => now() - at));

    while (!signal.aborted) {
      const started = monotonic();
      const move = courier.next(now());
      if ('log' in move) await publisher.publish(move.log, signal);
      else if ('send' in move) await this.#deliver(courier, move.send, signal);
      else {
        const rest = Math.min(REST * (monotonic() - started), move.waitUntil - now(), SECOND);
        if (rest > 0) await pause(rest, signal);
        await this.wakeup.wait(signal, move.waitUntil - now());
      }
    }
  }

  async #deliver(courier: Courier, message: Notification, signal: AbortSignal): Promise<void> {
    const { receiver } = message;
    const { publisher, logger, now, onAccepted } = this.context;
    const outcome = await this.#attempt(message, signal);
    if (outcome.result === 'sent') onAccepted(receiver);
    // We cut the request short, which is no fault of the receiver's.
    else if (signal.aborted) return;
    else logger.warn({ receiver }, `Could not notify ${receiver}, trying again: ${outcome.error}`);
    await publisher.publish(courier.attempted(message, outcome, now()), signal);
  }

  #attempt(notification: Notification, signal: AbortSignal): Promise<Outcome> {
    const { receiver, kind, alerts } = notification;
    const parent = this.context.traces.get(alerts[0]?.id ?? '');
    return traced('deliver', { parent, attributes: { receiver, kind } }, async () => {
      const outcome = await withGrace(signal, (late) => this.sender.send(notification, late));
      metrics.deliveries.inc({ receiver, result: outcome.result });
      if (outcome.result !== 'sent') failTrace(outcome.error);
      return outcome;
    });
  }

  #measure(courier: Courier, signal: AbortSignal): void {
    const { outbox, now } = this.context;
    const labels = { site: outbox.site.name, receiver: this.sender.config.name };
    metrics.failingSince(signal, (gauge) => {
      const { reason, since } = outbox.failing.get(labels.receiver) ?? {};
      if (since !== undefined) gauge.set({ ...labels, reason }, since / SECOND);
    });
    metrics.waiting(signal, (gauge) =>
      gauge.set(labels, outbox.failing.has(labels.receiver) ? courier.waiting(now()).length : 0),
    );
  }
}

async function withGrace<T>(
  signal: AbortSignal,
  work: (late: AbortSignal) => Promise<T>,
): Promise<T> {
  const late = new AbortController();
  const startGrace = (): void => void setTimeout(() => late.abort(), GRACE).unref();
  signal.addEventListener('abort', startGrace);
  return work(late.signal).finally(() => signal.removeEventListener('abort', startGrace));
}
