import { iso } from '@stallwatch/core';
import { random } from '../support/random.ts';

/** True time, chance, and what is due to happen. */
export class World {
  /** What happened, for a person who wonders why a seed failed. */
  story = [];
  #due = [];
  #names = 0;

  constructor(seed) {
    // Neighbouring seeds would begin with nearly the same numbers.
    this.random = random(Math.imul(seed, 0x9e3779b1) >>> 0);
    this.now = Date.UTC(2026, 11, 1) + this.between(0, 86_400_000);
  }

  between(least, most) {
    return least + Math.floor(this.random() * (most - least + 1));
  }

  chance(probability) {
    return this.random() < probability;
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  newId() {
    return String(++this.#names).padStart(8, '0');
  }

  tell(text) {
    this.story.push(`${iso(this.now)} ${text}`);
  }

  after(delay, action) {
    const at = this.now + delay;
    this.#due.splice(this.#due.findLastIndex((other) => other.at <= at) + 1, 0, { at, action });
  }

  /** Calls `action` again and again, for as long as `process` is running. */
  every(period, process, action) {
    this.after(period, () => {
      if (!process.running) return;
      action();
      this.every(period, process, action);
    });
  }

  pass(duration) {
    const until = this.now + duration;
    while (this.#due[0]?.at <= until) {
      const { at, action } = this.#due.shift();
      this.now = at;
      action();
    }
    this.now = until;
  }
}

/** A machine that our services run on. Its wall clock is off by `skew`, and its monotonic one drifts. */
export class Host {
  skew = 0;
  /** Set to misdate just the next event. */
  glitch = 0;

  constructor(world) {
    this.world = world;
    this.rate = 1 + world.between(-50, 50) / 1e6;
    this.reboot();
  }

  reboot() {
    // A container may get an uptime of its own, under its host's boot id.
    if (!this.id || this.world.chance(0.8)) this.id = this.world.newId();
    this.bootedAt = this.world.now - 30_000;
  }

  get uptime() {
    return Math.round((this.world.now - this.bootedAt) * this.rate);
  }

  stamp() {
    const at = this.world.now + this.skew + this.glitch;
    this.glitch = 0;
    return { at, clock: { id: this.id, uptime: this.uptime } };
  }
}

/** The log. It keeps each writer's order, as Kafka does, but may delay, repeat or lose what it takes. */
export class Log {
  events = [];
  readers = new Set();
  mostDelay = 0;
  repeats = 0;
  /** Each picks one event to lose. */
  losses = [];
  #lastArrival = new Map();

  constructor(world) {
    this.world = world;
  }

  append(events) {
    const { world } = this;
    for (const event of JSON.parse(JSON.stringify(events))) {
      const loss = this.losses.findIndex((picks) => picks(event));
      if (loss >= 0) {
        this.losses.splice(loss, 1);
        world.tell(`the log loses a ${event.type} ${event.source ?? ''}`);
        continue;
      }
      const earliest = world.now + world.between(1, 20 + this.mostDelay);
      const at = Math.max(earliest, this.#lastArrival.get(event.writer) ?? 0);
      this.#lastArrival.set(event.writer, at);
      const arrive = () => {
        this.events.push(event);
        for (const reader of this.readers) reader(event);
      };
      world.after(at - world.now, arrive);
      if (world.chance(this.repeats))
        world.after(at - world.now + world.between(1, 600_000), arrive);
    }
  }
}
