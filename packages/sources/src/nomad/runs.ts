import { SECOND, type Observation } from '@stallwatch/core';
import { Cron } from 'croner';
import type { Job, Schedule } from './schema.ts';

/** When a periodic job's run was launched, which its id tells, and how soon the next was due. */
export function timesOfRun(
  { ID }: Job,
  schedule: Schedule | undefined,
): Pick<Observation<'workload'>, 'since' | 'period'> {
  const since = Number(/\/periodic-(\d{1,10})$/.exec(ID)?.[1]) * SECOND;
  if (!since) return {};
  const specs = schedule?.Specs?.length ? schedule.Specs : [schedule?.Spec ?? ''];
  const next = Math.min(
    ...specs.slice(0, 100).map((spec) => nextLaunch(spec, since, schedule?.TimeZone)),
  );
  return { since, period: next < Infinity ? next - since : undefined };
}

/** Infinity if there is none, or the expression cannot be understood. */
function nextLaunch(spec: string, after: number, timeZone: string | null | undefined): number {
  const fields = spec.trim().split(/\s+/);
  if (fields.length < 5 && !spec.startsWith('@')) return Infinity;
  // Of six fields, Nomad takes the last for the year, and croner the first for the second.
  const pattern = (fields.length === 6 ? ['0', ...fields] : fields).join(' ');
  try {
    return (
      new Cron(pattern, { timezone: timeZone || 'UTC' }).nextRun(new Date(after))?.getTime() ??
      Infinity
    );
  } catch {
    return Infinity;
  }
}
