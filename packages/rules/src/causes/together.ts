import { MINUTE } from '@stallwatch/core';
import type { Span } from '../rule.ts';

export const WINDOW = 5 * MINUTE;

interface Timed {
  since: number;
}

/**
 * The largest group that was lost within one `WINDOW`, if its size `isEnough`, extended by losses that closely
 * preceded or followed it. Others are left out, since a few long-dead machines say nothing of today's outage.
 */
export function lostTogether<T extends Timed>(
  lost: T[],
  isEnough: (size: number) => boolean,
): T[] | undefined {
  const byTime = lost.toSorted((a, b) => a.since - b.since);
  let best = { from: 0, to: 0 };
  let from = 0;
  for (const [index, { since }] of byTime.entries()) {
    while (since - (byTime[from]?.since ?? since) > WINDOW) from++;
    if (index + 1 - from >= best.to - best.from) best = { from, to: index + 1 };
  }
  if (best.to === 0 || !isEnough(best.to - best.from)) return undefined;

  const followsClosely = (index: number): boolean =>
    (byTime[index]?.since ?? Infinity) - (byTime[index - 1]?.since ?? -Infinity) <= WINDOW;
  while (followsClosely(best.from)) best.from--;
  while (followsClosely(best.to)) best.to++;
  return byTime.slice(best.from, best.to);
}

/** Tests whether `size` lost agents outnumber the `up` others. Two of three may be chance, so it takes five in all. */
export const outnumbers =
  (up: number) =>
  (size: number): boolean =>
    size > up && size + up >= 5;

/** The time within which a loss belongs with these. */
export const spanOf = (together: Timed[]): Span => ({
  from: (together[0]?.since ?? 0) - WINDOW,
  to: (together.at(-1)?.since ?? 0) + WINDOW,
});

export const isIn = (span: Span | undefined, { since }: Timed): boolean =>
  span !== undefined && span.from <= since && since <= span.to;
