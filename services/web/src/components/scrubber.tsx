import { DAY, iso, MINUTE, SECOND } from '@stallwatch/core';
import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { place } from '../lanes/plotArea.tsx';
import { useQuery } from '../query.ts';
import { fullTime, shortDate, timeOfDay, useClock } from '../time.ts';

const DEBOUNCE_MS = 120;
const ROUNDING = 10 * MINUTE;
/** How far each key moves it, in hundredths of its length. */
const KEYS: Record<string, number> = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
};

export type Rewind = (to: number, replace?: boolean) => void;

/** A slider over 24 hours of history: the latest, or an earlier 24 if rewound further back. */
export function Scrubber({
  first,
  last,
  rewind,
}: {
  first: number;
  last: number;
  rewind: Rewind;
}): JSX.Element {
  const { now } = useClock();
  const daysBack = Math.max(0, Math.ceil((last - Math.max(now, first)) / DAY) - 1);
  const to = last - daysBack * DAY;
  const from = Math.max(first, to - DAY);
  // Rounded, so that the request's URL stays the same for a while and its reply can be reused.
  const period = { from: iso(from - (from % ROUNDING)), to: iso(to - (to % ROUNDING) + ROUNDING) };
  const { openings = [], gaps = [] } =
    useQuery<'outline'>('/v1/outline', period, { everyMs: 15 * SECOND }).data ?? {};

  const [dragged, setDragged] = useState<number>();
  useLayoutEffect(() => {
    if (dragged === undefined) return;
    const timer = setTimeout(() => {
      rewind(dragged >= last ? Infinity : dragged, true);
      setDragged(undefined);
    }, DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [dragged]);

  const [min, max] = [Math.ceil(from / SECOND), Math.ceil(to / SECOND)];
  const value = Math.min(max, Math.round((dragged ?? now) / SECOND));
  function onKeyDown(event: KeyboardEvent): void {
    const steps = KEYS[event.key];
    if (!steps) return;
    event.preventDefault();
    setDragged(
      Math.max(Math.ceil(first / SECOND), value + steps * Math.ceil((max - min) / 100)) * SECOND,
    );
  }

  const shareOf = (time: string | null): number =>
    Math.max(0, Math.min(1, time ? (Date.parse(time) - from) / (to - from) : 1));
  const label = (ms: number): string => `${shortDate(ms)} ${timeOfDay(ms).slice(0, 5)}`;
  return (
    <div class="scrubber">
      <span>{label(from)}</span>
      <div>
        {gaps
          .filter((gap) => gap.to !== null || last - Date.parse(gap.from) > 2 * MINUTE)
          .map((gap) => (
            <b class="gap" style={place(shareOf(gap.from), shareOf(gap.to))} />
          ))}
        {openings
          .filter(({ at }) => Date.parse(at) >= from && Date.parse(at) <= to)
          .map(({ at, critical }) => (
            <i
              key={at}
              class={critical > 0 ? 'critical' : 'warning'}
              style={{ left: `${100 * shareOf(at)}%` }}
            />
          ))}
        <input
          type="range"
          aria-label="Rewind"
          aria-valuetext={fullTime(dragged ?? now)}
          min={0}
          max={max - min}
          value={value - min}
          onKeyDown={onKeyDown}
          onInput={({ currentTarget }) => setDragged((min + currentTarget.valueAsNumber) * SECOND)}
        />
      </div>
      <span>{label(to)}</span>
    </div>
  );
}
