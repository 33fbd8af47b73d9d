import type { Timeline } from '@stallwatch/review';
import type { WitnessStatus } from '../components/witnesses.tsx';
import type { TimeRange } from './scale.ts';

type Lane = Timeline['lanes'][number];

export interface Interval {
  from: string;
  to: string | null;
}

export const endOf = ({ to }: Interval): number => (to ? Date.parse(to) : Infinity);

export const contains = (interval: Interval, time: number): boolean =>
  Date.parse(interval.from) <= time && time < endOf(interval);

export const overlaps = (range: TimeRange) => (interval: Interval) =>
  Date.parse(interval.from) <= range.to && endOf(interval) > range.from;

/** Puts each item in the first row of its kind that is free by the time it begins. */
export function packRows<T extends Interval>(items: T[], kindOf: (item: T) => string): T[][] {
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

/** One row for each witness. Successive records, such as Juju machines on one host, share a row. */
export function witnessRows(lanes: Lane[], range: TimeRange): Lane[][] {
  const lifetimes = lanes.flatMap((lane) => {
    const spans = lane.spans.filter(overlaps(range));
    const [first, last] = [spans[0], spans.at(-1)];
    return first && last ? [{ ...lane, spans, from: first.from, to: last.to }] : [];
  });
  return packRows(lifetimes, ({ source, kind }) => `${source} ${kind}`);
}

/** Each witness's status at `time`. A source whose records were all removed shows once, as gone. */
export function statusesAt({ lanes }: Timeline, time: number): WitnessStatus[] {
  const started = lanes.filter(({ spans }) => spans.some(({ from }) => Date.parse(from) <= time));
  const all = started.map((lane): WitnessStatus => {
    const span = lane.spans.find((one) => contains(one, time));
    return span
      ? { ...lane, ...span }
      : { ...lane, phase: 'gone', health: 'unknown', status: '', message: '', since: null };
  });
  const representativeOf = ({ source }: WitnessStatus): WitnessStatus | undefined =>
    all.find((one) => one.source === source && one.phase !== 'gone') ??
    all.find((one) => one.source === source);
  return all.filter((one) => one.phase !== 'gone' || representativeOf(one) === one);
}
