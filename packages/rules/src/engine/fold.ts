import {
  project,
  type Site,
  type Alert,
  type AlertChange,
  type Event,
  type SavedState,
  type Vendors,
  restoreSite,
} from '@stallwatch/core';
import { Engine } from './engine.ts';

/** The projection and the rules together, in memory: what `check`, `replay` and `backtest` run. */
export class Fold {
  readonly site: Site;
  readonly engine: Engine;
  readonly #alerts = new Map<string, Alert>();

  constructor(site: string, vendors: Vendors, saved: SavedState = {}) {
    this.site = restoreSite(site, vendors, saved);
    this.engine = new Engine(this.site, saved);
    for (const alert of this.engine.openAlerts()) this.#alerts.set(alert.id, alert);
  }

  apply(event: Event): AlertChange[] {
    const step = project(this.site, event);
    const changes = step ? this.engine.react(step) : [];
    for (const { alert } of changes) this.#alerts.set(alert.id, alert);
    return changes;
  }

  /** Each alert that was open at the start or has opened since, in its latest state. */
  get alerts(): Alert[] {
    return [...this.#alerts.values()];
  }

  save(): SavedState {
    return { ...this.site.save(), ...this.engine.save() };
  }
}
