import {
  DAY,
  HOUR,
  isWorse,
  same,
  sizeOf,
  worstSeverity,
  type Alert,
  type AlertChange,
  type EventOf,
  type NotificationKind,
  type Payload,
  type ReceiverFailure,
  type SavedState,
  type Severity,
  type Site,
  type Step,
} from '@stallwatch/core';
import { Acks } from './acks.ts';
import {
  outboxPart,
  type Notified,
  type QueuedNotification,
  type TrackedAlert,
} from './outboxState.ts';
import type { Ack, Notification } from './receiver.ts';
import { Silences } from './silences.ts';
import { makesCritical, Threads } from './threads.ts';

/** How long notifications are kept for a receiver that is down. */
export const BACKLOG_RETENTION = 7 * DAY;

/**
 * An alert is worth an update only when this changes. It leaves out details such as a retry count.
 */
export const fingerprintOf = ({ severity, evidence }: Alert): string =>
  JSON.stringify([
    severity,
    ...evidence
      .filter(({ kind }) => kind !== 'allocation')
      .map(({ source, phase }) => `${source} ${phase}`),
  ]);

export const announces = (kind: NotificationKind): boolean =>
  kind === 'opened' || kind === 'joined' || kind === 'digest';

/**
 * What each receiver has been sent, and what is queued for it. It is a fold over logged events, and
 * its times are site times.
 */
export class Outbox {
  readonly tracked: Map<string, TrackedAlert>;
  readonly acks: Acks;
  readonly threads: Threads;
  readonly silences: Silences;
  /** The receivers with no successful delivery since their last failure. */
  readonly failing: Map<string, ReceiverFailure>;
  #queue: QueuedNotification[];

  constructor(
    private readonly site: Site,
    saved: SavedState = {},
  ) {
    this.silences = new Silences(site);
    const state = outboxPart.load(saved);
    this.tracked = new Map(state.alerts);
    this.acks = new Acks(state);
    this.failing = new Map(state.failing);
    this.#queue = state.queue;
    this.threads = new Threads(this.tracked);
  }

  save(): SavedState {
    return outboxPart.save({
      alerts: [...this.tracked],
      ...this.acks.save(),
      queue: this.#queue,
      failing: [...this.failing],
    });
  }

  /** The oldest notification that this receiver has yet to get. */
  next(receiver: string): QueuedNotification | undefined {
    return this.#queue.find((notification) => notification.receiver === receiver);
  }

  /** The ids of the alerts in the notifications that this receiver has yet to get. */
  queuedFor(receiver: string): string[] {
    return this.#queue
      .filter((notification) => notification.receiver === receiver)
      .flatMap(({ alerts }) => alerts.map(({ id }) => id));
  }

  /** Returns whether the event may change what is due to a receiver. */
  apply({ event, silences }: Step): boolean {
    if (silences.length > 0) this.silences.refresh();
    const { now } = this.site;
    switch (event.type) {
      case 'alert':
        this.#noteAlert(event);
        return true;
      case 'acknowledged':
        this.#changeAcks(event.incident?.id, () => this.acks.add(event, now));
        return true;
      case 'unacknowledged':
        this.#changeAcks(event.incident, (ids) =>
          this.acks.remove(event.incident, [event.alert, ...ids]),
        );
        return true;
      case 'silenced':
        return true;
      case 'notification-queued':
        this.#enqueue(event);
        return true;
      case 'notification-sent':
      case 'notification-refused':
        this.#dequeue(event);
        return true;
      case 'receiver-status':
        if (event.failure) this.failing.set(event.receiver, event.failure);
        else this.failing.delete(event.receiver);
        return false;
      default:
        return false;
    }
  }

  /**
   * Events that copy acks and silences from superseded alerts to successors that are no worse.
   * Log them before the alerts, so that no notification goes out in between.
   */
  carryOver(changes: AlertChange[], now: number): Payload[] {
    const unlogged = new Map(changes.map(({ alert }) => [alert.id, alert]));
    const successions = changes.flatMap(({ alert: successor, inherits = [] }) =>
      inherits
        .flatMap((id) => this.tracked.get(id)?.alert ?? unlogged.get(id) ?? [])
        .filter((old) => !isWorse(successor.severity, old.severity))
        .map((old) => ({ old, successor })),
    );
    const acks = new Map<string, Ack & { severity: Severity }>();
    for (const { old, successor } of successions) {
      const ack = this.acks.of(old) ?? acks.get(old.id);
      if (ack)
        acks.set(successor.id, {
          author: ack.author,
          comment: ack.comment,
          severity: old.severity,
        });
    }
    return [
      ...[...acks].map(([alert, ack]): Payload => ({ type: 'acknowledged', alert, ...ack })),
      ...this.silences
        .widenedFor(successions, now)
        .map((silence): Payload => ({ type: 'silenced', silence })),
    ];
  }

  /** Drops what is queued for receivers that the configuration no longer has. */
  keepReceivers(receivers: string[]): void {
    this.#queue = this.#queue.filter(({ receiver }) => receivers.includes(receiver));
  }

  /** Drops what can lead to no more notifications. */
  prune(hasPending: (tracked: TrackedAlert) => boolean): void {
    const { now } = this.site;
    for (const [id, tracked] of this.tracked) {
      // Keep an ended alert for an hour, to recognize a late duplicate from the site's previous
      // owner.
      const age = tracked.alert.resolvedAt ? now - tracked.changedAt : 0;
      if (age <= BACKLOG_RETENTION && (age <= HOUR || hasPending(tracked))) continue;
      this.threads.delete(tracked);
      this.tracked.delete(id);
    }
    this.acks.prune(
      now,
      [...this.tracked.values()].map(({ alert }) => alert),
    );
  }

  /** Receivers hear of an ack again once an alert has changed hands. */
  #changeAcks(incident: string | undefined, change: (members: string[]) => void): void {
    const members = incident
      ? [...this.tracked.values()].filter(({ alert }) => alert.incident === incident)
      : [];
    const before = members.map(({ alert }) => this.acks.of(alert)?.author);
    change(members.map(({ alert }) => alert.id));
    for (const [index, { alert, notified }] of members.entries()) {
      if (this.acks.of(alert)?.author === before[index]) continue;
      for (const one of Object.values(notified)) one.acknowledged = false;
    }
  }

  #noteAlert({ alert, revision, replayed = false, wellFor = 0 }: EventOf<'alert'>): void {
    const at = this.site.now;
    const known = this.tracked.get(alert.id);
    if (known && revision <= known.revision) return;
    // Those who were told of it before the silence may hear of its end after.
    const isUnheardOf = Object.keys(known?.notified ?? {}).length === 0;
    const endedInSilence =
      alert.resolvedAt !== null &&
      [at, ...(isUnheardOf ? [at - wellFor] : [])].some(
        (time) => this.silences.until(alert, time) !== undefined,
      );
    const muted = known?.muted === true || replayed || endedInSilence;
    const hasChanged =
      !known || alert.resolvedAt !== null || fingerprintOf(alert) !== fingerprintOf(known.alert);
    const changedAt = hasChanged ? at : known.changedAt;
    const tracked = { openedAt: at, notified: {}, ...known, alert, revision, changedAt, muted };
    this.tracked.set(alert.id, tracked);
  }

  #enqueue(event: EventOf<'notification-queued'>): void {
    const { id, receiver, kind, site } = event;
    const at = this.site.now;
    // During a handover two processes may queue the same notification. This drops the second.
    const included = event.alerts
      .flatMap((one) => this.tracked.get(one) ?? [])
      .filter(({ notified }) =>
        announces(kind) ? !notified[receiver] : notified[receiver]?.ended === false,
      );
    const [first] = included;
    if (!first || this.#queue.some((queued) => queued.id === id)) return;

    const key = first.notified[receiver]?.key ?? (kind === 'digest' ? id : first.alert.incident);
    const earlier = this.threads.alertsOf(receiver, key);
    // An alert that joins goes into the incident's thread, and is reminded of with the rest.
    const { thread, at: remindFrom = at } =
      (earlier.find(({ alert }) => !alert.resolvedAt) ?? earlier[0])?.notified[receiver] ?? {};
    const alerts = included.map(({ alert }) => alert);
    const context = this.#contextOf(included, earlier, receiver);
    const times = { at: this.site.wallTime(), queuedAt: at };
    this.#queue.push({ id, receiver, kind, site, ...times, alerts, key, thread, ...context });

    for (const tracked of included) {
      const { alert, notified } = tracked;
      const before = notified[receiver];
      const acknowledged = this.acks.of(alert) !== undefined;
      notified[receiver] = before
        ? {
            ...before,
            toldAt: at,
            acknowledged: before.acknowledged && acknowledged,
            ...updateFor(kind, alert, at),
          }
        : {
            key,
            thread,
            at: remindFrom,
            toldAt: at,
            ...stateOf(alert),
            acknowledged,
            ended: false,
          };
      this.threads.update(tracked);
    }
  }

  /** What a notification needs to know besides its alerts. `earlier` are those of its thread so far. */
  #contextOf(
    included: TrackedAlert[],
    earlier: TrackedAlert[],
    receiver: string,
  ): Pick<Notification, 'others' | 'incident' | 'acks' | 'formerSeverity' | 'formerSubject'> {
    const acks: Notification['acks'] = {};
    const formerSeverity: Notification['formerSeverity'] = {};
    const formerSubject: Notification['formerSubject'] = {};
    for (const { alert, notified } of included) {
      const { subject = alert.subject } = notified[receiver] ?? {};
      if (!same(subject, alert.subject)) formerSubject[alert.id] = subject;
      const ack = this.acks.of(alert);
      if (ack) acks[alert.id] = { author: ack.author, comment: ack.comment };
      const severity = notified[receiver]?.severity;
      if (severity && severity !== alert.severity) formerSeverity[alert.id] = severity;
    }
    const own = new Set(included);
    const openOf = (some: TrackedAlert[]): Alert[] =>
      some.flatMap(({ alert }) => (alert.resolvedAt ? [] : alert));
    const others = openOf(earlier.filter((one) => !own.has(one)));
    const unacknowledged = others.filter((alert) => !this.acks.of(alert)).length;
    const open = [...others, ...openOf(included)].filter(
      ({ incident }) => incident === included[0]?.alert.incident,
    );
    const incident = {
      open: open.length,
      size: sizeOf(open),
      severity: worstSeverity(open),
      escalates: makesCritical(included, earlier, receiver),
    };
    return {
      acks,
      formerSeverity,
      formerSubject,
      incident,
      others: { open: others.length, unacknowledged },
    };
  }

  #dequeue(event: EventOf<'notification-sent' | 'notification-refused'>): void {
    this.#queue = this.#queue.filter(({ id }) => id !== event.id);
    if (event.type === 'notification-refused') return;
    const { key = '' } = this.tracked.get(event.alerts[0] ?? '')?.notified[event.receiver] ?? {};
    for (const tracked of this.threads.alertsOf(event.receiver, key)) {
      const notified = tracked.notified[event.receiver];
      if (notified) notified.thread ??= event.thread;
    }
  }
}

const stateOf = (alert: Alert): Pick<Notified, 'severity' | 'subject' | 'fingerprint'> => ({
  subject: alert.subject,
  severity: alert.severity,
  fingerprint: fingerprintOf(alert),
});

/** What to record as sent to the receiver, after a follow-up of this kind. */
function updateFor(kind: NotificationKind, alert: Alert, at: number): Partial<Notified> {
  switch (kind) {
    case 'acknowledged':
      return { acknowledged: true };
    case 'reminder':
      return { ...stateOf(alert), at };
    case 'recovered':
    case 'closed':
      return { ended: true };
    default:
      return stateOf(alert);
  }
}
