import { createHash } from 'node:crypto';
import { chunks, MINUTE, shortName, unique } from '@stallwatch/core';
import { monotonic } from '@stallwatch/runtime';
import { z } from 'zod';
import { admits } from '../readingBuilder.ts';
import type { Client, ClientContext, Focus, PollResult } from '../source.ts';
import { Allocations } from './allocations.ts';
import { MaasApi } from './api.ts';
import { StatusHistories, isMoving } from './statusHistories.ts';
import type { Config } from './config.ts';
import { queryEvents } from './events.ts';
import { cursorSchema, endOfFeed, readFeed, type Cursor } from './feed.ts';
import { Inventory, savedInventorySchema, SLICE } from './inventory.ts';
import { Listing } from './listing.ts';
import { PowerRequests } from './powerRequests.ts';
import { Probes } from './probes.ts';
import { RackReader } from './rackReader.ts';
import { rackFaultOf, racksIn } from './racks.ts';
import { RecentFailures } from './recentFailures.ts';
import { isWellFormed, RESULTS_PRIVILEGE, type Machine } from './schema.ts';
import { labelsOf } from './statuses.ts';

/** How often to look for power changes and new machines. MAAS itself asks each BMC this often. */
const CHECK_EVERY = 5 * MINUTE;
/** Limits the look-ups of instance ids that we do not hold. An orchestrator that uses another MAAS has thousands. */
const MAX_CLAIMS_PER_POLL = 100;
/** The fewest machines that one poll checks for a change of power. It takes five requests. */
const LEAST_POWER_CHECKS = 1000;
/** Some releases log this for every machine, every few minutes. */
const ROUTINE_EVENT = "Queried node's BMC";
const SYSTEM_ID = /^(\w{6}|node-[\w-]+)$/;

const savedSchema = z.object({
  /** A hash of the URL and the key. The saved state is dropped if it differs, since other machines would be listed. */
  account: z.string(),
  at: z.number(),
  admin: z.boolean().optional(),
  cursor: cursorSchema,
  inventory: savedInventorySchema,
  racks: z.array(z.string()).optional(),
});

/**
 * Lists every machine once. From then on it reads those that the event feed names, those on their way
 * somewhere, and a few of the rest in turn, since a listed machine is costly to MAAS.
 */
export class MaasClient implements Client {
  readonly #api: MaasApi;
  readonly #inventory: Inventory;
  readonly #histories: StatusHistories;
  readonly #allocations: Allocations;
  readonly #racks: RackReader;
  readonly #probes: Probes;
  readonly #failures = new RecentFailures();
  readonly #powerRequests = new PowerRequests();
  /** Unset until every machine has been listed, and again when that must be done anew. */
  #cursor: Cursor | undefined;
  /** A listing that is under way, with the end of the feed from before it began. */
  #listing: { parts: Listing; cursor: Cursor } | undefined;
  #release: { major: number; minor: number } | undefined;
  #admin: boolean | undefined;
  #bootResources: unknown;
  /** The machines that an orchestrator claims, and that we have already asked for. */
  #askedFor = new Set<string>();
  #sweptAt: number | undefined;
  #checkedAt = -Infinity;
  /** The machines that the present look for power changes has yet to reach. */
  #powerUnchecked: string[] = [];

  constructor(
    private readonly config: Config,
    private readonly context: ClientContext,
  ) {
    this.#api = new MaasApi(config, context.env);
    this.#inventory = new Inventory(this.#api);
    this.#histories = new StatusHistories(this.#api);
    this.#allocations = new Allocations(this.#api);
    this.#racks = new RackReader(this.#api);
    this.#probes = new Probes(this.#api, { ...context, quoteLogs: config.quoteLogs });
    const saved = savedSchema.safeParse(context.saved).data;
    if (saved?.account !== this.#account) return;
    this.#inventory.restore(saved.inventory, Math.max(0, Date.now() - saved.at));
    this.#racks.restore(saved.racks ?? []);
    [this.#cursor, this.#admin] = [saved.cursor, saved.admin];
  }

  get progress(): string | undefined {
    const left = this.#inventory.dueCount;
    return (
      this.#listing?.parts.progress ??
      (left > SLICE ? `reading machines: ${left} to go` : undefined)
    );
  }

  async poll(signal: AbortSignal): Promise<PollResult> {
    const { focus } = this.context;
    // The feed is read as late as possible, just before the machines that it names, so that its news is fresh.
    await this.#readAccount(signal);
    const racks = focus ? undefined : await this.#racks.read(this.#admin, signal);
    if (!focus && this.#cursor && this.#inventory.size > SLICE) await this.#readUnannounced(signal);
    await this.#followFeed(signal);
    if (focus) await this.#readFocused(focus, signal);
    else if (this.#cursor) await this.#readChanges(signal);
    else await this.#listAll(signal);

    const machines = this.#inventory.machines();
    const watched = machines.filter(isWellFormed).filter((one) => this.#watches(one));
    const racksById = racksIn(racks ?? {});
    const histories = await this.#histories.describe(
      watched,
      { timeZone: this.#timeZone, rackFaultOf: (one) => rackFaultOf(one, racksById) },
      signal,
    );
    const bootResources = this.#bootResources;
    const data = {
      machines,
      hidden: this.#inventory.hidden(),
      ...histories,
      agentNames: await this.#allocations.trace(watched, this.context.peers.modelUuids(), signal),
      failureEvents: this.#failures.of((id) => this.#watches(this.#inventory.get(id))),
      ...racks,
      bootResources,
      probes: await this.#probes.read({ ...histories, machines: watched, bootResources }, signal),
      admin: this.#admin,
      ...(focus && { focused: true }),
    };
    signal.throwIfAborted();
    return { data, restAgeMs: this.#inventory.ageMs };
  }

  /** Reads only the machines that the newest events name, since a full listing can take minutes. */
  async sample(signal: AbortSignal): Promise<PollResult> {
    const events = await queryEvents(this.#api, [['limit', '100']], signal);
    const ids = unique(events.flatMap(({ node }) => node ?? [])).slice(0, SLICE);
    // With no id at all, MAAS would list every machine.
    const machines = await this.#api.machinesById(ids.length > 0 ? ids : ['none'], signal);
    await this.#readAccount(signal);
    const racks = await this.#racks.read(this.#admin, signal);
    return { data: { machines, ...racks, bootResources: this.#bootResources, admin: this.#admin } };
  }

  unseen(): string[] {
    const results = this.#admin === false ? [RESULTS_PRIVILEGE] : this.#probes.unseen();
    return unique([this.#racks.unseen ?? [], results].flat());
  }

  save(): z.infer<typeof savedSchema> | undefined {
    const cursor = this.#cursor;
    return (
      cursor && {
        account: this.#account,
        at: Date.now(),
        admin: this.#admin,
        cursor,
        inventory: this.#inventory.save(),
        racks: this.#racks.ids,
      }
    );
  }

  close(): Promise<void> {
    return this.#api.close();
  }

  get #account(): string {
    const [consumer, token] = this.config.apiKey.split(':');
    return createHash('sha256')
      .update(JSON.stringify([this.config.url, consumer, token]))
      .digest('hex');
  }

  /** From 3.6 events are in UTC. Before that they are in a zone that the API does not tell. */
  get #timeZone(): string | undefined {
    return this.config.timeZone ?? (this.#isAtLeast(3, 6) ? 'UTC' : undefined);
  }

  #watches(machine: Machine | undefined): boolean {
    return machine !== undefined && admits(this.config, labelsOf(machine));
  }

  #isAtLeast(major: number, minor: number): boolean {
    const release = this.#release ?? { major: 0, minor: 0 };
    return release.major > major || (release.major === major && release.minor >= minor);
  }

  async #followFeed(signal: AbortSignal): Promise<void> {
    if (!this.#cursor) return;
    const feed = await readFeed(this.#api, this.#cursor, signal);
    this.#cursor = feed?.cursor;
    if (!feed) return this.#histories.forget();
    const events = feed.events.filter(({ type }) => type !== ROUTINE_EVENT);
    const named = events.flatMap(({ node }) => node ?? []);
    this.#inventory.markDue(
      this.context.focus ? named.filter((id) => this.#inventory.has(id)) : named,
    );
    this.#histories.follow(events);
    this.#failures.follow(events);
    this.#powerRequests.follow(events);
    this.#inventory.markDue(this.#powerRequests.pending((id) => this.#inventory.get(id)));
  }

  /** Reads the key's rights, the images and the release. If a request fails, the poll goes on with the last answer. */
  async #readAccount(signal: AbortSignal): Promise<void> {
    const [user, images, version] = await Promise.all([
      this.#api.tryGet('users/?op=whoami', signal),
      this.#api.tryGet('boot-resources/', signal),
      !this.#release && this.#api.tryGet('version/', signal),
    ]);
    const admin =
      z.object({ is_superuser: z.boolean() }).safeParse(user).data?.is_superuser ?? this.#admin;
    // The key now sees other machines, and no event says which.
    if (this.#admin !== undefined && admin !== this.#admin) {
      this.#cursor = this.#listing = undefined;
      this.#probes.forget();
    }
    this.#admin = admin;
    if (Array.isArray(images)) this.#bootResources = images;
    const text = z.object({ version: z.string() }).safeParse(version).data?.version;
    const [major = 0, minor = 0] = text?.split('.').map((part) => parseInt(part)) ?? [];
    if (text !== undefined) this.#release = { major, minor };
  }

  async #listAll(signal: AbortSignal): Promise<void> {
    this.#listing ??= {
      // First, so that the feed has whatever changes during the listing.
      cursor: await endOfFeed(this.#api, signal),
      parts: await Listing.plan(this.#api, { canNegate: this.#isAtLeast(3, 3) }, signal),
    };
    const { parts, cursor } = this.#listing;
    await parts.finish(signal);
    this.#inventory.takeAll(parts.machines);
    [this.#cursor, this.#listing] = [cursor, undefined];
    this.#checkedAt = this.#sweptAt = monotonic();
    // A machine that changed status between two parts may be in neither, or be long out of date.
    await this.#followFeed(signal);
    await this.#inventory.readDue(signal);
  }

  /** For `wait`: reads only the named and claimed machines. The feed then says which of them to read again. */
  async #readFocused({ names, ids = [] }: Focus, signal: AbortSignal): Promise<void> {
    const inventory = this.#inventory;
    if (!this.#cursor) {
      const cursor = await endOfFeed(this.#api, signal);
      for (const some of chunks(unique(names.map(shortName)), SLICE))
        inventory.take(
          await this.#api.listMachines(
            some.map((name) => ['hostname', name]),
            signal,
          ),
        );
      inventory.markOldest(inventory.size);
      inventory.markDue(
        ids.map((id) => id.replace(/^.*\//, '')).filter((id) => SYSTEM_ID.test(id)),
      );
      this.#cursor = cursor;
    }
    // A power-on may have been asked for just before the first poll, and its end makes no event.
    inventory.markUnpowered();
    this.#markMovingAndClaimed();
    await inventory.readDue(signal);
  }

  #markMovingAndClaimed(): void {
    const inventory = this.#inventory;
    inventory.markDue(
      inventory
        .wellFormed()
        .filter(isMoving)
        .map(({ system_id: id }) => id),
    );
    const claimed = this.context.peers
      .instanceIds()
      .filter((id) => SYSTEM_ID.test(id) && !inventory.has(id));
    const unasked = claimed.filter((id) => !this.#askedFor.has(id));
    const due = this.context.focus ? unasked : unasked.slice(0, MAX_CLAIMS_PER_POLL);
    inventory.markDue(due);
    this.#askedFor = new Set(claimed.filter((id) => this.#askedFor.has(id)).concat(due));
  }

  async #readChanges(signal: AbortSignal): Promise<void> {
    const inventory = this.#inventory;
    // A fleet this small is listed whole, which costs no more than one slice of the sweep.
    if (inventory.size <= SLICE && inventory.dueCount <= SLICE) {
      inventory.takeAll(await this.#api.listMachines([], signal));
      return inventory.readDue(signal);
    }
    this.#markMovingAndClaimed();
    await inventory.readDue(signal);
  }

  /** Looks for the changes that make no event. */
  async #readUnannounced(signal: AbortSignal): Promise<void> {
    const inventory = this.#inventory;
    const now = monotonic();
    const { interval, sweepEvery } = this.config;
    // After an outage the sweep catches up by at most five polls' worth, to spare MAAS a burst of requests.
    const elapsed = Math.min(Math.max(now - (this.#sweptAt ?? now), interval), 5 * interval);
    const toGetRoundIn = (period: number): number => Math.ceil((inventory.size * elapsed) / period);
    inventory.markOldest(Math.max(SLICE, toGetRoundIn(sweepEvery)));
    await inventory.readDue(signal);
    this.#sweptAt = now;

    if (now - this.#checkedAt >= CHECK_EVERY && this.#powerUnchecked.length === 0) {
      await inventory.readNew(signal);
      this.#powerUnchecked = inventory.wellFormed().map(({ system_id: id }) => id);
      this.#checkedAt = now;
    }
    // A large fleet takes hundreds of requests, which would hold up one poll's news for minutes.
    const ids = this.#powerUnchecked.slice(
      0,
      Math.max(LEAST_POWER_CHECKS, toGetRoundIn(CHECK_EVERY)),
    );
    await inventory.readPowerChanges(ids, signal);
    this.#powerUnchecked.splice(0, ids.length);
  }
}
