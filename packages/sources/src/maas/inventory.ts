import { chunks, unique } from '@stallwatch/core';
import { mapLimited, monotonic } from '@stallwatch/runtime';
import { z } from 'zod';
import { Mirror } from '../mirror.ts';
import { isMalformed, number } from '../wire.ts';
import { parseReply, type MaasApi, type Query } from './api.ts';
import { STATUS_FILTERS } from './listing.ts';
import { isWellFormed, listedSchema, parseMachine, type Listed, type Machine } from './schema.ts';

/** How many machines one request asks for. That costs MAAS about 2.5 seconds of CPU. */
export const SLICE = 25;
/** How many ids go in a filtered request, which returns few of them. This many fit in a URL of 4 KB. */
const WIDE_SLICE = 200;
/** Two, so that most of the region's workers are left for others. */
const CONCURRENCY = 2;

const DEPLOYED = STATUS_FILTERS.indexOf('deployed');

/** `machine` is unset for one that exists, and that the API key may not see. */
const recordSchema = z.object({ id: z.string(), machine: listedSchema.optional() });
type MachineRecord = z.infer<typeof recordSchema>;

export const savedInventorySchema = z.object({
  records: z.array(z.tuple([recordSchema, z.number()])),
  due: z.array(z.string()),
});

/** Our copy of MAAS's machines, and the ways to refresh some of it. */
export class Inventory {
  readonly #mirror = new Mirror<MachineRecord>(({ id }) => id);
  /** The machines to read at the next chance. They stay here until that has worked. */
  readonly #due = new Set<string>();
  /** The filters that this MAAS is known to apply. An older release ignores those that it does not know. */
  readonly #heeded = new Set<string>();
  /** Records of the last listing that did not even have an id. */
  #nameless: Listed[] = [];

  constructor(private readonly api: MaasApi) {}

  get size(): number {
    return this.#mirror.size;
  }

  get ageMs(): number {
    return this.#mirror.ageMs;
  }

  get dueCount(): number {
    return this.#due.size;
  }

  has(id: string): boolean {
    return this.#mirror.get(id) !== undefined;
  }

  get(id: string): Machine | undefined {
    const machine = this.#mirror.get(id)?.machine;
    return machine && isWellFormed(machine) ? machine : undefined;
  }

  machines(): Listed[] {
    const machines = this.#mirror.values().map(({ machine }) => machine);
    return machines.filter((machine) => machine !== undefined).concat(this.#nameless);
  }

  wellFormed(): Machine[] {
    return this.machines().filter(isWellFormed);
  }

  hidden(): string[] {
    return this.#mirror
      .values()
      .filter(({ machine }) => !machine)
      .map(({ id }) => id);
  }

  markDue(ids: Iterable<string>): void {
    for (const id of ids) this.#due.add(id);
  }

  /** Marks the machines that have gone longest without being read. */
  markOldest(count: number): void {
    this.markDue(this.#mirror.keys().slice(0, count));
  }

  /** Marks a few of the Deployed machines that are off, or whose BMC does not answer. */
  markUnpowered(): void {
    const unpowered = this.wellFormed().filter(
      ({ status, power_state: power }) =>
        status === DEPLOYED && (power === 'off' || power === 'error'),
    );
    this.markDue(unpowered.slice(0, SLICE).map(({ system_id: id }) => id));
  }

  /** Takes a listing of every machine. Those that it lacks become due, and so are asked for by id. */
  takeAll(machines: Listed[]): void {
    this.#nameless = machines.filter(({ system_id: id }) => !id);
    this.markDue(this.#mirror.keys());
    this.take(machines);
  }

  take(machines: Listed[]): void {
    for (const machine of machines) {
      const id = machine.system_id;
      if (!id) continue;
      this.#mirror.apply({ changed: [{ id, machine }] });
      this.#due.delete(id);
    }
  }

  async readDue(signal: AbortSignal): Promise<void> {
    await mapLimited(chunks(this.#due, SLICE), CONCURRENCY, async (ids) => {
      this.take(await this.api.machinesById(ids, signal));
      for (const id of ids) {
        if (this.#due.has(id) && this.has(id)) await this.#confirmAbsence(id, signal);
        this.#due.delete(id);
      }
    });
  }

  /**
   * A change of power state makes no event. This asks for the machines whose state is no longer what
   * we hold, and so costs next to nothing. MAAS can do that from 3.3.
   */
  async readPowerChanges(among: string[], signal: AbortSignal): Promise<void> {
    const watched = among
      .flatMap((id) => this.get(id) ?? [])
      .filter((one) => one.status === DEPLOYED || one.power_state === 'error');
    for (const state of unique(watched.flatMap((one) => one.power_state ?? []))) {
      const ids = watched.filter((one) => one.power_state === state).map((one) => one.system_id);
      const filter: Query = [['not_power_state', state]];
      if (!(await this.#heedsFilter(filter, ids[0], signal))) return;
      for (const some of chunks(ids, WIDE_SLICE))
        this.take(await this.api.machinesById(some, signal, filter));
    }
  }

  /** A machine can be added with no event. MAAS can filter by status from 2.6. */
  async readNew(signal: AbortSignal): Promise<void> {
    const machines = this.wellFormed();
    const filter: Query = [['status', 'new']];
    const other = machines.find(({ status }) => STATUS_FILTERS[status] !== 'new');
    if (!(await this.#heedsFilter(filter, other?.system_id, signal))) return;
    // From 3.3 this leaves out those that we have. An older release lists them again.
    const known = machines
      .filter(({ status }) => STATUS_FILTERS[status] === 'new')
      .slice(0, WIDE_SLICE);
    const except = known.map(({ system_id: id }): Query[number] => ['not_id', id]);
    this.take(await this.api.listMachines([...filter, ...except], signal));
  }

  save(): z.infer<typeof savedInventorySchema> {
    return { records: this.#mirror.ages(), due: [...this.#due] };
  }

  restore({ records, due }: z.infer<typeof savedInventorySchema>, savedAgoMs: number): void {
    const savedAt = monotonic() - savedAgoMs;
    for (const [record, ageMs] of records)
      this.#mirror.apply({ changed: [record] }, savedAt - ageMs);
    this.markDue(due);
  }

  /**
   * An older release ignores a filter that it does not know, and answers with everything. So the filter
   * is first tried on one machine that should not fit it.
   */
  async #heedsFilter(filter: Query, id: string | undefined, signal: AbortSignal): Promise<boolean> {
    const key = filter[0]?.[0] ?? '';
    if (this.#heeded.has(key) || !id) return this.#heeded.has(key);
    // Only success is remembered. The machine may have matched because it just changed, and MAAS may be upgraded.
    const found = await this.api.machinesById([id], signal, filter);
    this.take(found);
    if (found.length === 0) this.#heeded.add(key);
    return found.length === 0;
  }

  /** A machine also leaves `machines/` when it becomes a controller, or another user takes it. */
  async #confirmAbsence(id: string, signal: AbortSignal): Promise<void> {
    const reply = await this.api.send(`nodes/${encodeURIComponent(id)}/`, signal);
    if (reply.status === 404) return this.#mirror.apply({ removed: [id] });
    if (reply.status === 403) return this.#mirror.apply({ changed: [{ id }] });
    const node = z.looseObject({ node_type: number }).safeParse(parseReply(reply)).data;
    if (!node?.node_type) return this.take([parseMachine({ ...node, system_id: id })]);
    // A controller's own record has no status, so the rest stays as it last was, if we could see it.
    const last = this.#mirror.get(id)?.machine;
    const rest = last && !isMalformed(last) ? last : { hostname: node.hostname, status: DEPLOYED };
    this.take([parseMachine({ ...rest, system_id: id, node_type: node.node_type })]);
  }
}
