// The boxed tables of `openstack server` and `nova`, `list` and `show`, and of the lists of services.
import { readBoxes, rowsIn, type Box } from '../../text/boxes.ts';
import { fromBox, NO_ID, type Piece } from '../../piece.ts';
import { fromClient, fromShow } from './saved.ts';
import { servicesIn } from './services.ts';

/** Volumes, images and stacks have lists like it, whose statuses are in lower case or have an underscore of their own. */
const STATUS =
  /^(?:ACTIVE|BUILD|ERROR|SHUTOFF|PAUSED|SUSPENDED|RESCUE|SHELVED\w*|\w*REBOOT|PASSWORD|REBUILD|MIGRATING|\w*RESIZE|\w*DELETED|UNKNOWN)$/;
const UUID = /^[\da-f]{8}-[\da-f-]{27}$/;

const given = (cell = ''): string | undefined => (/^(None|-|null|)$/.test(cell) ? undefined : cell);

export const readText = (lines: string[]): Piece[] =>
  readBoxes(lines).flatMap((box) => listIn(box) ?? serverIn(box) ?? serviceListIn(box) ?? []);

/** The rows under the heading. `key` is a column that a narrow terminal does not wrap. */
const labelled = (box: Box, labels: string[], key: number) =>
  rowsIn(box, key)
    .filter((cells) => cells[key] !== labels[key])
    .map((cells) =>
      Object.fromEntries(labels.map((label, column) => [label, given(cells[column])])),
    );

function serviceListIn(box: Box): Piece | undefined {
  const key = box.lines[0]?.findIndex((label) => /^(state|alive)$/i.test(label)) ?? -1;
  if (key < 0) return undefined;
  const [labels = []] = rowsIn(box, key);
  // A name has no spaces but those that joining its lines put in.
  const rows = labelled(box, labels, key).map((row) => ({
    ...row,
    ...(row.Host && { Host: row.Host.replaceAll(' ', '') }),
  }));
  const piece = servicesIn(rows, 'a table of OpenStack services');
  return piece && fromBox(piece, box, true);
}

/** Whether the table of one thing's fields has its first line. */
export const beginsWithFields = ({ lines }: Box): boolean =>
  /^(Field|Property)$/.test(lines[0]?.[0] ?? '');

function listIn(box: Box): Piece | undefined {
  const [first = []] = box.lines;
  const isHeadless = UUID.test(first[0] ?? '') && STATUS.test(first[2] ?? '') && first.length > 3;
  const labels = isHeadless ? ['ID', 'Name', 'Status'] : first;
  const isOfServers = labels.some((label) =>
    /^(Networks|Task State|Power State|Flavor|Image)/.test(label),
  );
  const key = labels.indexOf('Status');
  if (key < 0 || !labels.includes('Name') || (labels.length > 4 && !isOfServers)) return undefined;
  const rows = labelled(box, labels, key);
  if (!isOfServers && !rows.some(({ Status = '' }) => STATUS.test(Status))) return undefined;
  const servers = rows.map((row) => fromClient({ ...row, ID: row.ID?.replaceAll(' ', '') }));
  const names = rows.map((row) => row.ID ?? row.Name ?? '');
  return fromBox(
    { what: 'a table of OpenStack servers', lists: { servers }, names },
    box,
    !isHeadless,
  );
}

function serverIn(box: Box): Piece | undefined {
  if (box.lines[0]?.length !== 2) return undefined;
  const fields = Object.fromEntries(rowsIn(box, 0).map(([key = '', value]) => [key, given(value)]));
  const { id, name, fault, metadata, properties = metadata, 'OS-EXT-STS:vm_state': state } = fields;
  if (!['OS-EXT-STS:vm_state', 'hostId', 'fault'].some((key) => key in fields)) return undefined;
  // An Ironic node has a `fault` too.
  if (['provision_state', 'maintenance', 'last_error', 'driver'].some((key) => key in fields))
    return undefined;
  // An excerpt may have lost the status.
  const status =
    fields.status ??
    (fault || state === 'error' ? 'ERROR' : state?.replace('building', 'build').toUpperCase());
  const server = fromShow({
    ...Object.fromEntries(Object.entries(fields).filter(([key]) => key !== 'metadata')),
    ...{
      id: id?.replaceAll(' ', '') ?? `${NO_ID}${name ?? ''}`,
      name: name ?? id ?? 'SERVER',
      status,
      properties,
    },
    fault: fault && {
      message: valueIn(fault, 'message') ?? fault,
      created: valueIn(fault, 'created'),
    },
  });
  const what = 'the table of an OpenStack server';
  const names = [id ?? name ?? ''];
  return fromBox({ what, lists: { servers: [server] }, names }, box, beginsWithFields(box));
}

/** A string in a Python or JSON map, which may be cut short. */
export const valueIn = (map: string, key: string): string | undefined =>
  new RegExp(`["']${key}["']: u?(["'])((?:\\\\.|(?!\\1)[^\\\\])*)`)
    .exec(map.slice(0, 20_000))?.[2]
    ?.replace(/\\n/g, ' ')
    .replace(/\\(.)/g, '$1');
