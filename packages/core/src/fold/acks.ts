import { z } from 'zod';
import { incidentMarkSchema, isWorse, severitySchema, type Alert } from '../model/alert.ts';
import type { EventOf } from '../model/events.ts';
import { DAY } from '../util/time.ts';

export const heldAckSchema = z.object({
  author: z.string(),
  comment: z.string(),
  at: z.number(),
  /** Who had the alert or the incident before. */
  formerAuthor: z.string().optional(),
  /** The ack lapses if the alert becomes more severe than this. */
  severity: severitySchema.optional(),
  incident: incidentMarkSchema.optional(),
});
export type HeldAck = z.infer<typeof heldAckSchema>;

type Acknowledged = Pick<
  EventOf<'acknowledged'>,
  'alert' | 'incident' | 'severity' | 'author' | 'comment'
>;

/** The acks of alerts and incidents. The alerter builds this from the log, and a query from the stored acks. */
export class Acks {
  readonly #byAlert: Map<string, HeldAck>;
  readonly #byIncident: Map<string, HeldAck>;

  constructor(saved?: ReturnType<Acks['save']>) {
    this.#byAlert = new Map(saved?.acks);
    this.#byIncident = new Map(saved?.incidentAcks);
  }

  save(): Record<'acks' | 'incidentAcks', [string, HeldAck][]> {
    return { acks: [...this.#byAlert], incidentAcks: [...this.#byIncident] };
  }

  add(
    { alert, incident, severity = incident?.severity, author, comment }: Acknowledged,
    at: number,
  ): void {
    const former = later(this.#byAlert.get(alert), incident && this.#byIncident.get(incident.id));
    const formerAuthor = former?.author === author ? former.formerAuthor : former?.author;
    this.#byAlert.set(alert, { author, comment, at, formerAuthor, severity });
    if (incident)
      this.#byIncident.set(incident.id, { author, comment, at, formerAuthor, incident });
  }

  remove(incident: string, alerts: string[]): void {
    this.#byIncident.delete(incident);
    for (const id of alerts) this.#byAlert.delete(id);
  }

  /** The later of the alert's ack and its incident's, so that whoever took over last is named. */
  of({ id, incident, severity }: Alert): HeldAck | undefined {
    const [own, shared] = [this.#byAlert.get(id), this.#byIncident.get(incident)].map((ack) =>
      ack && !isWorse(severity, (ack.incident ?? ack).severity) ? ack : undefined,
    );
    return later(own, shared);
  }

  /** An ack can be logged ahead of its alert, so one for an unknown id is kept for a day. */
  prune(now: number, alerts: Alert[]): void {
    const ids = new Set(alerts.flatMap(({ id, incident }) => [id, incident]));
    for (const acks of [this.#byAlert, this.#byIncident])
      for (const [id, { at }] of acks) if (now - at > DAY && !ids.has(id)) acks.delete(id);
  }
}

const later = (own: HeldAck | undefined, shared: HeldAck | undefined): HeldAck | undefined =>
  own && (!shared || own.at > shared.at) ? own : shared;
