// Runs stretches of the workload through the real alerter's state and projector, on a clock of its own.
import { AlertState } from '@stallwatch/alerter';
import {
  chunks,
  MINUTE,
  piecesOf,
  project,
  restoreSite,
  SECOND,
  SNAPSHOT_VERSION,
  Writer,
  type Event,
  type Payload,
  type Policy,
  type Position,
} from '@stallwatch/core';
import { Projector } from '@stallwatch/projector';
import { createLogger, Problems } from '@stallwatch/runtime';
import { VENDORS } from '@stallwatch/sources';
import { SnapshotStore, type Database } from '@stallwatch/store';
import { PollEvents } from '../pollEvents.ts';
import { beatOf, FAILED, hostname, RUNNING, Workload } from '../workload.ts';

export const SITE = 'default';
/** Offsets follow the time, so that copies of rows can be given versions that sort among the real ones. */
export const OFFSETS_PER_SECOND = 1000;
export const SNAPSHOT_EVERY = 5 * MINUTE;

/** Every twentieth machine is broken, and has an alert. */
export const BROKEN_EVERY = 20;
/** This one of each twenty is broken too at first, and is mended. */
const MENDED = 1;

/** Letters, since causes that differ only in a number are taken for one. */
const wordFor = (n: number) =>
  String(Math.floor(n)).replace(/\d/g, (digit) => 'ghijklmnop'.charAt(Number(digit)));

export class Recorder {
  readonly site = restoreSite(SITE, VENDORS);
  readonly state = new AlertState(this.site, {}, []);
  readonly #workload: Workload;
  readonly #polls: PollEvents;
  readonly #writer = new Writer(SITE, 'services');
  readonly #projector: Projector;
  readonly #history;
  /** The states of the machines that the workload is not to redeploy. */
  readonly #held = new Map<number, number>();
  #position: Position = { epoch: 0, offset: 0 };
  #bootedAt = 0;

  constructor(
    private readonly db: Database,
    private readonly options: { machines: number; seed: number; policy: Policy; origin: number },
  ) {
    const { machines, seed } = options;
    this.#workload = new Workload(machines, seed);
    this.#polls = new PollEvents(this.#workload, MINUTE);
    const stopping = AbortSignal.abort();
    const logger = createLogger('error');
    this.#projector = new Projector({ db, logger, problems: new Problems(), stopping });
    this.#history = this.#projector.attach(this.site, {});
  }

  /** The first poll and heartbeat of every machine. */
  async discover(at: number) {
    const { regions, states } = this.#workload;
    this.#bootedAt = at;
    await this.log({ type: 'configured', policy: this.options.policy }, at);
    for (let region = 0; region < regions; region++)
      for (const event of this.#polls.full(region, at)) await this.#fold(event);
    for (const some of chunks([...states.keys()], 1000))
      await this.log({ type: 'heartbeats', upSince: at, beats: some.map(beatOf) }, at);
  }

  /** Breaks the machines that are to have alerts, from the next poll on. Half have one cause, and the rest come in pairs. */
  breakSome() {
    const workload = this.#workload;
    for (const n of workload.states.keys())
      if (n % BROKEN_EVERY === 0 || n % (10 * BROKEN_EVERY) === MENDED) this.#held.set(n, FAILED);
    const show = workload.show.bind(workload);
    workload.show = (fleet, n) => {
      show(fleet, n);
      if (this.#held.get(n) === FAILED && n % (2 * BROKEN_EVERY) === 0)
        fleet.maas.set(hostname(n), 'Failed deployment', `Script ${wordFor(n / 80)} failed`);
    };
  }

  mendSome() {
    for (const n of this.#held.keys()) if (n % BROKEN_EVERY === MENDED) this.#held.set(n, RUNNING);
  }

  /** After a time in which nothing was folded. */
  async restart(at: number) {
    this.#bootedAt = at;
    await this.log({ type: 'tick', upSince: at }, at);
  }

  /** Each second has a batch of heartbeats, each quarter of a minute a tick, and each minute the polls. */
  async run(from: number, to: number, lastNextInMs = MINUTE) {
    const upSince = this.#bootedAt;
    for (let at = from + SECOND; at <= to; at += SECOND) {
      await this.log({ type: 'heartbeats', upSince, beats: [] }, at);
      if ((at - from) % (15 * SECOND) === 0) await this.log({ type: 'tick', upSince }, at);
      if (at === to) this.#polls.timing.nextInMs = lastNextInMs;
      if ((at - from) % MINUTE === 0) for (const poll of this.poll(at)) await this.#fold(poll);
      if ((at - from) % SNAPSHOT_EVERY === 0 || at === to) await this.#snapshot();
    }
  }

  /** What the sources say after another minute. */
  poll(at: number): Event[] {
    const { states } = this.#workload;
    const before = states.slice();
    for (let second = 0; second < 60; second++) this.#workload.advance();
    for (const [n, state] of this.#held) states[n] = state;
    const changed = [...states.keys()].filter((n) => states[n] !== before[n]);
    return this.#polls.differences(changed, at);
  }

  log(payload: Payload, at: number) {
    return this.#fold(this.#writer.stamp(payload, at));
  }

  async #fold(unclocked: Event): Promise<void> {
    const { at } = unclocked;
    const clock = { id: this.#bootedAt.toString(16), uptime: at - this.#bootedAt };
    const event = { ...unclocked, clock };
    const due = Math.floor((at - this.options.origin) / SECOND) * OFFSETS_PER_SECOND;
    this.#position = { epoch: 0, offset: Math.max(this.#position.offset + 1, due) };
    const midnight = this.site.clock.midnightBefore(event);
    if (midnight) this.#history.endDay?.(midnight.at, this.#position);
    await this.#projector.ready();
    const step = project(this.site, event);
    if (!step) return;
    const { changes } = this.state.apply(step);
    this.#history.apply(step, this.#position);
    for (const change of changes) await this.log({ type: 'alert', ...change }, at);
  }

  async #snapshot() {
    await this.#projector.flush();
    const saved = { ...this.site.save(), ...this.state.save(), ...this.#history.save?.() };
    await new SnapshotStore(this.db).save(
      ['alerter', 'projector'],
      [
        {
          ...{ site: SITE, version: SNAPSHOT_VERSION, topic: '', partitions: 1, daily: false },
          position: { ...this.#position, mark: '' },
          at: this.site.wallTime(),
          pieces: piecesOf(saved),
        },
      ],
    );
  }
}
