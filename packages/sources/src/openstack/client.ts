import { MINUTE, unique } from '@stallwatch/core';
import { mapLimited, monotonic } from '@stallwatch/runtime';
import { z } from 'zod';
import { Mirror } from '../mirror.ts';
import { CONCURRENCY } from '../rest.ts';
import type { Client, ClientContext, Peers, PollResult } from '../source.ts';
import { isMalformed } from '../wire.ts';
import { ChangeReader } from './changes.ts';
import type { Cloud } from './clouds.ts';
import type { Config } from './config.ts';
import { Inspector } from './inspector.ts';
import { Nova, type Listed, type NovaServer } from './nova.ts';
import { SEES_HOSTS } from './probeKinds.ts';
import { APIS, type Data } from './schema.ts';
import { ServiceListReader } from './serviceLists.ts';
import { StopReader } from './stops.ts';

/** Some changes, such as a port that is detached or a metadata key that is removed, show only in a full listing. */
const FULL_LISTING_EVERY = 10 * MINUTE;
const MAX_LOOKUPS = 500;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** The APIs whose services have been read. */
const savedSchema = z.object({ read: z.array(z.string()) });

export class OpenStackClient implements Client {
  readonly #nova: Nova;
  readonly #peers: Peers;
  readonly #stops: StopReader;
  readonly #inspector: Inspector;
  readonly #serviceLists: ServiceListReader[];
  readonly #servers = new Mirror<Listed>(({ id }) => id ?? '');
  /** When the last full listing began, by the monotonic clock. */
  #listedAt = 0;
  /** Unset while a full listing is owed. */
  #changes: ChangeReader | undefined;
  /** Servers that Nova gives only by id, such as one that Juju claims in another project. */
  #unlisted = new Set<string>();
  /** Ids that an orchestrator claims, and that Nova has said it does not have. */
  #confirmedGone = new Set<string>();
  /** Faults fetched for failed servers, which a listing may leave out. By `faultKey`. */
  #faults = new Map<string, { fault: NovaServer['fault']; readAt: number }>();

  constructor(
    private readonly config: Config,
    private readonly cloud: Cloud,
    { peers, env, focus, purpose, saved }: ClientContext,
  ) {
    this.#nova = new Nova(config, cloud, env);
    this.#peers = peers;
    this.#stops = new StopReader(this.#nova);
    this.#inspector = new Inspector(this.#nova, config, { peers, focus, purpose });
    const { read = [] } = savedSchema.safeParse(saved).data ?? {};
    // `wait` asks only about servers.
    this.#serviceLists = (focus ? [] : APIS).map(
      (api) => new ServiceListReader(api, this.#nova, read.includes(api)),
    );
  }

  async poll(signal: AbortSignal): Promise<PollResult> {
    const partial = await this.#readChanges(signal);
    if (!partial) await this.#readAll(signal);
    const withFaults = await this.#withFaults(this.#servers.values(), signal);
    const servers = await this.#stops.addTo(withFaults, signal);
    const readable = servers.filter((one): one is NovaServer => !isMalformed(one));
    // An older list would say that a host takes servers, which the probe has just found to be disabled.
    if (this.#inspector.choose(readable)) this.#novaServices?.expire();
    const controlPlane = await this.#readControlPlane(signal);
    const probes = await this.#inspector.read(signal);
    signal.throwIfAborted();
    return {
      data: {
        servers,
        allProjects: this.config.allProjects,
        region: this.cloud.region,
        project: this.#nova.project,
        controlPlane,
        awaited: [...this.#inspector.awaited],
        probes,
      },
      // A server that is not among the changes may be in a cell that is down, so it is only as fresh as the full listing.
      restAgeMs: partial ? monotonic() - this.#listedAt : undefined,
    };
  }

  unseen(): string[] {
    return unique([
      ...this.#serviceLists.flatMap(({ unseen }) => unseen ?? []),
      ...(this.#novaServices?.isRefused ? [SEES_HOSTS] : []),
      ...this.#inspector.unseen(),
    ]);
  }

  save(): z.infer<typeof savedSchema> {
    return { read: this.#serviceLists.filter(({ wasRead }) => wasRead).map(({ api }) => api) };
  }

  close(): Promise<void> {
    return this.#nova.close();
  }

  get #novaServices(): ServiceListReader | undefined {
    return this.#serviceLists.find(({ api }) => api === 'nova');
  }

  async #readControlPlane(signal: AbortSignal): Promise<Data['controlPlane']> {
    // Nova's goes first, since it shows whether the account is an administrator's.
    await this.#novaServices?.read(!this.#novaServices.isRefused, signal);
    const isAdmin = !this.#novaServices?.isRefused;
    const lists = await Promise.all(
      this.#serviceLists.map(async (one) => [one.api, await one.read(isAdmin, signal)] as const),
    );
    return Object.fromEntries(lists.filter(([, list]) => list));
  }

  /** False if a full listing is needed. */
  async #readChanges(signal: AbortSignal): Promise<boolean> {
    if (monotonic() - this.#listedAt >= FULL_LISTING_EVERY) return false;
    const changed = await this.#changes?.read(this.#servers.values(), signal);
    if (!changed) return false;
    for (const one of changed)
      this.#servers.apply(isDeleted(one) ? { removed: [one.id ?? ''] } : { changed: [one] });
    const listed = this.#servers.values().filter(({ id = '' }) => !this.#unlisted.has(id));
    const unlisted = await this.#confirmAbsences(listed, signal);
    this.#servers.apply({ removed: this.#unlisted, changed: unlisted });
    this.#unlisted = new Set(unlisted.map(({ id }) => id));
    return true;
  }

  async #readAll(signal: AbortSignal): Promise<void> {
    this.#changes = undefined;
    const started = monotonic();
    const { servers, beganAt } = await this.#nova.list({}, signal);
    const unlisted = await this.#confirmAbsences(servers, signal);
    this.#servers.replace([...servers, ...unlisted].filter((one) => !isDeleted(one)));
    this.#unlisted = new Set(unlisted.map(({ id }) => id));
    this.#listedAt = started;
    if (!beganAt) return;
    this.#changes = new ChangeReader(this.#nova, beganAt);
    this.#stops.beginAt(beganAt);
  }

  /** A server can be missing from a listing and still exist. Asks for each, and gives those that Nova does not answer with 404. */
  async #confirmAbsences(listed: Listed[], signal: AbortSignal): Promise<NovaServer[]> {
    const present = new Set(listed.map(({ id }) => id));
    const known = new Set(this.#servers.keys().filter(Boolean));
    // After a restart, the orchestrators' claims are all that we have to go on.
    const claimed = this.#peers.instanceIds().filter((id) => UUID.test(id) && !present.has(id));
    this.#confirmedGone = new Set(claimed.filter((id) => this.#confirmedGone.has(id)));
    const missing = unique([...known, ...claimed]).filter(
      (id) => !present.has(id) && !this.#confirmedGone.has(id),
    );

    const found = await mapLimited(missing.slice(0, MAX_LOOKUPS), CONCURRENCY, async (id) => {
      const server = await this.#nova.show(id, signal);
      if (server === 'deleted') this.#confirmedGone.add(id);
      return server === 'deleted' ? [] : (server ?? stub(id));
    });
    return [
      ...found.flat(),
      ...missing
        .slice(MAX_LOOKUPS)
        .filter((id) => known.has(id))
        .map(stub),
    ];
  }

  async #withFaults(servers: Listed[], signal: AbortSignal): Promise<Listed[]> {
    const bare = servers.filter(lacksFault);
    const keys = new Set(bare.map(faultKey));
    // Nova can record the fault after the ERROR without moving `updated`, so a server with no fault is asked again later.
    this.#faults = new Map(
      [...this.#faults].filter(
        ([key, { fault, readAt }]) =>
          keys.has(key) && (fault ?? monotonic() - readAt < FULL_LISTING_EVERY),
      ),
    );
    const unasked = bare.filter((one) => !this.#faults.has(faultKey(one))).slice(0, MAX_LOOKUPS);
    await mapLimited(unasked, CONCURRENCY, async (one) => {
      const server = await this.#nova.show(one.id, signal);
      if (typeof server === 'object')
        this.#faults.set(faultKey(one), { fault: server.fault, readAt: monotonic() });
    });
    return servers.map((one) =>
      lacksFault(one) ? { ...one, fault: this.#faults.get(faultKey(one))?.fault } : one,
    );
  }
}

const stub = (id: string): NovaServer => ({ id, status: 'UNKNOWN' });

const isDeleted = (server: Listed): boolean => !isMalformed(server) && server.status === 'DELETED';

const lacksFault = (server: Listed): server is NovaServer =>
  !isMalformed(server) && server.status === 'ERROR' && !server.fault;

/** A server can fail again for another reason, with no poll in between. */
const faultKey = ({ id, updated }: NovaServer): string => `${id} ${updated ?? ''}`;
