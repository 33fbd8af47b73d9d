import { z } from 'zod';
import { matchSchema } from './matchSchema.ts';

export const scheduleSchema = z.object({ cron: z.string(), timeZone: z.string() });
export type Schedule = z.infer<typeof scheduleSchema>;

/** A recurring silence. Each time that its schedule names begins a window of `for` milliseconds. */
export const maintenanceSchema = scheduleSchema.extend({
  match: matchSchema,
  for: z.int().min(1),
  comment: z.string().optional(),
});
export type Maintenance = z.infer<typeof maintenanceSchema>;
