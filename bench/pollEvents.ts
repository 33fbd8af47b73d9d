import {
  groupBy,
  isMachine,
  PollWriter,
  Writer,
  type Coverage,
  type Event,
} from '@stallwatch/core';
import type { Fleet } from '@stallwatch/simulator';
import { read, sourceType } from '@stallwatch/sources';
import { defined } from './support.ts';
import { FAILED, systemId, type Workload } from './workload.ts';

const SYSTEMS = ['juju', 'maas'] as const;

/** The events that collectors would log for a workload, made by translating only what has changed. */
export class PollEvents {
  /** The coverage is the full poll's, since a fleet of only the changed machines may lack a model. */
  #sources = new Map<string, { writer: Writer; coverage: Coverage }>();
  readonly workload: Workload;
  readonly timing: { tookMs: number; nextInMs: number };

  /** `sites` has the site of each region, if they are not all in the default one. */
  constructor(
    workload: Workload,
    interval: number,
    private readonly sites: string[] = [],
  ) {
    this.workload = workload;
    this.timing = { tookMs: 0, nextInMs: interval };
  }

  full(region: number, at: number): Event[] {
    const fleet = this.workload.fleetOf(this.workload.machinesOf(region), region);
    return SYSTEMS.flatMap((system) => {
      const { poller, reading } = this.#read(system, region, fleet, at);
      const writer = new Writer(this.sites[region] ?? 'default', poller.source);
      this.#sources.set(poller.source, { writer, coverage: reading.coverage });
      return new PollWriter(writer, poller).read(reading, { at, ...this.timing });
    });
  }

  /** A poll of each source, which finds that these machines have changed. */
  differences(changed: number[], at: number): Event[] {
    const byRegion = groupBy(changed, (n) => this.workload.regionOf(n));
    return Array.from({ length: this.workload.regions }).flatMap((_, region) => {
      const machines = byRegion.get(region) ?? [];
      const fleet = this.workload.fleetOf(machines, region);
      // Juju never learns of a failure.
      const failed = machines.filter((n) => this.workload.states[n] === FAILED);
      const unnoticed = new Set(failed.map(systemId));
      return SYSTEMS.map((system) => {
        const { poller, reading } = this.#read(system, region, fleet, at);
        const { writer, coverage } = defined(this.#sources.get(poller.source));
        const observed = reading.observed
          .filter(isMachine)
          .filter(({ instanceId }) => system === 'maas' || !unnoticed.has(instanceId ?? ''));
        const contents = { observed, removed: [], unknown: [], excluded: [] };
        const place = { coverage, parts: 0, continues: writer.seq };
        return writer.stamp({ type: 'poll', ...poller, ...this.timing, ...contents, ...place }, at);
      });
    });
  }

  #read(system: (typeof SYSTEMS)[number], region: number, fleet: Fleet, at: number) {
    const type = sourceType(system);
    const source = `${system}-${region}`;
    return {
      poller: { source, system, witness: type.witness, startedAt: 0 },
      reading: read(type, fleet[system].data(), { name: source, at: at + 60_000 }),
    };
  }
}
