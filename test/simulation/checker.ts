// Judges a run by what was done and what people were told. It knows nothing of the fold or the rules.
import { OLD_TROUBLE } from './incidents.ts';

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
  /** The alerts that people were last told are open, by id. */
  open = new Map();
  /** The severity of each page, by incident. */
  #pages = new Map();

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

  /** `names` are what the machine goes by. Until `quietUntil` it is silenced. Without `rule`, any will do. */
  failure({ rule, deadline, witnesses }, names, quietUntil = 0) {
    const at = this.world.now;
    const failure = { rule, deadline, witnesses, names, quietUntil, at, alerts: {} };
    this.failures.push(failure);
    return failure;
  }

  heard({ kind, alerts }, { clockRightSince }) {
    const { now } = this.world;
    for (const alert of alerts) {
      const { incident, rule, subject } = alert;
      const label = `${rule} on ${subject.name}`;
      this.world.tell(`people are told: ${kind} ${label}, opened ${alert.openedAt}`);
      if (alert.resolvedAt) this.open.delete(alert.id);
      else this.open.set(alert.id, alert);
      if (alert.preexisting && subject.name === OLD_TROUBLE.name) continue;
      if (rule === 'source-unreachable') {
        this.#heardOfSource(kind, alert);
        continue;
      }
      const failure = this.#failureOf(alert);
      if (!failure) this.violations.push(`${label} was announced, and is healthy`);
      else if ((failure.alerts[subject.name] ??= alert.id) !== alert.id)
        this.violations.push(`${label} has two alerts`);
      else if (alert.resolvedAt && !failure.isMended)
        this.violations.push(`${label} was said to have ended`);
      else if (failure.incident && failure.incident !== incident)
        this.violations.push(`${label} was announced twice`);
      else if (!failure.incident) {
        Object.assign(failure, { incident, announcedAt: now });
        failure.onAnnounced?.();
        const opened = Date.parse(alert.openedAt);
        const isTrue = opened >= failure.at - PRECISION && opened <= now + PRECISION;
        if (clockRightSince < failure.at - BOUND && !isTrue)
          this.violations.push(`${label} is dated ${alert.openedAt}, though the clock is right`);
      }
    }
  }

  paged(key, { severity, summary }) {
    const [incident] = key.split('-');
    this.world.tell(`somebody is paged: ${summary.slice(0, 80)}`);
    this.#pages.set(incident, [...(this.#pages.get(incident) ?? []), severity]);
  }

  #failureOf({ rule, subject }) {
    return this.failures.find(
      (one) => (one.rule ?? rule) === rule && one.names.includes(subject.name),
    );
  }

  #heardOfSource(kind, { subject, resolvedAt }) {
    const { now } = this.world;
    const name = subject.name === 'heartbeats' ? 'gateway' : subject.name;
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
    for (const failure of this.failures) if (failure.incident) this.#countPages(failure);
    for (const { isMended, names, alerts } of this.failures)
      if (isMended && Object.values(alerts).some((id) => this.open.has(id)))
        this.violations.push(`${names[0]} was mended, and nobody was told`);
    for (const { name, from, to } of this.#outages) {
      if (name === 'alerter') continue;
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

  /** A warning that becomes critical pages again. Only failures that have the same words may share a page. */
  #countPages({ rule, names, incident }) {
    const pages = (this.#pages.get(incident) ?? []).join(', ');
    if (!['warning', 'critical', 'warning, critical'].includes(pages))
      this.violations.push(`${rule} on ${names[0]} paged as follows: ${pages || 'never'}`);
    const sharers = this.failures.filter((other) => other.incident === incident);
    if (sharers.length > 1 && sharers.some((other) => other.rule !== rule || rule === 'agent-lost'))
      this.violations.push(`${rule} on ${names[0]} shared its page with another cause`);
  }

  /** A deadline does not run while a witness or the alerter is out, which people learn in other ways. */
  #judge({ rule, names, deadline, witnesses, at, quietUntil, mayBeLoud, announcedAt }) {
    const label = `${rule ?? 'worse trouble'} on ${names[0]}`;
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
