// Plays the workload: as Juju and MAAS servers, as a Prometheus exporter, or straight into the log.
import { chunks, type Event } from '@stallwatch/core';
import { kafkaConfigSchema, openKafkaLog } from '@stallwatch/log';
import { createLogger } from '@stallwatch/runtime';
import { Simulator, type Fleet } from '@stallwatch/simulator';
import type { Topic } from './producer.ts';
import { PollEvents } from '../pollEvents.ts';
import { serve } from '../serve.ts';
import type { Size } from '../size.ts';
import { defined, every, post } from '../support.ts';
import {
  beatOf,
  FAILED,
  hostname,
  jujuName,
  RUNNING,
  systemId,
  TICKS_PER_INTERVAL,
  Workload,
} from '../workload.ts';

const BEATS_PER_POST = 1000;

let workload: Workload;
let interval: number;
let regions: number[];
let onTick: (changed: number[]) => void = () => {};
let sites: string[] = [];
let playing = false;
/** When a reply first showed each failure, by host name. */
const shown: Record<string, number> = {};
/** How many milliseconds each post of heartbeats took, or null if it was refused. */
const acknowledgements: (number | null)[] = [];

function noteFailures(region: number) {
  for (const n of workload.machinesOf(region))
    if (workload.states[n] === FAILED) shown[hostname(n)] ??= Date.now();
}

/** Each state is a value and not a label, which spares Prometheus any churn of series. */
class Exporter extends Simulator {
  answer({ url }: { url: URL }) {
    const region = Number(url.searchParams.get('region'));
    const machines = workload.machinesOf(region);
    const now = Math.floor(Date.now() / 1000);
    const series = (name: string, label: (n: number) => string, value: (n: number) => number) =>
      machines.map((n) => `${name}{id="${systemId(n)}",${label(n)}} ${value(n)}\n`).join('');
    const host = (n: number) => `host="${hostname(n)}"`;
    const started = (n: number) => Number(workload.states[n] === RUNNING);
    const facts = {
      juju: () => series('juju_machine_started', (n) => `machine="${jujuName(n)}"`, started),
      maas() {
        noteFailures(region);
        return series('maas_machine_status', host, (n) =>
          defined([6, 9, 11][defined(workload.states[n])]),
        );
      },
      heartbeats: () => series('heartbeat_time_seconds', host, () => now),
    };
    const wanted = url.searchParams.getAll('facts') as (keyof typeof facts)[];
    return { body: wanted.map((name) => facts[name]()).join('') };
  }
}

const sourcesOf = (fleets: Fleet[]) =>
  fleets.flatMap(({ juju, maas }, n) =>
    [juju.source(`juju-${n}`), maas.source(`maas-${n}`)].map((source) => ({
      ...source,
      site: sites[n],
      interval: `${interval}ms`,
    })),
  );

async function appenderTo(log: string | Topic): Promise<(events: Event[]) => Promise<unknown>> {
  if (typeof log === 'string') return (events) => post(log, JSON.stringify(events));
  const kafka = await openKafkaLog(kafkaConfigSchema.parse(log), createLogger('error'));
  return (events) => kafka.append(events);
}

export const methods = serve({
  /** With `siteNames`, the fleet is shared among those sites, and each is one region. */
  prepare({ machines, seed, ...size }: Size, siteNames: string[] = []) {
    sites = siteNames;
    workload = new Workload(machines, seed, sites.length > 0 ? machines / sites.length : undefined);
    interval = size.interval;
    regions = Array.from({ length: workload.regions }, (_, region) => region);
  },

  /** Gives the sources to configure. */
  async serveVendors() {
    const fleets = regions.map((region) => workload.fleetOf(workload.machinesOf(region), region));
    onTick = (changed) =>
      changed.forEach((n) => workload.show(defined(fleets[workload.regionOf(n)]), n));
    for (const [region, { juju, maas }] of fleets.entries()) {
      await Promise.all([juju.listen(), maas.listen()]);
      maas.intercept = ({ url }) => {
        if (url.searchParams.has('after')) noteFailures(region);
        return undefined;
      };
    }
    return sourcesOf(fleets);
  },

  nameVendors: () => sourcesOf(regions.map(() => workload.fleetOf([]))),

  async serveExporter() {
    return { port: (await new Exporter().listen()).port, regions };
  },

  /** Stands in for the collectors, where the fleet is too large for them to share this machine. */
  async logPolls(log: string | Topic) {
    const append = await appenderTo(log);
    const polls = new PollEvents(workload, interval, sites);
    const changed = new Set<number>();
    for (const region of regions) await append(polls.full(region, Date.now()));
    onTick = (some) => some.forEach((n) => changed.add(n));
    void every(interval, () => {
      const events = polls.differences([...changed], Date.now());
      changed.clear();
      regions.forEach(noteFailures);
      return append(events);
    });
  },

  /** Every machine's heartbeat, once in each interval, to each of the gateways in turn. */
  beat(gateways: string[]) {
    const posts = regions.flatMap((region) =>
      chunks(workload.machinesOf(region), BEATS_PER_POST).map((some) => ({
        path: `/v1/heartbeats?site=${sites[region] ?? 'default'}`,
        body: Buffer.from(JSON.stringify(some.map(beatOf))),
        notBefore: 0,
      })),
    );
    void every(interval / posts.length, (turn) => {
      const [next, sentAt] = [defined(posts[turn % posts.length]), Date.now()];
      if (sentAt < next.notBefore) return;
      const gateway = gateways[(turn + Math.floor(turn / posts.length)) % gateways.length];
      const headers = { 'content-type': 'application/json' };
      void fetch(gateway + next.path, { method: 'POST', headers, body: next.body }).then(
        async (reply) => {
          await reply.text();
          next.notBefore = Date.now() + 1000 * Number(reply.headers.get('retry-after'));
          acknowledgements.push(reply.ok ? Date.now() - sentAt : null);
        },
        () => acknowledgements.push(null),
      );
    });
  },

  play() {
    playing = true;
    acknowledgements.length = 0;
    void every(
      interval / TICKS_PER_INTERVAL,
      () => onTick(workload.advance()),
      () => playing,
    );
  },

  /** Ends the changes. Polls and heartbeats go on. */
  freeze() {
    playing = false;
  },

  truth: () => ({ census: workload.census(), shown, acknowledgements }),
});
