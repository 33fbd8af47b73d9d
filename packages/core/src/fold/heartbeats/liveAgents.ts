import type { Machine } from '../../model/resource.ts';

/** An agent is known by its instance id, or else by its host name. */
const agentKey = (agent: Pick<Machine, 'instanceId' | 'hostname'>): string =>
  agent.instanceId || (agent.hostname ?? '');

export interface LiveAgent {
  agent: Machine;
  /** The last time that the log gives. While the agent is on a gateway's roll, it has been heard since. */
  heardAt: number;
  /** The gateway through which it was last heard, by that gateway's writer id. */
  via: string | undefined;
}

type SavedAgent = [key: string, heardAt: number, via: string];

/** The agents that are not silent, by key. */
export class LiveAgents {
  readonly #present = new Map<string, LiveAgent>();
  /** No agent that is on no roll was last heard before this, which spares most batches a scan of them all. */
  #earliest = 0;

  get size(): number {
    return this.#present.size;
  }

  get(key: string): LiveAgent | undefined {
    return this.#present.get(key);
  }

  /** Call whenever an agent's record changes. An agent that was not live counts as heard `now`. */
  note(agent: Machine, now: number): void {
    const key = agentKey(agent);
    const { heardAt = now, via } = this.#present.get(key) ?? {};
    if (agent.phase !== 'running') this.#present.delete(key);
    else this.#present.set(key, { agent, heardAt, via });
  }

  drop(agent: Machine): void {
    this.#present.delete(agentKey(agent));
  }

  hear(key: string, at: number): void {
    const live = this.#present.get(key);
    if (!live) return;
    live.heardAt = Math.max(live.heardAt, at);
    this.#earliest = Math.min(this.#earliest, live.heardAt);
  }

  hearAll(now: number): void {
    for (const live of this.#present.values()) live.heardAt = now;
  }

  unheardAfter(time: number, now: number, rolls: { has(key: string): boolean }): LiveAgent[] {
    if (time < this.#earliest) return [];
    const unheard = [];
    this.#earliest = now;
    for (const [key, live] of this.#present) {
      if (rolls.has(key)) continue;
      if (live.heardAt <= time) unheard.push(live);
      this.#earliest = Math.min(this.#earliest, live.heardAt);
    }
    return unheard;
  }

  save(): SavedAgent[] {
    return Array.from(this.#present, ([key, { heardAt, via }]) => [key, heardAt, via ?? '']);
  }

  /** Call after the site's records have been restored, since only agents that have one are updated. */
  restore(saved: SavedAgent[]): void {
    const writers = new Map<string, string>();
    for (const [key, heardAt, via] of saved) {
      // Agents share one string for each gateway. Otherwise a million agents would hold a million copies.
      if (!writers.has(via)) writers.set(via, via);
      const live = this.#present.get(key);
      if (live) Object.assign(live, { heardAt, via: writers.get(via) });
    }
  }
}
