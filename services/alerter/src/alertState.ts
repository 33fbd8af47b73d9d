import {
  alertChangeSchema,
  iso,
  MINUTE,
  same,
  SnapshotPart,
  upgradeAlert,
  type AlertChange,
  type EventOf,
  type Payload,
  type Policy,
  type SavedState,
  type Site,
  type Step,
} from '@stallwatch/core';
import { Outbox, outboxPart, type Receiver } from '@stallwatch/notify';
import { Engine, enginePart } from '@stallwatch/rules';
import { z } from 'zod';
import { restatementOf } from './restatement.ts';

const ALERTS_PER_APPEND = 2000;

/**
 * A restatement is a copy of our state for a projector that lost events. If one of these is logged
 * while the copy is on its way, the copy would undo it, and so must be sent again.
 */
const OUTDATING = ['silenced', 'acknowledged', 'unacknowledged', 'forgotten', 'receiver-status'];

const unloggedPart = new SnapshotPart(
  'unlogged',
  { changes: alertChangeSchema, stateWanted: z.literal(true) },
  [
    ({ unlogged = [] }) => ({ changes: unlogged }),
    ({ changes = [] }) => ({
      changes: z
        .array(z.looseObject({ alert: z.unknown().transform(upgradeAlert) }))
        .parse(changes),
    }),
    // Version 4 only added `stateWanted`.
    (sections) => sections,
  ],
);

export const ALERTER_PARTS = [enginePart, outboxPart, unloggedPart];

/**
 * One site's alerting state: the rule engine, the outbox, and alert changes not yet logged. It does
 * no I/O.
 */
export class AlertState {
  readonly outbox: Outbox;
  readonly engine: Engine;
  /**
   * Changes that the rules decided and the fold has not yet read back. After a restart, some may
   * already be further on in the log.
   */
  readonly #unlogged: Map<string, AlertChange>;
  /** A projector has asked for a restatement (`owed`), or one is on its way to the log (`sent`). */
  #restatement: 'owed' | 'sent' | undefined;
  #prunedAt = 0;

  /**
   * `receivers` is unset where nothing is sent, as in a replay. The outbox then keeps every alert
   * that some receiver might still be owed.
   */
  constructor(
    private readonly site: Site,
    saved: SavedState,
    public receivers?: Receiver[],
  ) {
    this.engine = new Engine(site, saved);
    this.outbox = new Outbox(site, saved);
    const { changes, stateWanted } = unloggedPart.load(saved);
    if (stateWanted.length > 0) this.#restatement = 'owed';
    const decided = [...changes, ...this.engine.review()];
    this.#unlogged = new Map(decided.map((change) => [keyOf(change), change]));
  }

  get hasUnlogged(): boolean {
    return this.#unlogged.size > 0 || this.#restatement === 'owed';
  }

  /** Returns the alert changes that the step causes, and whether notifications may now be due. */
  apply(step: Step): { changes: AlertChange[]; forReceivers: boolean } {
    const { event } = step;
    const changes = this.engine.react(step);
    for (const change of changes) this.#unlogged.set(keyOf(change), change);
    if (event.type === 'alert') this.#readBack(event);
    const forReceivers = this.outbox.apply(step);
    if (event.type === 'state-wanted' || (this.#restatement && OUTDATING.includes(event.type)))
      this.#restatement = 'owed';
    if (event.type === 'tick' && this.site.now - this.#prunedAt >= MINUTE) this.#prune();
    return { changes, forReceivers };
  }

  /** Where the log and our rules disagree on an alert, as after an upgrade, the log is what people were told. */
  #readBack(change: EventOf<'alert'>): void {
    const { alert, revision, replayed } = change;
    const { tracked } = this.outbox;
    const own = this.#unlogged.get(keyOf(change));
    this.#unlogged.delete(keyOf(change));
    const isRepeat = revision <= (tracked.get(alert.id)?.revision ?? 0);
    if (replayed || isRepeat || (own && same(standingOf(own), standingOf(change)))) return;
    const replaced = this.engine.follow(change, (id) => !tracked.has(id));
    for (const [key, one] of replaced ? this.#unlogged : [])
      if (one.alert.id === replaced) this.#unlogged.delete(key);
  }

  /** The events that bring the log up to date with these rule settings and receivers. */
  configuration(policy: Policy, destinations: Record<string, string>): Payload[] {
    const { site, outbox } = this;
    const isLogged =
      site.services.configuredAt !== undefined &&
      same(policy, site.policy) &&
      Object.entries(destinations).every(
        ([name, destination]) => outbox.receivers.get(name)?.destination === destination,
      );
    const removed = [...outbox.failing.keys()].filter((name) => !(name in destinations));
    return [
      ...(isLogged ? [] : [{ type: 'configured', policy, destinations } as const]),
      ...removed.map((receiver) => ({ type: 'receiver-status', receiver }) as const),
    ];
  }

  /** The next events to log. Once they have been folded, call `logged`. */
  toLog(policy: Policy): { payloads: Payload[]; changes: AlertChange[] } {
    const changes = [...this.#unlogged.values()].slice(0, ALERTS_PER_APPEND);
    // The restatement goes first. It lacks these alerts and would undo them, and waiting until none
    // are left could take as long as a storm lasts.
    const restated = this.#restatement === 'owed' ? restatementOf(this.outbox, policy) : [];
    if (restated.length > 0) this.#restatement = 'sent';
    const payloads = [
      ...restated,
      ...this.outbox.carryOver(changes, this.site.now),
      ...changes.map((change): Payload => ({ type: 'alert', ...change })),
    ];
    return { payloads, changes };
  }

  /** Also drops changes that the fold set aside, which would otherwise be logged again for ever. */
  logged(changes: AlertChange[]): void {
    for (const change of changes) this.#unlogged.delete(keyOf(change));
    if (this.#restatement === 'sent') this.#restatement = undefined;
  }

  /**
   * The times at which trouble that was there at the first poll will become alerts, for which the
   * digest waits. 0 means "at any moment", as while a source has yet to be polled.
   */
  pendingPreexisting(): number[] {
    const unpolled = [...this.site.sources.keys()].some(
      (name) => this.site.sourceRecord(name)?.phase === 'unknown',
    );
    return [
      ...this.engine.preexistingDeadlines(),
      ...(unpolled || this.#unlogged.size > 0 ? [0] : []),
    ];
  }

  /**
   * Ends each logged alert that the rules know nothing of, and so would never end. That happens
   * where state was worked out again from an archive with gaps, or by another release's rules.
   */
  retireOrphans(): void {
    const known = [
      ...this.engine.openAlerts(),
      ...[...this.#unlogged.values()].map((one) => one.alert),
    ];
    const ids = new Set(known.map(({ id }) => id));
    for (const { alert, revision } of this.outbox.tracked.values()) {
      if (alert.resolvedAt || ids.has(alert.id)) continue;
      const ended = { resolvedAt: iso(this.site.wallTime()), endReason: 'retired' } as const;
      const change = { alert: { ...alert, ...ended }, revision: revision + 1 };
      this.#unlogged.set(keyOf(change), change);
    }
  }

  save(): SavedState {
    return {
      ...this.engine.save(),
      ...this.outbox.save(),
      ...unloggedPart.save({
        changes: [...this.#unlogged.values()],
        stateWanted: this.#restatement ? [true] : [],
      }),
    };
  }

  #prune(): void {
    this.#prunedAt = this.site.now;
    this.outbox.prune(this.receivers);
  }
}

const keyOf = ({ alert, revision }: AlertChange): string => `${alert.id}/${revision}`;

const standingOf = ({ alert }: AlertChange): unknown[] => [
  alert.incident,
  alert.preexisting,
  alert.resolvedAt === null,
];
