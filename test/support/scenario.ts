import { tuningOf, tuningSchema } from '@stallwatch/app';
import { EVENT_VERSION, iso, parseDuration } from '@stallwatch/core';
import { Playback } from '@stallwatch/review';
import { Fold } from '@stallwatch/rules';
import { Fleet } from '@stallwatch/simulator';
import { VENDORS } from '@stallwatch/sources';

export const START = Date.parse('2026-12-01T09:00:00Z');

/**
 * A simulated fleet on a clock of its own, whose replies go through the real translations and rules.
 * It polls once a minute, and has polled once already unless `fresh` is set.
 */
export class Scenario extends Fleet {
  now = START;
  fold = new Fold('default', VENDORS);
  /** The recording so far, and the events that it made. */
  lines = [];
  events = [];
  changes = [];
  /** Heartbeat bodies by host name, and errors by source. */
  agents = new Map();
  outages = new Map();
  /** The sources that a poll reads, unless it names others. */
  sources = ['juju', 'maas', 'openstack', 'nomad'];
  /** May change a source's data before it is recorded. */
  tamper = (_source, data) => data;

  constructor(settings = {}, { fresh = false } = {}) {
    super();
    for (const simulator of this.all) simulator.now = () => this.now;
    this.juju.controller = 'lab';
    this.policy = tuningOf(tuningSchema.parse(settings));
    this.playback = new Playback(this.policy);
    if (!fresh) this.poll().now += 60_000;
  }

  poll(sources = this.sources) {
    const at = iso(this.now);
    for (const source of sources) {
      const error = this.outages.get(source);
      this.record({
        at,
        source,
        type: source,
        nextInMs: 60_000,
        ...(error ? { error } : { data: this.tamper(source, this[source].data()) }),
      });
    }
    const beats = [...this.agents].map(([hostname, body]) => ({ hostname, ...body }));
    if (beats.length > 0) this.record({ at, source: 'agents', type: 'heartbeat', data: beats });
    return this;
  }

  /** Polls now, and every minute for `duration`, calling `each` before each later poll. */
  run(duration, each = () => {}, sources = undefined) {
    this.poll(sources);
    for (let minute = 1; minute * 60_000 <= parseDuration(duration); minute++) {
      this.now += 60_000;
      each(minute);
      this.poll(sources);
    }
    return this;
  }

  record(line) {
    this.lines.push(JSON.stringify(line));
    for (const event of this.playback.eventsFor(this.lines.at(-1))) this.apply(event);
  }

  apply(event) {
    this.events.push(event);
    this.changes.push(...this.fold.apply(event));
  }

  /** Logs an event as an operator would. */
  send(payload) {
    this.apply({
      v: EVENT_VERSION,
      site: 'default',
      writer: 'operator',
      seq: this.events.length + 1,
      at: this.now,
      clock: { id: '00000000', uptime: this.now },
      ...payload,
    });
    return this;
  }

  get alerts() {
    return this.fold.alerts;
  }

  /** `rule name` for each alert that is open. */
  get open() {
    return this.alerts
      .filter((alert) => !alert.resolvedAt)
      .map(label)
      .sort();
  }

  /** `rule name: how it ended` for each that has. */
  get ended() {
    return this.alerts
      .filter((alert) => alert.resolvedAt)
      .map((alert) => `${label(alert)}: ${alert.endReason}`)
      .sort();
  }

  /** The newest alert. */
  get alert() {
    return this.alerts.at(-1);
  }

  named(name) {
    return [...this.fold.site.all()].filter((record) => record.name === name);
  }
}

const label = ({ rule, subject }) => `${rule} ${subject.name}`;
