import type { Timeline } from '@stallwatch/review';
import type { Testimony } from '../parts/witnesses.tsx';
import type { Frame } from './scale.ts';

type Lane = Timeline['lanes'][number];

export interface Interval {
  from: string;
  to: string | null;
}

export const endOf = ({ to }: Interval): number => (to ? Date.parse(to) : Infinity);

export const holds = (interval: Interval, time: number): boolean =>
  Date.parse(interval.from) <= time && time < endOf(interval);

export const isIn = (frame: Frame) => (interval: Interval) =>
  Date.parse(interval.from) <= frame.to && endOf(interval) > frame.from;

/** Puts each item in the first row of its kind that is free by the time it begins. */
export function pack<T extends Interval>(items: T[], kindOf: (item: T) => string): T[][] {
  const rows: { kind: string; end: number; items: T[] }[] = [];
  for (const item of items.toSorted((a, b) => Date.parse(a.from) - Date.parse(b.from))) {
    const kind = kindOf(item);
    const row = rows.find((one) => one.kind === kind && one.end <= Date.parse(item.from));
    if (row) Object.assign(row, { end: endOf(item) }).items.push(item);
    else rows.push({ kind, end: endOf(item), items: [item] });
  }
  const kinds = items.map(kindOf);
  return rows.sort((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind)).map((row) => row.items);
}

/** One row for each witness. Records that follow one another, as Juju machines on a host do, share it. */
export function witnessRows(lanes: Lane[], frame: Frame): Lane[][] {
  const lives = lanes.flatMap((lane) => {
    const spans = lane.spans.filter(isIn(frame));
    const [first, last] = [spans[0], spans.at(-1)];
    return first && last ? [{ ...lane, spans, from: first.from, to: last.to }] : [];
  });
  return pack(lives, ({ source, kind }) => `${source} ${kind}`);
}

/** What each witness said at `time`. One that has dropped its record says so. */
export function testimonyAt({ lanes, outages }: Timeline, time: number): Testimony[] {
  const begun = lanes.filter(({ spans }) => spans.some(({ from }) => Date.parse(from) <= time));
  const all = begun.map((lane): Testimony => {
    const index = lane.spans.findIndex((one) => holds(one, time));
    const span = lane.spans[index];
    if (!span) return { ...lane, phase: 'gone', status: '', message: '', since: null };
    // A new message does not make it a new status.
    const before = lane.spans.findLastIndex((one, at) => at < index && one.status !== span.status);
    const unread = outages.some((outage) => outage.source === lane.source && holds(outage, time));
    return {
      ...{ ...lane, ...span, since: (lane.spans[before + 1] ?? span).from },
      caveat: unread
        ? `${lane.source} could not be fully read, so this may be out of date.`
        : undefined,
    };
  });
  const speaksFor = ({ source }: Testimony): Testimony | undefined =>
    all.find((one) => one.source === source && one.phase !== 'gone') ??
    all.find((one) => one.source === source);
  return all.filter((one) => one.phase !== 'gone' || speaksFor(one) === one);
}
