import { same, type Event, type Site } from '@stallwatch/core';
import type { Log } from '@stallwatch/log';
import { runTasks, TaskSlot, Wakeup } from '@stallwatch/runtime';
import { Ingest, type Options } from './ingest.ts';
import { LoggedAgents } from './loggedAgents.ts';

export type HeartbeatSettings = Pick<Options, 'silentAfter' | 'maxAgents'>;

export interface IngestAccess {
  log: Pick<Log, 'append' | 'listen' | 'progress'>;
  /** The state of every site, if this process holds it. Otherwise agents are learned of from the log. */
  folded?: ReadonlyMap<string, Site>;
}

/** An `Ingest` for each site. One whose site stays goes on through a reload, with all that it holds. */
export class Ingests {
  readonly #ingests = new Map<string, Ingest>();
  readonly #changed = new Wakeup();
  readonly #learning = new TaskSlot((stop) => this.#learn(stop));
  #logged = new Map<string, LoggedAgents>();

  constructor(private readonly shared: IngestAccess & Pick<Options, 'context' | 'logger'>) {}

  get sites(): string[] {
    return [...this.#ingests.keys()];
  }

  /** Where a heartbeat goes that names no site. */
  get defaultSite(): string {
    const [only = 'default'] = this.#ingests.size === 1 ? this.#ingests.keys() : [];
    return only;
  }

  get(site: string): Ingest | undefined {
    return this.#ingests.get(site);
  }

  configure(sites: string[], { silentAfter, maxAgents }: HeartbeatSettings): void {
    const { log, folded, context, logger } = this.shared;
    if (!same(sites, this.sites)) void this.#learning.replace((stop) => this.#learn(stop));
    for (const site of this.sites) if (!sites.includes(site)) this.#ingests.delete(site);
    for (const site of sites) {
      const options = {
        ...{ context, logger, site, silentAfter, maxAgents },
        known: () => folded?.get(site)?.liveAgents ?? this.#logged.get(site),
        progress: () => log.progress('alerter', site),
      };
      const ingest = this.#ingests.get(site) ?? new Ingest(options);
      ingest.options = options;
      this.#ingests.set(site, ingest);
    }
    this.#changed.wake();
  }

  run(signal: AbortSignal): Promise<void> {
    return runTasks([(stop) => this.#runEach(stop), (stop) => this.#learning.run(stop)], signal);
  }

  async #learn(signal: AbortSignal): Promise<void> {
    const { sites } = this;
    const { log, folded } = this.shared;
    const logged = new Map(folded ? [] : sites.map((site) => [site, new LoggedAgents()]));
    this.#logged = logged;
    const onLapse = (): void => logged.forEach((agents) => agents.clear());
    const onEvent = (event: Event): void => {
      logged.get(event.site)?.learn(event);
      if (event.type === 'heartbeats-wanted' && event.rolls) this.get(event.site)?.resendRoll();
    };
    await log.listen(
      { sites, types: ['heartbeats', 'heartbeats-wanted'], onLapse },
      onEvent,
      signal,
    );
  }

  async #runEach(signal: AbortSignal): Promise<void> {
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
