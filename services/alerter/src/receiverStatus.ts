import { count, iso, SECOND, unique, type ReceiverFailure } from '@stallwatch/core';
import { owed, type Outbox, type Sender } from '@stallwatch/notify';
import type { Problems } from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import { receiverSubject } from './notices.ts';
import type { Publisher } from './publisher.ts';

export interface Reporting {
  name: string;
  outbox: Outbox;
  publisher: Publisher;
  problems: Problems;
  /** Site time. */
  now: () => number;
}

/** Makes it known, in the log, the metrics and to other receivers, that one receiver is failing a site. */
export class ReceiverStatus {
  readonly #receiver: string;
  readonly #subject: string;

  constructor(
    private readonly sender: Sender,
    private readonly site: Reporting,
  ) {
    this.#receiver = sender.config.name;
    this.#subject = receiverSubject(this.#receiver, site.name);
  }

  get #failure(): ReceiverFailure | undefined {
    return this.site.outbox.failing.get(this.#receiver);
  }

  async start(signal: AbortSignal): Promise<void> {
    const labels = { site: this.site.name, receiver: this.#receiver };
    metrics.failingSince(signal, (gauge) => {
      const { reason, since } = this.#failure ?? {};
      if (since !== undefined) gauge.set({ ...labels, reason }, since / SECOND);
    });
    metrics.waiting(signal, (gauge) =>
      gauge.set(labels, this.#failure ? this.#waiting().length : 0),
    );
    // The site's next owner will find out for itself.
    signal.addEventListener('abort', () => this.site.problems.clear(this.#subject));
    if (!this.site.outbox.next(this.#receiver)) await this.works(signal);
  }

  async fails(
    { error, reason = 'no answer' }: { error: string; reason?: string },
    signal: AbortSignal,
    about = '',
  ): Promise<void> {
    const [receiver, logged, ids] = [this.#receiver, this.#failure, this.#waiting()];
    const { since = Date.now() } = logged ?? {};
    const failure = { since, error, reason, waiting: ids.length, alert: ids[0] ?? about };
    this.site.problems.raise({
      subject: this.#subject,
      kind: 'warning',
      title: `cannot reach the receiver ${receiver}`,
      text: `It has failed since ${iso(since)}, with ${count(ids.length, 'alert')} waiting: ${error}`,
    });
    if (logged?.reason === reason && logged.waiting === failure.waiting) return;
    await this.site.publisher.publish([{ type: 'receiver-status', receiver, failure }], signal);
  }

  async works(signal: AbortSignal): Promise<void> {
    this.site.problems.clear(this.#subject);
    if (!this.#failure) return;
    const receiver = this.#receiver;
    await this.site.publisher.publish([{ type: 'receiver-status', receiver }], signal);
  }

  /** Nothing waits any more, but what was refused is lost. */
  async refused(error: string, signal: AbortSignal): Promise<void> {
    await this.works(signal);
    this.site.problems.raise({
      subject: `${this.#subject}, refusals`,
      kind: 'mishap',
      title: `gave up on a notification to ${this.#receiver}`,
      text: `It ${error}`,
    });
  }

  #waiting(): string[] {
    const { outbox } = this.site;
    const now = this.site.now();
    const due = [...outbox.entries.values()].filter(
      (entry) => (owed(outbox, entry, this.sender, now)?.from ?? Infinity) <= now,
    );
    return unique([...outbox.queuedFor(this.#receiver), ...due.map(({ alert }) => alert.id)]);
  }
}
