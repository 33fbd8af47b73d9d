import type { Resource } from './resource.ts';

/** What a heartbeat's sender goes by. */
const agentKey = (agent: Pick<Resource, 'instanceId' | 'hostname'>): string =>
  agent.instanceId || (agent.hostname ?? '');

export interface Presence {
  agent: Resource;
  heardAt: number;
}

/** The agents that are not silent, by key. A beat that tells nothing new touches only this. */
export class Roll {
  readonly #present = new Map<string, Presence>();
  /** Nobody was last heard before this, so there is seldom a need to look through them all. */
  #earliest = 0;

  get size(): number {
    return this.#present.size;
  }

  get(key: string): Presence | undefined {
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
    for (const presence of this.#present.values()) presence.heardAt = now;
  }

  /** Those that have not been heard after `time`. */
  unheardAfter(time: number, now: number): Presence[] {
    if (time < this.#earliest) return [];
    const unheard = [];
    this.#earliest = now;
    for (const presence of this.#present.values()) {
      if (presence.heardAt <= time) unheard.push(presence);
      this.#earliest = Math.min(this.#earliest, presence.heardAt);
    }
    return unheard;
  }

  save(): [key: string, heardAt: number][] {
    return Array.from(this.#present, ([key, { heardAt }]) => [key, heardAt]);
  }

  /** Call once the records are back. */
  restore(saved: unknown[] = []): void {
    for (const [key, heardAt] of saved as [string, number][]) {
      const presence = this.#present.get(key);
      if (presence) presence.heardAt = heardAt;
    }
  }
}
