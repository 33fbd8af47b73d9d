import { SECOND, TOLERANCE, type Attempt, type Site, type Step } from '@stallwatch/core';
import { metrics } from '@stallwatch/runtime/metrics';

const ROLES = ['machine', 'rollout', 'replica'];
const OUTCOMES: Attempt['outcome'][] = ['succeeded', 'failed', 'abandoned'];

/** Offers one site's attempts to provision as metrics. */
export class AttemptMetrics {
  readonly #startedAt = Date.now();
  /** After a crash the log is read again from the last snapshot, and the process before has counted those attempts. */
  #hasCaughtUp = false;
  readonly #sources = new Set<string>();

  constructor(private readonly site: Site) {}

  /** Call before the attempts that the step ends. */
  apply({ event }: Step): void {
    this.#hasCaughtUp ||= this.site.wallTime() >= this.#startedAt - TOLERANCE;
    if (event.type !== 'poll' || this.#sources.has(event.source)) return;
    this.#sources.add(event.source);
    // Prometheus sees no increase in a series that begins at 1, and so would miss the first failure.
    for (const role of ROLES) {
      const labels = { site: this.site.name, source: event.source, role };
      for (const outcome of OUTCOMES) metrics.attempts.inc({ ...labels, outcome }, 0);
      metrics.attemptSeconds.zero(labels);
    }
  }

  count({ records: [lead], outcome, tookMs }: Attempt): void {
    if (!lead || !this.#hasCaughtUp) return;
    const labels = { site: this.site.name, source: lead.source, role: lead.role };
    metrics.attempts.inc({ ...labels, outcome });
    if (outcome === 'succeeded' && tookMs !== undefined)
      metrics.attemptSeconds.observe(labels, tookMs / SECOND);
  }
}
