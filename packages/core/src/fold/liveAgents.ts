import type { Resource } from '../model/resource.ts';

/** An agent is known by its instance id, or else by its host name. */
const agentKey = (agent: Pick<Resource, 'instanceId' | 'hostname'>): string =>
  agent.instanceId || (agent.hostname ?? '');

export interface LiveAgent {
  agent: Resource;
  heardAt: number;
}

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
  note(agent: Resource, now: number): void {
    const key = agentKey(agent);
    if (agent.phase !== 'running') this.#present.delete(key);
    else this.#present.set(key, { agent, heardAt: this.#present.get(key)?.heardAt ?? now });
  }

  drop(agent: Resource): void {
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

  save(): [key: string, heardAt: number][] {
    return Array.from(this.#present, ([key, { heardAt }]) => [key, heardAt]);
  }

  /** Call once the records are back. */
  restore(saved: [key: string, heardAt: number][]): void {
    for (const [key, heardAt] of saved) {
      const live = this.#present.get(key);
      if (live) live.heardAt = heardAt;
    }
  }
}
