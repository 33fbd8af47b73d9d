import { LAYERS, type Role } from '../../model/observation.ts';
import type { Phase } from '../../model/phase.ts';
import {
  hasRole,
  isMachine,
  type Machine,
  type Replica,
  type Resource,
  type Witness,
  type Workload,
} from '../../model/resource.ts';
import { maxBy } from '../../util/collections.ts';
import type { Site } from '../site.ts';

const WITNESSES: Witness[] = ['orchestrator', 'provider', 'agent'];

/** One thing as an engineer sees it: a machine with all its witnesses, a job with its rollouts and replicas. */
export class Subject {
  /** The record that names it. */
  readonly lead: Resource;
  readonly records: Resource[];
  /** A machine's records: orchestrators, providers and then agents, each from the lowest layer up. */
  readonly machines: Machine[];

  private constructor(head: Resource, records: Resource[]) {
    this.machines = records.filter(isMachine).sort((a, b) => sortKeyOf(a) - sortKeyOf(b));
    this.records = isMachine(head) ? this.machines : records;
    this.lead = this.records[0] ?? head;
  }

  static of(site: Site, record: Resource | undefined): Subject | undefined {
    const records = record ? site.records(record.subject) : [];
    return records[0] && new Subject(records[0], records);
  }

  get isMachine(): boolean {
    return this.machines.length > 0;
  }

  /** The records that a trouble can be about: every witness of a machine or a replica, or else only `lead`. */
  get own(): Resource[] {
    return this.isMachine || this.lead.role === 'replica' ? this.records : [this.lead];
  }

  /** The subject's own record, if it has this role and is in one of these phases. */
  is<R extends Role>(role: R, ...phases: Phase[]): Resource<R> | undefined {
    const { lead } = this;
    return hasRole(role)(lead) && inPhase(lead, phases) ? lead : undefined;
  }

  /** An orchestrator's record of this machine. */
  orchestrator(...phases: Phase[]): Machine | undefined {
    return this.#witnesses('orchestrator', phases)[0];
  }

  /** The provider's record in the top layer: a cloud's server, not the metal under it. Of several, the newest. */
  provider(...phases: Phase[]): Machine | undefined {
    const all = this.#witnesses('provider', phases);
    return newest(all.length > 1 ? all.filter(({ layer }) => layer === all.at(-1)?.layer) : all);
  }

  /** The provider's record in the lowest layer, which knows best why the machine failed. */
  hardware(...phases: Phase[]): Machine | undefined {
    const all = this.#witnesses('provider', phases);
    return newest(all.length > 1 ? all.filter(({ layer }) => layer === all[0]?.layer) : all);
  }

  /** As `provider()`, unless the metal is off or its BMC is lost: a cloud can call its server running for ten minutes more. */
  get powerWitness(): Machine | undefined {
    const instance = this.provider();
    const metal = instance?.phase === 'running' && instance.layer !== 'hardware' && this.hardware();
    return metal && metal.bmc ? metal : instance;
  }

  /** This machine's heartbeats. */
  agent(...phases: Phase[]): Machine | undefined {
    return newest(this.#witnesses('agent', phases));
  }

  /** The record of an orchestrator that wants this machine to exist. */
  get wantedBy(): Machine | undefined {
    return this.orchestrator('provisioning', 'running', 'failed', 'lost', 'unknown');
  }

  /** An orchestrator has stopped this machine on purpose, as after a drain, and no other wants it. */
  get isShutDown(): boolean {
    return this.orchestrator('stopped') !== undefined && !this.wantedBy;
  }

  /** Its records in this role, oldest first. `parts('workload')` gives the workload itself as well as its runs. */
  parts<R extends Role>(role: R, ...phases: Phase[]): Resource<R>[] {
    return oldestFirst(this.records.filter(hasRole(role)).filter((one) => inPhase(one, phases)));
  }

  /** A workload that should be running. */
  get workload(): Workload | undefined {
    return this.lead.phase === 'stopped' ? undefined : this.is('workload');
  }

  /** A workload's newest rollout, if it is in one of these phases. */
  rollout(...phases: Phase[]): Resource<'rollout'> | undefined {
    const last = this.workload && this.parts('rollout').at(-1);
    return last && inPhase(last, phases) ? last : undefined;
  }

  /** A workload's replicas, unless it is stopped or they are of `bygoneRuns`. A permanent replica gives itself. */
  get replicas(): Replica[] {
    if (this.lead.role !== 'replica' && !this.workload) return [];
    const bygone = bygoneRuns(this.parts('workload'));
    return this.parts('replica').filter(({ parent = '' }) => !bygone.has(parent));
  }

  #witnesses(witness: Witness, phases: Phase[]): Machine[] {
    return this.machines.filter((record) => record.witness === witness && inPhase(record, phases));
  }
}

const sortKeyOf = ({ witness, layer }: Machine): number =>
  WITNESSES.indexOf(witness) * LAYERS.length + LAYERS.indexOf(layer);

const newest = (records: Machine[]): Machine | undefined =>
  records.length > 1 ? maxBy(records, ({ since }) => since) : records[0];

const inPhase = ({ phase }: Resource, phases: Phase[]): boolean =>
  phases.length === 0 || phases.includes(phase);

export const oldestFirst = <T extends Resource>(records: T[]): T[] =>
  records.sort((a, b) => (a.order ?? 0) - (b.order ?? 0));

/** Of the runs of a periodic job that have ended, only the last still matters. These are the ids of the rest. */
export const bygoneRuns = (oldestFirst: Workload[]): Set<string> =>
  new Set(
    oldestFirst
      .filter(({ phase }) => phase === 'failed' || phase === 'finished')
      .slice(0, -1)
      .map(({ id }) => id),
  );
