import type { Schedule } from './maintenance.ts';

// The page uses this, and must not take zod with it.
export const describeSchedule = ({ cron, timeZone }: Schedule): string => `${cron} (${timeZone})`;
