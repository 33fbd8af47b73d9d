import { DAY, DEFAULT_POLICY, iso, parseDuration, project, Site, Writer } from '@stallwatch/core';
import { Courier, Outbox, receiverConfigSchema, Sender } from '@stallwatch/notify';
import { VENDORS } from '@stallwatch/sources';
import { RESEND } from '../../packages/notify/src/resends.ts';

/** What a snapshot requires of an alert, and these tests do not look at. */
const BLANK = {
  summary: '',
  cause: null,
  suggestion: null,
  evidence: [],
  affected: [],
  hosts: [],
  zones: [],
  labels: {},
  commonCause: null,
  usual: null,
  runbook: '',
  since: null,
  openedAt: iso(0),
  preexisting: false,
  resolvedAt: null,
  endReason: null,
  supersededBy: null,
};

/** An outbox on a clock of its own, whose one receiver answers at once. */
export class Desk {
  now = 1_000_000_000;
  site = new Site('default', VENDORS);
  outbox = new Outbox(this.site);
  pending = [];
  sent = [];
  /** Every attempt, and what the receiver makes of one. */
  tried = [];
  answer = () => ({ result: 'sent' });
  wellSince = undefined;
  policy = DEFAULT_POLICY;
  #courier;
  #alerts = new Map();
  #writer = new Writer('default', 'desk');

  constructor(type, more = {}) {
    this.type = type;
    this.configure(more);
  }

  /** As a reload or a restart does, through a snapshot. */
  configure(more = this.more) {
    const { type } = this;
    const secrets =
      type === 'pagerduty' ? { routingKey: 'k'.repeat(32) } : { url: 'http://127.0.0.1/hook' };
    const config = receiverConfigSchema.parse({ name: 'ops', type, ...secrets, ...more });
    if (more !== this.more) this.sender = new Sender(config, '');
    this.more = more;
    const destinations = { [config.name]: this.sender.destination };
    this.log({ type: 'configured', policy: this.policy, destinations });
    this.outbox = new Outbox(this.site, JSON.parse(JSON.stringify(this.outbox.save())));
    this.#courier = new Courier(this.outbox, this.sender, {
      preexistingDeadlines: () => this.pending,
      wellSince: (alert) => this.wellSince?.(alert),
    });
    return this;
  }

  log(payload) {
    const event = this.#writer.stamp(payload, this.now, { id: '00000000', uptime: this.now });
    this.outbox.apply(project(this.site, event));
    return this;
  }

  /** Opens the alert `id`, or changes it. */
  alert(id, { scope = 'prod', inherits, replayed, ...fields } = {}) {
    const subject = { id, name: id, kind: 'machine', source: 'juju', scope };
    const before = this.#alerts.get(id) ?? {
      revision: 0,
      alert: {
        id,
        incident: id,
        site: 'default',
        rule: 'provider-failed',
        severity: 'critical',
        subject,
        ...BLANK,
      },
    };
    const change = {
      alert: { ...before.alert, ...fields },
      revision: before.revision + 1,
      inherits,
      replayed,
    };
    this.#alerts.set(id, change);
    return this.take(change);
  }

  /** Logs a change as the alerter does. */
  take(change) {
    for (const payload of this.outbox.carryOver([change], this.now)) this.log(payload);
    return this.log({ type: 'alert', ...change });
  }

  end(id, endReason = 'recovered') {
    return this.alert(id, { resolvedAt: iso(this.now), endReason });
  }

  silence(match, length, delay = '0s') {
    const startsAt = this.now + parseDuration(delay);
    return this.log({
      type: 'silenced',
      silence: { id: 's', match, alerts: [], startsAt, endsAt: startsAt + parseDuration(length) },
    });
  }

  /** As the API acknowledges an alert, and silences it by its id. */
  hush({ id, incident, severity }) {
    const silence = {
      id,
      alerts: [id],
      whileWarning: severity === 'warning' ? [id] : undefined,
      incident: { id: incident, severity },
      startsAt: this.now,
      endsAt: this.now + DAY,
    };
    const who = { author: 'kim', comment: '' };
    return this.log({ type: 'silenced', silence: { ...silence, ...who } }).log({
      type: 'acknowledged',
      alert: id,
      incident: silence.incident,
      ...who,
    });
  }

  /** Lets time pass, and gives `kind ids` for each message that was accepted meanwhile. */
  wait(length) {
    // A restart would cut short the waits of a receiver that is failing.
    if (this.outbox.failing.size === 0) this.configure();
    const [from, until] = [this.sent.length, this.now + parseDuration(length)];
    for (;;) {
      const { log = [], send, waitUntil } = this.#courier.next(this.now);
      for (const payload of send ? this.#attempt(send) : log) this.log(payload);
      if (waitUntil > until) break;
      this.now = waitUntil ?? this.now;
    }
    this.now = until;
    return this.sent
      .slice(from)
      .map(({ kind, alerts }) => `${kind} ${alerts.map(({ id }) => id).join()}`);
  }

  #attempt(message) {
    const outcome = { thread: `thread ${this.sent.length}`, ...this.answer(message) };
    this.tried.push({ ...message, triedAt: this.now });
    if (outcome.result === 'sent' && message.id !== RESEND) this.sent.push(message);
    return this.#courier.attempted(message, outcome, this.now);
  }
}
