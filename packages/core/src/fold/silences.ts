import type { Event } from '../model/events.ts';
import type { Silence } from '../model/silence.ts';
import { DAY, storable } from '../util/time.ts';
import type { Timed } from './time/clock.ts';
import { planMaintenance } from './maintenance.ts';
import type { Site } from './site.ts';
import type { ClockStep } from './time/wallClock.ts';

/** A clock that is set days ahead ends every silence. They are kept this long, to resume when it is put right. */
const KEPT_AFTER_END = 7 * DAY;

const shifted = (silence: Silence, by: number): Silence => ({
  ...silence,
  startsAt: storable(silence.startsAt + by),
  endsAt: storable(silence.endsAt + by),
});

function moved(silence: Silence, { by, measured, undoes }: ClockStep): Silence[] {
  // A window is at a time of day, so it stays where it is.
  if (silence.maintenance) return [];
  // One that was made while the clock was wrong moves by the whole correction. Any other moves only
  // by the part of the step that cannot have been downtime.
  const { from = Infinity, to = 0 } = undoes?.began === undefined ? {} : undoes.dated;
  const shift = silence.startsAt >= from && silence.startsAt <= to ? by : measured;
  return shift === 0 ? [] : [shifted(silence, shift)];
}

/**
 * Updates a site's silences, and gives those that the event sets or moves. They are in wall time, so they are
 * shifted if their author's clock is off or the site's steps: a silence of two hours must last two hours.
 * Call it once the event's policy is in force.
 */
export function applySilences(site: Site, event: Event, { skew, clockStep }: Timed): Silence[] {
  const { silences } = site;
  const changed = clockStep ? [...silences.values()].flatMap((one) => moved(one, clockStep)) : [];
  if (event.type === 'silenced') changed.push(shifted(event.silence, -skew));
  for (const silence of changed) silences.set(silence.id, silence);
  if (clockStep ?? (event.type === 'tick' || event.type === 'configured'))
    for (const window of planMaintenance(site, clockStep !== undefined)) {
      silences.set(window.id, window);
      changed.push(window);
    }
  if (event.type === 'tick') {
    const horizon = site.wallTime(site.now - KEPT_AFTER_END);
    for (const [id, { endsAt }] of silences) if (endsAt < horizon) silences.delete(id);
  }
  return changed;
}
