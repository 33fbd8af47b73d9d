import {
  isMachine,
  maxBy,
  type Kind,
  type Phase,
  type Resource,
  type Site,
  type Witness,
} from '@stallwatch/core';

const WITNESSES: Witness[] = ['orchestrator', 'provider', 'agent'];

/** One thing as an engineer sees it: a machine with all its witnesses, a job with its deployments. */
export class Subject {
  /** The record that names it. */
  readonly lead: Resource;
  readonly records: Resource[];

  private constructor(head: Resource, records: Resource[]) {
    const order = ({ witness }: Resource): number => WITNESSES.indexOf(witness);
    this.records = isMachine(head) ? records.toSorted((a, b) => order(a) - order(b)) : records;
    this.lead = this.records[0] ?? head;
  }

  static of(site: Site, id: string): Subject | undefined {
    const records = site.records(id);
    return records[0] && new Subject(records[0], records);
  }

  get isMachine(): boolean {
    return isMachine(this.lead);
  }

  /** The records that can have its troubles: each witness of a machine, but of a job only the job. */
  get own(): Resource[] {
    return this.isMachine ? this.records : [this.lead];
  }

  /** The subject's own record, if it is of this kind and in one of these phases. */
  is(kind: Kind, ...phases: Phase[]): Resource | undefined {
    return this.lead.kind === kind && inPhase(this.lead, phases) ? this.lead : undefined;
  }

  /** An orchestrator's record of this machine. */
  orchestrator(...phases: Phase[]): Resource | undefined {
    return this.#machines('orchestrator', phases)[0];
  }

  /** A provider's record of this machine; of several attempts, the newest. */
  provider(...phases: Phase[]): Resource | undefined {
    return maxBy(this.#machines('provider', phases), ({ since }) => since);
  }

  /** This machine's heartbeats. */
  agent(...phases: Phase[]): Resource | undefined {
    return maxBy(this.#machines('agent', phases), ({ since }) => since);
  }

  /** The record of an orchestrator that wants this machine to exist. */
  get wantedBy(): Resource | undefined {
    return this.orchestrator('provisioning', 'running', 'failed', 'lost', 'unknown');
  }

  /** A job's deployments, allocations or runs, oldest first. */
  parts(kind: Kind, ...phases: Phase[]): Resource[] {
    return this.records
      .filter((record) => record.kind === kind && inPhase(record, phases))
      .sort((a, b) => (a.order ?? 0) - (b.order ?? 0));
  }

  /** A job that should be running. */
  get job(): Resource | undefined {
    return this.lead.phase === 'stopped' ? undefined : this.is('job');
  }

  /** A job's newest deployment, if it is in this phase. */
  deployment(phase: Phase): Resource | undefined {
    const newest = this.job && this.parts('deployment').at(-1);
    return newest?.phase === phase ? newest : undefined;
  }

  #machines(witness: Witness, phases: Phase[]): Resource[] {
    if (!this.isMachine) return [];
    return this.records.filter((record) => record.witness === witness && inPhase(record, phases));
  }
}

const inPhase = ({ phase }: Resource, phases: Phase[]): boolean =>
  phases.length === 0 || phases.includes(phase);

/**
 * Whether trouble with one record of a machine touches what runs under another. Where two
 * orchestrators share a machine, one's lost agent does not explain the other's failing workload.
 */
export const affects = (troubled: Resource, host: Resource): boolean =>
  troubled.witness !== 'orchestrator' ||
  troubled.system === host.system ||
  host.phase !== 'running';

/** Since when the machine under a unit or container has been up: 0 if it needs none. */
export function hostUpSince(site: Site, resource: Resource): number | undefined {
  const host = site.get(resource.kind === 'container' ? resource.parent : resource.host);
  if (!host) return 0;
  return host.phase === 'running' ? host.since : undefined;
}

/** Everything that has `resource` as its parent or host, at any depth. */
export function descendants(site: Site, resource: Resource): Resource[] {
  const found = new Set(site.dependents(resource.id));
  for (const { id } of found) for (const next of site.dependents(id)) found.add(next);
  return [...found];
}

/** Whether something on a machine had yet to end, or to fail for good, at `time`. */
export const wasAtWork = ({ kind, phase, since }: Resource, time: number): boolean =>
  since >= time || (phase !== 'finished' && !(kind === 'allocation' && phase === 'failed'));
