import { z } from 'zod';
import { instantSchema } from '../util/time.ts';
import { incidentMarkSchema, isWithin, type Alert } from './alert.ts';
import { matches, matchSchema } from './match.ts';

export const silenceSchema = z.object({
  id: z.string(),
  match: matchSchema.optional(),
  /** Alerts that it covers whether or not they match. */
  alerts: z.array(z.string()),
  /** Those of them that were silenced as warnings, and that it stops covering if they become critical. */
  whileWarning: z.array(z.string()).optional(),
  incident: incidentMarkSchema.optional(),
  startsAt: instantSchema,
  endsAt: instantSchema,
  author: z.string(),
  comment: z.string(),
  /** Who ended it early, if they said. */
  endedBy: z.string().optional(),
});
export type Silence = z.infer<typeof silenceSchema>;

export const covers = (silence: Silence, alert: Alert): boolean =>
  (silence.alerts.includes(alert.id) &&
    !(alert.severity === 'critical' && silence.whileWarning?.includes(alert.id))) ||
  isWithin(alert, silence.incident) ||
  (silence.match !== undefined && matches(silence.match, alert));

export const silences = (silence: Silence, alert: Alert, at: number): boolean =>
  silence.startsAt <= at && at < silence.endsAt && covers(silence, alert);
