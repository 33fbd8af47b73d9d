// Judges a run by what was done and what people were told. It knows nothing of the fold or the rules.
const [SECOND, MINUTE, DAY] = [1000, 60_000, 86_400_000];

/** One poll to see a failure and one to confirm it, one more that may be lost, and delays in the log. */
export const BOUND = 5 * MINUTE;
/** A source that has been out of reach for this long must be announced. */
const BLIND_AFTER = 3 * MINUTE + BOUND;
/** How far a time that people are shown may be off once the clock is right. */
const PRECISION = MINUTE;
const RETENTION = DAY;

const minutes = (ms) => `${(ms / MINUTE).toFixed(1)} minutes`;

export class Checker {
  violations = [];
  failures = [];
  slowest = 0;
  expiries = new Set();
  #outages = [];
  #standIns = [];
  #blindAlerts = [];

  constructor(world) {
    this.world = world;
  }

  /** `name` is a source, the gateway or the alerter. */
  outage(name, length) {
    this.#outages.push({ name, from: this.world.now, to: this.world.now + length });
  }

  /** A second collector may hide an outage of the first. */
  standIn(name, length) {
    this.#standIns.push({ name, from: this.world.now, to: this.world.now + length });
  }

  /** Nobody can tell that from a longer break, so the silences so far may end early. */
  rebootedAhead() {
    for (const failure of this.failures) failure.mayBeLoud = true;
  }

  /** `names` are what the machine goes by. Until `quietUntil` it is silenced. */
  failure({ rule, deadline, witnesses }, names, quietUntil = 0) {
    this.failures.push({ rule, deadline, witnesses, names, quietUntil, at: this.world.now });
  }

  heard({ kind, alerts }, { clockRightSince }) {
    const { now } = this.world;
    for (const alert of alerts) {
      const { id, rule, subject } = alert;
      const label = `${rule} on ${subject.name}`;
      this.world.tell(`people are told: ${kind} ${label}, opened ${alert.openedAt}`);
      if (rule === 'source-unreachable') {
        this.#heardOfSource(kind, alert);
        continue;
      }
      const failure = this.failures.find(
        (one) => one.rule === rule && one.names.includes(subject.name),
      );
      if (!failure) this.violations.push(`${label} was announced, and is healthy`);
      else if (alert.resolvedAt) this.violations.push(`${label} was said to have ended`);
      else if (failure.id && failure.id !== id)
        this.violations.push(`${label} was announced twice`);
      else if (!failure.id) {
        Object.assign(failure, { id, announcedAt: now });
        const opened = Date.parse(alert.openedAt);
        const isTrue = opened >= failure.at - PRECISION && opened <= now + PRECISION;
        if (clockRightSince < failure.at - BOUND && !isTrue)
          this.violations.push(`${label} is dated ${alert.openedAt}, though the clock is right`);
      }
    }
  }

  #heardOfSource(kind, { subject: { name }, resolvedAt }) {
    const { now } = this.world;
    if (kind !== 'opened' && kind !== 'digest') return;
    this.#blindAlerts.push({ name, at: now, resolvedAt });
    // An alerter that was stopped tells of an outage once it is back.
    const isReal = this.#outages.some(
      (one) =>
        one.name === name &&
        one.from < now &&
        this.#lost(['alerter'], one.to, now) + BOUND >= now - one.to,
    );
    if (!isReal) this.violations.push(`${name} was said to be unreachable, and was not`);
  }

  expired(recordedAt) {
    const age = this.world.now - recordedAt;
    if (this.expiries.has(recordedAt)) return;
    this.expiries.add(recordedAt);
    if (age < RETENTION - MINUTE) this.violations.push(`history was deleted after ${minutes(age)}`);
  }

  finish() {
    for (const failure of this.failures) this.#judge(failure);
    for (const { name, from, to } of this.#outages) {
      if (name === 'alerter' || name === 'gateway') continue;
      if (to - from <= BLIND_AFTER || this.#lost(['alerter'], from, to) > 0) continue;
      if (this.#standIns.some((one) => one.name === name && one.from < to && one.to > from))
        continue;
      // An alert from an outage just before may still be open.
      const isTold = this.#blindAlerts.some(
        (one) =>
          one.name === name &&
          one.at <= from + BLIND_AFTER &&
          (one.at >= from || this.#lost([name], one.at, from) > 0),
      );
      if (!isTold)
        this.violations.push(
          `nobody was told that ${name} was unreachable for ${minutes(to - from)}`,
        );
    }
    return this.violations;
  }

  /** A deadline does not run while a witness or the alerter is out, which people learn in other ways. */
  #judge({ rule, names, deadline, witnesses, at, quietUntil, mayBeLoud, announcedAt }) {
    const label = `${rule} on ${names[0]}`;
    const until = announcedAt ?? this.world.now;
    // A machine is blamed only for silence that a gateway listened to without a break.
    const breaks = this.#outages.filter(({ name, from }) => name === 'gateway' && from < until);
    const from = Math.max(
      at,
      ...(witnesses.includes('gateway') ? breaks.map(({ to }) => Math.min(to, until)) : []),
    );
    const watchers = [...witnesses, 'alerter'];
    const late = Math.min(
      until - from - deadline - this.#lost(watchers, from, until),
      until - quietUntil - this.#lost(watchers, quietUntil, until),
    );
    if (late > BOUND)
      this.violations.push(
        `${label} was ${announcedAt ? `announced ${minutes(late)} late` : 'never announced'}`,
      );
    if (announcedAt === undefined) return;
    this.slowest = Math.max(this.slowest, late);
    // A vendor's time is believed back to the last poll that showed the machine well.
    const blind = this.#outages.filter(
      (one) => watchers.includes(one.name) && one.to > at - BOUND && one.from < at,
    );
    const began = Math.min(at, ...blind.map((one) => one.from));
    if (announcedAt < began + deadline - 3 * MINUTE)
      this.violations.push(`${label} was announced ${minutes(at + deadline - announcedAt)} early`);
    if (!mayBeLoud && announcedAt < quietUntil - 60 * SECOND)
      this.violations.push(`${label} was announced while silenced`);
  }

  /** For how much of a period any of `names` was out. */
  #lost(names, from, to) {
    let [total, reached] = [0, from];
    for (const outage of this.#outages.filter(({ name }) => names.includes(name))) {
      total += Math.max(0, Math.min(outage.to, to) - Math.max(outage.from, reached));
      reached = Math.max(reached, outage.to);
    }
    return total;
  }
}
