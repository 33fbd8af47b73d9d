import type { Maintenance } from '../model/maintenance.ts';
import { endedAt, type Silence } from '../model/silence.ts';
import { same } from '../util/collections.ts';
import type { Site } from './site.ts';
import { windowFrom, type Window } from './time/schedule.ts';

/**
 * The silences to set so that each `maintenance` entry has its open window and its next one, and no other has any.
 * A window is an ordinary silence, so delivery, the lists and the history need know nothing of schedules.
 */
export function planMaintenance(site: Site, hasClockStepped: boolean): Silence[] {
  const now = Math.floor(site.wallTime());
  const { maintenance = [] } = site.policy;
  const held = [...site.silences.values()].filter(
    ({ maintenance, startsAt, endsAt }) => maintenance && endsAt > Math.max(startsAt, now),
  );
  // What was planned while the clock was a year ahead is not the next window.
  const kept = held.filter(
    (one) =>
      maintenance.some((entry) => same(entry, one.maintenance)) &&
      !(hasClockStepped && one.startsAt > now),
  );
  const planned = new Map<string, Silence>();
  for (const one of held) if (!kept.includes(one)) planned.set(one.id, endedAt(one, now));

  for (const entry of maintenance) {
    const own = kept.filter((one) => same(entry, one.maintenance));
    if (own.some(({ startsAt }) => startsAt > now)) continue;
    let window = windowFrom(entry, Math.max(now, ...own.map(({ endsAt }) => endsAt)));
    while (window) {
      const silence = silenceFor(site, entry, window);
      planned.set(silence.id, silence);
      window = window.startsAt > now ? undefined : windowFrom(entry, window.endsAt);
    }
  }
  return [...planned.values()];
}

function silenceFor(site: Site, entry: Maintenance, window: Window): Silence {
  const { match, comment = '' } = entry;
  // Every site gives a window the same id. One that a reload cut short and another brought back needs a second,
  // or the history would lose its first part.
  const usual = idOf(entry, window.endsAt);
  const { startsAt = 0, endsAt = 0 } = site.silences.get(usual) ?? {};
  const wasCutShort = startsAt < endsAt && endsAt <= window.startsAt;
  const id = wasCutShort ? idOf(entry, window.endsAt, window.startsAt) : usual;
  return { id, match, alerts: [], ...window, author: 'maintenance', comment, maintenance: entry };
}

/** An FNV-1a hash, since the page takes this package too, and a browser has no `node:crypto`. */
function idOf(entry: Maintenance, ...times: number[]): string {
  const bytes = new TextEncoder().encode(JSON.stringify([times, entry]));
  const hash = bytes.reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193), 0x811c9dc5);
  return (hash >>> 0).toString(16).padStart(8, '0');
}
