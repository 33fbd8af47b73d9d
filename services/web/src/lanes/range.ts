import { parseDuration, SECOND, unique } from '@stallwatch/core';
import type { Timeline } from '@stallwatch/review';
import { param } from '../router.ts';
import { rangeAround, type TimeRange } from './scale.ts';

export const changesOf = ({ entries, gaps }: Timeline): number[] =>
  unique([...entries.map(({ at }) => at), ...gaps.flatMap(({ to }) => to ?? [])].sort()).map(
    (time) => Date.parse(time),
  );

/** The range that the URL asks for, or else `fallback`, or else the changes around `now`. */
export function visibleRange(timeline: Timeline, now: number, fallback?: TimeRange): TimeRange {
  const whole = { from: Date.parse(timeline.from), to: Date.parse(timeline.to) };
  const zoomed = { from: Date.parse(param('from') ?? ''), to: Date.parse(param('to') ?? '') };
  if (zoomed.from < zoomed.to) return zoomed;
  const last = param('last') === 'all' ? Infinity : parseDuration(param('last') ?? '');
  const end = last === Infinity ? whole.to : Math.min(whole.to, now + (last ?? 0) / 4);
  const { from, to } = last
    ? { from: end - last, to: end }
    : (fallback ?? rangeAround(whole, changesOf(timeline), now));
  const start = Math.max(from, whole.from);
  return { from: start, to: Math.max(start + SECOND, Math.min(to, whole.to)) };
}
