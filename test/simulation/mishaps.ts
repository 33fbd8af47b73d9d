// What goes wrong with us. Each is given the estate, and says so wherever it really makes us blind.
import { DAY, formatDuration, HOUR, MINUTE, SECOND, Writer } from '@stallwatch/core';
import { Destination, Receiver } from './receivers.ts';
import { Collector, EMPTY, SOURCES } from './services.ts';
import { Host } from './world.ts';

export const wrongBy = (world) =>
  world.pick([-1, 1]) * world.pick([7 * SECOND, 40 * SECOND, 5 * MINUTE, HOUR, DAY, 730 * DAY]);

const signed = (ms) => `${ms < 0 ? '-' : '+'}${formatDuration(Math.abs(ms))}`;
const aWhile = (world) => world.between(5 * SECOND, 12 * MINUTE);

export const MISHAPS = [
  function clockSteps(estate) {
    const { world } = estate;
    const name = world.pick(estate.names);
    const [host, by] = [estate.services[name].host, wrongBy(world)];
    const step = (amount) => {
      world.tell(`the clock under ${name} steps by ${signed(amount)}`);
      estate.stepClock(host, amount);
    };
    step(by);
    if (world.chance(0.7)) world.after(world.between(MINUTE, HOUR), () => step(-by));
  },

  function oneWrongStamp(estate) {
    const { world } = estate;
    const [name, by] = [world.pick(estate.names), wrongBy(world)];
    world.tell(`one event from the host of ${name} will be stamped ${signed(by)}`);
    estate.services[name].host.glitch = by;
    estate.clockDisturbedAt = world.now;
  },

  function commandFromLaptop({ world, log }) {
    const laptop = Object.assign(new Host(world), { skew: wrongBy(world) });
    const { at, clock } = laptop.stamp();
    const silence = {
      id: world.newId(),
      alerts: ['none'],
      startsAt: at,
      endsAt: at + HOUR,
      author: '',
      comment: '',
    };
    world.tell(`a silence comes from a laptop whose clock is ${signed(laptop.skew)}`);
    // Release 0.1 sends no monotonic reading.
    const writer = new Writer('default', world.newId());
    log.append([
      writer.stamp({ type: 'silenced', silence }, at, world.chance(0.5) ? clock : undefined),
    ]);
  },

  function eventIsLost(estate) {
    const { world, log } = estate;
    const source = world.pick([...SOURCES, 'gateway']);
    log.losses.push(({ type, ...event }) =>
      source === 'gateway' ? type === 'heartbeats' : type === 'poll' && event.source === source,
    );
  },

  function logIsUnsteady({ world, log }) {
    world.tell('the log delays and repeats events');
    Object.assign(log, { mostDelay: world.between(SECOND, 30 * SECOND), repeats: 0.2 });
    world.after(aWhile(world), () => Object.assign(log, { mostDelay: 0, repeats: 0 }));
  },

  function secondCollector(estate) {
    const { world } = estate;
    const source = world.pick(SOURCES);
    const host = Object.assign(new Host(world), { skew: world.chance(0.5) ? wrongBy(world) : 0 });
    const second = new Collector(estate, host, source);
    world.tell(`a second collector of ${source} comes, with its clock ${signed(host.skew)}`);
    const length = aWhile(world);
    estate.checker.standIn(source, length);
    world.after(length, () => {
      world.tell(`the second collector of ${source} leaves`);
      second.stop();
    });
  },

  function sourceIsDown(estate) {
    const { world, unreachable, checker } = estate;
    const source = world.pick(SOURCES);
    if (unreachable.has(source)) return;
    const length = aWhile(world);
    world.tell(`${source} is unreachable for ${formatDuration(length)}`);
    unreachable.add(source);
    checker.outage(source, length);
    world.after(length, () => unreachable.delete(source));
  },

  function listingIsEmptyOnce({ world, emptyOnce, checker }) {
    const source = world.pick(Object.keys(EMPTY));
    world.tell(`the next listing of ${source} will be empty`);
    emptyOnce.add(source);
    checker.outage(source, 2 * MINUTE);
  },

  function serviceRestarts(estate) {
    const { world } = estate;
    estate.restart(world.pick(estate.names), { after: aWhile(world), reboot: world.chance(0.5) });
  },

  function everythingRestarts(estate) {
    const { world } = estate;
    const after = aWhile(world);
    for (const name of estate.names) estate.restart(name, { after, reboot: world.chance(0.5) });
  },
];

const REFUSAL = { result: 'refused', reason: '401' };

/** Each gives what a destination does with a request. */
const FAULTS = {
  refuses: () => () => REFUSAL,
  hangs: (world) => () => ({ result: 'retry', hangsMs: 15 * SECOND, arrives: world.chance(0.5) }),
  'answers 500': () => () => ({ result: 'retry', reason: '500' }),
  'answers at random': (world) => () =>
    world.pick([undefined, REFUSAL, { result: 'retry', reason: '504', arrives: true }]),
};

/** What goes wrong with a receiver, or changes about it. None is an excuse for anything. */
export const RECEIVER_MISHAPS = [
  ...Object.entries(FAULTS).map(([what, faultIn]) => (estate) => {
    const { world } = estate;
    const { name, destination } = estate.pickReceiver();
    const length = world.between(MINUTE, 45 * MINUTE);
    world.tell(`the receiver ${name} ${what} for ${formatDuration(length)}`);
    destination.fault = faultIn(world);
    world.after(length, () => (destination.fault = undefined));
  }),

  function receiverComesLate(estate) {
    const { world, receivers } = estate;
    const type = world.pick(['webhook', 'pagerduty', 'alertmanager']);
    world.tell(`a receiver of the type ${type} is added`);
    estate.configure(new Receiver(`late-${receivers.length}`, new Destination(world, type)));
  },

  function receiverMoves(estate) {
    const { world } = estate;
    const old = estate.pickReceiver();
    if (old.comesBack) return;
    const moved = new Receiver(
      old.name,
      new Destination(world, old.destination.type),
      ++estate.urls,
    );
    if (world.chance(0.3)) moved.destination.fault = () => REFUSAL;
    moved.comesBack = moved.destination.fault !== undefined || world.chance(0.5);
    world.tell(`the receiver ${old.name} gets a new URL`);
    estate.configure(moved);
    if (!moved.comesBack) return;
    world.after(world.between(MINUTE, 45 * MINUTE), () => {
      world.tell(`the receiver ${old.name} gets its old URL back`);
      estate.configure(old);
    });
  },
];
