// Makes one poll of all that was pasted of Juju.
import { groupBy, listOf } from '@stallwatch/core';
import { isObject } from '@stallwatch/sources/wire';
import { lackIn, merged, type Notes, type Piece } from '../../piece.ts';
import { fields, type Fields } from './cliStatus.ts';
import type { Listed } from './models.ts';
import type { Entry } from './saved.ts';

const NAMELESS = 'MODEL';

/** Each model is its richest and latest whole status, with the parts that are richer, or as rich and later, laid over that. */
export function complete(pieces: Piece[]): { models: object[]; notes: Notes } {
  const all = pieces.flatMap(({ lists, isText = false, extent }) =>
    ((lists.models ?? []) as Entry[]).map((entry) => ({
      ...entry,
      isText,
      isWhole: entry.isWhole && extent !== 'some',
    })),
  );
  const named = all.filter(({ summary }) => summary.name !== undefined);
  let last = named[0]?.summary;
  const models = groupBy(all, ({ summary }) => {
    // A part with no name is of the model before it.
    last = summary.name === undefined ? last : summary;
    const {
      name,
      controller = named.find((one) => one.summary.name === name && one.summary.controller)?.summary
        .controller,
    } = last ?? {};
    return `${controller ?? ''}:${name ?? ''}`;
  });
  const doubts: string[] = [];
  const shown = [...models.values()].map((entries): Model => {
    const ranked = entries.toSorted((a, b) => Number(b.isText) - Number(a.isText));
    const used = ranked.slice(
      Math.max(
        0,
        ranked.findLastIndex(({ isWhole }) => isWhole),
      ),
    );
    const summary =
      entries.findLast((one) => used.includes(one) && one.summary.name !== undefined)?.summary ??
      entries.find((one) => one.summary.name)?.summary;
    const what = `the status of ${summary?.name === undefined ? 'a Juju model' : `Juju model ${summary.name}`}`;
    for (const { missing } of used)
      if (missing.length > 0) doubts.push(lackIn(what, listOf(missing, 6)));
    const [first, ...others] = used;
    const status =
      first?.isWhole && others.length === 0 ? first.status : overlay(used.map((one) => one.status));
    return {
      summary: { ...(summary ?? first?.summary), name: summary?.name ?? NAMELESS },
      status,
      excerpt: !first?.isWhole || first.isText,
      faults: used.flatMap(({ faults = [] }) => faults),
    };
  });
  const listed = merged(pieces, 'listed', (one) => JSON.stringify([one.controller, one.name]));
  return { models: withListed(shown, listed as Listed[]), notes: { doubts } };
}

type Model = Pick<Entry, 'summary' | 'status' | 'faults'> & { excerpt: boolean };

/** A status table does not give its model's own status, which the list of models does. */
function withListed(shown: Model[], listed: Listed[]): Model[] {
  const byName = groupBy(shown, ({ summary }) => summary.name);
  const others = listed.flatMap((one): Model | [] => {
    const same = byName
      .get(one.name)
      ?.find(
        ({ summary }) =>
          !summary.controller || (one.controller ?? summary.controller) === summary.controller,
      );
    if (!same) return { summary: { ...one }, status: overlay([]), excerpt: true };
    same.summary.status ??= one.status;
    return [];
  });
  return [...shown, ...others];
}

function overlay(statuses: Fields[]): Fields {
  const machines = Object.fromEntries(
    statuses.flatMap((one) => Object.entries(fields(one.machines))),
  );
  const hasMachine = (id: unknown): boolean =>
    typeof id === 'string' && (id in machines || (id.split('/', 1)[0] ?? '') in machines);
  const versions = groupBy(
    statuses.flatMap((one) => Object.entries(fields(one.applications))),
    ([name]) => name,
  );
  const applications = [...versions].map(([name, some]) => {
    const all = some.map(([, one]) => fields(one));
    const units = all.flatMap((one) => Object.entries(fields(one.units)));
    const latest = all.findLast(({ status }) => status) ?? all.at(-1);
    // A unit whose machine is not shown must answer for itself.
    const placed = units.map(
      ([key, unit]) =>
        [
          key,
          isObject(unit) && !hasMachine(unit.machine) ? { ...unit, machine: undefined } : unit,
        ] as const,
    );
    return [name, { ...latest, units: Object.fromEntries(placed) }] as const;
  });
  // Only a whole status has the relations and the offers, and it comes first.
  return { ...statuses[0], model: {}, machines, applications: Object.fromEntries(applications) };
}
