import { HOUR, isRestatedBy, recordsAbout, type Alert, type Event } from '@stallwatch/core';
import { z } from 'zod';

export const alertedSchema = z.object({
  records: z.array(z.string()),
  endedAt: z.number().optional(),
});
type Entry = z.infer<typeof alertedSchema>;

/** Which records a site's open alerts are about, by the log's events. Its times are site times. */
export class Alerted {
  readonly #byAlert: Map<string, Entry>;

  constructor(saved: [string, Entry][] = []) {
    this.#byAlert = new Map(saved);
  }

  save(): [string, Entry][] {
    return [...this.#byAlert];
  }

  apply(event: Event, now: number): void {
    const alerts = this.#byAlert;
    if (event.type === 'alert') this.#note(event.alert, now);
    if (event.type === 'restated') {
      for (const id of alerts.keys()) if (isRestatedBy(event, id)) alerts.delete(id);
      for (const { alert } of event.alerts) this.#note(alert, now);
    }
    // Ended alerts stay for an hour, so that a late duplicate from the site's previous alerter reopens none.
    if (event.type === 'tick')
      for (const [id, { endedAt = now }] of alerts) if (now - endedAt > HOUR) alerts.delete(id);
  }

  records(): Set<string> {
    return new Set([...this.#byAlert.values()].flatMap(({ records }) => records));
  }

  #note(alert: Alert, now: number): void {
    if (this.#byAlert.get(alert.id)?.endedAt !== undefined) return;
    this.#byAlert.set(
      alert.id,
      alert.resolvedAt ? { records: [], endedAt: now } : { records: recordsAbout(alert) },
    );
  }
}
