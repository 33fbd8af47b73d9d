import { z } from 'zod';
import { isMalformed } from '../wire.ts';
import type { MaasApi, Query } from './api.ts';
import { type Listed, type Machine } from './schema.ts';

/** The values of the `status` filter, by status number. */
export const STATUS_FILTERS = [
  ...['new', 'commissioning', 'failed_commissioning', 'missing', 'ready', 'reserved', 'deployed'],
  ...['retired', 'broken', 'deploying', 'allocated', 'failed_deployment', 'releasing'],
  ...['failed_releasing', 'disk_erasing', 'failed_disk_erasing', 'rescue_mode'],
  ...['entering_rescue_mode', 'failed_entering_rescue_mode', 'exiting_rescue_mode'],
  ...['failed_exiting_rescue_mode', 'testing', 'failed_testing'],
];
const COMMON = ['ready', 'deployed'];
/** Beyond this many pairs of a zone and a pool, the requests would cost more than they spare. */
const MAX_PLACES = 200;

const VALUES: Record<string, (machine: Machine) => string | undefined> = {
  zone: ({ zone }) => zone?.name,
  pool: ({ pool }) => pool?.name,
  status: ({ status }) => STATUS_FILTERS[status],
};

/**
 * A listing of every machine, split by zone, pool and status, since MAAS has no paging. After a
 * failure it goes on with the part that failed.
 */
export class Listing {
  readonly machines: Listed[] = [];
  readonly #parts: Query[];
  readonly #done = new Set<string>();
  /** The filters that this MAAS was seen to ignore. Parts that differ only in these are read once. */
  readonly #ignored = new Set<string>();
  #next = 0;

  private constructor(
    private readonly api: MaasApi,
    places: Query[],
    statuses: Query[],
  ) {
    this.#parts = places.flatMap((place) => statuses.map((status) => [...place, ...status]));
  }

  /** With `canNegate`, the listing also takes in any status that a later release has added. */
  static async plan(
    api: MaasApi,
    { canNegate }: { canNegate: boolean },
    signal: AbortSignal,
  ): Promise<Listing> {
    const zones = await filtersOn('zone', api.get('zones/', signal));
    const pools = await filtersOn('pool', api.get('resourcepools/', signal));
    const pairs = zones.flatMap((zone) => pools.map((pool) => [...zone, ...pool]));
    const others: Query = canNegate
      ? COMMON.map((status) => ['not_status', status])
      : STATUS_FILTERS.filter((status) => !COMMON.includes(status)).map((status) => [
          'status',
          status,
        ]);
    const common = COMMON.map((status): Query => [['status', status]]);
    return new Listing(api, pairs.length <= MAX_PLACES ? pairs : zones, [others, ...common]);
  }

  get progress(): string {
    return `listing every machine: ${this.machines.length} so far, in part ${this.#next + 1} of ${this.#parts.length}`;
  }

  /** One part at a time, so that MAAS stays responsive. */
  async finish(signal: AbortSignal): Promise<void> {
    for (let part; (part = this.#parts[this.#next]); this.#next++) {
      if (this.#done.has(this.#effectOf(part))) continue;
      const machines = await this.api.listMachines(part, signal);
      for (const machine of machines) {
        this.machines.push(machine);
        if (!isMalformed(machine)) this.#noteIgnored(part, machine);
      }
      this.#done.add(this.#effectOf(part));
    }
  }

  #noteIgnored(part: Query, machine: Machine): void {
    for (const [key, valueOf] of Object.entries(VALUES)) {
      const wanted = part.filter(([name]) => name === key).map(([, value]) => value);
      const value = valueOf(machine);
      if (wanted.length > 0 && value !== undefined && !wanted.includes(value))
        this.#ignored.add(key);
    }
  }

  #effectOf(part: Query): string {
    return JSON.stringify(part.filter(([key]) => !this.#ignored.has(key)));
  }
}

/** A filter for each name in a list. If that cannot be read, as pools cannot before 2.4, one filter for all. */
async function filtersOn(key: string, reply: Promise<unknown>): Promise<Query[]> {
  const { data = [] } = z
    .array(z.object({ name: z.string() }))
    .safeParse(await reply.catch(() => []));
  return data.length > 1 ? data.map(({ name }) => [[key, name]]) : [[]];
}
