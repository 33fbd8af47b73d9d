import { groupBy, healthSchema, PHASES, unique, type Phase, type Witness } from '@stallwatch/core';
import type { HistoryRow } from '@stallwatch/store';
import { eachPaced } from '@stallwatch/runtime/pace';
import { z } from 'zod';

export const intervalSchema = z.object({
  from: z.iso.datetime(),
  to: z.iso.datetime().nullable().describe('Null while it goes on'),
});
export type Interval = z.infer<typeof intervalSchema>;

const stateSchema = intervalSchema.extend({
  phase: z.enum(PHASES),
  health: healthSchema,
  status: z.string(),
  message: z.string(),
});

export const spanSchema = stateSchema.extend({
  since: z.iso.datetime().describe('When this status began, which can be before it was first seen'),
  host: z.string().describe('The node, machine or hypervisor that it ran on'),
});
export type Span = z.infer<typeof spanSchema>;

export const outageSchema = stateSchema.extend({ source: z.string() });
export type Outage = z.infer<typeof outageSchema>;

/** The rows where a record's phase, status, message or `also` changed, without those that only restate it. */
export function stateChanges(
  history: HistoryRow[],
  also?: (row: HistoryRow) => unknown,
): HistoryRow[] {
  const last = new Map<string, string>();
  return history.filter((row) => {
    const { id, phase, status, message, change } = row;
    const state = JSON.stringify(
      change === 'removed' ? null : [phase, status, message, also?.(row)],
    );
    return last.get(id) !== state && last.set(id, state);
  });
}

export function spansOf(points: HistoryRow[]): Span[] {
  return points.flatMap(({ at, phase, health, status, message, since, host, change }, index) =>
    change === 'removed'
      ? []
      : {
          from: at,
          to: points[index + 1]?.at ?? null,
          phase,
          health,
          status,
          message,
          since,
          host,
        },
  );
}

export const contains = ({ from, to }: Interval, time: string): boolean =>
  from <= time && (to === null || time < to);

/** The pieces of an interval, cut at those of `times` that are within it. */
export function cutAt<T extends Interval>(interval: T, times: (string | null)[]): T[] {
  const cuts = times.filter((time) => time !== null).filter((time) => contains(interval, time));
  const starts = unique([interval.from, ...cuts]).sort();
  return starts.map((from, index) => ({ ...interval, from, to: starts[index + 1] ?? interval.to }));
}

type Statement = [Witness, Phase[]];

/** Pairs of statements about one machine that cannot both be true. The Grafana dashboards use them too. */
export const CONTRADICTIONS: [Statement, Statement][] = [
  [
    ['orchestrator', ['provisioning', 'running', 'lost']],
    ['provider', ['failed', 'spare', 'offline', 'stopped', 'removing', 'gone']],
  ],
  [
    ['orchestrator', ['failed']],
    ['provider', ['allocated', 'provisioning', 'running']],
  ],
  [
    ['orchestrator', ['lost']],
    ['agent', ['running']],
  ],
  [
    ['orchestrator', ['running']],
    ['agent', ['lost']],
  ],
];

const disagree = (rows: HistoryRow[]): boolean =>
  CONTRADICTIONS.some((pair) =>
    pair.every(([witness, phases]) =>
      rows.some((row) => row.witness === witness && phases.includes(row.phase)),
    ),
  );

/** When the witnesses of a machine contradicted each other. */
export async function disagreements(history: HistoryRow[]): Promise<Interval[]> {
  const intervals: Interval[] = [];
  const present = new Map<string, HistoryRow>();
  await eachPaced(
    groupBy(history, (row) => row.at),
    ([at, rows]) => {
      for (const row of rows) {
        if (row.change === 'removed') present.delete(row.id);
        else present.set(row.id, row);
      }
      const bySubject = groupBy(present.values(), ({ subject }) => subject);
      const isContradicted = [...bySubject.values()].some(disagree);
      const last = intervals.at(-1);
      const open = last?.to === null ? last : undefined;
      if (isContradicted && !open) intervals.push({ from: at, to: null });
      if (!isContradicted && open) open.to = at;
    },
  );
  return intervals;
}

export const overlaps = ({ from, to }: Interval, period: { from: string; to: string }): boolean =>
  from <= period.to && (to === null || to >= period.from);
