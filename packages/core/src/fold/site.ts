import { DEFAULT_POLICY, type Policy } from '../model/policy.ts';
import { resourceId, type Machine, type Resource } from '../model/resource.ts';
import type { Silence } from '../model/silence.ts';
import type { Vendors } from '../model/vendor.ts';
import { Index } from '../util/idIndex.ts';
import { SiteClock } from './time/clock.ts';
import { Gateways } from './heartbeats/gateways.ts';
import { linkKeys, sameKeys } from './links/linkKeys.ts';
import { LiveAgents } from './heartbeats/liveAgents.ts';
import { Rolls } from './heartbeats/rolls.ts';
import { shareParts } from './compact.ts';
import { Memory } from './polls/memory.ts';
import { sitePart, type Services, type SourceState, type WriterState } from './siteState.ts';
import type { SavedState } from './snapshots/snapshotPart.ts';
import type { Role } from '../model/observation.ts';
import { Reads } from './reads.ts';

/** Everything that the witnesses of one site have said, as of one place in the log. Times are site times. */
export class Site {
  readonly clock: SiteClock;
  readonly services: Services;
  policy: Policy;
  readonly sources: Map<string, SourceState>;
  readonly writers: Map<string, WriterState>;
  readonly silences: Map<string, Silence>;
  readonly liveAgents = new LiveAgents();
  readonly gateways: Gateways;
  readonly rolls: Rolls;
  readonly memory: Memory;
  /** How long each stage has taken of late, by source and stage. */
  readonly stageTimes: Map<string, number[]>;
  /** Where lookups are noted while `track` runs. */
  reads: Reads | undefined;

  readonly #resources = new Map<string, Resource>();
  readonly #bySource = new Index();
  readonly #bySubject = new Index();
  readonly #dependents = new Index();
  readonly #byLinkKey = new Index();
  readonly #memos = new Map<string, { value: unknown; reads: Reads }>();
  #lastAdded: Resource | undefined;

  constructor(
    readonly name: string,
    readonly vendors: Vendors,
    saved: SavedState = {},
  ) {
    const state = sitePart.load(saved);
    this.clock = new SiteClock(state.clock[0]);
    this.services = state.services[0] ?? {};
    this.policy = state.policy[0] ?? DEFAULT_POLICY;
    this.sources = new Map(state.sources);
    this.writers = new Map(state.writers);
    this.silences = new Map(state.silences);
    this.gateways = new Gateways(state.gateways);
    this.rolls = new Rolls(state.rolls, this.liveAgents);
    this.memory = new Memory(state.episodes);
    this.stageTimes = new Map(state.stageTimes);
    for (const resource of state.resources) this.set(resource);
    this.liveAgents.restore(state.heard);
  }

  get now(): number {
    return this.clock.now;
  }

  /** Whether `time` has come. A rule asks this and does not read `now`, so that it is evaluated again then. */
  isPast(time: number): boolean {
    if (time > this.now) this.reads?.expireAt(time);
    return time <= this.now;
  }

  /** A site time as people are shown it. */
  wallTime(time = this.now): number {
    return this.clock.wall.toWall(time);
  }

  get size(): number {
    return this.#resources.size;
  }

  get<R extends Role = Role>(id: string | undefined, role?: R): Resource<R> | undefined {
    if (id === undefined) return undefined;
    this.reads?.addRecords('record', id);
    const found = this.#resources.get(id);
    return !role || found?.role === role ? (found as Resource<R> | undefined) : undefined;
  }

  all(): Iterable<Resource> {
    this.reads?.add('any record', '');
    return this.#resources.values();
  }

  ofSource<R extends Role = Role>(source: string, role?: R): Resource<R>[] {
    this.reads?.addRecords('source', source);
    return this.#lookUp(this.#bySource, source, role);
  }

  countOfSource(source: string): number {
    this.reads?.addRecords('source', source);
    return this.#bySource.count(source);
  }

  records(subject: string): Resource[] {
    this.reads?.addRecords('subject', subject);
    const head = this.#resources.get(subject);
    const rest = this.#lookUp(this.#bySubject, subject);
    return head?.subject === subject ? [head, ...rest] : rest;
  }

  /** What has `id` as its parent or its host. */
  dependents<R extends Role = Role>(id: string, role?: R): Resource<R>[] {
    this.reads?.addRecords('dependents', id);
    return this.#lookUp(this.#dependents, id, role);
  }

  /** The record `id`, its parent, and so on up. It stops at a cycle, which release 0.1 could store. */
  ancestors(id: string | undefined): Resource[] {
    const found: Resource[] = [];
    for (let one = this.get(id); one && !found.includes(one); one = this.get(one.parent))
      found.push(one);
    return found;
  }

  withKey<R extends Role = Role>(key: string, role?: R): Resource<R>[] {
    this.reads?.addRecords('key', key);
    return this.#lookUp(this.#byLinkKey, key, role);
  }

  countWithKey(key: string): number {
    this.reads?.addRecords('key', key);
    return this.#byLinkKey.count(key);
  }

  /** The record that says whether a source can be read. */
  sourceRecord(source: string): Resource<'source'> | undefined {
    return this.get(resourceId(source, 'source'), 'source');
  }

  /** The name of the node, machine or hypervisor that `resource` runs on. */
  hostName(resource: Resource): string | undefined {
    return this.get(resource.host)?.name;
  }

  scopeName(resource: Resource): string | undefined {
    return this.get(resource.scope)?.name;
  }

  /** A record is never changed once it is here, only replaced. */
  set(resource: Resource): void {
    const before = this.#resources.get(resource.id);
    shareParts(resource, before ?? this.#lastAdded);
    this.dropMemos();
    this.#resources.set(resource.id, resource);
    if (isAgent(resource)) this.liveAgents.note(resource, this.now);
    if (!before) this.#lastAdded = resource;
    if (before?.subject !== resource.subject) {
      if (before) this.#indexSubject(before, 'delete');
      this.#indexSubject(resource, 'add');
    }
    if (before && sameIndexKeys(before, resource)) return;
    if (before) this.#indexKeys(before, 'delete');
    this.#indexKeys(resource, 'add');
  }

  delete(id: string): void {
    const resource = this.#resources.get(id);
    if (!resource) return;
    this.dropMemos();
    if (isAgent(resource)) this.liveAgents.drop(resource);
    this.#indexSubject(resource, 'delete');
    this.#indexKeys(resource, 'delete');
    this.#resources.delete(id);
  }

  save(): SavedState {
    return sitePart.save({
      clock: [this.clock.save()],
      services: [this.services],
      policy: [this.policy],
      sources: [...this.sources],
      writers: [...this.writers],
      silences: [...this.silences],
      heard: this.liveAgents.save(),
      gateways: this.gateways.save(),
      rolls: this.rolls.save(),
      episodes: this.memory.save(),
      stageTimes: [...this.stageTimes],
      resources: [...this.#resources.values()],
    });
  }

  /** Runs `compute` and notes its lookups, so that the engine can tell when to run it again. */
  track<T>(compute: () => T): { value: T; reads: Reads } {
    const [outer, reads] = [this.reads, new Reads()];
    this.reads = reads;
    try {
      return { value: compute(), reads };
    } finally {
      this.reads = outer;
    }
  }

  /** Shares the result of `compute` among all who ask for `key`, until a record changes or the next event comes. */
  memo<T>(key: string, compute: () => T): T {
    const memo = this.#memos.get(key) ?? this.track(compute);
    this.#memos.set(key, memo);
    this.reads?.memos.set(key, memo.reads);
    return memo.value as T;
  }

  dropMemos(): void {
    if (this.#memos.size > 0) this.#memos.clear();
  }

  #indexSubject({ id, subject }: Resource, action: 'add' | 'delete'): void {
    if (subject !== id) this.#bySubject[action](subject, id);
  }

  #indexKeys(resource: Resource, action: 'add' | 'delete'): void {
    const { id, source, parent, host } = resource;
    this.#bySource[action](source, id);
    if (parent) this.#dependents[action](parent, id);
    if (host) this.#dependents[action](host, id);
    for (const key of linkKeys(resource)) this.#byLinkKey[action](key, id);
  }

  #lookUp<R extends Role = Role>(index: Index, key: string, role?: R): Resource<R>[] {
    const found = [];
    for (const id of index.get(key)) {
      const resource = this.#resources.get(id);
      if (resource && (!role || resource.role === role)) found.push(resource);
    }
    return found as Resource<R>[];
  }
}

const isAgent = (record: Resource): record is Machine =>
  record.role === 'machine' && record.layer === 'agent';

const sameIndexKeys = (a: Resource, b: Resource): boolean =>
  a.source === b.source && a.parent === b.parent && a.host === b.host && sameKeys(a, b);
