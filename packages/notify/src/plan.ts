import { createHash } from 'node:crypto';
import { chunks, groupBy, type Alert, type NotificationKind, type Payload } from '@stallwatch/core';
import { announces, hasThreads, isEnding, owedTo, type Owed, type Receiver } from './difference.ts';
import { alertIdsIn, type Outbox } from './outbox.ts';
import type { TrackedAlert } from './outboxState.ts';
import type { CommonConfig } from './receiver.ts';
import { makesCritical, threadKeyOf } from './threads.ts';

/** What is owed, and can be sent as one message. */
interface Group {
  kind: NotificationKind;
  /** The thread that it goes into, or begins. */
  key: string;
  messages: Owed[];
}

export interface PlanContext {
  now: number;
  /** When more preexisting problems may become alerts. The digest waits for them. */
  preexistingDeadlines: () => number[];
  /** Since when an open alert's trouble has been gone, while the alert waits out `resolveAfter`. */
  wellSince?: (alert: Alert) => number | undefined;
  /** How often the receiver has just refused news of this alert, and when to try again. */
  refusalsOf?: (tracked: TrackedAlert) => { count: number; until: number } | undefined;
}

interface Plan {
  due: Payload[];
  /** When to plan again if no event comes first. */
  nextAt: number;
}

/** A queued message can no longer be silenced or regrouped, so a backlog is queued a few at a time. */
const MAX_PLANNED = 10;

/** The messages to queue for a receiver now. It leaves out the alerts that are in a queued one. */
export function plan(outbox: Outbox, receiver: Receiver, context: PlanContext): Plan {
  const { now, refusalsOf } = context;
  const { config, capabilities } = receiver;
  let nextAt = Infinity;
  const hasCome = (time: number): boolean => {
    if (time > now) nextAt = Math.min(nextAt, time);
    return time <= now;
  };
  const queue = outbox.queuedFor(config.name);
  const underWay = alertIdsIn(queue);
  const messages = [...outbox.tracked.values()]
    .flatMap((tracked) => owedTo(receiver, outbox, tracked, now) ?? [])
    .filter(({ tracked }) => !underWay.has(tracked.alert.id))
    .filter(({ tracked, from }) => hasCome(Math.max(from, refusalsOf?.(tracked)?.until ?? 0)))
    .filter((message) => !recoveredInSilence(outbox, message, context));
  const groups = groupsOf(messages, config.name);
  const joining = new Map(
    groups.filter(({ kind }) => kind === 'joined').map((group) => [group.key, group]),
  );
  const sendAt = (group: Group): number => {
    const joins = group.kind === 'joined' ? undefined : joining.get(group.key);
    const own = Math.max(
      groupWaitEndsAt(group, config, context),
      throttledUntil(outbox, group, receiver),
      capabilities.spacing
        ? outbox.threads.toldAt(config.name, group.key) + capabilities.spacing
        : 0,
    );
    // If the old alerts of an incident end while new ones wait to join, send the new ones first.
    // Otherwise the receiver would close the incident.
    return joins && isEnding(group.kind) ? Math.max(own, sendAt(joins)) : own;
  };

  const refusals = ({ tracked }: Owed): number => refusalsOf?.(tracked)?.count ?? 0;
  // What was refused goes last, and otherwise new trouble goes ahead of follow-ups.
  const rank = ({ kind, messages }: Group): number =>
    2 * Number(messages.every((one) => refusals(one) > 0)) + Number(!announces(kind));
  const ready = groups.filter((group) => hasCome(sendAt(group))).sort((a, b) => rank(a) - rank(b));
  // A webhook's batches are halved after each refusal, until the alert that causes it is alone in one.
  const weigh = (one: Owed): number => (hasThreads(receiver) ? 1 : 2 ** refusals(one));
  const busy = new Set(queue.map(({ key }) => key));
  const due: Payload[] = [];
  for (const { kind, key, messages } of ready) {
    for (const some of chunks(messages, capabilities.maxAlerts, weigh)) {
      // A message in a thread builds on the one before it, and so waits until that is accepted.
      if (due.length === MAX_PLANNED || (hasThreads(receiver) && busy.has(key))) break;
      due.push(queued(config.name, { kind, messages: some }));
      busy.add(key);
    }
  }
  return { due, nextAt };
}

/**
 * Whether the trouble went away during a silence. Its alert stays open for `resolveAfter` more, and
 * must not page if the silence ends in those minutes.
 */
function recoveredInSilence(
  { silences }: Outbox,
  { tracked: { alert }, kind }: Owed,
  { wellSince }: PlanContext,
): boolean {
  if (alert.resolvedAt || kind === 'acknowledged' || !silences.anyCovers(alert)) return false;
  const since = wellSince?.(alert);
  return since !== undefined && silences.until(alert, since) !== undefined;
}

/** Groups what is owed into messages: one for each kind and incident, and one digest for all old trouble. */
function groupsOf(messages: Owed[], receiver: string): Group[] {
  const keyOf = (tracked: TrackedAlert): string => threadKeyOf(tracked, receiver);
  const topicOf = ({ kind, tracked }: Owed): string =>
    kind === 'digest'
      ? kind
      : `${kind} ${keyOf(tracked)} ${tracked.alert.preexisting ? tracked.alert.incident : ''}`;
  return [...groupBy(messages, topicOf).values()].flatMap((some) =>
    some[0] ? { kind: some[0].kind, key: keyOf(some[0].tracked), messages: some } : [],
  );
}

/**
 * Until when to hold back news that an open incident has grown, shrunk or changed, so that a storm
 * gives one message every `updateEvery`. News that makes it critical, or ends it, is not held back.
 */
function throttledUntil(
  { threads }: Outbox,
  { kind, key, messages }: Group,
  { config, capabilities }: Receiver,
): number {
  const { updateEvery } = capabilities;
  if (!updateEvery || !(kind === 'joined' || kind === 'updated' || isEnding(kind))) return 0;
  const news = messages.map(({ tracked }) => tracked);
  const thread = threads
    .alertsOf(config.name, key)
    .filter(({ alert }) => alert.incident === key && !alert.preexisting);
  const open = thread.filter(({ alert }) => !alert.resolvedAt).length;
  const goesOn = kind === 'joined' || open > (kind === 'updated' ? 1 : 0);
  return goesOn && !makesCritical(news, thread, config.name)
    ? threads.toldAt(config.name, key) + updateEvery
    : 0;
}

/** When a group stops waiting for more alerts to share its message. */
function groupWaitEndsAt(
  { kind, messages }: Group,
  config: CommonConfig,
  { now, preexistingDeadlines }: PlanContext,
): number {
  const first = messages.reduce((earliest, { from }) => Math.min(earliest, from), now);
  const latest = first + config.digestWait;
  const waitsForMore =
    kind === 'digest' &&
    now < latest &&
    preexistingDeadlines().some((deadline) => deadline <= latest);
  return waitsForMore ? latest : first + config.groupWait;
}

/** The id is a hash of the state reported, so two processes that plan it give it the same id. */
function queued(receiver: string, { kind, messages }: Omit<Group, 'key'>): Payload {
  const included = messages.map(({ tracked }) => tracked);
  const state = messages.map(({ tracked: { alert, revision, accepted }, from }) => [
    alert.id,
    revision,
    // When an ack passes to someone else the revision stays the same, so its time tells the messages apart.
    kind === 'acknowledged' ? from : accepted[receiver]?.at,
  ]);
  const id = createHash('sha256')
    .update(JSON.stringify([receiver, kind, state]))
    .digest('hex')
    .slice(0, 24);
  const alerts = included.map(({ alert }) => alert.id);
  return { type: 'notification-queued', id, receiver, kind, alerts };
}
