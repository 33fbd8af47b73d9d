import {
  DAY,
  hostnameOf,
  keyOfBeat,
  same,
  type Event,
  type KnownAgents,
  type LastBeat,
} from '@stallwatch/core';
import { monotonic } from '@stallwatch/runtime';

/**
 * What each agent of a site last said, for a gateway that has no fold to ask. It learns only from
 * the log, so it also knows what an agent has told another gateway.
 */
export class LoggedAgents implements KnownAgents {
  readonly #agents = new Map<string, { agent: LastBeat; isHeard: boolean }>();
  #sweptAt = monotonic();

  get size(): number {
    return this.#agents.size;
  }

  get(key: string): { agent: LastBeat } | undefined {
    const known = this.#agents.get(key);
    if (known) known.isHeard = true;
    return known;
  }

  learn(event: Event): void {
    if (event.type === 'heartbeats-wanted')
      for (const key of event.agents) this.#agents.delete(key);
    if (event.type !== 'heartbeats') return;
    let checks: LastBeat['checks'];
    for (const beat of event.beats) {
      // Most machines have the same checks, and can share one object.
      if (!same(checks, beat.checks)) checks = beat.checks;
      const agent = { hostname: hostnameOf(beat), bootId: beat.bootId, checks };
      this.#agents.set(keyOfBeat(beat), { agent, isHeard: true });
    }
    if (monotonic() - this.#sweptAt >= DAY) this.#sweep();
  }

  clear(): void {
    this.#agents.clear();
  }

  #sweep(): void {
    this.#sweptAt = monotonic();
    for (const [key, known] of this.#agents) {
      if (!known.isHeard) this.#agents.delete(key);
      known.isHeard = false;
    }
  }
}
