import { DAY, isWithin, isWorse, type Alert, type EventOf, type Severity } from '@stallwatch/core';
import type { IncidentAck } from './outboxState.ts';
import type { Ack } from './receiver.ts';

type TimedAck = Ack & { at: number; severity?: Severity };

/** Who is on which alert, and on which incident. Its times are site times. */
export class Acks {
  readonly #byAlert: Map<string, TimedAck>;
  readonly #byIncident: Map<string, IncidentAck>;

  constructor(saved: ReturnType<Acks['save']>) {
    this.#byAlert = new Map(saved.acks);
    this.#byIncident = new Map(saved.incidentAcks);
  }

  save(): { acks: [string, TimedAck][]; incidentAcks: [string, IncidentAck][] } {
    return { acks: [...this.#byAlert], incidentAcks: [...this.#byIncident] };
  }

  add(
    { alert, incident, severity = incident?.severity, author, comment }: EventOf<'acknowledged'>,
    at: number,
  ): void {
    this.#byAlert.set(alert, { author, comment, at, severity });
    if (incident) this.#byIncident.set(incident.id, { author, comment, at, incident });
  }

  remove(incident: string, alerts: string[]): void {
    this.#byIncident.delete(incident);
    for (const id of alerts) this.#byAlert.delete(id);
  }

  /** The later of the alert's own ack and its incident's, as after a handover. */
  of(alert: Alert): TimedAck | undefined {
    const [own, shared] = [this.#byAlert.get(alert.id), this.#byIncident.get(alert.incident)];
    const holdsOwn = own && !isWorse(alert.severity, own.severity);
    if (!shared || !isWithin(alert, shared.incident)) return holdsOwn ? own : undefined;
    return holdsOwn && own.at > shared.at ? own : shared;
  }

  /** An ack can be logged ahead of its alert, so one for an unknown id is kept for a day. */
  prune(now: number, alerts: Alert[]): void {
    const ids = new Set(alerts.flatMap(({ id, incident }) => [id, incident]));
    for (const acks of [this.#byAlert, this.#byIncident])
      for (const [id, { at }] of acks) if (now - at > DAY && !ids.has(id)) acks.delete(id);
  }
}
