import {
  alertChangeSchema,
  iso,
  MINUTE,
  SnapshotPart,
  type AlertChange,
  type Payload,
  type SavedState,
  type Site,
  type Step,
} from '@stallwatch/core';
import { Outbox, outboxPart, pendingMessage, type Receiver } from '@stallwatch/notify';
import { Engine, enginePart } from '@stallwatch/rules';

const ALERTS_PER_APPEND = 2000;

const unloggedPart = new SnapshotPart('unlogged', { changes: alertChangeSchema }, [
  ({ unlogged = [] }) => ({ changes: unlogged }),
]);

export const ALERTER_PARTS = [enginePart, outboxPart, unloggedPart];

/** What the alerter knows of one site: the rules' clocks, who was told what, and what is yet to be logged. Pure. */
export class AlertState {
  readonly outbox: Outbox;
  readonly engine: Engine;
  /** Decided, and not yet seen in the log. After a restart the log may turn out to have them. */
  readonly #unlogged: Map<string, AlertChange>;
  #prunedAt = 0;

  /** Without `audiences` the receivers are not known, so only what nobody can be owed, such as a replay's alerts, is pruned early. */
  constructor(
    private readonly site: Site,
    saved: SavedState,
    private readonly receivers?: Receiver[],
  ) {
    this.engine = new Engine(site, saved);
    this.outbox = new Outbox(site, saved);
    const { changes } = unloggedPart.load(saved);
    this.#unlogged = new Map(changes.map((change) => [keyOf(change), change]));
  }

  get hasUnlogged(): boolean {
    return this.#unlogged.size > 0;
  }

  /** Gives the changes to alerts that the step decides, and whether it may change what a receiver is owed. */
  apply(step: Step): { changes: AlertChange[]; forReceivers: boolean } {
    const { event } = step;
    const changes = this.engine.react(step);
    for (const change of changes) this.#unlogged.set(keyOf(change), change);
    const forReceivers = this.outbox.apply(step);
    if (event.type === 'alert') this.#unlogged.delete(keyOf(event));
    if (event.type === 'tick' && this.site.now - this.#prunedAt >= MINUTE) this.#prune();
    return { changes, forReceivers };
  }

  /** The next events to log. Once they have been folded, call `logged`. */
  toLog(): { payloads: Payload[]; changes: AlertChange[] } {
    const changes = [...this.#unlogged.values()].slice(0, ALERTS_PER_APPEND);
    const payloads = [
      ...this.outbox.carryOver(changes, this.site.now),
      ...changes.map((change): Payload => ({ type: 'alert', ...change })),
    ];
    return { payloads, changes };
  }

  /** Drops even what the fold had to set aside, which would otherwise be logged for ever. */
  logged(changes: AlertChange[]): void {
    for (const change of changes) this.#unlogged.delete(keyOf(change));
  }

  /** The times at which more preexisting trouble may get its alert. */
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
      ...unloggedPart.save({ changes: [...this.#unlogged.values()] }),
    };
  }

  #prune(): void {
    const { receivers, outbox, site } = this;
    this.#prunedAt = site.now;
    if (receivers) outbox.keepReceivers(receivers.map(({ config }) => config.name));
    outbox.prune(
      (tracked) =>
        receivers?.some((one) => pendingMessage(outbox, tracked, one, site.now)) ?? !tracked.muted,
    );
  }
}

const keyOf = ({ alert, revision }: AlertChange): string => `${alert.id}/${revision}`;
