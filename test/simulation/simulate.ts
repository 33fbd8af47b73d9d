import { DAY, HOUR, MINUTE } from '@stallwatch/core';
import { Estate } from './estate.ts';
import { FAILURES, namesOf, thingsNumbered } from './failures.ts';
import { OLD_TROUBLE, OUTAGES, ROUTINE } from './incidents.ts';
import { MISHAPS, RECEIVER_MISHAPS } from './mishaps.ts';
import { untruths } from './truth.ts';
import { World } from './world.ts';

const STEADY = 6;

/** One run, all of which follows from the seed. */
export function simulate(seed) {
  const world = new World(seed);
  const estate = new Estate(world);
  const { fleet, checker } = estate;

  let machines = 0;
  function machine({ wasRunning, setUp }) {
    const one = thingsNumbered(machines++);
    if (wasRunning) fleet.running(one.name, one.host);
    if (wasRunning) estate.beating.add(one.host);
    setUp?.(estate, one);
    return one;
  }
  const several = (least, most, items) =>
    Array.from({ length: world.between(least, most) }, () => world.pick(items));
  for (let n = 0; n < STEADY; n++) machine({ wasRunning: true });
  const failures = several(2, 6, FAILURES).map((failure) => [failure, machine(failure)]);
  const outages = OUTAGES.filter(() => world.chance(0.4)).map((one) => [one, one.prepare(estate)]);
  const routine = several(3, 8, ROUTINE).map((event) => [event, machine(event)]);
  const mishaps = [...several(2, 10, MISHAPS), ...several(1, 6, RECEIVER_MISHAPS)];
  const hasOldTrouble = world.chance(0.5);
  if (hasOldTrouble) OLD_TROUBLE.prepare(estate);

  // Earlier days, so that there is history to lose. We run for a little of each.
  for (const name of estate.names) estate.start(name);
  for (let days = world.between(0, 3); days > 0; days--) {
    world.pass(3 * MINUTE);
    for (const name of estate.names) estate.restart(name, { after: DAY, reboot: false });
    world.pass(DAY);
  }
  world.pass(10 * MINUTE);

  const sometime = (action) => world.after(world.between(0, HOUR), action);
  for (const [failure, one] of failures)
    sometime(() => {
      world.tell(`${one.name} begins to fail, for ${failure.rule}`);
      const names = namesOf(failure, one);
      const quietUntil = world.chance(0.2) ? silence(estate, one.name, names) : 0;
      const noted = checker.failure(failure, names, quietUntil);
      failure.begin(estate, one);
      noted.isMended = failure.heals;
      if (failure.heals || world.chance(0.5)) return;
      const mend = () => {
        world.tell(`${one.name} is mended`);
        noted.isMended = true;
        failure.mend(estate, one);
      };
      // Shorter than any stall's deadline, and longer than `resolveAfter`.
      const retry = () => {
        world.tell(`${one.name} is tried again`);
        failure.retry(estate, one);
        world.after(world.between(4 * MINUTE, 8 * MINUTE), mend);
      };
      noted.onAnnounced = () =>
        world.after(
          world.between(0, 20 * MINUTE),
          failure.retry && world.chance(0.7) ? retry : mend,
        );
    });
  if (hasOldTrouble && world.chance(0.7))
    sometime(() => {
      world.tell(`${OLD_TROUBLE.name} gets worse`);
      checker.failure(OLD_TROUBLE, [OLD_TROUBLE.name]);
      OLD_TROUBLE.worsen(estate);
    });
  for (const [outage, names] of outages)
    sometime(() => {
      world.tell(`${names[0]} begins to fail, for ${outage.rule}`);
      checker.failure(outage, names);
      outage.begin(estate);
    });
  for (const [event, one] of routine)
    sometime(() => {
      world.tell(`${one.name} ${event.what}`);
      event.begin(estate, one);
    });
  for (const mishap of mishaps) sometime(() => mishap(estate));
  world.pass(3.25 * HOUR);

  const violations = [...checker.finish(), ...untruths(estate.receivers, checker.open)];
  const counts = {
    failures: failures.length + outages.length,
    mishaps: mishaps.length,
    events: estate.log.events.length,
    expiries: checker.expiries.size,
    slowest: checker.slowest,
  };
  return { violations, story: world.story, counts, events: estate.log.events };
}

/** Somebody silences the machine through the gateway, by that one's clock. Gives the true end. */
function silence({ world, services: { gateway, alerter }, clockDisturbedAt }, name, names) {
  // In the first moments of a gateway, nothing has yet shown how far its clock is off.
  if (!gateway.running || !alerter.running || gateway.host.uptime - gateway.startedAt < 2 * MINUTE)
    return 0;
  if (world.now - clockDisturbedAt < MINUTE) return 0;
  const startsAt = world.now + gateway.host.skew;
  const made = {
    id: name,
    match: { name: names },
    alerts: [],
    startsAt,
    endsAt: startsAt + 20 * MINUTE,
  };
  gateway.append(() => [{ type: 'silenced', silence: { ...made, author: '', comment: '' } }]);
  world.tell(`${name} is silenced for 20m`);
  return world.now + 20 * MINUTE;
}

export const SEEDS = Array.from({ length: 20 }, (_, n) => n + 1);

/** For a test that puts a fault into the product. `likely` is a seed that is known to show it, which saves time. */
export function firstViolation(likely = 1) {
  for (const seed of new Set([likely, ...SEEDS])) {
    const [violation] = simulate(seed).violations;
    if (violation) return violation;
  }
}
