// The parts that recur in the text of Nomad's commands, in the terms of its API.
import { groupBy, parseDuration, sumBy } from '@stallwatch/core';
import { rowsOf, type Table } from '../../text/columns.ts';
import { ALLOCATIONS, DEPLOYED, EVENTS } from './layouts.ts';

export type Fields = Record<string, unknown>;

/** Stands for a job whose name was not pasted. */
export const NO_JOB = 'JOB';

/** A time such as `47m ago`, in nanoseconds. A date is of no use, since we do not know when the text was printed. */
export function timeOf(text: string | undefined, at: number): number | undefined {
  const [, months = 0, rest = ''] = /^(?:(\d+)mo)?(\S*) ago$/.exec(text ?? '') ?? [];
  const age = rest || months ? parseDuration(`${Number(months) * 30}d${rest}`) : undefined;
  return age === undefined ? undefined : (at - age) * 1e6;
}

/** The reasons under `Placement Failure` or `Failed Placements`, by task group. */
export function failuresIn(lines: string[]): Fields | undefined {
  const groups = new Map<string, Record<string, number | Record<string, number> | string[]>>();
  let current: ReturnType<typeof groups.get>;
  for (const line of lines) {
    const [, group, unplaced = 1] =
      /Task Group "(.+?)"(?: \(failed to place (\d+) alloc\w*\))?:$/.exec(line.slice(0, 500)) ?? [];
    if (group)
      groups.set(group, (current = { NodesEvaluated: 0, CoalescedFailures: Number(unplaced) - 1 }));
    const [, kind, reason = ''] =
      /^\s*[*-] (Dimension|Constraint|Class|Resources|Quota) (.*)/.exec(line.slice(0, 500)) ?? [];
    if (!current || !kind) continue;
    const name = reason.slice(reason.indexOf('"') + 1, reason.lastIndexOf('"'));
    const [, nodes = 0] = /(\d+) nodes?[^"]*$/.exec(reason) ?? [];
    const key = {
      Dimension: 'DimensionExhausted',
      Constraint: 'ConstraintFiltered',
      Class: reason.includes('exhausted') ? '' : 'ClassFiltered',
    }[kind];
    if (key) current[key] = { ...(current[key] as object), [name]: Number(nodes) };
    if (kind === 'Quota') current.QuotaExhausted = [name];
    if (kind === 'Resources' || key?.endsWith('Filtered'))
      current.NodesEvaluated = Number(current.NodesEvaluated) + Number(nodes);
  }
  return groups.size > 0 ? Object.fromEntries(groups) : undefined;
}

export function groupsIn(tables: Table[], description = ''): Fields {
  return Object.fromEntries(
    rowsOf(tables, DEPLOYED).map(
      ({ group = '', desired, placed, healthy, canaries = 0, promoted }) => [
        group,
        {
          ...{
            DesiredTotal: Number(desired),
            PlacedAllocs: Number(placed),
            HealthyAllocs: Number(healthy),
          },
          ...{
            DesiredCanaries: Number(canaries),
            Promoted: promoted === 'true',
            AutoPromote: description.includes('automatic promotion'),
          },
        },
      ],
    ),
  );
}

/** A table does not say which allocation took another's place, so each failed one is paired with a newer one of its group. */
export function allocationsIn(tables: Table[], job: Fields, at: number): Fields[] {
  const rows = rowsOf(tables, ALLOCATIONS).map((row, index) => ({
    ...row,
    index,
    time: timeOf(row.created, at),
  }));
  const oldestFirst = rows.toSorted((a, b) => (a.time ?? 0) - (b.time ?? 0) || b.index - a.index);
  const successors = new Map<string | undefined, string | undefined>();
  for (const group of groupBy(
    oldestFirst,
    (row) => `${row.job ?? ''} ${row.group ?? ''}`,
  ).values()) {
    const failed: typeof group = [];
    for (const row of group) {
      if (failed[0] && (row.time === undefined || row.time > (failed[0].time ?? 0)))
        successors.set(failed.shift()?.id, row.id);
      if (row.status === 'failed') failed.push(row);
    }
  }
  return oldestFirst.map(
    ({ id = '', node, job: named, group = '', version, desired, status, time }, order) => ({
      ...{
        ...job,
        ID: id,
        JobID: named ?? job.JobID,
        NodeID: node,
        TaskGroup: group,
        Name: `${String(named ?? job.JobID)}.${group} (${id.slice(0, 8)})`,
      },
      ...{
        JobVersion: version && Number(version),
        DesiredStatus: desired,
        ClientStatus: status,
        NextAllocation: successors.get(id),
      },
      ...{ CreateIndex: order, CreateTime: time },
    }),
  );
}

/** The tasks of `alloc status`. Their events are moved in time, so that the last is at `modified`. */
export function tasksIn(lines: string[], tables: Table[], first: number, modified: number): Fields {
  const starts = lines.flatMap((line, index) => {
    const [, name, state] =
      /^\s*Task "(.+?)"(?: \(.*?\))? is "(\w+)"/.exec(line.slice(0, 500)) ?? [];
    return name ? { name, state, index } : [];
  });
  const dateOf = (time = ''): number => Date.parse(time.replace(/ [A-Z+-]\w+$/, '')) * 1e6 || 0;
  const last = rowsOf(tables, EVENTS).reduce(
    (latest, { time }) => Math.max(latest, dateOf(time)),
    0,
  );
  return Object.fromEntries(
    starts.map(({ name, state, index }, n) => {
      const end = starts[n + 1]?.index ?? lines.length;
      const events = rowsOf(
        tables.filter(({ at }) => at - first > index && at - first < end),
        EVENTS,
      ).reverse();
      const Events = events.map(({ time, type, description = '' }) => ({
        ...{ Type: type, DisplayMessage: description, Time: modified - (last - dateOf(time)) },
        ExitCode: Number(/Exit Code: (-?\d+)/.exec(description)?.[1] ?? 0),
      }));
      const Restarts = sumBy(lines.slice(index, end), (line) =>
        Number(/^\s*Total Restarts\s*= (\d+)/.exec(line)?.[1] ?? 0),
      );
      return [
        name,
        {
          State: state,
          Failed: state === 'dead' && events.some(({ type }) => type === 'Not Restarting'),
          Restarts,
          Events,
        },
      ];
    }),
  );
}
