import { Wakeup } from '@stallwatch/runtime';
import { Ingest, type Options } from './ingest.ts';

export type HeartbeatSettings = Pick<Options, 'silentAfter' | 'maxAgents'>;

/** An `Ingest` for each site. One whose site stays goes on through a reload, with all that it holds. */
export class Ingests {
  readonly #ingests = new Map<string, Ingest>();
  readonly #changed = new Wakeup();

  constructor(private readonly shared: Pick<Options, 'context' | 'logger' | 'folded'>) {}

  get sites(): string[] {
    return [...this.#ingests.keys()];
  }

  get(site: string): Ingest | undefined {
    return this.#ingests.get(site);
  }

  configure(sites: string[], { silentAfter, maxAgents }: HeartbeatSettings): void {
    for (const site of this.sites) if (!sites.includes(site)) this.#ingests.delete(site);
    for (const site of sites) {
      const options = { ...this.shared, site, silentAfter, maxAgents };
      const ingest = this.#ingests.get(site) ?? new Ingest(options);
      ingest.options = options;
      this.#ingests.set(site, ingest);
    }
    this.#changed.wake();
  }

  async run(signal: AbortSignal): Promise<void> {
    const running = new Map<Ingest, { stop: AbortController; done: Promise<void> }>();
    do {
      const wanted = new Set(this.#ingests.values());
      for (const [ingest, { stop }] of running) if (!wanted.has(ingest)) stop.abort();
      for (const ingest of wanted) {
        const stop = new AbortController();
        if (!running.has(ingest)) running.set(ingest, { stop, done: ingest.run(stop.signal) });
      }
    } while (await this.#changed.wait(signal));
    for (const { stop } of running.values()) stop.abort();
    await Promise.all([...running.values()].map(({ done }) => done));
  }
}
