import type { Machine } from '../../model/resource.ts';

/** An agent is known by its instance id, or else by its host name. */
const agentKey = (agent: Pick<Machine, 'instanceId' | 'hostname'>): string =>
  agent.instanceId || (agent.hostname ?? '');

export interface LiveAgent {
  agent: Machine;
  heardAt: number;
  /** The writer of the gateway through which it was last heard. */
  via: string | undefined;
}

type SavedAgent = [key: string, heardAt: number, via: string];

/** The agents that are not silent, by key. A beat that tells nothing new touches only this. */
export class LiveAgents {
  readonly #present = new Map<string, LiveAgent>();
  /** No agent's last beat is older than this, which spares most batches a scan of them all. */
  #earliest = 0;

  get size(): number {
    return this.#present.size;
  }

  get(key: string): LiveAgent | undefined {
    return this.#present.get(key);
  }

  /** Call with each version of an agent's record, and the time in case it is new here. */
  note(agent: Machine, now: number): void {
    const key = agentKey(agent);
    const { heardAt = now, via } = this.#present.get(key) ?? {};
    if (agent.phase !== 'running') this.#present.delete(key);
    else this.#present.set(key, { agent, heardAt, via });
  }

  drop(agent: Machine): void {
    this.#present.delete(agentKey(agent));
  }

  hearAll(now: number): void {
    for (const live of this.#present.values()) live.heardAt = now;
  }

  /** Those that have not been heard after `time`. */
  unheardAfter(time: number, now: number): LiveAgent[] {
    if (time < this.#earliest) return [];
    const unheard = [];
    this.#earliest = now;
    for (const live of this.#present.values()) {
      if (live.heardAt <= time) unheard.push(live);
      this.#earliest = Math.min(this.#earliest, live.heardAt);
    }
    return unheard;
  }

  save(): SavedAgent[] {
    return Array.from(this.#present, ([key, { heardAt, via }]) => [key, heardAt, via ?? '']);
  }

  /** Call once the records are back. */
  restore(saved: SavedAgent[]): void {
    const writers = new Map<string, string>();
    for (const [key, heardAt, via] of saved) {
      // Shared, or each of a million agents would have a copy.
      if (!writers.has(via)) writers.set(via, via);
      const live = this.#present.get(key);
      if (live) Object.assign(live, { heardAt, via: writers.get(via) });
    }
  }
}
