import {
  finishedStage,
  SECOND,
  SnapshotPart,
  startOfDay,
  type FinishedStage,
  type Position,
  type Resource,
  type SavedState,
  type Site,
  type Step,
} from '@stallwatch/core';
import { z } from 'zod';
import { timeValue } from './database.ts';
import type { Misdated } from './redate.ts';
import { versionOf, type Row } from './rows.ts';

/** With a new baseline after this many changes, a past instant costs the same however busy the day. */
export const changesPerBaseline = (records: number): number => Math.max(100_000, 4 * records);

const MAX_STEPS = 200;

const baselineSchema = z.object({
  at: z.number(),
  changesSince: z.number(),
  /** Unset until a new site's first event. */
  epoch: z.number().optional(),
});
type Baseline = z.infer<typeof baselineSchema>;

export const historyPart = new SnapshotPart(
  'history',
  { baseline: baselineSchema, clockSteps: z.tuple([z.number(), z.string()]) },
  // Version 2 only added `clockSteps`.
  [(sections) => sections],
);

interface RowStamp {
  at: string;
  baseline: string;
  version: string;
}

/** Makes one site's history: each change, and baselines that copy every record. The status follows from it. */
export class HistoryRows {
  #baseline: Baseline;
  /** The site time of each recent step of the clock, and the version of the first row after it. */
  #steps: [time: number, version: string][];

  constructor(
    private readonly site: Site,
    saved: SavedState,
  ) {
    // A rebuild restores the site without its baseline. Epoch -1 is no event's, so the first makes one.
    const none = { at: 0, changesSince: 0, epoch: site.now > 0 ? -1 : undefined };
    const { baseline, clockSteps } = historyPart.load(saved);
    this.#baseline = baseline[0] ?? none;
    this.#steps = clockSteps;
  }

  save(): SavedState {
    return historyPart.save({ baseline: [this.#baseline], clockSteps: this.#steps });
  }

  /** The rows so far that this step shows to have been dated by a wrong clock. */
  misdated({ clockStep }: Step, position: Position): Misdated | undefined {
    const excursion = clockStep?.undoes;
    if (!excursion) return undefined;
    const from = this.#steps.find(([time]) => time === excursion.began)?.[1];
    if (!from && excursion.began !== undefined) return undefined;
    const versions = { from, before: versionOf(position, 0) };
    return { ...excursion, site: this.site.name, versions };
  }

  /** Every record as it stands at the wall time `at`. `position` is that of the next event. */
  *baseline(at: number, position: Position, tables = ['stored_history']): Iterable<Row> {
    this.#baseline = { at, changesSince: 0, epoch: position.epoch };
    const stamp = this.#stamp(at, versionOf(position, 0));
    for (const resource of this.site.all()) {
      const row = this.#row(resource, stamp, 'baseline');
      for (const table of tables) yield [table, row];
    }
    // Last, so that no query uses a baseline that is partly written.
    yield [
      'stored_baselines',
      { site: this.site.name, at: stamp.baseline, version: stamp.version },
    ];
  }

  *changes({ changes, clockStep }: Step, position: Position): Iterable<Row> {
    const { site } = this;
    if (clockStep) {
      this.#steps = [...this.#steps.slice(-MAX_STEPS), [site.now, versionOf(position, 0)]];
      // Unless time only moved on, the `since` of records that have not changed reads differently now.
      if (clockStep.by < 0 || clockStep.undoes)
        yield* this.baseline(site.wallTime(), position, ['stored_history', 'stored_status']);
    }
    const stamp = this.#stamp(site.wallTime(), versionOf(position, 1));
    if (this.#baseline.epoch === undefined) {
      this.#baseline.epoch = position.epoch;
      yield ['stored_baselines', { site: site.name, at: stamp.baseline, version: '0' }];
    }
    const goneScopes = new Map<string | undefined, string>();
    for (const { before, after } of changes)
      if (before && !after && before.scope === before.id) goneScopes.set(before.id, before.name);

    for (const change of changes) {
      const { before, after } = change;
      const resource = after ?? before;
      if (!resource) continue;
      const what = before ? (after ? 'changed' : 'removed') : 'added';
      const row = this.#row(resource, stamp, what, goneScopes.get(resource.scope));
      yield ['stored_history', row];
      if (!before || !after || !sameNames(before, after)) yield ['stored_names', row];
      const finished = finishedStage(site, change);
      if (finished) yield ['stored_stages', stageRow(site, resource, finished, stamp)];
    }
    this.#baseline.changesSince += changes.length;
    const { changesSince, epoch } = this.#baseline;
    if (changesSince >= changesPerBaseline(site.size) || epoch !== position.epoch)
      yield* this.baseline(site.wallTime(), { ...position, offset: position.offset + 1 });
  }

  /** The records of a snapshot whose own history has expired. Any row that they still have wins. */
  *inherited(): Iterable<Row> {
    for (const resource of this.site.all()) {
      const row = this.#row(resource, this.#stamp(this.site.wallTime(resource.since), '0'), '');
      yield ['stored_status', row];
      yield ['stored_names', row];
    }
  }

  #stamp(at: number, version: string): RowStamp {
    const baseline = timeValue(Math.max(this.#baseline.at, startOfDay(at)));
    return { at: timeValue(at), baseline, version };
  }

  /** The other tables of records take from it the columns that they have. */
  #row(resource: Resource, stamp: RowStamp, change: string, scope?: string): object {
    return {
      site: this.site.name,
      id: resource.id,
      kind: resource.kind,
      name: resource.name,
      source: resource.source,
      system: resource.system,
      witness: resource.witness,
      scope: scope ?? this.site.scopeName(resource),
      subject: resource.subject,
      phase: resource.phase,
      status: resource.status,
      message: resource.message,
      since: timeValue(this.site.wallTime(resource.since)),
      instance_id: resource.instanceId,
      hostname: resource.hostname,
      unlisted: resource.unlisted ?? false,
      at: stamp.at,
      day: stamp.at.slice(0, 10),
      baseline: stamp.baseline,
      version: stamp.version,
      change,
    };
  }
}

const sameNames = (a: Resource, b: Resource): boolean =>
  a.subject === b.subject &&
  a.name === b.name &&
  a.instanceId === b.instanceId &&
  a.hostname === b.hostname;

function stageRow(
  site: Site,
  { id, name, source, subject }: Resource,
  { resource, stage, tookMs }: FinishedStage,
  { at, version }: RowStamp,
): object {
  const records = site.records(subject);
  const { pool, zone } = records.find(({ hardware }) => hardware)?.hardware ?? {};
  const image = resource.image ?? records.find((record) => record.image)?.image;
  const seconds = tookMs / SECOND;
  return { site: site.name, at, version, id, name, source, stage, pool, zone, image, seconds };
}
