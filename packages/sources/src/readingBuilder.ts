import {
  compiled,
  groupBy,
  listPart,
  matchesGlob,
  observationSchema,
  resourceId,
  same,
  truncate,
  type Condition,
  type Coverage,
  type Observation,
  type Reading,
} from '@stallwatch/core';
import { safeLabels } from './labels.ts';
import { withoutCredentials } from './likelySecrets.ts';

export interface Filter {
  include?: string[];
  exclude?: string[];
}

/** Whether a source's `include` and `exclude` let through something with these labels. */
export function admits({ include, exclude }: Filter, labels: string[]): boolean {
  const hits = (pattern: string): boolean => labels.some((label) => matchesGlob(pattern, label));
  return (include?.some(hits) ?? true) && !exclude?.some(hits);
}

const MAX_KEY_LENGTH = 300;
const MAX_MESSAGE_LENGTH = 2000;
const MAX_ERROR_LENGTH = 500;
const MAX_BAD_RECORDS_NAMED = 100;
const MAX_OBSERVATION_LENGTH = 32_000;
const parseObservation = compiled(observationSchema);

/** The most characters that a value could take as JSON, which is far cheaper to tell than how many it does. */
function mostCharacters(value: unknown): number {
  if (typeof value === 'string') return 6 * value.length + 3;
  let most = 25;
  if (typeof value === 'object')
    for (const key in value)
      most += mostCharacters(key) + mostCharacters(value[key as keyof object]);
  return most;
}

const isTooLong = (observation: Observation): boolean =>
  mostCharacters(observation) > MAX_OBSERVATION_LENGTH &&
  JSON.stringify(observation).length > MAX_OBSERVATION_LENGTH;

const quoted = (text: string, most: number): string =>
  truncate(withoutCredentials(text.trim()), most);

/** The records of a source's last poll that passed the checks, by id. */
export type Checked = ReadonlyMap<string, Observation>;

export class ReadingBuilder {
  readonly coverage: Coverage = { unread: [], malformed: 0 };
  readonly #observed = new Map<string, Observation>();
  readonly #unknown: string[] = [];
  readonly #excluded: string[] = [];
  #incomplete = false;

  constructor(
    readonly source: string,
    readonly at: number,
    readonly config: Filter & { quoteLogs?: boolean } = {},
    private readonly earlier?: Checked,
  ) {}

  get checked(): Checked {
    return this.#observed;
  }

  get quotesLogs(): boolean {
    return this.config.quoteLogs === true;
  }

  id(kind: string, key?: string): string {
    return resourceId(this.source, kind, key);
  }

  add(observation: Observation): void {
    const checked = this.#check(this.#tidy(observation));
    if (checked && !this.#isOwnAncestor(checked)) this.#observed.set(checked.id, checked);
    else this.malformed(observation.id);
  }

  #tidy(observation: Observation): Observation {
    const { message, stage, since, labels, error, diagnosis, log } = observation;
    const hostname = 'hostname' in observation ? observation.hostname : undefined;
    // Most records of a large source are healthy replicas, which have none of these.
    const untidy = message ?? stage ?? since ?? labels ?? error ?? diagnosis ?? log ?? hostname;
    if (untidy === undefined) return observation;
    return Object.assign({}, observation, {
      message: (message && quoted(message, MAX_MESSAGE_LENGTH)) || undefined,
      stage: stage && withoutCredentials(stage),
      // A time in the future would be capped anew at every poll, and so look like a change.
      since: since !== undefined && since <= this.at ? Math.floor(since) : undefined,
      hostname: hostname?.toLowerCase() || undefined,
      labels: labels && safeLabels(labels),
      error: (error && quoted(error, MAX_ERROR_LENGTH)) || undefined,
      diagnosis: diagnosis && {
        ...diagnosis,
        text: quoted(diagnosis.text, MAX_MESSAGE_LENGTH),
      },
      log: log && (log.text || this.quotesLogs ? log : { name: log.name, withheld: true }),
    });
  }

  /** A record that is as it was stays the same object, so that it need not be checked here, nor compared later. */
  #check(observation: Observation): Observation | undefined {
    const earlier = this.earlier?.get(observation.id);
    if (earlier && same(observation, earlier)) return earlier;
    const { data } = parseObservation(observation);
    return data && !isTooLong(data) ? data : undefined;
  }

  #isOwnAncestor({ id, parent }: Observation): boolean {
    let above = parent;
    while (above !== undefined && above !== id) above = this.#observed.get(above)?.parent;
    return above === id;
  }

  /** A record that cannot be understood. Without its id, any that is missing could be that one. */
  malformed(id: string | undefined, text?: string): void {
    if (text) this.badRecord(text);
    else this.coverage.malformed++;
    if (id === undefined || id.length > 1000) this.#incomplete = true;
    else this.unknown(id);
  }

  /** Counts a record that the user wrote wrongly, and says which it is and what to write. */
  badRecord(text: string): void {
    this.coverage.malformed++;
    const named = (this.coverage.badRecords ??= []);
    if (named.length < MAX_BAD_RECORDS_NAMED) named.push(truncate(text, MAX_ERROR_LENGTH));
  }

  /** A record that is there, though we cannot tell its state, nor that of what it contains. */
  unknown(id: string): void {
    this.#unknown.push(id);
  }

  unread(part: Coverage['unread'][number]): void {
    this.coverage.unread.push({
      ...part,
      name: truncate(part.name, 200),
      error: truncate(part.error, 500),
    });
  }

  /** For `unread`: the records of one kind, or those of them whose key begins with `scopeKey/`. */
  list(kind: string, scopeKey?: string): string {
    return listPart(this.source, kind, scopeKey);
  }

  /** Whether the configuration wants this model, namespace or machine watched. */
  wants(id: string, labels: string[]): boolean {
    const wanted = admits(this.config, labels);
    if (!wanted) this.#excluded.push(id);
    return wanted;
  }

  /** Adds the hypervisor of a machine, and gives its id. One machine's word that it is lost is enough. */
  addHypervisor(key: string, hypervisor: Condition<'domain'> & { name: string }): string {
    const id = this.id('hypervisor', truncate(key, MAX_KEY_LENGTH));
    if (!this.#observed.has(id) || hypervisor.phase === 'lost')
      this.add({ ...hypervisor, id, role: 'domain', kind: 'hypervisor' });
    return id;
  }

  /**
   * Gives the id of each record's zone. A zone is blamed only if another zone is well, so a source's only zone gets
   * no record.
   */
  #addZones(): Map<Observation, string> {
    const zoneIds = new Map<Observation, string>();
    const placed = [...this.#observed.values()].filter(
      (one) => one.role === 'machine' || one.role === 'domain',
    );
    const zones = groupBy(placed, ({ hardware }) => hardware?.zone ?? '');
    zones.delete('');
    if (zones.size < 2) return zoneIds;
    for (const [name, members] of zones) {
      const id = this.id('zone', truncate(name, MAX_KEY_LENGTH));
      this.add({
        id,
        role: 'domain',
        kind: 'zone',
        name,
        scope: members[0]?.scope,
        phase: 'unknown',
        status: 'in use',
      });
      for (const member of members) zoneIds.set(member, id);
    }
    return zoneIds;
  }

  finish(): Reading {
    const zoneIds = this.#addZones();
    // A copy, since the last poll's reading may hold the same object.
    const inZone = (one: Observation): Observation =>
      zoneIds.has(one) ? Object.assign({}, one, { zone: zoneIds.get(one) }) : one;
    return {
      observed: Array.from(this.#observed.values(), inZone),
      unknown: this.#unknown,
      excluded: this.#excluded,
      coverage: this.coverage,
      incomplete: this.#incomplete,
    };
  }
}
