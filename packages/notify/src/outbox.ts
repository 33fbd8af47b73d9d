import {
  Acks,
  DAY,
  HOUR,
  unique,
  type Alert,
  type AlertChange,
  type EventOf,
  type Payload,
  type ReceiverFailure,
  type SavedState,
  type Severity,
  type Site,
  type Step,
} from '@stallwatch/core';
import { compose } from './compose.ts';
import { formerName } from './destinations.ts';
import {
  announces,
  fingerprintOf,
  isEnding,
  owedTo,
  untoldSuccessors,
  type Receiver,
} from './difference.ts';
import { dateFacts, heardAfter } from './news.ts';
import {
  outboxPart,
  type Accepted,
  type QueuedNotification,
  type ReceiverState,
  type TrackedAlert,
} from './outboxState.ts';
import type { Ack } from './receiver.ts';
import { Silences } from './silences.ts';
import { successionsIn } from './successions.ts';
import { Threads } from './threads.ts';

/**
 * How long to keep an ended alert that a receiver has yet to hear of, and what was queued for or
 * open at a receiver that is no longer configured.
 */
const BACKLOG_RETENTION = 7 * DAY;
/** Enough for the largest quota, which is that of Teams. */
const ACCEPTANCES_KEPT = 25;

/**
 * What is true of each alert, and what each receiver has accepted of that. It is a fold over logged
 * events, and its times are site times.
 *
 * A message is queued before it is sent, so that a repeat after a timeout or a crash is the same
 * message. Being queued counts for nothing: only an acceptance changes what a receiver is owed.
 */
export class Outbox {
  readonly tracked: Map<string, TrackedAlert>;
  readonly acks: Acks;
  readonly silences: Silences;
  /** The receivers that have refused or missed something, and have yet to catch up. */
  readonly failing: Map<string, ReceiverFailure>;
  readonly receivers: Map<string, ReceiverState>;
  threads: Threads;
  #queue: QueuedNotification[];

  constructor(
    readonly site: Site,
    saved: SavedState = {},
  ) {
    this.silences = new Silences(site);
    const state = outboxPart.load(saved);
    this.tracked = new Map(state.alerts);
    this.acks = new Acks(state);
    this.failing = new Map(state.failing);
    this.receivers = new Map(state.receivers);
    this.#queue = state.queue;
    this.threads = new Threads(this.tracked);
  }

  save(): SavedState {
    return outboxPart.save({
      alerts: [...this.tracked],
      ...this.acks.save(),
      queue: this.#queue,
      failing: [...this.failing],
      receivers: [...this.receivers],
    });
  }

  /** Oldest first. */
  queuedFor(receiver: string): QueuedNotification[] {
    return this.#queue.filter((notification) => notification.receiver === receiver);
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
        this.#noteHeard(event);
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
        this.#accept(event);
        return true;
      case 'notification-refused':
        this.#dequeue(event);
        for (const tracked of event.alerts.flatMap((id) => this.tracked.get(id) ?? []))
          if (event.mayHaveArrived)
            tracked.mayBeOpenAt = unique([...(tracked.mayBeOpenAt ?? []), event.receiver]);
        return true;
      case 'configured':
        for (const [receiver, destination] of Object.entries(event.destinations ?? {}))
          this.#setDestination(receiver, destination);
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
    const successions = successionsIn(changes, (id) => this.tracked.get(id)?.alert);
    const acks = new Map<string, Ack & { severity: Severity }>();
    for (const { old, successor, isInherited } of successions) {
      const ack = this.acks.of(old) ?? acks.get(old.id);
      if (ack && (isInherited || !this.acks.of(successor)))
        acks.set(successor.id, {
          author: ack.author,
          comment: ack.comment,
          severity: old.severity,
        });
    }
    // A silence for one guest's reboot must not swallow the page for its whole hypervisor.
    const inherited = successions.filter(({ isInherited }) => isInherited);
    return [
      ...[...acks].map(([alert, ack]): Payload => ({ type: 'acknowledged', alert, ...ack })),
      ...this.silences
        .widenedFor(inherited, now)
        .map((silence): Payload => ({ type: 'silenced', silence })),
    ];
  }

  /**
   * Drops the alerts and acks that no receiver can be owed a message about. Without `receivers`
   * that is not known, so it keeps every alert that is open at some receiver, or is recent and not
   * muted.
   */
  prune(receivers: Receiver[] | undefined): void {
    const { now } = this.site;
    const isRemoved = (name: string): boolean =>
      receivers?.every(({ config }) => config.name !== name) ?? false;
    this.#queue = this.#queue.filter(
      ({ receiver, queuedAt }) => !isRemoved(receiver) || now - queuedAt <= BACKLOG_RETENTION,
    );
    const held = alertIdsIn(this.#queue);
    for (const tracked of this.tracked.values())
      for (const name of Object.keys(tracked.accepted).filter((one) => !isRemoved(one)))
        for (const { alert } of untoldSuccessors(this, tracked, name))
          held.add(tracked.alert.id).add(alert.id);
    const isNeeded = (tracked: TrackedAlert): boolean => {
      const age = now - tracked.changedAt;
      // Ended alerts stay for an hour, so that a late duplicate from the site's previous alerter is recognised.
      if (!tracked.alert.resolvedAt || age <= HOUR || held.has(tracked.alert.id)) return true;
      const isOpenAt = (which: (name: string) => boolean): boolean =>
        Object.entries(tracked.accepted).some(([name, { ended }]) => !ended && which(name));
      if (!receivers) return isOpenAt(() => true) || (!tracked.muted && age <= BACKLOG_RETENTION);
      const owed = receivers.flatMap((one) => owedTo(one, this, tracked, now) ?? []);
      // However long a pager is down, it must hear the end of what it has open.
      if (owed.some(({ kind }) => isEnding(kind))) return true;
      return age <= BACKLOG_RETENTION && (owed.length > 0 || isOpenAt(isRemoved));
    };
    for (const [id, tracked] of this.tracked) {
      if (isNeeded(tracked)) continue;
      this.threads.delete(tracked);
      this.tracked.delete(id);
    }
    this.acks.prune(
      now,
      [...this.tracked.values()].map(({ alert }) => alert),
    );
  }

  /** Makes a change to an incident's acks. Where that gives an alert to someone else, receivers are told again. */
  #changeAcks(incident: string | undefined, change: (members: string[]) => void): void {
    const members = incident
      ? [...this.tracked.values()].filter(({ alert }) => alert.incident === incident)
      : [];
    const before = members.map(({ alert }) => this.acks.of(alert)?.author);
    change(members.map(({ alert }) => alert.id));
    for (const [index, { alert, accepted }] of members.entries()) {
      if (this.acks.of(alert)?.author === before[index]) continue;
      for (const one of Object.values(accepted)) one.acknowledged = false;
    }
  }

  /** Remembers an ack that was made at a receiver, which is then not sent back there. */
  #noteHeard({ via, author, comment }: EventOf<'acknowledged'>): void {
    if (!via) return;
    const { receiver, thread, id, isPaging } = via;
    const state = this.#stateOf(receiver);
    const kept = Object.entries(state.heard ?? {}).filter(([key]) =>
      this.threads.has(receiver, key),
    );
    state.heard = { ...Object.fromEntries(kept), [thread]: { id, author, comment } };
    for (const { accepted } of isPaging ? [] : this.threads.alertsOf(receiver, thread))
      if (accepted[receiver]) accepted[receiver].acknowledged = true;
  }

  #noteAlert({ alert, revision, replayed = false }: EventOf<'alert'>): void {
    const at = this.site.now;
    const known = this.tracked.get(alert.id);
    if (known && revision <= known.revision) return;
    // An alert ends `wellFor` after its trouble did. If the trouble ended during a silence, nobody
    // who has not heard of the alert needs to. Those who have must still hear that it is over.
    const { resolvedAt, wellSince } = alert;
    const wellFor = resolvedAt && wellSince ? Date.parse(resolvedAt) - Date.parse(wellSince) : 0;
    const isUnheardOf = Object.keys(known?.accepted ?? {}).length === 0;
    const endedIn = (resolvedAt ? [at, ...(isUnheardOf ? [at - wellFor] : [])] : []).flatMap(
      (time) => this.silences.inForce(alert, time),
    );
    // A window only puts off the end of what people have heard of, or each night would leave threads open.
    const isOnlyPutOff = !isUnheardOf && endedIn.every(({ maintenance }) => maintenance);
    const muted = known?.muted === true || replayed || (endedIn.length > 0 && !isOnlyPutOff);
    const hasChanged =
      !known || alert.resolvedAt !== null || fingerprintOf(alert) !== fingerprintOf(known.alert);
    const changedAt = hasChanged ? at : known.changedAt;
    const tracked = { openedAt: at, accepted: {}, ...known, alert, revision, changedAt, muted };
    this.tracked.set(alert.id, { ...tracked, factsSince: dateFacts(alert, known?.factsSince, at) });
  }

  #stateOf(receiver: string): ReceiverState {
    const state = this.receivers.get(receiver) ?? {
      // Release 0.2 did not log when a receiver was added. One that it left failing counts as
      // always there, so that it still gets its backlog.
      addedAt: this.failing.has(receiver) ? 0 : this.site.now,
      acceptedAt: [],
    };
    this.receivers.set(receiver, state);
    return state;
  }

  /**
   * When a receiver's URL or key changes, moves what it had accepted under a `formerName`, so that
   * all open alerts are sent again. If it changes back, those records are restored.
   */
  #setDestination(receiver: string, destination: string): void {
    const state = this.#stateOf(receiver);
    const before = state.destination ?? destination;
    state.destination = destination;
    if (before === destination) return;
    const renames = new Map([
      [receiver, formerName(receiver, before)],
      [formerName(receiver, destination), receiver],
    ]);
    const rename = (name: string): string => renames.get(name) ?? name;
    this.#queue = this.#queue.map((one) => ({ ...one, receiver: rename(one.receiver) }));
    for (const tracked of this.tracked.values()) {
      const entries = Object.entries(tracked.accepted);
      tracked.accepted = Object.fromEntries(entries.map(([name, one]) => [rename(name), one]));
    }
    this.threads = new Threads(this.tracked);
  }

  #enqueue(event: EventOf<'notification-queued'>): void {
    const { receiver, kind } = event;
    // During a handover two processes may queue the same news. This drops the second.
    const queued = alertIdsIn(this.queuedFor(receiver));
    const [first, ...rest] = event.alerts
      .flatMap((id) => (queued.has(id) ? [] : (this.tracked.get(id) ?? [])))
      .filter(({ accepted: { [receiver]: accepted } }) =>
        accepted ? !announces(kind) && !accepted.ended : announces(kind) || isEnding(kind),
      );
    if (!first) return;
    const notification = compose(this, event, [first, ...rest], this.site.wallTime());
    this.#queue.push({ ...notification, queuedAt: this.site.now });
  }

  #dequeue({ id, receiver }: { id: string; receiver: string }): QueuedNotification | undefined {
    const queued = this.queuedFor(receiver).find((one) => one.id === id);
    this.#queue = this.#queue.filter((one) => one !== queued);
    return queued;
  }

  /** Records the alerts as the message showed them, which may be older than they are now. */
  #accept(event: EventOf<'notification-sent'>): void {
    const message = this.#dequeue(event);
    if (!message) return;
    const { receiver, kind, key, thread = event.thread } = message;
    const { now } = this.site;
    const state = this.#stateOf(receiver);
    state.acceptedAt = [...state.acceptedAt, now].slice(-ACCEPTANCES_KEPT);
    // An alert that joins a thread is reminded of with the rest.
    const { at: remindFrom = now, escalations: earlier } = this.threads.leadOf(receiver, key) ?? {};
    const escalations = event.escalations ?? earlier;

    for (const alert of message.alerts) {
      const tracked = this.tracked.get(alert.id);
      if (!tracked) continue;
      const before = tracked.accepted[receiver];
      const ack = this.acks.of(tracked.alert);
      const tellsAck = !before || kind === 'acknowledged';
      tracked.accepted[receiver] = {
        ...(before ?? { key, at: remindFrom, ...shownOf(alert) }),
        ...((kind === 'updated' || kind === 'reminder') && shownOf(alert, before)),
        ...(kind === 'reminder' && { at: now }),
        toldAt: now,
        acknowledged:
          ack !== undefined &&
          (tellsAck ? message.acks[alert.id]?.author === ack.author : before.acknowledged),
        ended: isEnding(kind),
      };
      this.threads.update(tracked);
    }
    for (const { accepted } of this.threads.alertsOf(receiver, key)) {
      const one = accepted[receiver];
      if (one) Object.assign(one, { thread: one.thread ?? thread, escalations });
    }
  }
}

const shownOf = (
  alert: Alert,
  before?: Accepted,
): Pick<Accepted, 'severity' | 'subject' | 'fingerprint' | 'heard'> => ({
  subject: alert.subject,
  severity: alert.severity,
  fingerprint: fingerprintOf(alert),
  heard: heardAfter(alert, before?.heard),
});

export const alertIdsIn = (messages: QueuedNotification[]): Set<string> =>
  new Set(messages.flatMap(({ alerts }) => alerts.map(({ id }) => id)));
