// The real poll writer, fold, rules and outbox, each in a loop that runs on simulated time.
import { AlertState } from '@stallwatch/alerter';
import {
  addPiece,
  DAY,
  DEFAULT_POLICY,
  MINUTE,
  piecesOf,
  PollWriter,
  RollWriter,
  SECOND,
  TOLERANCE,
  Writer,
} from '@stallwatch/core';
import { SiteFold } from '@stallwatch/log';
import { Courier } from '@stallwatch/notify';
import { read, sourceType, VENDORS } from '@stallwatch/sources';
import { lastExpired } from '@stallwatch/store';

export const SOURCES = ['juju', 'maas', 'openstack', 'nomad'];
export const RETENTION = DAY;
export const INTERVAL = MINUTE;
const TICK_EVERY = 15 * SECOND;

export const EMPTY = { juju: { models: [] }, maas: { machines: [] } };

const POLICY = {
  ...DEFAULT_POLICY,
  sources: SOURCES.map((name) => ({
    name,
    system: name,
    witness: sourceType(name).witness,
    interval: INTERVAL,
  })),
};

class Service {
  running = true;

  constructor(estate, host) {
    Object.assign(this, { estate, host, world: estate.world, log: estate.log });
    this.writer = new Writer('default', this.world.newId());
    this.startedAt = host.uptime;
    this.log.readers.add((this.reader = (event) => this.hear?.(event)));
  }

  /** `payloadsFor` is given the start of this run, by the host's wall clock. */
  append(payloadsFor) {
    const { at, clock } = this.host.stamp();
    const payloads = payloadsFor(at - (clock.uptime - this.startedAt));
    this.log.append(payloads.map((payload) => this.writer.stamp(payload, at, clock)));
  }

  stop() {
    this.running = false;
    this.log.readers.delete(this.reader);
  }
}

export class Collector extends Service {
  constructor(estate, host, source) {
    super(estate, host);
    const { system, witness } = (this.type = sourceType(source));
    const poller = { source, system, witness, startedAt: this.world.now + host.skew };
    this.polls = new PollWriter(this.writer, poller);
    // Sources answer in any order.
    this.world.after(this.world.between(0, 5 * SECOND), () => {
      if (this.running) this.poll(source);
      this.world.every(INTERVAL, this, () => this.poll(source));
    });
  }

  poll(source) {
    const timing = { ...this.host.stamp(), tookMs: 0, nextInMs: INTERVAL };
    const { fleet, unreachable, emptyOnce } = this.estate;
    const data = emptyOnce.delete(source) ? EMPTY[source] : fleet[source].data();
    this.log.append(
      unreachable.has(source)
        ? this.polls.failed({ error: 'timed out' }, timing)
        : this.polls.read(read(this.type, data, { name: source, at: timing.at }), timing),
    );
  }

  hear({ type, ignored }) {
    if (type === 'full-poll-wanted') this.log.append(this.polls.resend(ignored));
  }
}

export class Gateway extends Service {
  #roll = new RollWriter();
  /** The agents whose beat has been logged in full. */
  #known = new Set();

  constructor(estate, host) {
    super(estate, host);
    this.world.every(TICK_EVERY, this, () => {
      const { uptime } = host;
      const news = [...estate.beating].filter((hostname) => !this.#known.has(hostname));
      for (const hostname of estate.beating) this.#roll.hear(hostname, uptime);
      this.#roll.expire(uptime - POLICY.silentAfter);
      const [roll] = this.#roll.take(uptime);
      const beats = news.map((hostname) => ({ hostname }));
      this.append((upSince) => [{ type: 'heartbeats', upSince, beats, roll }]);
    });
  }

  hear({ type, beats, agents, rolls }) {
    if (type === 'heartbeats') for (const { hostname } of beats) this.#known.add(hostname);
    if (type !== 'heartbeats-wanted') return;
    for (const key of agents) this.#known.delete(key);
    if (rolls) this.#roll.startAnew();
  }
}

/** Also stands in for the projector, as far as daily snapshots and expiry go. */
export class Alerter extends Service {
  #echoed = 0;
  #movedAt = 0;
  /** One for each receiver, once the configuration is logged. */
  #rounds;

  constructor(estate, host, snapshot = { offset: 0, pieces: [] }) {
    super(estate, host);
    const saved = {};
    for (const piece of snapshot.pieces) addPiece(saved, piece);
    const follower = {
      attach: (site, saved) => (this.state = new AlertState(site, saved, this.#senders)),
    };
    const note = (_, text) => this.live && this.world.tell(`log: ${text}`);
    const following = {
      followers: [follower],
      vendors: VENDORS,
      logger: { info: note, warn: note },
    };
    this.fold = new SiteFold(following, { name: 'default', saved });
    this.offset = snapshot.offset;
    for (const event of this.log.events.slice(this.offset)) this.hear(event);

    this.#tick();
    this.live = true;
    this.world.every(TICK_EVERY, this, () => this.#tick());
    this.world.every(5 * MINUTE, this, () => estate.snapshots.push(this.#snapshot()));
    this.world.every(10 * MINUTE, this, () => this.#expire());
  }

  /** The real one looks for a step of its clock every second. */
  clockStepped(by) {
    if (Math.abs(by) > TOLERANCE) this.world.after(SECOND, () => this.running && this.#tick());
  }

  /** Requests under way are cut short, and what they did is never logged. */
  reload() {
    this.#rounds = undefined;
    this.state.receivers = this.#senders;
    this.#tick();
  }

  get #senders() {
    return this.estate.receivers.map(({ sender }) => sender);
  }

  get #now() {
    return this.fold.site.now + this.host.uptime - this.#movedAt;
  }

  hear(event) {
    const { fold, estate } = this;
    const position = { epoch: 0, offset: this.offset };
    if (fold.endDay(event, position) && !estate.daily.some(({ offset }) => offset >= this.offset))
      estate.daily.push({
        offset: this.offset,
        at: fold.site.wallTime(),
        trulyAt: estate.lastArrival(this.offset),
      });
    const before = fold.site.now;
    const step = fold.apply(event, position);
    this.offset++;
    if (fold.site.now !== before) this.#movedAt = this.host.uptime;
    if (step && event.writer === this.writer.id) this.#echoed = event.seq;
    if (step?.outOfStep) {
      const { source, writer, seq } = event;
      this.append(() => [{ type: 'full-poll-wanted', source, ignored: { writer, seq } }]);
    }
    if (step?.heartbeatsWanted)
      this.append(() => [{ type: 'heartbeats-wanted', ...step.heartbeatsWanted }]);
    if (this.live && this.#echoed === this.writer.seq) this.#act();
  }

  #tick() {
    this.append((upSince) => [{ type: 'tick', upSince }]);
  }

  /** Called when all that we logged has come back, which is what each of the real loops waits for. */
  #act() {
    const { state } = this;
    const destinations = this.#senders.map(({ config, destination }) => [config.name, destination]);
    const payloads = state.configuration(POLICY, Object.fromEntries(destinations));
    const isConfigured = payloads.length === 0;
    state.retireOrphans();
    if (state.hasUnlogged) payloads.push(...state.toLog(POLICY).payloads);
    if (isConfigured) {
      this.#rounds ??= this.estate.receivers.map((receiver) => ({
        receiver,
        courier: new Courier(state.outbox, receiver.sender, {
          preexistingDeadlines: () => state.pendingPreexisting(),
          wellSince: (alert) => state.engine.wellSince(alert),
        }),
      }));
      for (const round of this.#rounds) payloads.push(...this.#dispatch(round));
    }
    if (payloads.length > 0) this.append(() => payloads);
  }

  #dispatch(round) {
    const { receiver, courier } = round;
    const { log = [], send } = round.isBusy ? {} : courier.next(this.#now);
    if (!send) return log;
    if (receiver.name === 'ops') this.estate.receive(send);
    const { outcome, tookMs } = receiver.send(send);
    if (tookMs === 0) return courier.attempted(send, outcome, this.#now);
    round.isBusy = true;
    this.world.after(tookMs, () => {
      if (!this.running || !this.#rounds?.includes(round)) return;
      round.isBusy = false;
      this.append(() => courier.attempted(send, outcome, this.#now));
    });
    return [];
  }

  #snapshot() {
    return { offset: this.offset, pieces: [...piecesOf(this.fold.save())] };
  }

  #expire() {
    const last = lastExpired(this.estate.daily, {
      now: this.fold.site.wallTime(),
      retention: RETENTION,
    });
    if (last) this.estate.expire(last);
  }
}
