import type { SavedState, Site } from '@stallwatch/core';
import type { Follower, LogEntry, SiteHandler } from '@stallwatch/log';
import { ALERTER_PARTS, AlertState } from './alertState.ts';
import { SiteAlerter, type AlerterOptions, type AlerterSettings } from './siteAlerter.ts';

export class Alerter implements Follower {
  readonly name = 'alerter';
  readonly parts = ALERTER_PARTS;
  readonly #running = new Set<SiteAlerter>();

  constructor(
    private readonly options: AlerterOptions,
    private settings: AlerterSettings,
  ) {}

  async reconfigure(settings: AlerterSettings): Promise<void> {
    this.settings = settings;
    await Promise.all([...this.#running].map((one) => one.reconfigure(settings)));
  }

  attach(site: Site, saved: SavedState): SiteHandler {
    const alerter = new SiteAlerter(site, saved, this.options, this.settings);
    return {
      apply: (step) => alerter.apply(step),
      save: () => alerter.save(),
      run: async (signal) => {
        this.#running.add(alerter);
        await alerter.run(signal).finally(() => this.#running.delete(alerter));
      },
    };
  }

  setAside(entry: LogEntry): void {
    if (entry.type === 'rejected') this.options.onSetAside?.(entry);
  }

  /**
   * When, by the monotonic clock, every site of this process had last read back an event that it
   * wrote. Undefined if this process has no site.
   */
  lastRoundTripAt(): number | undefined {
    const times = [...this.#running].map(({ publisher }) => publisher.lastRoundTripAt);
    return times.length > 0 ? Math.min(...times) : undefined;
  }

  /** The sites that have been working through a backlog since `time`, by the monotonic clock. */
  behindSince(time: number): string[] {
    return [...this.#running]
      .filter(({ publisher }) => publisher.isBehindSince(time))
      .map(({ site }) => site.name);
  }
}

/**
 * Keeps the alerter's state up to date, but writes nothing to the log and sends no notification.
 */
export const passiveAlerter: Follower = {
  name: 'alerter',
  parts: ALERTER_PARTS,
  attach: (site, saved) => new AlertState(site, saved),
};
