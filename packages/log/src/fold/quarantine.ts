import { HOUR, messageOf, StallwatchError, type Event } from '@stallwatch/core';
import { monotonic } from '@stallwatch/runtime';

/**
 * More poison events than this in an hour point to a bug of ours. The site is then halted, because
 * going on could discard its whole log.
 */
export const MAX_SET_ASIDE = 20;

/** The fold threw on an event. Its state is half changed, and must be loaded again. */
export class PoisonEvent extends StallwatchError<'POISON_EVENT'> {
  constructor(
    readonly event: Event,
    cause: unknown,
  ) {
    const message = `the fold cannot take this ${event.type} event (${messageOf(cause)})`;
    super('POISON_EVENT', message, { cause });
  }
}

/** Runs `fold`, and wraps anything that it throws in a `PoisonEvent` for `event`. */
export function catchPoison<T>(event: Event, fold: () => T): T {
  try {
    return fold();
  } catch (error) {
    throw new PoisonEvent(event, error);
  }
}

const keyOf = ({ site, writer, seq }: Event): string => `${seq} ${writer} ${site}`;

/** The events that have made a fold throw, which it skips when it meets them again. */
export class Quarantine {
  /** The sites that are not folded any more, each with the last reason. */
  readonly halted = new Map<string, string>();
  readonly #poison = new Map<
    string,
    { site: string; source?: string; reason: string; at: number }
  >();

  add({ event, message: reason }: PoisonEvent): void {
    const { site } = event;
    const source = 'source' in event ? event.source : undefined;
    this.#poison.set(keyOf(event), { site, source, reason, at: monotonic() });
    if (this.#recent(site).length > MAX_SET_ASIDE) this.halted.set(site, reason);
  }

  reasonFor(event: Event): string | undefined {
    return this.#poison.size > 0 ? this.#poison.get(keyOf(event))?.reason : undefined;
  }

  /**
   * Whether this source's recent events were poison, so that asking for a full poll would only
   * bring another.
   */
  isPoisonSource(site: string, source: string): boolean {
    return this.#recent(site).filter((one) => one.source === source).length >= 2;
  }

  #recent(site: string): { source?: string }[] {
    const since = monotonic() - HOUR;
    return [...this.#poison.values()].filter((one) => one.site === site && one.at >= since);
  }
}

/**
 * Runs `fold`, and restarts it after each poison event. `fold` must skip the quarantined events.
 */
export async function withQuarantine<T>(fold: (quarantine: Quarantine) => Promise<T>): Promise<T> {
  for (const quarantine = new Quarantine(); ;) {
    try {
      return await fold(quarantine);
    } catch (error) {
      if (!(error instanceof PoisonEvent) || quarantine.halted.has(error.event.site)) throw error;
      quarantine.add(error);
    }
  }
}
