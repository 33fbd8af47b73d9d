import { iso, MINUTE } from '@stallwatch/core';
import { mapLimited, monotonic } from '@stallwatch/runtime';
import { STANDS_STILL } from '../probes.ts';
import type { MaasApi } from './api.ts';
import { advance, type Attempt } from './attempts.ts';
import { eventTime, messageOf, newStatusIn, queryEvents, type MaasEvent } from './events.ts';
import type { Data, Machine, RackFault } from './schema.ts';
import { isUnderWay, statusOf } from './statuses.ts';

const MAX_LOOKUPS_PER_POLL = 200;
const CONCURRENCY = 2;
/** After a longer gap, as over a restart, a failure in the feed may be too old for today's racks to explain. */
const FRESH_FOR = 10 * MINUTE;

/** What its events say of a machine's present status. */
interface StatusHistory {
  status: string;
  /** Known only for a status that began before we were watching. */
  since?: string;
  step?: string;
  /** When the feed brought its last step. */
  movedAt?: number;
}

interface Surroundings {
  timeZone: string | undefined;
  /** Gives null if the machine's racks are well, and nothing if that is not known. */
  rackFaultOf: (machine: Machine) => RackFault | null | undefined;
}

export const isMoving = (machine: Machine): boolean => isUnderWay(statusOf(machine).phase);

const isSettled = (machine: Machine): boolean =>
  ['running', 'spare', 'offline'].includes(statusOf(machine).phase);

/** What the machine list cannot tell: when a status began, its last real step, and why it failed. */
export class StatusHistories {
  readonly #byId = new Map<string, StatusHistory>();
  readonly #attempts = new Map<string, Attempt>();
  /** The newest event that each look-up had, which the feed may have yet to bring. */
  readonly #lookedUpTo = new Map<string, number>();
  /** The machines that the feed has shown to fail, until their racks' state has been noted. */
  readonly #justFailed = new Set<string>();
  #followedAt = -Infinity;

  constructor(private readonly api: MaasApi) {}

  /** Call with the feed's new events, oldest first. */
  follow(events: MaasEvent[]): void {
    const now = monotonic();
    const isFresh = now - this.#followedAt <= FRESH_FOR;
    this.#followedAt = now;
    for (const event of events) {
      const [id, status] = [event.node ?? '', newStatusIn(event)];
      const history = this.#byId.get(id);
      if (status !== undefined) this.#byId.set(id, { status, movedAt: now });
      else if (history && event.level === 'INFO')
        Object.assign(history, { step: messageOf(event), movedAt: now });
      if (isFresh && status?.startsWith('Failed')) this.#justFailed.add(id);
      if (event.id <= (this.#lookedUpTo.get(id) ?? 0)) continue;
      const attempt = advance(this.#attempts.get(id), event);
      if (attempt) this.#attempts.set(id, attempt);
      else this.#attempts.delete(id);
    }
  }

  /** Call when the feed has lost events. */
  forget(): void {
    for (const known of [this.#byId, this.#attempts, this.#lookedUpTo]) known.clear();
  }

  /** Asks for the events of each machine that the feed has not explained. A failed request is repeated at the next poll. */
  async describe(
    machines: Machine[],
    { timeZone, rackFaultOf }: Surroundings,
    signal: AbortSignal,
  ): Promise<Pick<Data, 'statusSince' | 'steps' | 'justMoved' | 'errors' | 'failures'>> {
    const unsettled = machines.filter((machine) => !isSettled(machine));
    const current = new Map(unsettled.map((one) => [one.system_id, statusOf(one).name]));
    for (const [id, { status }] of this.#byId)
      if (current.get(id) !== status) this.#byId.delete(id);
    for (const known of [this.#attempts, this.#lookedUpTo, this.#justFailed])
      for (const id of known.keys()) if (!current.has(id)) known.delete(id);

    const unexplained = unsettled.filter(
      (machine) =>
        !this.#byId.has(machine.system_id) ||
        (statusOf(machine).phase === 'failed' && !this.#attemptOf(machine)),
    );
    await mapLimited(unexplained.slice(0, MAX_LOOKUPS_PER_POLL), CONCURRENCY, (machine) =>
      this.#lookUp(machine, timeZone, signal).catch(() => undefined),
    );

    for (const machine of unsettled) {
      const failure = this.#attemptOf(machine)?.failure;
      // A rack that is mended later was still the cause, and one that dies later was not.
      if (failure && this.#justFailed.delete(machine.system_id))
        failure.rackFault = rackFaultOf(machine);
    }

    const each = <T>(some: Machine[], pick: (machine: Machine) => T | null | undefined) =>
      Object.fromEntries(
        some.flatMap((machine) => {
          const value = pick(machine);
          return value ? [[machine.system_id, value] as const] : [];
        }),
      );
    const moving = unsettled.filter(isMoving);
    const failed = unsettled.filter((machine) => statusOf(machine).phase === 'failed');
    return {
      statusSince: each(unsettled, ({ system_id: id }) => this.#byId.get(id)?.since),
      steps: each(moving, ({ system_id: id }) => this.#byId.get(id)?.step),
      justMoved: moving
        .map(({ system_id: id }) => id)
        .filter((id) => monotonic() - (this.#byId.get(id)?.movedAt ?? -Infinity) < STANDS_STILL),
      errors: each(moving, (machine) => this.#attemptOf(machine)?.failure.firstError),
      failures: each(failed, (machine) => this.#attemptOf(machine)?.failure),
    };
  }

  #attemptOf(machine: Machine): Attempt | undefined {
    const attempt = this.#attempts.get(machine.system_id);
    return attempt?.status === statusOf(machine).name ? attempt : undefined;
  }

  async #lookUp(
    machine: Machine,
    timeZone: string | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const { system_id: id } = machine;
    const { name: status } = statusOf(machine);
    const events = await queryEvents(
      this.api,
      [
        ['id', id],
        ['limit', '300'],
      ],
      signal,
    );
    const index = events.findIndex((event) => newStatusIn(event) !== undefined);
    const entered = index < 0 ? events.length : index;
    const change = events[entered];
    // The status has changed since we read it, or its event has been lost.
    const isOther = change !== undefined && newStatusIn(change) !== status;

    const step = isOther
      ? undefined
      : events.slice(0, entered).find(({ level }) => level === 'INFO');
    const last = isOther ? undefined : (isMoving(machine) && step) || change;
    const since =
      last && timeZone && !this.#byId.has(id) ? eventTime(last.created, timeZone) : undefined;
    this.#byId.set(id, {
      status,
      since: since ? iso(since) : undefined,
      step: step && messageOf(step),
    });

    // The page may begin within the attempt, or a failure may have had no operation before it.
    const attempt = events.reduceRight<Attempt | undefined>(
      (known, event) => advance(known ?? { status, failure: {} }, event),
      undefined,
    );
    this.#attempts.set(id, attempt && !isOther ? attempt : { status, failure: {} });
    this.#lookedUpTo.set(id, events[0]?.id ?? 0);
  }
}
