import { MINUTE } from '@stallwatch/core';
import { monotonic } from '@stallwatch/runtime';
import { lookUp } from '../wire.ts';
import type { MaasEvent } from './events.ts';
import type { Machine } from './schema.ts';

/** A BMC that has not done it by then never will. */
const FOLLOWED_FOR = 5 * MINUTE;

const WANTED: Record<string, string> = {
  'User powering up node': 'on',
  'User powering down node': 'off',
};

/** MAAS logs that a user asked for a change of power, and nothing when the BMC has made it. */
export class PowerRequests {
  readonly #byId = new Map<string, { wanted: string; until: number }>();

  /** Call with the feed's new events, oldest first. */
  follow(events: MaasEvent[]): void {
    for (const { node, type } of events) {
      const wanted = lookUp(WANTED, type);
      if (node && wanted) this.#byId.set(node, { wanted, until: monotonic() + FOLLOWED_FOR });
    }
  }

  /** The system ids of the machines that have yet to get there. Forgets the rest. */
  pending(machineOf: (id: string) => Machine | undefined): string[] {
    for (const [id, { wanted, until }] of this.#byId)
      if (monotonic() > until || (machineOf(id)?.power_state ?? wanted) === wanted)
        this.#byId.delete(id);
    return [...this.#byId.keys()];
  }
}
