// Stand-ins for the services that receivers lead to. Each keeps what it has been told is open.
import { SECOND } from '@stallwatch/core';
import { receiverConfigSchema, Sender } from '@stallwatch/notify';
import { receiverType } from '../../packages/notify/src/registry.ts';

/** Alertmanager's leases count from the real clock, which is set to this while requests are made. */
const FAR_OFF = Date.UTC(2090, 0);

const TAKERS = {
  webhook(open, { data }) {
    for (const { id, severity, resolvedAt } of data.alerts)
      if (resolvedAt) open.delete(id);
      else open.set(id, severity);
  },
  alertmanager(open, alerts) {
    for (const { labels, endsAt } of alerts)
      if (Date.parse(endsAt) < FAR_OFF) open.delete(JSON.stringify(labels));
      else open.set(JSON.stringify(labels), labels);
  },
  /** A trigger wakes somebody, unless an incident with its key is open. */
  pagerduty(open, { event_action: action, dedup_key: key, payload }, onPage) {
    if (action === 'resolve') open.delete(key);
    if (action !== 'trigger' || open.has(key)) return;
    open.set(key, payload.severity);
    onPage?.(key, payload);
  },
};

export class Destination {
  open = new Map();
  /** May give the outcome of a request in place of an acceptance. With `arrives`, it is taken even so. */
  fault;
  onPage;

  constructor(world, type) {
    Object.assign(this, { world, type });
  }

  take(body, delay) {
    const take = () => TAKERS[this.type](this.open, body, this.onPage);
    // PagerDuty answers first and acts later, in no set order.
    if (this.type === 'pagerduty')
      this.world.after(delay + this.world.between(0, 3 * SECOND), take);
    else take();
  }
}

const senders = new Map();

/** A receiver in the configuration, and the destination that its URL leads to. */
export class Receiver {
  constructor(name, destination, url = 0) {
    const { type } = destination;
    const more = {
      pagerduty: { routingKey: 'k'.repeat(32) },
      alertmanager: { resendEvery: '10m' },
    };
    const config = { name, type, url: `http://127.0.0.1/${url}`, ...more[type] };
    // The hash of a destination is slow on purpose.
    const key = JSON.stringify(config);
    if (!senders.has(key)) senders.set(key, new Sender(receiverConfigSchema.parse(config), ''));
    Object.assign(this, { name, destination, url, sender: senders.get(key) });
  }

  /** One attempt. Gives its outcome, and how long it took. */
  send(message) {
    const { destination } = this;
    let tookMs = 0;
    for (const [index, { body, afterMs = 0 }] of this.#requests(message).entries()) {
      tookMs += afterMs;
      const { arrives, hangsMs = 0, ...outcome } = destination.fault?.(message) ?? {};
      if (arrives || !outcome.result) destination.take(body, tookMs);
      if (outcome.result)
        return {
          outcome: { error: 'failed', partly: index > 0, ...outcome },
          tookMs: tookMs + hangsMs,
        };
    }
    return { outcome: { result: 'sent' }, tookMs };
  }

  #requests(message) {
    const { now } = Date;
    Date.now = () => FAR_OFF;
    try {
      const { config } = this.sender;
      return receiverType(config.type).requests(config, { ...message, externalUrl: '' });
    } finally {
      Date.now = now;
    }
  }
}
