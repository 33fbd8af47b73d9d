import { Index } from '@stallwatch/core';
import type { Accepted, TrackedAlert } from './outboxState.ts';

/**
 * For each receiver, the alerts that were announced under one key, and that it has not been told are
 * over. They are one chat thread, or one PagerDuty incident.
 */
export class Threads {
  readonly #alerts = new Index();
  readonly #toldAt = new Map<string, number>();

  constructor(private readonly tracked: ReadonlyMap<string, TrackedAlert>) {
    for (const one of tracked.values()) this.update(one);
  }

  has(receiver: string, key: string): boolean {
    return this.#alerts.count(`${receiver} ${key}`) > 0;
  }

  /** Whether there is such a thread, or lately was. */
  began(receiver: string, key: string): boolean {
    return this.#toldAt.has(`${receiver} ${key}`);
  }

  alertsOf(receiver: string, key: string): TrackedAlert[] {
    return this.#alerts.get(`${receiver} ${key}`).flatMap((id) => this.tracked.get(id) ?? []);
  }

  /**
   * What the receiver has accepted of one alert in the thread, preferably an open one. It stands
   * for the thread, whose id and reminder time all its alerts share.
   */
  leadOf(receiver: string, key: string): Accepted | undefined {
    const alerts = this.alertsOf(receiver, key);
    return (alerts.find(({ alert }) => !alert.resolvedAt) ?? alerts[0])?.accepted[receiver];
  }

  /** When the thread last had a message. */
  toldAt(receiver: string, key: string): number {
    return this.#toldAt.get(`${receiver} ${key}`) ?? -Infinity;
  }

  /** Call when a receiver has accepted something about the alert. */
  update({ alert, accepted }: TrackedAlert): void {
    for (const [receiver, { key, ended, toldAt = -Infinity }] of Object.entries(accepted)) {
      this.#toldAt.set(`${receiver} ${key}`, Math.max(toldAt, this.toldAt(receiver, key)));
      this.#alerts[ended ? 'delete' : 'add'](`${receiver} ${key}`, alert.id);
    }
  }

  delete({ alert, accepted }: TrackedAlert): void {
    for (const [receiver, { key }] of Object.entries(accepted)) {
      this.#alerts.delete(`${receiver} ${key}`, alert.id);
      if (!this.has(receiver, key)) this.#toldAt.delete(`${receiver} ${key}`);
    }
  }
}

/** The thread that a message about the alert goes into, unless the message is a digest. */
export const threadKeyOf = ({ alert, accepted }: TrackedAlert, receiver: string): string =>
  accepted[receiver]?.key ?? alert.incident;

/** A pager's key for a thread. It gets a new one each time that it must page again. */
export const pagerKeyOf = (thread: string, escalations = 0): string =>
  escalations > 0 ? `${thread}-${escalations + 1}` : thread;

/** Whether `news` makes critical an incident of which `receiver` has only heard as a warning. */
export function makesCritical(
  news: TrackedAlert[],
  thread: TrackedAlert[],
  receiver: string,
): boolean {
  const critical = news.find(
    ({ alert }) => alert.severity === 'critical' && !alert.resolvedAt,
  )?.alert;
  return (
    critical !== undefined &&
    !thread.some(
      ({ alert, accepted }) =>
        alert.incident === critical.incident && accepted[receiver]?.severity === 'critical',
    )
  );
}
