import { groupBy, shortName, type Observation } from '@stallwatch/core';
import { isObject } from '@stallwatch/sources/wire';
import { STATUSES } from '@stallwatch/sources/maas/statuses';
import { layout, oneOf, readTables, rowsOf } from '../../text/columns.ts';
import { fromTables, isListOf, merged, NO_ID, type Piece, type SavedOutput } from '../../piece.ts';

const NAMES = STATUSES.map(({ name }) => name);
const numberOf = (name = ''): number =>
  NAMES.findIndex((one) => one.toLowerCase() === name.toLowerCase().replace(/\s+/g, ' '));

const STATUS = new RegExp(
  NAMES.toSorted((a, b) => b.length - a.length)
    .join('|')
    .replaceAll(' ', '\\s+'),
);

/** Whatever columns somebody has picked with `jq`. A plain `column -t` also parts the words of a status. */
const MACHINES = layout({
  heading: /\b(?:hostname|fqdn|sys(?:tem)?[_ -]?id)\b(?=[\w\s-]*\bstatus(?:_name)?\b)/i,
  row: new RegExp(`^(?:\\S+\\s+){1,3}(?:${STATUS.source})`),
  columns: {
    hostname: { label: /hostname|fqdn/, cell: /\w[\w.-]*/ },
    id: { label: /sys(?:tem)?[_ -]?id/, cell: /[\w-]+/ },
    power: { label: /power(?:_state)?/, cell: oneOf('on off error unknown') },
    status: {
      label: /status(?:_name)?/,
      cell: STATUS,
      required: true,
    },
    owner: {},
    tags: {},
    pool: {},
    zone: {},
    message: { label: /(?:status_)?message/, cell: /\S.*/ },
  },
});

function readText(lines: string[]): Piece[] {
  return readTables(lines, [MACHINES]).flatMap((table) => {
    const given = (cell: string | undefined): string | undefined =>
      cell === '-' || cell === 'null' ? undefined : cell;
    const machines = rowsOf([table], MACHINES).map(
      ({ hostname, id, power, status, owner, zone, message }) => ({
        system_id: id ?? `${NO_ID}${hostname ?? ''}`,
        hostname: hostname ?? id,
        status: numberOf(status),
        status_message: given(message),
        power_state: power,
        owner: given(owner),
        zone: given(zone) && { name: zone },
      }),
    );
    // Other tools have tables with these headings too.
    if (machines.length === 0 && !table.skipped.some((line) => STATUS.test(line))) return [];
    const names = machines.map(({ hostname = '' }) => hostname);
    return fromTables({ what: 'a table of MAAS machines', lists: { machines }, names }, [table]);
  });
}

/** API 1.0's `deployment-status` maps each system id to one of four phrases. */
function deploymentStatuses(document: unknown): unknown[] | undefined {
  const entries = Object.entries(isObject(document) ? document : {});
  const isOne = ([id, status]: [string, unknown]): boolean =>
    /^(node-[\w-]+|[a-z\d]{6})$/.test(id) &&
    typeof status === 'string' &&
    /^(Deployed|Deploying|Failed deployment|Not in deployment)$/i.test(status);
  if (entries.length === 0 || !entries.every(isOne) || 'status' in (document as object))
    return undefined;
  return entries.map(([id, status]) => ({
    system_id: id,
    hostname: id,
    status: numberOf(String(status)),
    status_name: status,
  }));
}

function recognise(document: unknown): Piece | undefined {
  const list = isObject(document) ? [document] : document;
  if (isListOf(list, 'system_id', 'service_set'))
    return { what: 'MAAS rack controllers', lists: { racks: list } };
  if (isListOf(list, 'system_id', 'status'))
    return { what: 'MAAS machines', lists: { machines: list } };
  if (isListOf(list, 'name', 'architecture', 'type'))
    return { what: 'MAAS images', lists: { bootResources: list } };
  const machines = deploymentStatuses(document);
  return (
    machines && { what: 'the deployment status of MAAS nodes', lists: { machines }, isText: true }
  );
}

function complete(pieces: Piece[]): object {
  const all = merged(pieces, 'machines', ({ system_id: id }) => id);
  const hasId = (machine: unknown): machine is { hostname: string } =>
    isObject(machine) &&
    typeof machine.hostname === 'string' &&
    !String(machine.system_id).startsWith(NO_ID);
  const named = new Set(all.filter(hasId).map(({ hostname }) => shortName(hostname)));
  const machines = all.filter(
    (one) => hasId(one) || !isObject(one) || !named.has(shortName(String(one.hostname))),
  );
  const images = pieces.flatMap(({ lists }) => lists.bootResources ?? []);
  const racks = merged(pieces, 'racks', ({ system_id: id }) => id);
  return {
    machines,
    racks,
    bootResources: images.length > 0 ? images : undefined,
    notes: { amend },
  };
}

/**
 * The rules believe that Juju counts on a released machine only if both give it the same id. But Juju's
 * table has the host's name in place of its id, and MAAS's may have no id at all.
 */
function amend(observed: Observation[], others: Observation[]): Observation[] {
  const byHost = (records: Observation[]) =>
    groupBy(
      records.flatMap((one) =>
        one.role === 'machine' && one.kind === 'machine' && one.hostname ? one : [],
      ),
      ({ hostname = '' }) => shortName(hostname),
    );
  const [own, wanted] = [byHost(observed), byHost(others)];
  return observed.map((one) => {
    if (one.role !== 'machine' || !one.hostname) return one;
    const name = shortName(one.hostname);
    const [machine, rival] = wanted.get(name) ?? [];
    if (!machine?.instanceId || rival || own.get(name)?.length !== 1) return one;
    const lacksId = machine.instanceId === machine.hostname || one.ref?.startsWith(NO_ID);
    return lacksId ? { ...one, instanceId: machine.instanceId } : one;
  });
}

export const maas: SavedOutput = {
  system: 'maas',
  command: 'maas PROFILE machines read',
  mark: /"(?:system_id|status_name|substatus)":/,
  layouts: [MACHINES],
  recognise,
  readText,
  complete,
};
