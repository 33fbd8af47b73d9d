// Plays the workload: as Juju and MAAS servers, as a Prometheus exporter, or straight into the log.
import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { chunks } from '@stallwatch/core';
import { Simulator, type Fleet } from '@stallwatch/simulator';
import { PollEvents } from '../pollEvents.ts';
import { serve } from '../serve.ts';
import type { Size } from '../size.ts';
import { defined, post } from '../support.ts';
import {
  FAILED,
  hostname,
  jujuName,
  regionOf,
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
let playing = false;
/** When a reply first showed each failure, by host name. */
const shown: Record<string, number> = {};
/** How many milliseconds each post of heartbeats took, or null if it was refused. */
const acknowledgements: (number | null)[] = [];

function noteFailures(region: number) {
  for (const n of workload.machinesOf(region))
    if (workload.states[n] === FAILED) shown[hostname(n)] ??= Date.now();
}

async function every(period: number, work: (round: number) => unknown, goesOn = () => true) {
  for (let due = Date.now(), round = 0; goesOn(); due += period) {
    await work(round++);
    await setTimeout(Math.max(0, due + period - Date.now()));
  }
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
    const body =
      series('juju_machine_started', (n) => `machine="${jujuName(n)}"`, started) +
      series('maas_machine_status', host, (n) => defined([6, 9, 11][defined(workload.states[n])])) +
      series('heartbeat_time_seconds', host, () => now);
    noteFailures(region);
    return { body };
  }
}

const beatOf = (n: number) => ({
  hostname: hostname(n),
  instanceId: systemId(n),
  bootId: createHash('md5').update(String(n)).digest('hex'),
  checks: { 'cloud-init': 'done', jujud: 'active' },
});

const sourcesOf = (fleets: Fleet[]) =>
  fleets
    .flatMap(({ juju, maas }, n) => [juju.source(`juju-${n}`), maas.source(`maas-${n}`)])
    .map((source) => ({ ...source, interval: `${interval}ms` }));

export const methods = serve({
  prepare(options: Size) {
    workload = new Workload(options.machines, options.seed);
    interval = options.interval;
    regions = Array.from({ length: workload.regions }, (_, region) => region);
  },

  /** Gives the sources to configure. */
  async serveVendors() {
    const fleets = regions.map((region) => workload.fleetOf(workload.machinesOf(region)));
    onTick = (changed) => changed.forEach((n) => workload.show(defined(fleets[regionOf(n)]), n));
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
  async logPolls(url: string) {
    const polls = new PollEvents(workload, interval);
    const changed = new Set<number>();
    for (const region of regions) await post(url, JSON.stringify(polls.full(region, Date.now())));
    onTick = (some) => some.forEach((n) => changed.add(n));
    void every(interval, () => {
      const events = polls.differences([...changed], Date.now());
      changed.clear();
      regions.forEach(noteFailures);
      return post(url, JSON.stringify(events));
    });
  },

  /** Every machine's heartbeat, once in each interval. */
  beat(url: string) {
    const bodies = chunks(workload.states.keys(), BEATS_PER_POST).map((some) =>
      Buffer.from(JSON.stringify(some.map(beatOf))),
    );
    void every(interval / bodies.length, (round) => {
      const sentAt = Date.now();
      void post(url, defined(bodies[round % bodies.length])).then(
        () => acknowledgements.push(Date.now() - sentAt),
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
