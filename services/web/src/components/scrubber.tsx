import { DAY, iso, MINUTE, SECOND } from '@stallwatch/core';
import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { place } from '../lanes/plotArea.tsx';
import type { TimeRange } from '../lanes/scale.ts';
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

/**
 * The day that the slider spans. It stays put for as long as the instant shown is in it. Otherwise a drag to its
 * end would turn to the next day under the pointer, and run on through the history.
 */
function useSpan(first: number, last: number): TimeRange {
  const { at, now } = useClock();
  const held = useRef<number>(undefined);
  // The latest day goes on growing while the page is rewound, so that its end still leads back to live.
  const spanFrom = (from: number): TimeRange => ({
    from,
    to: last - from < 1.5 * DAY ? last : from + DAY,
  });
  const shown = Math.min(Math.max(now, first), last);
  const before =
    at === undefined || held.current === undefined ? undefined : spanFrom(held.current);
  if (before && shown >= before.from && shown <= before.to) return before;
  const start = Math.max(first, last - Math.max(1, Math.ceil((last - shown) / DAY)) * DAY);
  return spanFrom((held.current = start));
}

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
  const { from, to } = useSpan(first, last);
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

  const [min, max] = [Math.ceil(from / SECOND), (to < last ? Math.floor : Math.ceil)(to / SECOND)];
  const value = Math.max(min, Math.min(max, Math.round((dragged ?? now) / SECOND)));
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
