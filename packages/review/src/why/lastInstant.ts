import { SECOND } from '@stallwatch/core';
import type { Engine } from '@stallwatch/rules';
import type { Database } from '@stallwatch/store';
import { resume, type Refold } from './refold.ts';

const KEPT_FOR = 10 * SECOND;

/**
 * The sites as they were at the instant that was last asked about. A screen asks up to three questions about one
 * instant, and each would otherwise load the whole site again. Its callers must take turns.
 */
export class LastInstant {
  readonly #sites = new Map<string, Refold>();
  #at: number | undefined;
  readonly #expiry = setTimeout(() => this.#sites.clear(), KEPT_FOR).unref();

  async engineAt(
    db: Database,
    { site, at }: { site: string; at: number },
  ): Promise<Engine | undefined> {
    if (at !== this.#at) this.#sites.clear();
    this.#at = at;
    const kept = this.#sites.get(site);
    this.#sites.delete(site);
    // Events from before a recent instant may have reached the archive since.
    const state = await resume(db, kept, { site, at });
    if (state) this.#sites.set(site, state);
    this.#expiry.refresh();
    return state?.fold.engine;
  }
}
