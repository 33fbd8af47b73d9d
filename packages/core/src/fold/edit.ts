import { partsFirst, healthOf } from '../health/health.ts';
import { HEALTH_BY_PHASE } from '../model/health.ts';
import type { Observation } from '../model/observation.ts';
import type { Resource } from '../model/resource.ts';
import { same } from '../util/collections.ts';
import { newRecord } from './compact.ts';
import { carryOver } from './continuity.ts';
import { sameKeys } from './links/linkKeys.ts';
import { neighbours, subjectIdOf } from './links/links.ts';
import type { Site } from './site.ts';
import type { SourceState } from './siteState.ts';

/** One record before and after an event. It was added if there is no `before`. */
export interface Change {
  before?: Resource;
  after?: Resource;
  /** Removed because we stopped watching it, which is no recovery. */
  retired?: boolean;
}

type Origin = Pick<SourceState, 'name' | 'system' | 'witness'>;

/** The changes that one event makes to a site's records. */
export class Edit {
  readonly #changes = new Map<string, Change>();
  readonly #toRelink = new Set<string>();
  readonly #toJudge = new Set<string>();
  readonly #reparented: string[] = [];

  constructor(readonly site: Site) {}

  /**
   * `seenAt` is the previous poll of the record. A new state cannot have begun before it, whatever the vendor's
   * clock says. `began` is the observation's `since` as a site time.
   */
  observe(source: Origin, reported: Observation, seenAt = 0, began = reported.since): void {
    const { now } = this.site;
    const before = this.site.get(reported.id);
    const resource = newRecord(reported);
    resource.id = before?.id ?? reported.id;
    resource.source = source.name;
    resource.system = source.system;
    resource.witness = source.witness;
    resource.subject = before?.subject ?? resource.id;
    carryOver(this.site, before, resource, seenAt);
    if (resource.parent !== before?.parent) this.#reparented.push(resource.id);
    const unmoved =
      before?.phase === resource.phase &&
      before.status === resource.status &&
      before.stage === resource.stage;
    resource.since = unmoved ? before.since : Math.max(Math.min(began ?? now, now), seenAt);
    // This health is provisional: `settle` works out the real one for every record that has changed.
    resource.health = unmoved ? before.health : HEALTH_BY_PHASE[resource.phase];
    resource.worst = before?.worst;
    resource.amissSince = before?.amissSince || undefined;
    this.#replace(before, resource);
  }

  put(resource: Resource): void {
    this.#replace(this.site.get(resource.id), newRecord(resource));
  }

  #replace(before: Resource | undefined, resource: Resource): void {
    if (!differ(before, resource)) return;
    this.site.set(resource);
    this.#noteForJudging(resource.id, before, resource);
    if (before && sameLinks(before, resource)) return;
    this.#toRelink.add(resource.id);
    this.#relinkAround(resource);
    if (before) this.#relinkAround(before);
  }

  remove(id: string, { retired = false } = {}): void {
    const before = this.site.get(id);
    if (!before) return;
    this.site.delete(id);
    this.#noteForJudging(id, before, undefined).retired = retired;
    this.#relinkAround(before);
  }

  /** Brings the links between witnesses and the health of records up to date, and gives every change so far. */
  settle(): Change[] {
    this.#rejectCycles();
    // The loop also visits ids that are added while it runs, so a relinked record's neighbours are relinked too.
    for (const id of this.#toRelink) {
      const resource = this.site.get(id);
      if (!resource) continue;
      const subject = subjectIdOf(this.site, resource);
      if (subject === resource.subject) continue;
      const linked = newRecord(resource);
      linked.subject = subject;
      this.site.set(linked);
      this.#noteForJudging(id, resource, linked);
      this.#relinkAround(resource);
    }
    this.#toRelink.clear();
    this.#judge();
    return [...this.#changes.values()].filter(({ before, after }) => differ(before, after));
  }

  #judge(): void {
    const { site } = this;
    const records: Resource[] = [];
    for (const subject of this.#toJudge) for (const one of site.records(subject)) records.push(one);
    this.#toJudge.clear();
    for (const record of partsFirst(records)) {
      const { health, worst } = healthOf(site, record);
      const amissSince =
        health === 'well' ? undefined : (record.amissSince ?? this.#wentAmissAt(record, worst));
      if (health === record.health && amissSince === record.amissSince && same(worst, record.worst))
        continue;
      // A record that this edit has made is in no snapshot or baseline yet, and so needs no copy.
      const isOurs = this.#changes.has(record.id);
      const judged = isOurs ? record : newRecord(record);
      judged.health = health;
      judged.worst = worst;
      judged.amissSince = amissSince;
      if (isOurs) continue;
      site.set(judged);
      this.#note(record.id, record, judged);
    }
  }

  /** A record can stop being well with no change of its status, as when a check fails, and its `since` is then too old. */
  #wentAmissAt(record: Resource, worst: Resource['worst']): number {
    const change = this.#changes.get(record.id);
    const own = change && change.before?.since !== record.since ? record.since : this.site.now;
    const part = worst && worst.id !== record.id ? this.site.get(worst.id) : undefined;
    const isNew = part && this.#changes.get(part.id)?.before?.amissSince === undefined;
    return (isNew ? part.amissSince : undefined) ?? own;
  }

  /** Call after a whole poll. Half-way through one, a parent and child that swap places look like a cycle. */
  #rejectCycles(): void {
    for (const id of this.#reparented.splice(0)) {
      if (this.site.ancestors(id).some(({ parent }) => parent === id))
        throw new Error(`the record ${id} would be its own ancestor`);
    }
  }

  #relinkAround(resource: Resource): void {
    for (const { id } of neighbours(this.site, resource)) this.#toRelink.add(id);
  }

  /** Notes a change, and the subjects whose health it may bear on: its own, and that of its workload. */
  #noteForJudging(id: string, before: Resource | undefined, after: Resource | undefined): Change {
    for (const record of [before, after]) {
      if (record) this.#toJudge.add(record.subject);
      if (record?.role === 'replica' && record.parent)
        this.#toJudge.add(this.site.get(record.parent)?.subject ?? record.parent);
    }
    return this.#note(id, before, after);
  }

  #note(id: string, before: Resource | undefined, after: Resource | undefined): Change {
    const change = this.#changes.get(id) ?? { before };
    change.after = after;
    this.#changes.set(id, change);
    return change;
  }
}

const differ = (a: Resource | undefined, b: Resource | undefined): boolean =>
  a?.phase !== b?.phase || !same(a, b);

const sameLinks = (a: Resource, b: Resource): boolean =>
  a.parent === b.parent &&
  (a.role !== 'machine' || b.role !== 'machine' || a.released === b.released) &&
  (a.phase === 'gone') === (b.phase === 'gone') &&
  sameKeys(a, b);
