import { createHash } from 'node:crypto';
import { chunks, groupBy, matches, type NotificationKind, type Payload } from '@stallwatch/core';
import { announces, fingerprintOf, type Outbox } from './outbox.ts';
import type { Notified, TrackedAlert } from './outboxState.ts';
import type { Capabilities, CommonConfig } from './receiver.ts';

export interface Receiver {
  config: CommonConfig;
  capabilities: Capabilities;
}

/** A message that a receiver is owed about one alert, and from when. */
interface Debt {
  entry: TrackedAlert;
  kind: NotificationKind;
  from: number;
}

/** Debts that one message can settle. */
interface Group {
  kind: NotificationKind;
  debts: Debt[];
}

interface Moment {
  now: number;
  /** The times at which more preexisting trouble may get its alert, for which the digest waits. */
  pending: () => number[];
}

interface Plan {
  due: Payload[];
  /** When to plan again if no event comes first. */
  nextAt: number;
}

/** With more places than this in trouble at once, they share one message. */
const MOST_PLACES = 3;

/** What is queued cannot be silenced, regrouped or overtaken, so a backlog is queued a little at a time. */
const MOST_QUEUED = 10;

/** What `audience` is owed about one alert, if anything. */
export function owed(
  outbox: Outbox,
  entry: TrackedAlert,
  audience: Receiver,
  now: number,
): Debt | undefined {
  const notified = entry.notified[audience.config.name];
  const debt = notified
    ? followUp(outbox, entry, notified, audience)
    : announcement(entry, audience);
  if (!debt) return undefined;
  const ended = entry.alert.resolvedAt !== null;
  // Whatever a silence says, a pager's incident must still be acknowledged and closed.
  if (notified && !audience.capabilities.chat && (ended || debt.kind === 'acknowledged'))
    return debt;
  if (entry.muted) return undefined;
  if (ended) return debt;
  return { ...debt, from: Math.max(debt.from, outbox.silences.until(entry.alert, now) ?? 0) };
}

function announcement(entry: TrackedAlert, { config, capabilities }: Receiver): Debt | undefined {
  const { alert } = entry;
  const kind = alert.preexisting ? 'digest' : 'opened';
  // To a person, an alert that has already given way is only noise.
  const stale = alert.resolvedAt !== null && (alert.endReason !== 'recovered' || kind === 'digest');
  if (!capabilities.kinds.includes(kind) || (stale && (capabilities.chat || capabilities.threaded)))
    return undefined;
  if (config.match && !matches(config.match, alert)) return undefined;
  if (config.except && matches(config.except, alert)) return undefined;
  return { entry, kind, from: entry.openedAt };
}

function followUp(
  outbox: Outbox,
  entry: TrackedAlert,
  notified: Notified,
  { config, capabilities }: Receiver,
): Debt | undefined {
  const { alert, changedAt } = entry;
  const takes = (kind: NotificationKind): boolean => capabilities.kinds.includes(kind);
  if (notified.ended) return undefined;
  if (alert.resolvedAt) {
    const kind = alert.endReason === 'recovered' ? 'recovered' : 'closed';
    return takes(kind) ? { entry, kind, from: changedAt } : undefined;
  }

  const ack = outbox.acks.get(alert.id);
  if (ack && !notified.acknowledged && takes('acknowledged'))
    return { entry, kind: 'acknowledged', from: ack.at };
  // Chat that takes no updates must still hear that a warning has become critical.
  const escalated =
    capabilities.chat && alert.severity === 'critical' && notified.severity !== 'critical';
  if (escalated || (takes('updated') && fingerprintOf(alert) !== notified.fingerprint))
    return { entry, kind: 'updated', from: changedAt };
  if (!ack && !alert.preexisting && config.remindEvery > 0 && takes('reminder'))
    return { entry, kind: 'reminder', from: notified.at + config.remindEvery };
  return undefined;
}

/** The notifications to queue for a receiver now. Once they are through, plan again. */
export function plan(outbox: Outbox, audience: Receiver, moment: Moment): Plan {
  const { now } = moment;
  let nextAt = Infinity;
  const hasCome = (time: number): boolean => {
    if (time > now) nextAt = Math.min(nextAt, time);
    return time <= now;
  };
  const debts = [...outbox.entries.values()]
    .flatMap((entry) => owed(outbox, entry, audience, now) ?? [])
    .filter(({ from }) => hasCome(from));
  const due = groupsOf(debts, audience)
    .filter((group) => hasCome(readyAt(group, audience.config, moment)))
    // New trouble goes ahead of follow-ups.
    .sort((a, b) => Number(announces(b.kind)) - Number(announces(a.kind)))
    .flatMap(({ kind, debts }) =>
      chunks(debts, audience.capabilities.mostAlerts).map((some) => ({ kind, debts: some })),
    )
    .slice(0, MOST_QUEUED)
    .map((group) => queued(audience.config.name, group));
  return { due, nextAt };
}

function groupsOf(debts: Debt[], { config, capabilities }: Receiver): Group[] {
  const topicOf = ({ entry: { alert, notified } }: Debt): string =>
    JSON.stringify([alert.rule, capabilities.threaded && notified[config.name]?.key]);
  const placeOf = ({ entry: { alert } }: Debt): string =>
    JSON.stringify([alert.subject.source, alert.subject.scope]);
  const byPlace = (topic: Debt[]): Debt[][] => {
    const places = [...groupBy(topic, placeOf).values()];
    return places.length > MOST_PLACES ? [topic] : places;
  };
  return [...groupBy(debts, ({ kind }) => kind)].flatMap(([kind, all]) => {
    const groups = kind === 'digest' ? [all] : [...groupBy(all, topicOf).values()].flatMap(byPlace);
    return groups.map((some) => ({ kind, debts: some }));
  });
}

function readyAt({ kind, debts }: Group, config: CommonConfig, { now, pending }: Moment): number {
  const first = debts.reduce((earliest, { from }) => Math.min(earliest, from), now);
  const latest = first + config.digestWait;
  const waitsForMore =
    kind === 'digest' && now < latest && pending().some((deadline) => deadline <= latest);
  return waitsForMore ? latest : first + config.groupWait;
}

/** Its id follows from the state that it reports, so whoever plans it gives it the same one. */
function queued(receiver: string, { kind, debts }: Group): Payload {
  const entries = debts.map(({ entry }) => entry);
  const state = entries.map(({ alert, revision, notified }) => [
    alert.id,
    revision,
    notified[receiver]?.at,
  ]);
  const id = createHash('sha256')
    .update(JSON.stringify([receiver, kind, state]))
    .digest('hex')
    .slice(0, 24);
  const alerts = entries.map(({ alert }) => alert.id);
  return { type: 'notification-queued', id, receiver, kind, alerts };
}
