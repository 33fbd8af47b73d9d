import { randomUUID } from 'node:crypto';
import { chunks, MINUTE, SECOND, type Alert, type Payload } from '@stallwatch/core';
import {
  BACKLOG_RETENTION,
  plan,
  type Notification,
  type QueuedNotification,
  type Sender,
} from '@stallwatch/notify';
import { backoff, failTrace, pause, traced, Wakeup, type Logger } from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import { ReceiverStatus, type SiteContext } from './receiverStatus.ts';

/**
 * At shutdown, how long a request in flight may take to finish. Aborting it could cause a
 * duplicate.
 */
const GRACE = 3 * SECOND;

interface DispatchContext extends SiteContext {
  logger: Logger;
  /** When more preexisting problems may become alerts. */
  preexistingDeadlines: () => number[];
  wellSince: (alert: Alert) => number | undefined;
  /** The span in which an alert last changed, by its id. */
  traces: ReadonlyMap<string, string>;
}

/**
 * Delivers one site's notifications to one receiver, in order. Each is logged before it is sent and
 * again after. No more are planned until the queue is empty, so alerts that pile up during an
 * outage are grouped.
 */
export class Dispatcher {
  readonly wakeup = new Wakeup();
  readonly #status: ReceiverStatus;
  #resentAt = -Infinity;

  constructor(
    private readonly sender: Sender,
    private readonly context: DispatchContext,
  ) {
    this.#status = new ReceiverStatus(sender, context);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { outbox, publisher, now, preexistingDeadlines, wellSince } = this.context;
    await this.#status.start(signal);
    while (!signal.aborted) {
      const next = outbox.next(this.sender.config.name);
      if (next) {
        await this.#deliver(next, signal);
        continue;
      }
      const { due, nextAt } = plan(outbox, this.sender, {
        now: now(),
        preexistingDeadlines,
        wellSince,
      });
      if (due.length > 0) await publisher.publish(due, signal);
      else await this.wakeup.wait(signal, Math.min(nextAt, await this.#resend(signal)) - now());
    }
  }

  async #deliver(notification: QueuedNotification, signal: AbortSignal): Promise<void> {
    const { id, receiver, kind } = notification;
    const { publisher, logger } = this.context;
    const about = { id, receiver, kind, alerts: notification.alerts.map((alert) => alert.id) };
    const record = (payload: Payload): Promise<void> => publisher.publish([payload], signal);

    for (let failures = 1; ; failures++) {
      const outcome = await this.#attempt(notification, signal);
      if (outcome.result === 'sent') {
        await record({ type: 'notification-sent', ...about, thread: outcome.thread });
        await this.#status.markWorking(signal);
        if (outcome.waitMs) await pause(Math.min(outcome.waitMs, MINUTE), signal);
        return;
      }
      if (
        outcome.result === 'refused' ||
        this.context.now() - notification.queuedAt > BACKLOG_RETENTION
      ) {
        logger.error(
          { receiver },
          `Gave up on a notification to ${receiver}, which ${outcome.error}`,
        );
        await record({ type: 'notification-refused', ...about, error: outcome.error });
        return this.#status.markRefused(outcome.error, signal);
      }
      if (signal.aborted) return;
      logger.warn(
        { receiver, failures },
        `Could not notify ${receiver}, trying again: ${outcome.error}`,
      );
      await this.#status.markFailing(outcome, signal);
      const delay = Math.max(outcome.waitMs ?? 0, backoff(failures));
      // The site's previous owner may have delivered it in the meantime.
      if (!(await pause(delay, signal)) || this.context.outbox.next(receiver) !== notification)
        return;
    }
  }

  #attempt(notification: Notification, signal: AbortSignal): ReturnType<Sender['send']> {
    const { receiver, kind, alerts } = notification;
    const parent = this.context.traces.get(alerts[0]?.id ?? '');
    return traced('deliver', { parent, attributes: { receiver, kind } }, async () => {
      const outcome = await withGrace(signal, (late) => this.sender.send(notification, late));
      metrics.deliveries.inc({ receiver, result: outcome.result });
      if (outcome.result !== 'sent') failTrace(outcome.error);
      return outcome;
    });
  }

  /**
   * Resends open alerts to a receiver that would expire them. Returns when the next round is due.
   */
  async #resend(signal: AbortSignal): Promise<number> {
    const { config, capabilities } = this.sender;
    if (!capabilities.resendEvery) return Infinity;
    if (this.context.now() >= this.#resentAt + capabilities.resendEvery) {
      this.#resentAt = this.context.now();
      const open = [...this.context.outbox.tracked.values()].flatMap(({ alert, notified }) => {
        const sent = notified[config.name];
        return sent && !alert.resolvedAt
          ? { ...alert, severity: sent.severity, subject: sent.subject ?? alert.subject }
          : [];
      });
      for (const alerts of chunks(open, capabilities.maxAlerts)) {
        const id = randomUUID();
        const blank = {
          site: '',
          others: { open: 0, unacknowledged: 0 },
          acks: {},
          formerSeverity: {},
        };
        const outcome = await this.sender.send(
          {
            ...blank,
            id,
            key: id,
            receiver: config.name,
            kind: 'reminder',
            at: Date.now(),
            alerts,
          },
          signal,
        );
        if (outcome.result === 'sent') await this.#status.markWorking(signal);
        else if (!signal.aborted) {
          this.context.logger.warn(
            { receiver: config.name },
            `Could not repeat open alerts to ${config.name}: ${outcome.error}`,
          );
          await this.#status.markFailing(outcome, signal, alerts[0]?.id);
        }
      }
    }
    return this.#resentAt + capabilities.resendEvery;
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
