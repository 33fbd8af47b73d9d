import {
  Attempts,
  entrySchema,
  finishedStage,
  iso,
  same,
  SnapshotPart,
  startOfDay,
  startSchema,
  type Attempt,
  type Position,
  type SavedState,
  type Site,
  type Step,
} from '@stallwatch/core';
import { z } from 'zod';
import { Alerted, alertedSchema } from './alerted.ts';
import { timeValue } from './database.ts';
import {
  attemptRow,
  recordRow,
  sameNames,
  stageRow,
  unreadIn,
  unreadRow,
  viewOf,
  type RowStamp,
} from './recordRows.ts';
import type { Misdated } from './redate.ts';
import { versionOf, type LazyRows, type Row } from './rows.ts';

/**
 * A query for a past instant reads from the last baseline. Writing a new one after this many
 * changes bounds that cost on a busy day.
 */
export const changesPerBaseline = (records: number): number => Math.max(100_000, 2 * records);

const MAX_STEPS = 200;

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
    return { at: timeValue(at), day: iso(at).slice(0, 10), baseline, version };
  }
}
