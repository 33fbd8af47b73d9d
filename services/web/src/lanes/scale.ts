// The time axis. It is linear, except that long gaps between changes are collapsed, so that
// a ten-minute incident stays readable in a month of history.
import { DAY, HOUR, MINUTE, SECOND } from '@stallwatch/core';
import { offsetAt } from '../time.ts';

export interface TimeRange {
  from: number;
  to: number;
}

/** A part of the axis, and where it lies across the chart, from 0 to 1. */
export interface Segment extends TimeRange {
  left: number;
  width: number;
  collapsed: boolean;
}

const MIN_COLLAPSED_MS = 6 * HOUR;
const MAX_COLLAPSED_GAPS = 3;
const COLLAPSED_WIDTH = 0.08;
/** The time that stays at full scale on each side of a collapsed gap. */
const MARGIN = 10 * MINUTE;

const length = ({ from, to }: TimeRange): number => to - from;

const between = (times: number[]): TimeRange[] =>
  times.slice(1).map((to, index) => ({ from: times[index] ?? to, to }));

export function scaleOf(range: TimeRange, changes: number[]): Segment[] {
  const inside = changes.filter((time) => time > range.from && time < range.to);
  const gaps = between([range.from, ...inside, range.to]).sort((a, b) => length(b) - length(a));
  // A break in the axis is worth it only for a gap four times as long as all shorter ones together.
  let rest = length(range);
  const collapsible = gaps.slice(0, MAX_COLLAPSED_GAPS).map((gap) => {
    rest -= length(gap);
    return rest > 0 && length(gap) >= Math.max(MIN_COLLAPSED_MS, 4 * rest);
  });
  const edges = gaps
    .slice(0, collapsible.lastIndexOf(true) + 1)
    .flatMap(({ from, to }) => [from + MARGIN, to - MARGIN])
    .sort((a, b) => a - b);

  const parts = between([range.from, ...edges, range.to]);
  const expandedMs = parts.reduce((sum, part, index) => sum + (index % 2 ? 0 : length(part)), 0);
  const room = 1 - (edges.length / 2) * COLLAPSED_WIDTH;
  let right = 0;
  return parts.map((part, index) => {
    const collapsed = index % 2 === 1;
    const width = collapsed ? COLLAPSED_WIDTH : (room * length(part)) / expandedMs;
    right += width;
    return { ...part, collapsed, width, left: right - width };
  });
}

export function positionOf(scale: Segment[], time: number): number {
  const segment = scale.findLast(({ from }) => from <= time);
  if (!segment) return 0;
  return segment.left + segment.width * Math.min(1, (time - segment.from) / length(segment));
}

export function timeAt(scale: Segment[], position: number): number {
  const segment = scale.findLast(({ left }) => left <= position);
  if (!segment) return scale[0]?.from ?? 0;
  return segment.from + length(segment) * Math.min(1, (position - segment.left) / segment.width);
}

const STEPS = [
  ...[1, 2, 5, 10, 15, 30].map((n) => n * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 14, 30, 90].map((n) => n * DAY),
];

/** Ticks at round local times. One too near the end of a segment for its label is left out. */
export function ticksOf(scale: Segment[], maxTicks: number): number[] {
  return scale.flatMap((segment) => {
    if (segment.collapsed) return [];
    const minStep = length(segment) / (segment.width * maxTicks);
    const step = STEPS.find((one) => one >= minStep) ?? 365 * DAY;
    const offset = offsetAt(segment.from);
    const ticks = [];
    let tick = Math.ceil((segment.from + offset) / step) * step - offset;
    // Past a change of daylight time, a long step would no longer land on a round time.
    for (; tick < segment.to - 0.8 * minStep; tick += step)
      ticks.push(step > HOUR ? tick + offset - offsetAt(tick) : tick);
    return ticks;
  });
}

const CHANGES_IN_VIEW = 40;

/** The part of a long history to show first: the page of changes that includes `anchor`. */
export function rangeAround(whole: TimeRange, changes: number[], anchor: number): TimeRange {
  const later = changes.filter((time) => time > anchor).length;
  const end = changes.length - later + (later % CHANGES_IN_VIEW);
  if (end === 0) return { from: whole.from, to: changes[CHANGES_IN_VIEW] ?? whole.to };
  return { from: changes[end - CHANGES_IN_VIEW] ?? whole.from, to: changes[end] ?? whole.to };
}
