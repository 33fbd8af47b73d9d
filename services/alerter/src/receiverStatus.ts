import { count, iso, SECOND, unique, type ReceiverFailure } from '@stallwatch/core';
import { pendingMessage, type Outbox, type Sender } from '@stallwatch/notify';
import type { Problems } from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import { receiverSubject } from './notices.ts';
import type { Publisher } from './publisher.ts';

export interface SiteContext {
  name: string;
  outbox: Outbox;
  publisher: Publisher;
  problems: Problems;
  /** Site time. */
  now: () => number;
}

/**
 * Reports whether one receiver is failing for one site: in the log, in metrics and to the other
 * receivers.
 */
export class ReceiverStatus {
  readonly #receiver: string;
  readonly #subject: string;

  constructor(
    private readonly sender: Sender,
    private readonly context: SiteContext,
  ) {
    this.#receiver = sender.config.name;
    this.#subject = receiverSubject(this.#receiver, context.name);
  }

  get #failure(): ReceiverFailure | undefined {
    return this.context.outbox.failing.get(this.#receiver);
  }

  async start(signal: AbortSignal): Promise<void> {
    const labels = { site: this.context.name, receiver: this.#receiver };
    metrics.failingSince(signal, (gauge) => {
      const { reason, since } = this.#failure ?? {};
      if (since !== undefined) gauge.set({ ...labels, reason }, since / SECOND);
    });
    metrics.waiting(signal, (gauge) =>
      gauge.set(labels, this.#failure ? this.#waiting().length : 0),
    );
    // When we give up the site, its next owner reports the receiver's state.
    signal.addEventListener('abort', () => this.context.problems.clear(this.#subject));
    if (!this.context.outbox.next(this.#receiver)) await this.markWorking(signal);
  }

  async markFailing(
    { error, reason = 'no answer' }: { error: string; reason?: string },
    signal: AbortSignal,
    about = '',
  ): Promise<void> {
    const [receiver, logged, ids] = [this.#receiver, this.#failure, this.#waiting()];
    const { since = Date.now() } = logged ?? {};
    const failure = { since, error, reason, waiting: ids.length, alert: ids[0] ?? about };
    this.context.problems.raise({
      subject: this.#subject,
      kind: 'warning',
      title: `cannot reach the receiver ${receiver}`,
      text: `It has failed since ${iso(since)}, with ${count(ids.length, 'alert')} waiting: ${error}`,
    });
    if (logged?.reason === reason && logged.waiting === failure.waiting) return;
    await this.context.publisher.publish([{ type: 'receiver-status', receiver, failure }], signal);
  }

  async markWorking(signal: AbortSignal): Promise<void> {
    this.context.problems.clear(this.#subject);
    if (!this.#failure) return;
    const receiver = this.#receiver;
    await this.context.publisher.publish([{ type: 'receiver-status', receiver }], signal);
  }

  /** The receiver is no longer blocked, but the notification is lost. */
  async markRefused(error: string, signal: AbortSignal): Promise<void> {
    await this.markWorking(signal);
    this.context.problems.raise({
      subject: `${this.#subject}, refusals`,
      kind: 'mishap',
      title: `gave up on a notification to ${this.#receiver}`,
      text: `It ${error}`,
    });
  }

  #waiting(): string[] {
    const { outbox } = this.context;
    const now = this.context.now();
    const due = [...outbox.tracked.values()].filter(
      (tracked) => (pendingMessage(outbox, tracked, this.sender, now)?.from ?? Infinity) <= now,
    );
    return unique([...outbox.queuedFor(this.#receiver), ...due.map(({ alert }) => alert.id)]);
  }
}
