import { iso } from '@stallwatch/core';
import { mapLimited } from '@stallwatch/runtime';
import { z } from 'zod';
import { flag, text } from '../wire.ts';
import type { MaasApi } from './api.ts';
import { eventTime, messageOf, newStatusIn, queryEvents, type MaasEvent } from './events.ts';
import type { Data, Machine } from './schema.ts';
import { statusOf } from './statuses.ts';

const MAX_LOOKUPS_PER_POLL = 200;
const CONCURRENCY = 2;

const SCRIPT_SETS: Record<string, string> = {
  'Failed commissioning': 'current-commissioning',
  'Failed testing': 'current-testing',
};
const scriptSetSchema = z.object({
  results: z.array(z.object({ name: z.string(), status_name: text, suppressed: flag })),
});

/** What its events say of a machine's present status. */
interface StatusHistory {
  status: string;
  /** Known only for a status that began before we were watching. */
  since?: string;
  step?: string;
  failure?: NonNullable<Data['failures']>[string];
}

export const isMoving = (machine: Machine): boolean =>
  ['provisioning', 'operating', 'removing'].includes(statusOf(machine).phase);

const isSettled = (machine: Machine): boolean =>
  ['running', 'spare', 'offline'].includes(statusOf(machine).phase);

/** What the machine list cannot tell: when a status began, its last real step, and why it failed. */
export class StatusHistories {
  readonly #byId = new Map<string, StatusHistory>();

  constructor(private readonly api: MaasApi) {}

  /** Call with the feed's new events, oldest first. */
  follow(events: MaasEvent[]): void {
    for (const event of events) {
      const [id, status] = [event.node ?? '', newStatusIn(event)];
      const history = this.#byId.get(id);
      if (status !== undefined) this.#byId.set(id, { status });
      else if (history && event.level === 'INFO') history.step = messageOf(event);
    }
  }

  /** Call when the feed has lost events. */
  forget(): void {
    this.#byId.clear();
  }

  /** Asks for the events of each machine that the feed has not explained. A failed request is repeated at the next poll. */
  async describe(
    machines: Machine[],
    timeZone: string | undefined,
    signal: AbortSignal,
  ): Promise<Pick<Data, 'statusSince' | 'steps' | 'failures'>> {
    const unsettled = machines.filter((machine) => !isSettled(machine));
    const current = new Map(unsettled.map((one) => [one.system_id, statusOf(one).name]));
    for (const [id, { status }] of this.#byId)
      if (current.get(id) !== status) this.#byId.delete(id);

    const unexplained = unsettled.filter((machine) => {
      const history = this.#byId.get(machine.system_id);
      return !history || (statusOf(machine).phase === 'failed' && !history.failure);
    });
    await mapLimited(unexplained.slice(0, MAX_LOOKUPS_PER_POLL), CONCURRENCY, (machine) =>
      this.#lookUp(machine, timeZone, signal).catch(() => undefined),
    );

    const each = <T>(
      pick: (history: StatusHistory, id: string) => T | undefined,
    ): Record<string, T> =>
      Object.fromEntries(
        [...this.#byId].flatMap(([id, history]) => {
          const value = pick(history, id);
          return value === undefined ? [] : [[id, value]];
        }),
      );
    const moving = new Set(unsettled.filter(isMoving).map(({ system_id: id }) => id));
    return {
      statusSince: each(({ since }) => since),
      steps: each(({ step }, id) => (moving.has(id) ? step : undefined)),
      failures: each(({ failure }) => failure),
    };
  }

  async #lookUp(
    machine: Machine,
    timeZone: string | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const { system_id: id } = machine;
    const { name: status, phase } = statusOf(machine);
    const events = await queryEvents(
      this.api,
      [
        ['id', id],
        ['limit', '300'],
      ],
      signal,
    );
    const changes = events.flatMap((event, index) =>
      newStatusIn(event) === undefined ? [] : index,
    );
    const [entered = events.length, began = events.length] = changes;
    const change = events[entered];
    // The status has changed since we read it, or its event has been lost.
    const isOther = change !== undefined && newStatusIn(change) !== status;

    const step = isOther
      ? undefined
      : events.slice(0, entered).find(({ level }) => level === 'INFO');
    const last = isOther ? undefined : (isMoving(machine) && step) || change;
    const since =
      last && timeZone && !this.#byId.has(id) ? eventTime(last.created, timeZone) : undefined;
    const history: StatusHistory = {
      status,
      since: since ? iso(since) : undefined,
      step: step && messageOf(step),
    };
    if (phase === 'failed') {
      const first = isOther
        ? undefined
        : events.slice(entered, began).findLast(({ level }) => level === 'ERROR');
      const scripts = await this.#failedScripts(id, status, signal);
      history.failure = { firstError: first && (first.description || first.type), scripts };
    }
    this.#byId.set(id, history);
  }

  async #failedScripts(
    id: string,
    status: string,
    signal: AbortSignal,
  ): Promise<string[] | undefined> {
    const set = SCRIPT_SETS[status];
    if (!set) return undefined;
    const path = `nodes/${encodeURIComponent(id)}/results/${set}/`;
    const reply = await this.api.get(path, signal).catch(() => undefined);
    return scriptSetSchema
      .safeParse(reply)
      .data?.results.filter(
        (one) => /^(Failed|Timed out)/.test(one.status_name ?? '') && !one.suppressed,
      )
      .map(({ name }) => name);
  }
}
