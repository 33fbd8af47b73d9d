import { appliesTo, SilenceIndex, type Alert, type Silence, type Site } from '@stallwatch/core';

/** Finds which of a site's silences cover an alert. Its times are site times. */
export class Silences {
  /** A cache: every plan asks about every open alert, and the answer seldom changes. */
  #covering = new WeakMap<Alert, Silence[]>();
  #index: SilenceIndex | undefined;

  constructor(private readonly site: Site) {}

  /** Call when the site's silences have changed. */
  refresh(): void {
    this.#covering = new WeakMap();
    this.#index = undefined;
  }

  /** When the last active silence that covers `alert` ends, if there is one. */
  until(alert: Alert, now: number): number | undefined {
    const ends = this.inForce(alert, now).map(({ endsAt }) => endsAt);
    return ends.length > 0 ? Math.max(...ends) - this.site.clock.wall.offset : undefined;
  }

  inForce(alert: Alert, now: number): Silence[] {
    const wall = now + this.site.clock.wall.offset;
    return this.#coveringOf(alert).filter(
      ({ startsAt, endsAt }) => startsAt <= wall && wall < endsAt,
    );
  }

  /** Whether any silence covers it, also one that is over. */
  anyCovers(alert: Alert): boolean {
    return this.#coveringOf(alert).length > 0;
  }

  #coveringOf(alert: Alert): Silence[] {
    if (this.site.silences.size === 0) return [];
    this.#index ??= new SilenceIndex(this.site.silences.values());
    const covering = this.#covering.get(alert) ?? this.#index.covering(alert);
    this.#covering.set(alert, covering);
    // The fold drops silences that ended long ago without calling `refresh`, so the cache may still have them.
    return covering.filter(({ id }) => this.site.silences.has(id));
  }

  /** The silences that cover a superseded alert but not its successor, with the successor added. */
  widenedFor(successions: { old: Alert; successor: Alert }[], now: number): Silence[] {
    if (successions.length === 0) return [];
    return [...this.site.silences.values()].flatMap((silence) => {
      const wall = now + this.site.clock.wall.offset;
      // Next Sunday's window has held nothing back, and so has nothing to pass on.
      if (silence.endsAt <= wall || (silence.maintenance && silence.startsAt > wall)) return [];
      const [named, warnings] = [new Set(silence.alerts), new Set(silence.whileWarning)];
      const unnamed = { ...silence, alerts: [] };
      const isCovered = (alert: Alert): boolean =>
        (named.has(alert.id) && !(alert.severity === 'critical' && warnings.has(alert.id))) ||
        appliesTo(unnamed, alert);
      for (const { old, successor } of successions) {
        if (!isCovered(old) || isCovered(successor)) continue;
        named.add(successor.id);
        if (old.severity === 'warning') warnings.add(successor.id);
      }
      const widened = { ...silence, alerts: [...named], whileWarning: [...warnings] };
      return named.size > silence.alerts.length ? [widened] : [];
    });
  }
}
