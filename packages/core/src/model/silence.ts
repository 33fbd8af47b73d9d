import { z } from 'zod';
import { instantSchema } from '../util/time.ts';
import { incidentMarkSchema, isWithin, type Alert } from './alert.ts';
import { maintenanceSchema } from './maintenance.ts';
import { matches } from './match.ts';
import { matchSchema } from './matchSchema.ts';

export const silenceSchema = z.object({
  id: z.string(),
  match: matchSchema.optional(),
  /** The ids of alerts that it applies to, whether or not they fit `match`. */
  alerts: z.array(z.string()),
  /** Those of `alerts` that were silenced as warnings. It stops applying to one that becomes critical. */
  whileWarning: z.array(z.string()).optional(),
  incident: incidentMarkSchema.optional(),
  startsAt: instantSchema,
  endsAt: instantSchema,
  author: z.string(),
  comment: z.string(),
  /** Who ended it early, if they said. */
  endedBy: z.string().optional(),
  /** The entry of the configuration whose window it is. Only a change of that ends it early. */
  maintenance: maintenanceSchema.optional(),
});
export type Silence = z.infer<typeof silenceSchema>;

/** Whether the alert is one that the silence is for, at any time. `holdsBack` also asks whether it is in force. */
export const appliesTo = (silence: Silence, alert: Alert): boolean =>
  (silence.alerts.includes(alert.id) &&
    !(alert.severity === 'critical' && silence.whileWarning?.includes(alert.id))) ||
  isWithin(alert, silence.incident) ||
  (silence.match !== undefined && matches(silence.match, alert));

export const holdsBack = (silence: Silence, alert: Alert, at: number): boolean =>
  silence.startsAt <= at && at < silence.endsAt && appliesTo(silence, alert);

/** The silence as it is once it has been ended. One that had yet to start is left with no length. */
export const endedAt = (silence: Silence, at: number): Silence => ({
  ...silence,
  startsAt: Math.min(silence.startsAt, at),
  endsAt: at,
});
