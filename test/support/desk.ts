import { DAY, iso, parseDuration, project, Site, Writer } from '@stallwatch/core';
import { Outbox, plan, receiverConfigSchema, Sender } from '@stallwatch/notify';
import { VENDORS } from '@stallwatch/sources';

/** What a snapshot requires of an alert, and these tests do not look at. */
const BLANK = {
  summary: '',
  cause: null,
  suggestion: null,
  evidence: [],
  affected: [],
  hosts: [],
  zones: [],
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

/** An outbox on a clock of its own, whose one receiver takes everything at once. */
export class Desk {
  now = 1_000_000_000;
  site = new Site('default', VENDORS);
  outbox = new Outbox(this.site);
  pending = [];
  sent = [];
  wellSince = undefined;
  #alerts = new Map();
  #writer = new Writer('default', 'desk');

  constructor(type, more = {}) {
    const secrets =
      type === 'pagerduty' ? { routingKey: 'k'.repeat(32) } : { url: 'http://127.0.0.1/hook' };
    this.sender = new Sender(
      receiverConfigSchema.parse({ name: 'ops', type, ...secrets, ...more }),
      '',
    );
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

  /** Lets time pass, through a snapshot, and gives `kind ids` for each message sent meanwhile. */
  wait(length) {
    this.outbox = new Outbox(this.site, JSON.parse(JSON.stringify(this.outbox.save())));
    const [from, until] = [this.sent.length, this.now + parseDuration(length)];
    for (;;) {
      const { due, nextAt } = plan(this.outbox, this.sender, {
        now: this.now,
        preexistingDeadlines: () => this.pending,
        wellSince: this.wellSince,
      });
      for (const payload of due) this.log(payload);
      for (let next; (next = this.outbox.next('ops')); this.sent.push(next)) {
        this.log({
          type: 'notification-sent',
          id: next.id,
          receiver: 'ops',
          alerts: next.alerts.map(({ id }) => id),
          thread: `thread ${this.sent.length}`,
        });
      }
      if (due.length > 0) continue;
      if (nextAt > until) break;
      this.now = nextAt;
    }
    this.now = until;
    return this.sent
      .slice(from)
      .map(({ kind, alerts }) => `${kind} ${alerts.map(({ id }) => id).join()}`);
  }
}
