import {
  MINUTE,
  same,
  SECOND,
  TOLERANCE,
  type AlertChange,
  type Payload,
  type Policy,
  type SavedState,
  type Site,
  type Step,
} from '@stallwatch/core';
import type { Log, RejectedEntry, SiteHandler } from '@stallwatch/log';
import type { Sender } from '@stallwatch/notify';
import {
  currentTrace,
  monotonic,
  pause,
  runTasks,
  UptimeClock,
  Wakeup,
  type Logger,
  type Problems,
} from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import { AlertState } from './alertState.ts';
import { Dispatcher } from './dispatcher.ts';
import { Publisher } from './publisher.ts';

export interface AlerterOptions {
  log: Log;
  logger: Logger;
  problems: Problems;
  senders: Sender[];
  policyFor: (site: string) => Policy;
  tickEvery: number;
  /** Called once a change to an alert is in the log. */
  onAlert?: (change: AlertChange) => void;
  onSetAside?: (entry: RejectedEntry) => void;
}

/** Runs the rules for one site, logs what they decide, and delivers what is logged. */
export class SiteAlerter implements SiteHandler {
  readonly publisher: Publisher;
  readonly #state: AlertState;
  readonly #dispatchers: Dispatcher[];
  readonly #decided = new Wakeup();
  /** While tracing is on: the span in which each alert last changed. */
  readonly #traces = new Map<string, string>();
  #awaitsDigest = false;
  /**
   * The site's time at its last change, and the monotonic time then. Together they give the site's
   * time between events, when notifications also fall due.
   */
  #moved = { to: 0, at: 0 };

  constructor(
    private readonly site: Site,
    saved: SavedState,
    private readonly options: AlerterOptions,
  ) {
    const { log, logger, problems, senders } = options;
    this.publisher = new Publisher(site.name, log, logger);
    this.#state = new AlertState(site, saved, senders);
    const context = {
      name: site.name,
      outbox: this.#state.outbox,
      publisher: this.publisher,
      logger,
      problems,
      now: () => this.#moved.to + monotonic() - this.#moved.at,
      preexistingDeadlines: () => this.#pendingPreexisting(),
      traces: this.#traces,
    };
    this.#dispatchers = senders.map((sender) => new Dispatcher(sender, context));
  }

  apply(step: Step): void {
    const { event } = step;
    if (this.site.now !== this.#moved.to) this.#moved = { to: this.site.now, at: monotonic() };
    const { changes, forReceivers } = this.#state.apply(step);
    const trace = event.trace && currentTrace();
    if (trace) for (const { alert } of changes) this.#traces.set(alert.id, trace);
    if (this.#state.hasUnlogged) this.#decided.wake();
    // A poll or a tick can show that the digest has nothing more to wait for.
    if (forReceivers || event.type === 'tick' || (event.type === 'poll' && this.#awaitsDigest))
      for (const { wakeup } of this.#dispatchers) wakeup.wake();
    this.publisher.onFolded(event);
  }

  save(): SavedState {
    return this.#state.save();
  }

  async run(signal: AbortSignal): Promise<void> {
    metrics.openAlerts(signal, (gauge) => {
      for (const { site, rule, severity } of this.#state.engine.openAlerts())
        gauge.inc({ site, rule, severity });
    });
    const uptime = new UptimeClock(this.options.tickEvery + MINUTE);
    try {
      // Once this tick is read back we have caught up with the log, and will not repeat earlier
      // work.
      const first = await this.#tick(uptime, signal);
      await this.publisher.publish(this.#configuration(), signal);
      const dispatching = this.#dispatchers.map(
        (dispatcher) => (stop: AbortSignal) => dispatcher.run(stop),
      );
      await runTasks(
        [
          (stop) => this.#tickLoop(uptime, first, stop),
          (stop) => this.#logDecisions(stop),
          ...dispatching,
        ],
        signal,
      );
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  /** The events that bring the log up to date with the rule settings and receivers that we have. */
  #configuration(): Payload[] {
    const { site, options } = this;
    const policy = options.policyFor(site.name);
    const isNew = site.services.configuredAt === undefined || !same(policy, site.policy);
    const removed = [...this.#state.outbox.failing.keys()].filter(
      (name) => !options.senders.some(({ config }) => config.name === name),
    );
    return [
      ...(isNew ? [{ type: 'configured', policy } as const] : []),
      ...removed.map((receiver) => ({ type: 'receiver-status', receiver }) as const),
    ];
  }

  /** Logs a tick. Returns the wall clock's offset from the monotonic clock, for detecting steps. */
  async #tick(uptime: UptimeClock, signal: AbortSignal): Promise<number> {
    const offset = Date.now() - monotonic();
    await this.publisher.publish(({ at }) => [{ type: 'tick', upSince: uptime.beat(at) }], signal);
    this.#state.retireOrphans();
    if (this.#state.hasUnlogged) this.#decided.wake();
    for (const id of this.#traces.keys())
      if (!this.#state.outbox.tracked.has(id)) this.#traces.delete(id);
    return offset;
  }

  /**
   * Ticks at intervals, and at once when our wall clock steps, since the site's clock follows
   * ticks.
   */
  async #tickLoop(uptime: UptimeClock, firstOffset: number, signal: AbortSignal): Promise<void> {
    const { tickEvery } = this.options;
    let [offset, due] = [firstOffset, monotonic() + tickEvery];
    while (await pause(Math.max(1, Math.min(SECOND, due - monotonic())), signal)) {
      if (monotonic() < due && Math.abs(Date.now() - monotonic() - offset) <= TOLERANCE) continue;
      offset = await this.#tick(uptime, signal);
      due = monotonic() + tickEvery;
    }
  }

  async #logDecisions(signal: AbortSignal): Promise<void> {
    do {
      while (this.#state.hasUnlogged) {
        const batch = this.#state.toLog();
        const payloads = batch.payloads.map((one) =>
          one.type === 'alert' ? { ...one, trace: this.#traces.get(one.alert.id) } : one,
        );
        await this.publisher.publish(payloads, signal);
        this.#state.logged(batch.changes);
        for (const change of batch.changes) this.options.onAlert?.(change);
      }
    } while (await this.#decided.wait(signal));
  }

  #pendingPreexisting(): number[] {
    const pending = this.#state.pendingPreexisting();
    this.#awaitsDigest = pending.length > 0;
    return pending;
  }
}
