import {
  MINUTE,
  SECOND,
  TOLERANCE,
  type AlertChange,
  type Policy,
  type SavedState,
  type Site,
  type Step,
} from '@stallwatch/core';
import type { Log, RejectedEntry, SiteHandler } from '@stallwatch/log';
import type { Sender } from '@stallwatch/notify';
import type { Engine } from '@stallwatch/rules';
import {
  currentTrace,
  monotonic,
  pause,
  runTasks,
  TaskSlot,
  UptimeClock,
  Wakeup,
  type Logger,
  type Problems,
  type Task,
} from '@stallwatch/runtime';
import { acksSubject, readAcks } from './ackReader.ts';
import { AlertState } from './alertState.ts';
import { Dispatcher } from './dispatcher.ts';
import { measure } from './measure.ts';
import { Publisher } from './publisher.ts';
import { HANDED_OVER, ReceiverProblems } from './receiverProblems.ts';

export const LONGEST_TICK = 15 * SECOND;

/** What a reload can change. */
export interface AlerterSettings {
  senders: Sender[];
  policyFor: (site: string) => Policy;
  tickEvery: number;
}

export interface AlerterOptions {
  log: Log;
  logger: Logger;
  problems: Problems;
  /** Holds each site's engine for as long as it is up to date here. */
  engines?: Map<string, Engine>;
  /** Called once a change to an alert is in the log. */
  onAlert?: (change: AlertChange) => void;
  onSetAside?: (entry: RejectedEntry) => void;
}

/** Runs the rules for one site, logs what they decide, and delivers what is logged. */
export class SiteAlerter implements SiteHandler {
  readonly publisher: Publisher;
  readonly #state: AlertState;
  readonly #delivery = new TaskSlot((stop) => this.#deliver(stop));
  readonly #uptime = new UptimeClock(LONGEST_TICK + MINUTE);
  #dispatchers: Dispatcher[] = [];
  /** Unset while catching up, when a failure in the log may be long over. */
  #receiverProblems: ReceiverProblems | undefined;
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
    readonly site: Site,
    saved: SavedState,
    private readonly options: AlerterOptions,
    private settings: AlerterSettings,
  ) {
    this.publisher = new Publisher(site.name, options.log, options.logger);
    this.#state = new AlertState(site, saved, settings.senders);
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
    if (event.type === 'receiver-status') this.#reportReceivers();
    this.publisher.onFolded(event);
  }

  save(): SavedState {
    return this.#state.save();
  }

  async run(signal: AbortSignal): Promise<void> {
    const { site, options } = this;
    measure(this.#state, () => this.#now(), signal);
    try {
      // Once this tick is read back we have caught up with the log, and will not repeat earlier
      // work.
      const first = await this.#tick(signal);
      options.engines?.set(site.name, this.#state.engine);
      this.#receiverProblems = new ReceiverProblems(site.name, options.problems);
      this.#reportReceivers();
      await runTasks(
        [
          (stop) => this.#tickLoop(first, stop),
          (stop) => this.#logDecisions(stop),
          (stop) => this.#delivery.run(stop),
        ],
        signal,
      );
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      this.#receiverProblems?.close();
      this.#receiverProblems = undefined;
      options.problems.clearAllBut(acksSubject(site.name), [], HANDED_OVER);
      if (options.engines?.get(site.name) === this.#state.engine) options.engines.delete(site.name);
    }
  }

  /** Resolves once the old receivers are no longer used. The rules and their clocks go on throughout. */
  reconfigure(settings: AlerterSettings): Promise<void> {
    this.settings = settings;
    this.#state.receivers = settings.senders;
    return this.#delivery.replace(async (stop) => {
      // Read the log up to now first, or the new dispatchers could repeat what the old ones had just delivered.
      await this.#tick(stop).catch(ignoreIfAborted(stop));
      await this.#deliver(stop);
    });
  }

  async #deliver(signal: AbortSignal): Promise<void> {
    const { senders, policyFor, tickEvery } = this.settings;
    const { problems } = this.options;
    const { outbox, engine } = this.#state;
    const context = {
      outbox,
      publisher: this.publisher,
      logger: this.options.logger,
      now: () => this.#now(),
      preexistingDeadlines: () => this.#pendingPreexisting(),
      wellSince: engine.wellSince.bind(engine),
      traces: this.#traces,
      onAccepted: (receiver: string) => this.#receiverProblems?.noteAccepted(receiver),
    };
    const dispatchers = senders.map((sender) => new Dispatcher(sender, context));
    this.#dispatchers = dispatchers;
    const readers = senders.filter(({ answers }) => answers && 'standingOf' in answers);
    const names = readers.map(({ config }) => config.name);
    problems.clearAllBut(acksSubject(this.site.name), names, 'They are no longer read.');
    const tasks: Task[] = [
      ...dispatchers.map(
        (one): Task =>
          (stop) =>
            one.run(stop),
      ),
      ...readers.map(
        (one): Task =>
          (stop) =>
            readAcks(one, { ...context, problems, every: tickEvery }, stop),
      ),
    ];
    const destinations = Object.fromEntries(
      senders.map((one) => [one.config.name, one.destination]),
    );
    await this.publisher
      .publish(this.#state.configuration(policyFor(this.site.name), destinations), signal)
      .then(() => runTasks(tasks, signal))
      .catch(ignoreIfAborted(signal));
  }

  #now(): number {
    return this.#moved.to + monotonic() - this.#moved.at;
  }

  #reportReceivers(): void {
    const configured = this.settings.senders.map(({ config }) => config.name);
    this.#receiverProblems?.update(this.#state.outbox.failing, configured);
  }

  /** Logs a tick. Returns the wall clock's offset from the monotonic clock, for detecting steps. */
  async #tick(signal: AbortSignal): Promise<number> {
    const offset = Date.now() - monotonic();
    await this.publisher.publish(
      ({ at }) => [{ type: 'tick', upSince: this.#uptime.upSince(at) }],
      signal,
    );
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
  async #tickLoop(firstOffset: number, signal: AbortSignal): Promise<void> {
    let [offset, due] = [firstOffset, monotonic() + this.settings.tickEvery];
    while (await pause(Math.max(1, Math.min(SECOND, due - monotonic())), signal)) {
      if (monotonic() < due && Math.abs(Date.now() - monotonic() - offset) <= TOLERANCE) continue;
      offset = await this.#tick(signal);
      due = monotonic() + this.settings.tickEvery;
    }
  }

  async #logDecisions(signal: AbortSignal): Promise<void> {
    do {
      while (this.#state.hasUnlogged) {
        const batch = this.#state.toLog(this.settings.policyFor(this.site.name));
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

/** For `catch`: a wait for the log throws when `signal` aborts, and that is no failure. */
const ignoreIfAborted =
  (signal: AbortSignal) =>
  (error: unknown): void => {
    if (!signal.aborted) throw error;
  };
