import {
  HEARTBEATS,
  isFailureDomain,
  isMachine,
  key,
  KINDS,
  resourceId,
  type Change,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { lossesByDomain } from '../causes/losses.ts';
import { awaitedBy, idleUnitsIn } from '../causes/relations.ts';
import { descendants } from '../subject.ts';
import { machinesIn, workOn } from '../topology.ts';

/** Whether an orchestrator is to blame for its lost agents depends on all of them, and on their heartbeats. */
function mayBlameOrchestrator({ before, after }: Change): boolean {
  const record = after ?? before;
  return (
    record?.kind === 'machine' && record.witness !== 'provider' && before?.phase !== after?.phase
  );
}

/** The subjects that one event makes worth evaluating. Models come before machines and machines before units, since one may cover the next. */
export class WorkQueue {
  readonly #byDepth = KINDS.map(() => new Set<string>());

  /** The models whose idle units are in the queue. */
  readonly #related = new Set<string | undefined>();

  constructor(private readonly site: Site) {}

  add(id: string | undefined): void {
    const head = this.site.get(this.site.get(id)?.subject);
    if (head) this.#byDepth[KINDS.indexOf(head.kind)]?.add(head.id);
  }

  addChanges(changes: Change[]): void {
    for (const change of changes) this.#addChange(change);
    if (changes.some(mayBlameOrchestrator)) this.#addOrchestrators();
    if (changes.some(({ before, after = before }) => after?.witness === 'agent'))
      this.add(resourceId(HEARTBEATS.name, 'source'));
  }

  /** What a change can matter to: its subject, what that counts towards, and what stands on it. */
  #addChange({ before, after }: Change): void {
    for (const record of [before, after])
      if (record)
        for (const id of [record.subject, record.parent, record.host, record.scope]) this.add(id);
    const record = after ?? before;
    if (!record) return;
    const moved = before?.phase !== after?.phase;
    if (record.kind === 'unit' ? moved : record.kind === 'application')
      this.#addRelated(record.scope);
    if (record.kind === 'model' && record.instanceId) {
      if (!moved && before?.partial === after?.partial) return;
      for (const { id } of this.site.withKey(key.heldFor(record.instanceId))) this.add(id);
    } else if (before && moved) {
      for (const { id } of this.site.dependents(record.id)) this.add(id);
    }
  }

  /** The zones and hypervisors that may be down or have been. Each is judged beside the others, so any machine matters. */
  addDomains(hasTrouble: (id: string) => boolean): void {
    const { site } = this;
    for (const { id } of site.withKey(key.failureDomains))
      if (hasTrouble(id) || lossesByDomain(site).has(id)) this.add(id);
  }

  #addOrchestrators(): void {
    for (const { name, witness } of this.site.sources.values())
      if (witness === 'orchestrator') this.add(resourceId(name, 'source'));
  }

  /** The units of a model that may wait on each other, and the machines whose alerts list them. */
  #addRelated(model: string | undefined): void {
    if (this.#related.has(model)) return;
    this.#related.add(model);
    for (const { id, host } of idleUnitsIn(this.site, model)) {
      this.add(id);
      for (const machine of this.site.ancestors(host).filter(isMachine)) this.add(machine.id);
    }
  }

  /** The instances that a controller made, and that no orchestrator's machine claims. */
  addUnclaimed(controller: string): void {
    const { site } = this;
    for (const { subject } of site.withKey(key.madeBy(controller)))
      if (!site.records(subject).some(({ witness }) => witness === 'orchestrator'))
        this.add(subject);
  }

  /** All that may follow from the troubles of these records. */
  addBelow(records: Resource[]): void {
    for (const record of records) {
      const below = this.#below(record);
      for (const { id, subject } of below) if (subject !== record.subject) this.add(id);
      for (const { kind, phase, scope } of [record, ...below])
        if (kind === 'unit' && phase !== 'running') this.#addRelated(scope);
    }
  }

  #below(record: Resource): Resource[] {
    const { site } = this;
    if (record.kind === 'source') return site.ofSource(record.source);
    if (!isFailureDomain(record)) return descendants(site, record);
    const machines = machinesIn(site, record);
    const witnesses = machines.flatMap(({ records }) => records);
    // Their models and the gateway are no longer to blame for their loss, or may now be.
    const suspects = witnesses.flatMap(({ parent, hypervisor, zone }) => [
      parent,
      hypervisor,
      zone,
    ]);
    return [
      ...witnesses,
      ...machines.flatMap((machine) => workOn(site, machine)),
      ...[...suspects, resourceId(HEARTBEATS.name, 'source')].flatMap((id) => site.get(id) ?? []),
    ];
  }

  *[Symbol.iterator](): Iterator<string> {
    const { site } = this;
    for (;;) {
      const level = this.#byDepth.find((ids) => ids.size > 0);
      if (!level) return;
      const ids = [...level].sort();
      level.clear();
      if (level !== this.#byDepth[KINDS.indexOf('unit')]) {
        yield* ids;
        continue;
      }
      // A unit comes after those that it waits on, whose troubles may cover its own.
      this.#related.clear();
      const waits = (id: string): boolean => {
        const unit = site.get(id);
        return unit !== undefined && awaitedBy(site, unit).length > 0;
      };
      yield* ids.filter((id) => !waits(id));
      yield* ids.filter(waits);
    }
  }
}
