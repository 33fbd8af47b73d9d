import { groupBy, type Condition, type Observation } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { isMalformed, lookUp, stageFromMessage, type Malformed } from '../wire.ts';
import { addAttachments } from './attachments.ts';
import { diagnose, type Surroundings } from './diagnosis.ts';
import { applicationLabels, modelLabels, ownerOf } from './labels.ts';
import { imageOf, machineState, votesCountIn } from './machines.ts';
import { relationsIn } from './relations.ts';
import type { Application, Data, FullStatus, Machine, Summary, Unit } from './schema.ts';
import { isLeaving, MODELS, unlessAlive, WORKLOADS } from './statuses.ts';
import { amissStorageIn } from './storage.ts';
import { applicationOf, unitsIn, unitState } from './units.ts';

/** With more relations than this, a record could pass the limit on its size and be skipped as malformed. */
const MAX_RELATIONS = 100;

/** The name that Juju's commands take: `owner/model`. */
export function qualifiedName(summary: Summary): string {
  const owner = ownerOf(summary);
  return owner ? `${owner}/${summary.name}` : summary.name;
}

export function translate(
  { models, superuser, staleList, controller, probes }: Data,
  reading: ReadingBuilder,
): void {
  reading.coverage.seesAll = superuser ?? undefined;
  reading.coverage.context = controller ?? undefined;
  if (staleList) {
    const { error, hint } = staleList;
    reading.unread({ name: 'the list of models', error, hint: hint ?? undefined });
  }
  for (const entry of models) {
    if (isMalformed(entry)) {
      reading.malformed(undefined);
      continue;
    }
    const { summary, status, error, hint, excerpt, storageFailed, faults = [] } = entry;
    if (isMalformed(summary)) {
      reading.malformed(summary.uuid && reading.id('model', summary.uuid));
      if (error) reading.unread({ name: 'an unnamed model', error, hint: hint ?? undefined });
      continue;
    }
    reading.coverage.controller ??= summary['controller-uuid'] ?? undefined;
    const model = new Model(reading, summary, summary.controller ?? controller, probes);
    if (!reading.wants(model.id, [summary.name, qualifiedName(summary)])) continue;
    reading.add(model.observation());
    for (const fault of faults)
      reading.unread({ ...fault, name: `${fault.name} in ${summary.name}` });
    if (storageFailed)
      reading.unread({
        name: `the storage of ${summary.name}`,
        scope: reading.list('storage', summary.uuid ?? undefined),
        error: 'Juju cannot describe it',
        hint: '`juju storage` in that model shows which volume is at fault.',
      });
    if (status && !isMalformed(status)) model.addContents(status, Boolean(excerpt));
    else {
      const reason = error ?? 'its status could not be understood';
      reading.unread({
        name: summary.name,
        scope: model.id,
        error: reason,
        hint: hint ?? undefined,
      });
    }
  }
}

function applicationState(
  { life, status: reported, int: scale }: Application,
  isEmpty: boolean,
): Condition<'workload'> {
  const { status = 'unknown', info } = reported ?? {};
  const message = info ?? undefined;
  const state = unlessAlive(life) ?? { status, ...meaningOf(WORKLOADS, status) };
  // With no unit to change it, an application that was scaled to nothing keeps its last status for ever.
  if (isEmpty && !scale && (state.phase === 'waiting' || state.phase === 'finished'))
    return { phase: 'stopped', wanted: 'stopped', status, message };
  return {
    message,
    ...state,
    stage: state.phase === 'waiting' ? stageFromMessage(info ?? '') : undefined,
  };
}

class Model {
  readonly id: string;
  readonly #key: string;

  constructor(
    private readonly reading: ReadingBuilder,
    private readonly summary: Summary,
    private readonly controller: string | null | undefined,
    private readonly probes: Data['probes'],
  ) {
    this.#key = summary.uuid ?? [summary.controller, summary.name].filter(Boolean).join(':');
    this.id = reading.id('model', this.#key);
  }

  observation(): Observation<'scope'> {
    const { name, uuid, life, status } = this.summary;
    const reported = meaningOf(MODELS, status?.status ?? 'available').phase;
    const phase = reported === 'suspended' ? reported : (unlessAlive(life)?.phase ?? reported);
    return {
      id: this.id,
      role: 'scope',
      kind: 'model',
      name,
      // Without a controller, a name means the model on whichever is current. A UUID cannot be mistaken.
      ref: this.controller
        ? `${this.controller}:${qualifiedName(this.summary)}`
        : (uuid ?? qualifiedName(this.summary)),
      scope: this.id,
      uuid: uuid ?? undefined,
      provider: this.summary['provider-type'] ?? undefined,
      phase,
      status: (phase === reported ? status?.status : life) ?? 'available',
      labels: modelLabels(this.summary),
      message: status?.info ?? undefined,
      // No `since`: Juju rewrites it at each attempt to destroy the model, or at each call.
      stage:
        phase === 'removing' || phase === 'operating'
          ? stageFromMessage(status?.info ?? '')
          : undefined,
    };
  }

  addContents(status: FullStatus, isExcerpt: boolean): void {
    const { machines, applications } = status;
    const { related, requires } = relationsIn(status);
    const units = unitsIn(status);
    const storage = status.storage ?? lookUp(this.probes?.storage ?? {}, this.#key);
    const around = {
      status,
      storage: storage ? groupBy(amissStorageIn(storage), ({ unit }) => unit ?? '') : undefined,
    };
    const skipped = this.reading.coverage.malformed;
    this.#addMachines(machines, this.id, votesCountIn(status));
    if (this.reading.coverage.malformed > skipped)
      this.reading.add({ ...this.observation(), partial: true });
    const entries = Object.entries(applications ?? {});
    const before = this.reading.coverage.malformed;
    for (const [name, application] of entries) {
      if (isMalformed(application) || application.err) this.#skipApplication(name, application);
      else
        this.#addApplication(name, application, {
          related: related(name),
          requires: requires(name),
          around,
          // A subordinate is scaled with its principals.
          isEmpty:
            !isExcerpt &&
            ![name, ...(application['subordinate-to'] ?? [])].some((one) => units.has(one)),
        });
    }
    const isAnySkipped = this.reading.coverage.malformed > before;
    addAttachments(this.reading, {
      scope: this.id,
      status,
      units,
      // What a probe found is read only while a unit is not well, so it would come and go.
      storage: amissStorageIn(status.storage),
      idOf: (kind, key) => this.#id(kind, key),
    });
    if (!isAnySkipped) return;
    // Subordinate units are listed only inside their principals, one of which was just skipped.
    for (const [name, application] of entries) {
      if (!isMalformed(application) && application['subordinate-to']?.length) {
        this.reading.unknown(this.#id('application', name));
      }
    }
  }

  #skipApplication(name: string, application: Application | Malformed): void {
    this.reading.malformed(this.#id('application', name));
    if (isMalformed(application)) return;
    const error = application.err?.message ?? 'Juju gives only an error for it';
    this.reading.unread({ name: `application ${name} in ${this.summary.name}`, error });
  }

  get #inPods(): true | undefined {
    return (
      this.summary.type === 'caas' || this.summary['provider-type'] === 'kubernetes' || undefined
    );
  }

  #addMachines(machines: Machine['containers'], parent: string, votesCount = false): void {
    for (const [number, machine] of Object.entries(machines ?? {})) {
      const id = this.#id('machine', number);
      if (id === parent || isMalformed(machine)) {
        this.reading.malformed(id);
        continue;
      }
      const isHost = parent === this.id;
      const state = machineState(machine, votesCount);
      const onMaas = isHost && (this.summary['provider-type'] ?? 'maas') === 'maas';
      const inControllerModel = this.summary['is-controller'] ?? this.summary.name === 'controller';
      this.reading.add({
        id,
        ...state,
        role: 'machine',
        kind: isHost ? 'machine' : 'container',
        layer: 'instance',
        name: `${this.summary.name}/${number}`,
        ref: number,
        parent,
        host: isHost ? undefined : parent,
        scope: this.id,
        image: onMaas ? imageOf(machine) : undefined,
        controller: state.controller ?? ((isHost && inControllerModel) || undefined),
      });
      if (!machine.containers) continue;
      // A container's number extends its host's, which also rules out a loop of parents.
      const inside = Object.entries(machine.containers).filter(([key]) =>
        key.startsWith(`${number}/`),
      );
      this.#addMachines(Object.fromEntries(inside), id);
    }
  }

  #addApplication(
    name: string,
    application: Application,
    {
      related,
      requires,
      isEmpty,
      around,
    }: { related: string[]; requires: string[]; isEmpty: boolean; around: Surroundings },
  ): void {
    const ids = (names: string[]): string[] | undefined =>
      names.length > 0
        ? names.slice(0, MAX_RELATIONS).map((one) => this.#id('application', one))
        : undefined;
    const units = Object.entries(application.units ?? {});
    const leaving = isLeaving(application.life);
    const present = units.filter(
      ([, unit]) => isMalformed(unit) || unitState(unit).phase !== 'provisioning',
    );
    this.reading.add({
      id: this.#id('application', name),
      role: 'workload',
      kind: 'application',
      permanent: true,
      name,
      parent: this.id,
      scope: this.id,
      ...applicationState(application, isEmpty),
      labels: applicationLabels(application),
      identity: this.#inPods && `${this.#key}/application/${name}`,
      detail: this.#inPods && { inPods: true },
      // A unit that is lost, waiting or in error may well serve, so only a missing pod counts.
      groups:
        application.int && !leaving
          ? [{ name, wanted: application.int, placed: units.length, working: present.length }]
          : undefined,
      related: ids(related),
      requires: ids(requires),
    });
    for (const [unitName, unit] of units) {
      const machine = isMalformed(unit) ? undefined : unit.machine;
      this.#addUnit(unitName, unit, { machine, around });
      const subordinates = isMalformed(unit) ? {} : (unit.subordinates ?? {});
      for (const [key, subordinate] of Object.entries(subordinates))
        this.#addUnit(key, subordinate, { machine, around });
    }
  }

  #addUnit(
    name: string,
    unit: Unit | Malformed,
    { machine, around }: { machine?: string | null; around: Surroundings },
  ): void {
    const id = this.#id('unit', name);
    if (isMalformed(unit)) {
      this.reading.malformed(id);
      return;
    }
    const state = unitState(unit);
    const history = this.probes?.history && lookUp(this.probes.history, `${this.#key}/${name}`);
    const { suspect, ...found } = diagnose(name, state, around, history);
    const pod = this.#inPods && {
      inPods: true,
      task: unit['provider-id'] || name.replace('/', '-'),
    };
    this.reading.add({
      id,
      ...state,
      ...found,
      role: 'replica',
      kind: 'unit',
      permanent: true,
      name,
      parent: this.#id('application', applicationOf(name)),
      identity: pod && `${this.#key}/pod/${pod.task}`,
      detail: suspect ? { ...pod, suspect } : pod,
      host: machine ? this.#id('machine', machine) : undefined,
      scope: this.id,
    });
  }

  #id(
    kind: 'machine' | 'application' | 'unit' | 'relation' | 'offer' | 'storage',
    key: string,
  ): string {
    return this.reading.id(kind, `${this.#key}/${key}`);
  }
}
