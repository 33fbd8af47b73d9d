import { setTimeout } from 'node:timers/promises';
import { churn, Fleet } from '@stallwatch/simulator';
import { random } from '../support/random.ts';

export const SITES = ['north', 'south', 'east', 'west'];

/** Four simulated sites under load. It keeps its own lists of what it broke, and of what was acknowledged. */
export class Estate {
  seed = Number(process.env.SEED ?? Date.now() % 1_000_000);
  random = random(this.seed);
  steps = 0;
  broken = [];
  mended = new Set();
  /** The hosts whose heartbeats a gateway has answered with 202. */
  acknowledged = new Set();
  #fleets = new Map(SITES.map((site) => [site, new Fleet()]));
  #stopped = false;
  #work;

  async listen() {
    process.stderr.write(`Repeat this run's choices with SEED=${this.seed}\n`);
    for (const [site, fleet] of this.#fleets) {
      for (let n = 0; n < 100; n++) fleet.running(`steady/${n}`, `${site}-steady-${n}`);
      await fleet.listen();
    }
    return this;
  }

  /** A failure alerts at once, and every other deadline is too far off to pass. */
  get settings() {
    const sources = [...this.#fleets].flatMap(([site, { juju, maas }]) =>
      [juju.source(`juju-${site}`), maas.source(`maas-${site}`)].map((source) => ({
        ...source,
        site,
        interval: '500ms',
      })),
    );
    return { sources, rules: { 'provider-failed': { after: '0s' } }, resolveAfter: '0s' };
  }

  pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  /** Deploys and releases machines, and posts heartbeats until `rest`. */
  load(gateways) {
    const post = async (site) => {
      // Each request names one host that no other does, so nothing can make up for its loss.
      const once = `${site}-once-${this.steps}`;
      const hosts = [once, ...Array.from({ length: 200 }, (_, n) => `${site}-steady-${n}`)];
      const reply = await fetch(
        `${gateways[this.steps % gateways.length]}/v1/heartbeats?site=${site}`,
        {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify(hosts.map((hostname) => ({ hostname }))),
        },
      );
      if (reply.status === 202) this.acknowledged.add(once);
    };
    this.#work = (async () => {
      const posts = [];
      for (; !this.#stopped; await setTimeout(250)) {
        this.steps++;
        for (const fleet of this.#fleets.values()) churn(fleet, this.steps);
        posts.push(post(SITES[this.steps % SITES.length]).catch(() => {}));
      }
      await Promise.all(posts);
    })();
  }

  breakOne(site = this.pick(SITES)) {
    const host = `${site}-broken-${this.broken.length}`;
    this.#fleets
      .get(site)
      .deploying(`prod/${this.broken.length}`, host)
      .maas.set(host, 'Failed deployment');
    this.broken.push(host);
    return host;
  }

  mend(host) {
    const [site, , number] = host.split('-');
    this.#fleets.get(site).deployed(`prod/${number}`, host);
    this.mended.add(host);
  }

  /** What a receiver should have heard. */
  get news() {
    return [
      ...this.broken.map((host) => `opened ${host}`),
      ...[...this.mended].map((host) => `recovered ${host}`),
    ].sort();
  }

  async rest() {
    this.#stopped = true;
    await this.#work;
  }

  async close() {
    await this.rest();
    await Promise.all([...this.#fleets.values()].map((fleet) => fleet.close()));
  }
}

export const hostOf = ({ evidence }) =>
  evidence.find(({ witness }) => witness === 'provider')?.name;

/** The openings and endings that a webhook has heard, each once however often it was repeated. */
export function newsIn(inbox) {
  const news = inbox.messages
    .filter(({ type }) => type !== 'alert.updated')
    .flatMap(({ type, data }) =>
      data.alerts.map((alert) => [
        `${type} ${alert.id}`,
        `${type.replace('alert.', '')} ${hostOf(alert)}`,
      ]),
    );
  return [...new Map(news).values()].sort();
}
