// Properties of verdicts. Each plays one seed's story again with something changed, on faultless services.
import { MINUTE, SECOND } from '@stallwatch/core';
import { Desk } from '../support/desk.ts';
import { Scenario } from '../support/scenario.ts';
import { FAILURES, namesOf, thingsNumbered } from './failures.ts';
import { DISAGREEMENTS, ROUTINE, SEQUELS } from './incidents.ts';
import { SOURCES } from './services.ts';
import { World } from './world.ts';

const MINUTES = 50;

/** Plays the story that `write` sets going. `sourcesAt` gives who answers in a minute, in order. */
function play(seed, write, { sourcesAt = () => SOURCES, heartbeats = true, each = () => {} } = {}) {
  const world = new World(seed);
  const fleet = new Scenario({}, { fresh: true });
  const estate = { world, fleet, beating: new Set(['bastion']) };
  const names = write(estate);
  const { now: start } = fleet;
  for (let minute = 0; minute < MINUTES; minute++) {
    fleet.now = start + minute * MINUTE;
    world.pass(MINUTE);
    const beats = new Map([...estate.beating].map((host) => [host, {}]));
    for (const source of sourcesAt(minute)) {
      fleet.agents = heartbeats && source === 'nomad' ? beats : new Map();
      fleet.poll([source]).now += SECOND;
    }
    each(fleet);
  }
  return {
    names,
    alerts: fleet.alerts,
    open: fleet.alerts.filter(({ resolvedAt }) => !resolvedAt),
  };
}

/** A few machines that fail and a few that do not. Gives the names of those that fail. */
function failures(estate) {
  const { world, fleet, beating } = estate;
  const events = [FAILURES, FAILURES, DISAGREEMENTS, ROUTINE, ROUTINE].map((some) =>
    world.pick(some),
  );
  for (let n = 0; n < 6; n++) fleet.running(`prod/${n + 10}`, `steady-${n}`);
  return events.flatMap((event, n) => {
    const one = thingsNumbered(n);
    if (event.wasRunning) fleet.running(one.name, one.host);
    if (event.wasRunning || event.prepare) beating.add(one.host);
    (event.prepare ?? event.setUp)?.(estate, one);
    // Apart, or they might rightly be taken for one outage.
    world.after((3 + 3 * n) * MINUTE, () => event.begin(estate, one));
    return ROUTINE.includes(event) ? [] : [namesOf(event, one)];
  });
}

const verdictsOf = ({ alerts }) =>
  alerts
    .filter(({ endReason }) => endReason !== 'superseded')
    .map(
      ({ rule, severity, subject, endReason }) =>
        `${severity} ${rule} ${subject.name} in ${subject.scope} ${endReason ?? 'open'}`,
    )
    .sort()
    .join(', ');

function order(seed, usual) {
  const dice = new World(-seed);
  const [late, lateBy] = [dice.pick(['juju', 'maas', 'openstack']), dice.between(0, 3)];
  const sourcesAt = (minute) =>
    SOURCES.filter((source) => source !== late || minute >= lateBy)
      .map((source) => [dice.random(), source])
      .sort(([a], [b]) => a - b)
      .map(([, source]) => source);
  const [one, other] = [usual, play(seed, failures, { sourcesAt })].map(verdictsOf);
  return one === other ? [] : [`another order of answers gives "${other}", not "${one}"`];
}

function witnesses(seed, all) {
  const weightOf = ({ open }, names) =>
    Math.max(
      0,
      ...open
        .filter(({ subject, hosts, affected }) =>
          [subject.name, ...hosts, ...affected].some((name) => names.includes(name)),
        )
        .map(({ severity }) => (severity === 'critical' ? 2 : 1)),
    );
  return ['providers', 'heartbeats'].flatMap((left) => {
    const fewer = play(
      seed,
      failures,
      left === 'heartbeats' ? { heartbeats: false } : { sourcesAt: () => ['juju', 'nomad'] },
    );
    return all.names
      .filter((names) => weightOf(fewer, names) > weightOf(all, names))
      .map(([name]) => `${name} has an alert without ${left}, and none as grave with them`);
  });
}

/** The operator acknowledges and silences the first alert, and must still hear of its sequel. */
function hushing(seed) {
  const desk = new Desk('slack');
  let [taken, hushed] = [0, undefined];
  const write = (estate) => {
    const sequel = estate.world.pick(SEQUELS);
    sequel.prepare?.(estate);
    estate.world.after(3 * MINUTE, () => sequel.begin(estate));
    estate.world.after(estate.world.between(25, 35) * MINUTE, () => sequel.follow(estate));
    return sequel;
  };
  function each({ changes }) {
    while (taken < changes.length) desk.take(changes[taken++]);
    desk.wait('1m');
    const [first] = desk.sent[0]?.alerts ?? [];
    if (first && !hushed) desk.hush((hushed = first));
  }
  const { names: sequel } = play(seed, write, { each });
  const isHeard = desk.sent
    .slice(1)
    .some(({ alerts, acks }) =>
      alerts.some((alert) => sequel.isIt(alert) && !alert.resolvedAt && !acks[alert.id]),
    );
  return hushed && isHeard ? [] : [`after an ack and a silence, nobody heard that ${sequel.what}`];
}

export function verdictViolations(seed) {
  const usual = play(seed, failures);
  return [...order(seed, usual), ...witnesses(seed, usual), ...hushing(seed)];
}
