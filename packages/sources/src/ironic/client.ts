import { MINUTE } from '@stallwatch/core';
import { mapLimited, monotonic, RemoteError } from '@stallwatch/runtime';
import { Mirror } from '../mirror.ts';
import { Prober } from '../probes.ts';
import { admits, type Filter } from '../readingBuilder.ts';
import { CONCURRENCY } from '../rest.ts';
import type { Client, PollResult, Purpose } from '../source.ts';
import { instant, isMalformed } from '../wire.ts';
import { Api, type Listed } from './api.ts';
import type { Connection } from './login.ts';
import { errorIn, isSettled, namesOf, stateOf } from './nodes.ts';
import { KINDS, type Data, type Node } from './schema.ts';

/** A node that is removed while it is well, or new and never changed, shows only in a full listing. */
const FULL_LISTING_EVERY = 10 * MINUTE;
/** How many of the newest nodes to read. The second is tried if all of the first have changed. */
const NEWEST = [50, 400];
/** A conductor stamps a change by its own clock, and before it commits. */
const OVERLAP = MINUTE;
/** After a conductor comes or goes, the API takes some seconds to share out the nodes anew, and stamps none of them. */
const SHARED_OUT_WITHIN = MINUTE;
const MAX_LOOKUPS = 20;

type Conductors = Pick<Data, 'conductors' | 'conductorsFault'>;

export class IronicClient implements Client {
  readonly #api: Api;
  readonly #nodes = new Mirror<Listed>(({ uuid }) => uuid ?? '');
  readonly #prober: Prober<typeof KINDS>;
  /** By the monotonic clock: when the last full listing began, and when the next is due. */
  #listedAt = 0;
  #listingDueAt = 0;
  /** By Ironic's clock, when the last good poll began. Unset, the next starts afresh. */
  #polledAt: number | undefined;
  #living: string | undefined;
  #isForbidden = false;

  constructor(
    private readonly filter: Filter,
    private readonly connection: Connection,
    purpose: Purpose | undefined,
  ) {
    this.#prober = new Prober(KINDS, purpose);
    this.#api = new Api(connection);
  }

  async poll(signal: AbortSignal): Promise<PollResult> {
    const api = this.#api;
    const since = this.#polledAt;
    this.#polledAt = undefined;
    if (since === undefined || monotonic() >= this.#listingDueAt) await api.negotiate(signal);
    const conductors = await this.#readConductors(signal);
    const began = api.now ?? since;
    const isPartial = await this.#readNodes(since, signal);
    this.#noteLiving(conductors);
    this.#polledAt = began;
    const probes = await this.#probe(signal);
    signal.throwIfAborted();
    const { region, isOfProject } = this.connection;
    return {
      data: {
        nodes: this.#nodes.values(),
        ...conductors,
        version: api.version,
        now: api.now,
        region,
        projectSeesAll: isOfProject ? !this.#isForbidden : undefined,
        probes,
      },
      restAgeMs: isPartial ? monotonic() - this.#listedAt : undefined,
    };
  }

  unseen(): string[] {
    return [
      ...(this.#isForbidden
        ? ['The role `reader` on the system would add the conductors, and tell which one is down.']
        : []),
      ...this.#prober.unseen(),
    ];
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  async #readConductors(signal: AbortSignal): Promise<Conductors> {
    if (!this.#api.has('conductors')) return {};
    try {
      const conductors = await this.#api.conductors(signal);
      this.#isForbidden = conductors === 'forbidden';
      return conductors === 'forbidden' ? {} : { conductors };
    } catch (error) {
      if (!(error instanceof RemoteError)) throw error;
      return { conductorsFault: { error: error.message, hint: error.hint } };
    }
  }

  #noteLiving({ conductors }: Conductors): void {
    if (!conductors) return;
    const living = JSON.stringify(conductors.filter((one) => !isMalformed(one) && one.alive));
    if (living !== (this.#living ?? living))
      this.#listingDueAt = Math.min(this.#listingDueAt, monotonic() + SHARED_OUT_WITHIN);
    this.#living = living;
  }

  /** Gives whether it read only what has changed. */
  async #readNodes(since: number | undefined, signal: AbortSignal): Promise<boolean> {
    const started = monotonic();
    let all: Listed[] | undefined;
    for (const limit of since !== undefined && started < this.#listingDueAt ? NEWEST : []) {
      const { nodes, isAll } = await this.#api.newestNodes(limit, signal);
      if (isAll) {
        all = nodes;
        break;
      }
      if (reachesBack(nodes, (since ?? 0) - OVERLAP)) {
        this.#nodes.apply({ changed: nodes });
        await this.#lookUpUnsettled(nodes, signal);
        return true;
      }
    }
    this.#nodes.replace(all ?? (await this.#api.allNodes(signal)));
    this.#listedAt = started;
    this.#listingDueAt = started + FULL_LISTING_EVERY;
    return false;
  }

  /** A removal is no change that a list shows, and a failed node that is removed would keep its alert. */
  async #lookUpUnsettled(read: Listed[], signal: AbortSignal): Promise<void> {
    const fresh = new Set(read.map(({ uuid }) => uuid));
    const due = this.#nodes
      .ages()
      .flatMap(([one]) => (this.#isWatched(one) && !isSettled(one) ? one.uuid : []))
      .filter((uuid) => !fresh.has(uuid));
    await mapLimited(due.slice(0, MAX_LOOKUPS), CONCURRENCY, async (uuid) => {
      const node = await this.#api.node(uuid, signal);
      this.#nodes.apply(node === 'removed' ? { removed: [uuid] } : { changed: [node] });
    });
  }

  #probe(signal: AbortSignal): Promise<Data['probes']> {
    const forgotten = (this.#api.has('history') ? this.#nodes.values() : []).filter(
      (one): one is Node =>
        this.#isWatched(one) && stateOf(one).phase === 'failed' && !errorIn(one),
    );
    return this.#prober.round(signal, async (look) => {
      await look(
        'history',
        forgotten.map((node) => ({
          key: node.uuid,
          version: node.provision_updated_at,
          read: (inTime) => this.#api.errorOf(node, inTime),
        })),
      );
    });
  }

  #isWatched(node: Listed): node is Node {
    return !isMalformed(node) && admits(this.filter, namesOf(node));
  }
}

/** Whether a list, newest first, holds all that changed since `time`. Nodes that never changed sort last, or on PostgreSQL first. */
function reachesBack(nodes: Listed[], time: number): boolean {
  const stamps = nodes.flatMap((one) => (isMalformed(one) ? [] : (instant(one.updated_at) ?? 0)));
  return stamps.some(Boolean) && (stamps.at(-1) ?? time) < time;
}
