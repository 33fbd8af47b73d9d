import { formatDuration, SECOND } from '@stallwatch/core';
import { Fleet } from '@stallwatch/simulator';
import { Checker } from './checker.ts';
import { wrongBy } from './mishaps.ts';
import { Destination, Receiver } from './receivers.ts';
import { Alerter, Collector, Gateway, SOURCES } from './services.ts';
import { Host, Log } from './world.ts';

const UNSTEADY = { hook: 'webhook', duty: 'pagerduty', manager: 'alertmanager' };

/** A fleet, and stallwatch watching it: all on one host, or each service on its own. */
export class Estate {
  names = ['alerter', 'gateway', ...SOURCES];
  fleet = new Fleet();
  services = {};
  /** The hosts whose heartbeat agents run, and the sources that do not answer. */
  beating = new Set();
  unreachable = new Set();
  /** The sources whose next listing is empty. */
  emptyOnce = new Set();
  snapshots = [];
  daily = [];
  clockDisturbedAt = 0;
  /** How many new URLs receivers have been given. */
  urls = 0;
  #arrivals = [];

  constructor(world) {
    this.world = world;
    this.log = new Log(world);
    this.log.readers.add(() => this.#arrivals.push(world.now));
    this.checker = new Checker(world);
    // Nothing goes wrong with `ops` and `pager`, so that they show when and how often people are told.
    const types = { ops: 'webhook', pager: 'pagerduty', ...UNSTEADY };
    this.receivers = Object.entries(types).map(
      ([name, type]) => new Receiver(name, new Destination(world, type)),
    );
    this.receivers[1].destination.onPage = (key, payload) => this.checker.paged(key, payload);
    this.embedded = world.chance(0.5);
    const skew = () => (world.chance(0.3) ? wrongBy(world) : 0);
    for (const vendor of this.fleet.all) {
      const by = skew();
      vendor.now = () => world.now + by;
    }
    const shared = Object.assign(new Host(world), { skew: skew() });
    for (const name of this.names) {
      const host = this.embedded ? shared : Object.assign(new Host(world), { skew: skew() });
      this.services[name] = { host, running: false };
      world.tell(`the clock under ${name} is off by ${host.skew / SECOND} s`);
    }
  }

  start(name) {
    const { host } = this.services[name];
    // The newest snapshots may be damaged.
    const snapshot = this.snapshots.at(-this.world.pick([1, 1, 2, 5]));
    this.services[name] =
      name === 'alerter'
        ? new Alerter(this, host, snapshot)
        : name === 'gateway'
          ? new Gateway(this, host)
          : new Collector(this, host, name);
  }

  restart(name, { after, reboot }) {
    const { world, services, checker } = this;
    const names = this.embedded ? this.names : [name];
    if (!services[name].running) return;
    const { skew } = services.alerter.host;
    world.tell(
      `${names.join(', ')} stop for ${formatDuration(after)}${reboot ? ', to reboot' : ''}`,
    );
    for (const one of names) {
      services[one].stop();
      checker.outage(one, after);
    }
    world.after(after, () => {
      if (reboot) services[name].host.reboot();
      const { host } = services.alerter;
      if (reboot && names.includes('alerter') && host.skew + host.glitch > skew)
        checker.rebootedAhead();
      for (const one of names) this.start(one);
    });
  }

  /** One of the receivers that things may go wrong with. */
  pickReceiver() {
    return this.world.pick(this.receivers.slice(2));
  }

  /** Changes the configuration: `receiver` is added, or takes the place of the one with its name. */
  configure(receiver) {
    const index = this.receivers.findIndex(({ name }) => name === receiver.name);
    this.receivers.splice(index < 0 ? Infinity : index, 1, receiver);
    if (this.services.alerter.running) this.services.alerter.reload();
  }

  stepClock(host, by) {
    host.skew += by;
    this.clockDisturbedAt = this.world.now;
    const { alerter } = this.services;
    if (alerter.host === host && alerter.running) alerter.clockStepped(by);
  }

  /** When the event before `offset` really reached the log. */
  lastArrival(offset) {
    return this.#arrivals[offset - 1];
  }

  receive(notification) {
    const { skew } = this.services.alerter.host;
    this.checker.heard(notification, {
      clockRightSince: skew === 0 ? this.clockDisturbedAt : Infinity,
    });
  }

  expire({ trulyAt }) {
    this.checker.expired(trulyAt);
  }
}
