import { listOf } from '@stallwatch/core';
import { isObject } from '@stallwatch/sources/wire';
import { merged, NO_ID, type Piece } from '../../piece.ts';

export type Row = Record<string, unknown>;

/** The API's name for a column. Older clients print `Instance UUID` where newer ones print `instance_uuid`. */
export const fieldOf = (label: string): string =>
  label.toLowerCase().replaceAll(' ', '_').replace('provisioning_state', 'provision_state');

/** Reads Ironic's own replies, and `node list`, `node show` and `conductor list` with `-f json` or `-f yaml`. */
export function recognise(document: unknown, isWhole: boolean): Piece | undefined {
  const list = isObject(document) ? (document.nodes ?? document.conductors) : document;
  const listed = list ?? [document];
  if (!Array.isArray(listed)) return undefined;
  const rows = listed.map((row: unknown) =>
    isObject(row)
      ? Object.fromEntries(Object.entries(row).map(([label, value]) => [fieldOf(label), value]))
      : {},
  );
  const piece = pieceOf(rows, list ? 'Ironic' : 'one of Ironic’s');
  if (piece && !isWhole) piece.doubts?.push('Some lines of Ironic’s output are missing.');
  if (piece && isObject(document) && document.next)
    piece.doubts?.push('Ironic’s reply is one page of a longer list.');
  return piece;
}

export const nestedIn = (document: unknown): number =>
  isObject(document) && Array.isArray(document.nodes) ? document.nodes.length : 0;

/** `what` is followed by `nodes` or `conductors`. */
export function pieceOf(rows: Row[], what: string): Piece | undefined {
  const have = (...fields: string[]): boolean =>
    rows.some((row) => fields.every((field) => field in row));
  if (have('hostname', 'conductor_group', 'alive')) return conductorsIn(rows, what);
  if (
    !have('provision_state') &&
    !have('power_state', 'maintenance') &&
    !have('uuid', 'last_error')
  )
    return undefined;
  const nodes = rows.map((row): Row => ({ ...row, uuid: row.uuid ?? `${NO_ID}${nameOf(row)}` }));
  return {
    what: `${what} ${'driver' in (rows[0] ?? {}) ? 'nodes in full' : 'nodes'}`,
    lists: { nodes },
    names: nodes.map(({ uuid }) => String(uuid)),
    doubts: doubtsOf(nodes),
  };
}

const nameOf = ({ name, uuid }: Row): string =>
  [name, uuid].find((one) => typeof one === 'string') ?? 'NODE';

/** The trouble that a short list cannot tell from health. */
function doubtsOf(nodes: Row[]): string[] {
  const doubt = (isUnclear: (node: Row) => boolean, text: string): string[] => {
    const names = nodes.filter(isUnclear).map(nameOf);
    return names.length > 0
      ? [`${text}: ${listOf(names)}. Check \`openstack baremetal node list --long\` too.`]
      : [];
  };
  return [
    ...doubt(
      ({ maintenance }) => typeof maintenance !== 'boolean',
      'It does not show whether these are in maintenance',
    ),
    ...doubt(
      (node) => node.maintenance === true && !('fault' in node || 'maintenance_reason' in node),
      'It does not show whether a person put these in maintenance, or Ironic after a fault',
    ),
    ...doubt(
      (node) => node.provision_state === 'enroll' && !('last_error' in node),
      'It does not show whether these are new, or fell back to enroll because their BMC did not answer',
    ),
  ];
}

function conductorsIn(conductors: Row[], what: string): Piece {
  const isLoneAndSilent = conductors.length === 1 && conductors[0]?.alive === false;
  return {
    what: `${what} conductors`,
    lists: { conductors },
    names: conductors.map(({ hostname }) => String(hostname)),
    doubts: isLoneAndSilent
      ? [
          `Ironic's only conductor is not alive. On SQLite a healthy one reads so too, and its nodes still name it as their conductor in \`openstack baremetal node list --long\`.`,
        ]
      : [],
  };
}

/** A short list takes nothing away from what `node show` told, unless it has the node in another state. */
export function complete(pieces: Piece[]): object {
  const nodesIn = (some: Piece[]): Row[] =>
    merged(some, 'nodes', ({ uuid }) => uuid).filter(isObject);
  const last = new Map(nodesIn(pieces).map((node) => [node.uuid, node]));
  const isCurrent = (node: unknown): boolean =>
    isObject(node) &&
    ['provision_state', 'maintenance'].every(
      (field) => node[field] === undefined || node[field] === last.get(node.uuid)?.[field],
    );
  const current = pieces.map((piece) => ({
    ...piece,
    lists: { nodes: piece.lists.nodes?.filter(isCurrent) ?? [] },
  }));
  return {
    nodes: nodesIn(current),
    conductors: merged(pieces, 'conductors', ({ hostname }) => hostname),
  };
}
