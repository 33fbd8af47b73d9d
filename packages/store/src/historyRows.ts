import {
  Attempts,
  entrySchema,
  finishedStage,
  isFresh,
  isHeldBy,
  isListPart,
  isMachine,
  shownMessage,
  placeOf,
  same,
  scopeNameOf,
  SECOND,
  SnapshotPart,
  startOfDay,
  startSchema,
  totalOf,
  type Attempt,
  type FinishedStage,
  type Position,
  type Resource,
  type SavedState,
  type Site,
  type SourceState,
  type Step,
} from '@stallwatch/core';
import { z } from 'zod';
import { Alerted, alertedSchema } from './alerted.ts';
import { timeValue } from './database.ts';
import type { Misdated } from './redate.ts';
import { versionOf, type LazyRows, type Row } from './rows.ts';

/**
 * A query for a past instant reads from the last baseline. Writing a new one after this many
 * changes bounds that cost on a busy day.
 */
export const changesPerBaseline = (records: number): number => Math.max(100_000, 2 * records);

const MAX_STEPS = 200;
/** With more records than this unread, all of their source counts as unread. */
const MAX_UNREAD = 1000;

/** Raise this when records get a new column. All are then written again, or only those that change would have it. */
const COLUMNS = 3;

const baselineSchema = z.object({
  at: z.number(),
  changesSince: z.number(),
  /** Unset until a new site's first event. */
  epoch: z.number().optional(),
  columns: z.number().optional(),
});
type Baseline = z.infer<typeof baselineSchema>;

export const historyPart = new SnapshotPart(
  'history',
  {
    baseline: baselineSchema,
    clockSteps: z.tuple([z.number(), z.string()]),
    attempts: startSchema,
    unread: entrySchema(z.array(z.string())),
    alerted: entrySchema(alertedSchema),
  },
  // Versions 2 and 3 only added sections.
  [(sections) => sections, (sections) => sections],
);

interface RowStamp {
  at: string;
  baseline: string;
  version: string;
}

/**
 * Produces one site's history rows: one for each change, and baselines, which are full copies of
 * every record. The `status` table is derived from them.
 */
export class HistoryRows {
  readonly alerted: Alerted;
  readonly #attempts: Attempts;
  /** By source: the parts that cannot be read, as they were last written. */
  readonly #unread: Map<string, string[]>;
  #baseline: Baseline;
  /** The site time of each recent step of the clock, and the version of the first row after it. */
  #steps: [time: number, version: string][];

  constructor(
    private readonly site: Site,
    saved: SavedState,
    private readonly onAttempt?: (attempt: Attempt) => void,
  ) {
    // A rebuild restores the site without a baseline. No event has epoch -1, so the first event
    // will trigger one.
    const none = { at: 0, changesSince: 0, epoch: site.now > 0 ? -1 : undefined, columns: COLUMNS };
    const { baseline, clockSteps, attempts, unread, alerted } = historyPart.load(saved);
    this.alerted = new Alerted(alerted);
    this.#unread = new Map(unread);
    this.#baseline = baseline[0] ?? none;
    this.#steps = clockSteps;
    this.#attempts = new Attempts(site, attempts);
  }

  save(): SavedState {
    return historyPart.save({
      baseline: [this.#baseline],
      clockSteps: this.#steps,
      attempts: this.#attempts.save(),
      unread: [...this.#unread],
      alerted: this.alerted.save(),
    });
  }

  /** If this step shows that the clock had been wrong, the rows whose times must be corrected. */
  misdated({ clockStep }: Step, position: Position): Misdated | undefined {
    const excursion = clockStep?.undoes;
    if (!excursion) return undefined;
    const from = this.#steps.find(([time]) => time === excursion.began)?.[1];
    if (!from && excursion.began !== undefined) return undefined;
    const versions = { from, before: versionOf(position, 0) };
    return { ...excursion, site: this.site.name, versions };
  }

  /**
   * Every record as it stands at the wall time `at`. `position` is that of the next event. Making a
   * large site's rows at once would hold up its alerts for seconds.
   */
  baseline(at: number, position: Position, tables = ['stored_history']): LazyRows {
    const { site } = this;
    this.#baseline = { ...this.#baseline, at, changesSince: 0, epoch: position.epoch };
    const stamp = this.#stamp(at, versionOf(position, 0));
    const records = Array.from(site.all(), (resource) => viewOf(site, resource));
    // Again each day, so that expired history takes nothing with it that still holds.
    const unread = Array.from(this.#unread, (entry) => unreadRow(site, entry, stamp));
    function* rows(): Iterator<Row> {
      yield* unread;
      for (const record of records) {
        const row = recordRow(site.name, record, stamp, 'baseline');
        for (const table of tables) yield [table, row];
      }
      // Last, so that no query uses a baseline that is partly written.
      yield [
        'stored_baselines',
        { site: site.name, at: stamp.baseline, version: stamp.version, has_attempts: true },
      ];
    }
    return { rows: rows() };
  }

  *changes({ changes, clockStep }: Step, position: Position): Iterable<Row | LazyRows> {
    const { site } = this;
    if (clockStep) {
      this.#steps = [...this.#steps.slice(-MAX_STEPS), [site.now, versionOf(position, 0)]];
      // A step back or a correction shifts the wall time of every record's `since`, so rewrite them
      // all.
      if (clockStep.by < 0 || clockStep.undoes)
        yield this.baseline(site.wallTime(), position, ['stored_history', 'stored_status']);
    }
    if (this.#baseline.columns !== COLUMNS) {
      this.#baseline.columns = COLUMNS;
      yield this.baseline(site.wallTime(), position, ['stored_history', 'stored_status']);
    }
    const stamp = this.#stamp(site.wallTime(), versionOf(position, 1));
    if (this.#baseline.epoch === undefined) {
      this.#baseline.epoch = position.epoch;
      yield [
        'stored_baselines',
        { site: site.name, at: stamp.baseline, version: '0', has_attempts: true },
      ];
    }
    const goneScopes = new Map<string | undefined, string>();
    for (const { before, after } of changes)
      if (before && !after && before.scope === before.id) goneScopes.set(before.id, before.name);

    for (const change of changes) {
      const { before, after } = change;
      const resource = after ?? before;
      if (!resource) continue;
      const what = before ? (after ? 'changed' : 'removed') : 'added';
      const view = viewOf(site, resource, goneScopes.get(resource.scope));
      const row = recordRow(site.name, view, stamp, what);
      yield ['stored_history', row];
      if (!before || !after || !sameNames(before, after)) yield ['stored_names', row];
      const finished = finishedStage(site, change);
      if (finished) yield ['stored_stages', stageRow(site, resource, finished, stamp)];
    }
    for (const source of site.sources.values()) {
      const parts = unreadIn(site, source);
      if (same(parts, this.#unread.get(source.name))) continue;
      this.#unread.set(source.name, parts);
      yield unreadRow(site, [source.name, parts], stamp);
    }
    for (const attempt of this.#attempts.note(changes)) {
      this.onAttempt?.(attempt);
      yield ['stored_attempts', attemptRow(site, attempt, stamp)];
    }
    this.#baseline.changesSince += changes.length;
    const { changesSince, epoch } = this.#baseline;
    if (changesSince >= changesPerBaseline(site.size) || epoch !== position.epoch)
      yield this.baseline(site.wallTime(), { ...position, offset: position.offset + 1 });
  }

  /**
   * Rows for the records in the snapshot that a rebuild starts from, whose history has expired.
   * They have version 0, so any real row replaces them.
   */
  *inherited(): Iterable<Row> {
    for (const resource of this.site.all()) {
      const view = viewOf(this.site, resource);
      const row = recordRow(this.site.name, view, this.#stamp(view.since, '0'), '');
      yield ['stored_status', row];
      yield ['stored_names', row];
    }
  }

  #stamp(at: number, version: string): RowStamp {
    const baseline = timeValue(Math.max(this.#baseline.at, startOfDay(at)));
    return { at: timeValue(at), baseline, version };
  }
}

/** A record, with what its row takes from the rest of the site, which later events can change. */
interface RecordView {
  resource: Resource;
  scope: string | undefined;
  host: string | undefined;
  /** Wall time. */
  since: number;
}

const viewOf = (site: Site, resource: Resource, scope = site.scopeName(resource)): RecordView => ({
  resource,
  scope,
  host: site.hostName(resource),
  since: site.wallTime(resource.since),
});

/** One shape for all the tables of records. Each ignores the columns that it lacks. */
function recordRow(
  site: string,
  { resource, scope, host, since }: RecordView,
  stamp: RowStamp,
  change: string,
): object {
  const replicas = resource.role === 'workload' ? totalOf(resource.groups) : undefined;
  const place = resource.role === 'machine' || resource.role === 'domain' ? resource : undefined;
  return {
    site,
    id: resource.id,
    kind: resource.kind,
    name: resource.name,
    source: resource.source,
    system: resource.system,
    witness: resource.witness,
    scope,
    subject: resource.subject,
    phase: resource.phase,
    status: resource.status,
    message: shownMessage(resource),
    since: timeValue(since),
    instance_id: instanceIdOf(resource),
    hostname: place?.hostname,
    host,
    zone: place?.hardware?.zone,
    working: replicas?.wanted === undefined ? 0 : replicas.working,
    wanted: replicas?.wanted ?? 0,
    unlisted: resource.unlisted ?? false,
    role: resource.role,
    health: resource.health,
    worst: resource.worst?.id,
    worst_phase: resource.worst?.phase,
    labels_json: resource.labels && JSON.stringify(resource.labels),
    at: stamp.at,
    day: stamp.at.slice(0, 10),
    baseline: stamp.baseline,
    version: stamp.version,
    change,
  };
}

const instanceIdOf = (record: Resource): string | undefined =>
  record.role === 'machine' ? record.instanceId : record.role === 'scope' ? record.uuid : undefined;

const hostnameOf = (record: Resource): string | undefined =>
  'hostname' in record ? record.hostname : undefined;

const sameNames = (a: Resource, b: Resource): boolean =>
  a.subject === b.subject &&
  a.name === b.name &&
  instanceIdOf(a) === instanceIdOf(b) &&
  hostnameOf(a) === hostnameOf(b);

/** The records that `isCurrent` is false for, as `stored_unread` names them. */
function unreadIn(site: Site, source: SourceState): string[] {
  if (!isFresh(site, source)) return [''];
  const parts = Object.keys(source.unreadSince);
  // This runs for every source at every event.
  if (parts.length + source.unknown.length + source.hidden.length === 0) return parts;
  const lists = new Set(parts.filter(isListPart));
  const inLists = (lists.size > 0 ? site.ofSource(source.name) : []).filter((one) =>
    isHeldBy(lists, one),
  );
  const ids = [...source.unknown, ...source.hidden, ...inLists.map(({ id }) => id)];
  if (ids.length > MAX_UNREAD) return [''];
  return [...parts.flatMap((id) => site.get(id)?.name ?? []), ...ids];
}

const unreadRow = (
  site: Site,
  [source, parts]: [string, string[]],
  { at, version }: RowStamp,
): Row => ['stored_unread', { site: site.name, source, version, at, parts }];

function stageRow(
  site: Site,
  { id, name, source, subject }: Resource,
  { resource, stage, tookMs }: FinishedStage,
  { at, version }: RowStamp,
): object {
  const records = site.records(subject).filter(isMachine);
  const { pool, zone } = records.find(({ hardware }) => hardware)?.hardware ?? {};
  const image = [resource, ...records].filter(isMachine).find(({ image }) => image)?.image;
  const seconds = tookMs / SECOND;
  return { site: site.name, at, version, id, name, source, stage, pool, zone, image, seconds };
}

function attemptRow(
  site: Site,
  { records, outcome, tookMs }: Attempt,
  { at, version }: RowStamp,
): object {
  const [lead] = records;
  // A rollout goes by the name of its workload.
  const named = lead?.role === 'rollout' ? site.get(lead.parent) : lead;
  const scope = lead && scopeNameOf(site, lead);
  const { machine, node, zone, image } = placeOf(site, records);
  return {
    site: site.name,
    at,
    version,
    id: lead?.id,
    role: lead?.role,
    kind: lead?.kind,
    name: named?.name,
    source: lead?.source,
    scope,
    outcome,
    seconds: tookMs === undefined ? -1 : tookMs / SECOND,
    machine,
    node,
    zone,
    image,
  };
}
