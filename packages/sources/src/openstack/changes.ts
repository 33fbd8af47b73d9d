import { groupBy, MINUTE } from '@stallwatch/core';
import { mapLimited } from '@stallwatch/runtime';
import { CONCURRENCY } from '../rest.ts';
import { isMalformed } from '../wire.ts';
import { isBusy, type Listed, type Nova, type NovaServer } from './nova.ts';
import { isStub } from './schema.ts';

/** Changes are asked for from this much earlier, since the hosts that set `updated` may have slower clocks. */
const OVERLAP = MINUTE;
/** How many hosts a poll checks for a cell that is down. */
const SPOT_CHECKS = 3;
/** With more servers than this to ask about, a full listing is gentler. */
const MAX_FOLLOW_UPS = 20;

/**
 * Reads what has changed since one full listing. Every read goes back to that listing, so what one
 * misses (it fails halfway, or a cell is away for a moment) the next one finds.
 */
export class ChangeReader {
  readonly #since: number;
  /** The servers that the last read listed, and that the next should therefore list too. */
  #lastListed = new Set<string | undefined>();
  #checked = 0;

  /** `listedAt` is by Nova's clock. */
  constructor(
    private readonly nova: Nova,
    listedAt: number,
  ) {
    this.#since = listedAt - OVERLAP;
  }

  /** The changed and deleted servers, a later entry overriding an earlier. Unset if only a full listing can tell. */
  async read(held: Listed[], signal: AbortSignal): Promise<Listed[] | undefined> {
    if (held.length === 0 || held.some(isUnclear)) return undefined;
    const known = held.filter((one): one is NovaServer => !isMalformed(one));
    if (!(await this.#hostsAreUnchanged(known, signal))) return undefined;
    const checked = await this.#lookUp(this.#nextSpotChecks(known), signal);
    if (!checked) return undefined;

    // A build that no host has taken up has never been updated, so `changes-since` leaves it out.
    const building = await this.nova.list({ status: 'BUILD' }, signal);
    const since = new Date(this.#since).toISOString();
    const changed = await this.nova.list({ 'changes-since': since }, signal);
    // Nova's clock was set back, and now stamps changes earlier than we ask for.
    if ((changed.beganAt ?? 0) < this.#since) return undefined;

    // A deletion leaves no trace if the server was never updated, or has been archived since.
    const listed = [...building.servers, ...changed.servers];
    const ids = new Set(listed.map(({ id }) => id));
    const missing = known.filter(
      (one) => !ids.has(one.id) && (isBusy(one) || this.#lastListed.has(one.id)),
    );
    const followed = missing.length <= MAX_FOLLOW_UPS && (await this.#lookUp(missing, signal));
    if (!followed) return undefined;
    this.#lastListed = ids;
    return [...checked, ...listed, ...followed];
  }

  /** `host_status`, which administrators see, changes without moving `updated`. */
  async #hostsAreUnchanged(known: NovaServer[], signal: AbortSignal): Promise<boolean> {
    const hosted = known.filter(({ host_status }) => host_status);
    if (hosted.length === 0) return true;
    const statuses = await this.nova.hostStatuses(signal);
    return hosted.every(
      (one) => statuses?.get(one['OS-EXT-SRV-ATTR:host'] ?? '') === one.host_status,
    );
  }

  /** A filtered listing hides a cell that is down. Nova names no cells, so one server of each host is checked in turn. */
  #nextSpotChecks(known: NovaServer[]): NovaServer[] {
    const hosts = [...groupBy(known, ({ hostId }) => hostId ?? '').values()];
    const from = this.#checked % hosts.length;
    this.#checked += SPOT_CHECKS;
    return [...hosts.slice(from), ...hosts.slice(0, from)]
      .slice(0, SPOT_CHECKS)
      .flatMap(([first]) => first ?? []);
  }

  /** Reads each server. It gives nothing if a cell is down or a host has changed state, which affects others too. */
  async #lookUp(servers: NovaServer[], signal: AbortSignal): Promise<NovaServer[] | undefined> {
    const found = await mapLimited(servers, CONCURRENCY, async ({ id, host_status }) => {
      const now = await this.nova.show(id, signal);
      if (now === 'deleted') return { id, status: 'DELETED' };
      return now && !isStub(now) && now.host_status === host_status ? now : undefined;
    });
    return found.every((one) => one !== undefined) ? found : undefined;
  }
}

/** A stub, or a record with no id. Only a full listing would show that it has become readable again. */
const isUnclear = (server: Listed): boolean => (isMalformed(server) ? !server.id : isStub(server));
