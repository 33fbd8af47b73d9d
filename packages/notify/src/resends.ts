import type { Alert } from '@stallwatch/core';
import type { Receiver } from './difference.ts';
import type { Outbox } from './outbox.ts';
import type { Notification } from './receiver.ts';

/** The id of every message that is sent here. None is queued or logged. */
export const RESEND = 'repeat';

/** Sends all open alerts again every `resendEvery`, since Alertmanager ends an alert that it stops hearing of. */
export class Resends {
  #roundAt = -Infinity;
  /** The ids of the alerts that this round has yet to send. */
  #left: string[] = [];
  /** How many go in one message of this round. */
  #size = 1;

  constructor(
    private readonly outbox: Outbox,
    private readonly receiver: Receiver,
  ) {}

  get nextAt(): number {
    const { resendEvery } = this.receiver.capabilities;
    return resendEvery ? this.#roundAt + resendEvery : Infinity;
  }

  get hasAny(): boolean {
    return this.nextAt < Infinity && this.#asAccepted([...this.outbox.tracked.keys()]).length > 0;
  }

  /** The next message of a round that is due or under way. */
  take(now: number): Notification | undefined {
    const { outbox, receiver } = this;
    if (this.#left.length === 0 && now >= this.nextAt) {
      this.#roundAt = now;
      this.#left = [...outbox.tracked.keys()];
      this.#size = receiver.capabilities.maxAlerts;
    }
    let alerts: Alert[] = [];
    while (alerts.length === 0 && this.#left.length > 0)
      alerts = this.#asAccepted(this.#left.splice(0, this.#size));
    if (alerts.length === 0) return undefined;
    return {
      id: RESEND,
      key: RESEND,
      receiver: receiver.config.name,
      kind: 'reminder',
      site: outbox.site.name,
      at: outbox.site.wallTime(now),
      alerts,
      others: { open: 0, unacknowledged: 0 },
      acks: {},
      formerSeverity: {},
    };
  }

  /** Sends the alerts of a refused message again in smaller ones, or they would expire while still open. */
  halve({ alerts }: Notification): void {
    if (alerts.length === 1) return;
    this.#left.unshift(...alerts.map(({ id }) => id));
    this.#size = Math.ceil(alerts.length / 2);
  }

  /**
   * The open ones among `ids`, with the severity and subject that the receiver last accepted.
   * Alertmanager would take an alert with other labels for a new one.
   */
  #asAccepted(ids: string[]): Alert[] {
    return ids.flatMap((id) => {
      const tracked = this.outbox.tracked.get(id);
      const accepted = tracked?.accepted[this.receiver.config.name];
      if (!tracked || !accepted || tracked.alert.resolvedAt) return [];
      const { severity, subject = tracked.alert.subject } = accepted;
      return { ...tracked.alert, severity, subject };
    });
  }
}
