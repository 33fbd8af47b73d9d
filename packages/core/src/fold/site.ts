import { DEFAULT_POLICY, type Policy } from '../model/policy.ts';
import { resourceId, type Kind, type Resource } from '../model/resource.ts';
import type { Silence } from '../model/silence.ts';
import type { Vendors } from '../model/vendor.ts';
import { same } from '../util/collections.ts';
import { Index } from '../util/idIndex.ts';
import { SiteClock } from './time/clock.ts';
import { Gateways } from './heartbeats/gateways.ts';
import { linkKeys, sameKeys } from './links/linkKeys.ts';
import { LiveAgents } from './heartbeats/liveAgents.ts';
import { Memory } from './polls/memory.ts';
import { sitePart, type Services, type SourceState, type WriterState } from './siteState.ts';
import type { SavedState } from './snapshots/snapshotPart.ts';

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
  readonly memory: Memory;
  /** How long each stage has taken of late, by source and stage. */
  readonly stageTimes: Map<string, number[]>;

  readonly #resources = new Map<string, Resource>();
  readonly #bySource = new Index();
  readonly #bySubject = new Index();
  readonly #dependents = new Index();
  readonly #byLinkKey = new Index();
  readonly #memos = new Map<string, unknown>();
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
    this.memory = new Memory(state.episodes);
    this.stageTimes = new Map(state.stageTimes);
    for (const resource of state.resources) this.set(resource);
    this.liveAgents.restore(state.heard);
  }

  get now(): number {
    return this.clock.now;
  }

  /** A site time as people are shown it. */
  wallTime(time = this.now): number {
    return this.clock.wall.toWall(time);
  }

  get size(): number {
    return this.#resources.size;
  }

  get(id: string | undefined): Resource | undefined {
    return id === undefined ? undefined : this.#resources.get(id);
  }

  all(): Iterable<Resource> {
    return this.#resources.values();
  }

  ofSource(source: string): Resource[] {
    return this.#lookUp(this.#bySource, source);
  }

  countOfSource(source: string): number {
    return this.#bySource.count(source);
  }

  /** The records that share a subject. */
  records(subject: string): Resource[] {
    const head = this.get(subject);
    const rest = this.#lookUp(this.#bySubject, subject);
    return head?.subject === subject ? [head, ...rest] : rest;
  }

  /** What has `id` as its parent or its host. */
  dependents(id: string, kind?: Kind): Resource[] {
    const found = this.#lookUp(this.#dependents, id);
    return kind ? found.filter((resource) => resource.kind === kind) : found;
  }

  /** The record `id`, its parent, and so on up. It ends even on a circle, which 0.1 could store. */
  ancestors(id: string | undefined): Resource[] {
    const found: Resource[] = [];
    for (let one = this.get(id); one && !found.includes(one); one = this.get(one.parent))
      found.push(one);
    return found;
  }

  withKey(key: string): Resource[] {
    return this.#lookUp(this.#byLinkKey, key);
  }

  countWithKey(key: string): number {
    return this.#byLinkKey.count(key);
  }

  /** The record that tells of a source's own health. */
  sourceRecord(source: string): Resource | undefined {
    return this.get(resourceId(source, 'source'));
  }

  /** The name of the node, machine or hypervisor that `resource` runs on. */
  hostName(resource: Resource): string | undefined {
    const { kind, parent, host, hypervisor } = resource;
    return this.get(kind === 'container' ? parent : (host ?? hypervisor))?.name;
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
    if (before && samePlace(before, resource)) return;
    if (before) this.#indexPlace(before, 'delete');
    this.#indexPlace(resource, 'add');
  }

  delete(id: string): void {
    const resource = this.#resources.get(id);
    if (!resource) return;
    this.dropMemos();
    if (isAgent(resource)) this.liveAgents.drop(resource);
    this.#indexSubject(resource, 'delete');
    this.#indexPlace(resource, 'delete');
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
      episodes: this.memory.save(),
      stageTimes: [...this.stageTimes],
      resources: [...this.#resources.values()],
    });
  }

  /** Shares the result of `compute` among all who ask for `key`, until a record changes or the next event comes. */
  memo<T>(key: string, compute: () => T): T {
    if (!this.#memos.has(key)) this.#memos.set(key, compute());
    return this.#memos.get(key) as T;
  }

  dropMemos(): void {
    if (this.#memos.size > 0) this.#memos.clear();
  }

  #indexSubject({ id, subject }: Resource, action: 'add' | 'delete'): void {
    if (subject !== id) this.#bySubject[action](subject, id);
  }

  #indexPlace(resource: Resource, action: 'add' | 'delete'): void {
    const { id, source, parent, host } = resource;
    this.#bySource[action](source, id);
    if (parent) this.#dependents[action](parent, id);
    if (host) this.#dependents[action](host, id);
    for (const key of linkKeys(resource)) this.#byLinkKey[action](key, id);
  }

  #lookUp(index: Index, key: string): Resource[] {
    const found = [];
    for (const id of index.get(key)) {
      const resource = this.#resources.get(id);
      if (resource) found.push(resource);
    }
    return found;
  }
}

const isAgent = ({ witness, kind }: Resource): boolean => witness === 'agent' && kind === 'machine';

const samePlace = (a: Resource, b: Resource): boolean =>
  a.source === b.source &&
  a.parent === b.parent &&
  a.host === b.host &&
  a.hypervisor === b.hypervisor &&
  a.zone === b.zone &&
  (a.phase === 'lost') === (b.phase === 'lost') &&
  sameKeys(a, b);

/** Saves memory: records that follow each other in a listing share their equal strings and objects. */
function shareParts(resource: Resource, like: Resource | undefined): void {
  if (!like) return;
  const { parent, scope, zone, hypervisor, image, owner, hardware, wants, checks } = like;
  if (parent && parent === resource.parent) resource.parent = parent;
  if (scope && scope === resource.scope) resource.scope = scope;
  if (zone && zone === resource.zone) resource.zone = zone;
  if (hypervisor && hypervisor === resource.hypervisor) resource.hypervisor = hypervisor;
  if (image && image === resource.image) resource.image = image;
  if (hardware && same(hardware, resource.hardware)) resource.hardware = hardware;
  if (wants && same(wants, resource.wants)) resource.wants = wants;
  if (checks && same(checks, resource.checks)) resource.checks = checks;
  if (owner && same(owner, resource.owner)) resource.owner = owner;
  else if (owner?.model && owner.model === resource.owner?.model) {
    resource.owner.model = owner.model;
    if (owner.controller === resource.owner.controller)
      resource.owner.controller = owner.controller;
  }
}
