// The boxed tables of `openstack baremetal`: `node list`, `node show` and `conductor list`.
import { readBoxes, rowsIn, type Box } from '../../text/boxes.ts';
import { fromBox, unreadRows, type Piece } from '../../piece.ts';
import { beginsWithFields, valueIn } from '../openstack/tables.ts';
import { fieldOf, pieceOf, type Row } from './saved.ts';

const LIST = ['uuid', 'name', 'instance_uuid', 'power_state', 'provision_state', 'maintenance'];
const UUID = /^[\da-f]{8}-[\da-f-]{27}$/;
const FLAG = /^(True|False)$/;
const FLAGS = ['maintenance', 'alive', 'retired'];

/** Of each map, the keys that the source reads. */
const MAPS: Record<string, string[]> = {
  clean_step: ['step'],
  deploy_step: ['step'],
  service_step: ['step'],
  instance_info: ['display_name', 'nova_host_id'],
  driver_internal_info: ['agent_last_heartbeat'],
};

export const readText = (lines: string[]): Piece[] =>
  readBoxes(lines).flatMap((box) => listIn(box) ?? nodeIn(box) ?? []);

function listIn(box: Box): Piece | undefined {
  const [first = []] = box.lines;
  // `node list | grep failed` has no heading.
  const isHeadless =
    first.length === LIST.length &&
    UUID.test(first[0] ?? '') &&
    /^(None|power \w+|error)$/.test(first[3] ?? '') &&
    FLAG.test(first[5] ?? '');
  const fields = isHeadless ? LIST : first.map(fieldOf);
  // A narrow terminal wraps any cell but one of True and False.
  const key = ['maintenance', 'alive', 'provision_state']
    .map((field) => fields.indexOf(field))
    .find((column) => column >= 0);
  // An excerpt of `node show` can begin with one of those fields.
  if (
    key === undefined ||
    (fields.length === 2 && !fields.some((one) => /^(name|uuid)$/.test(one)))
  )
    return undefined;
  const all = rowsIn(box, key).filter((cells) => fieldOf(cells[key] ?? '') !== fields[key]);
  const piece = pieceOf(
    all.map((cells) => rowOf(fields.map((field, column) => [field, cells[column] ?? '']))),
    'a table of Ironic',
  );
  // A row with no key would pass for the rest of the row above it.
  const skipped = box.lines
    .filter((cells) => !cells[key] && UUID.test(cells[0] ?? ''))
    .map((cells) => cells.join(' | '));
  piece?.doubts?.push(...unreadRows([{ skipped }]));
  return piece && fromBox(piece, box, !isHeadless);
}

function nodeIn(box: Box): Piece | undefined {
  if (box.lines[0]?.length !== 2) return undefined;
  const row = rowOf(rowsIn(box, 0).map(([field = '', cell = '']) => [field, cell]));
  const piece = pieceOf([row], 'the table of one of Ironic’s');
  return piece && fromBox(piece, box, beginsWithFields(box));
}

const rowOf = (cells: [field: string, cell: string][]): Row =>
  Object.fromEntries(cells.map(([field, cell]) => [field, valueOf(field, cell)]));

function valueOf(field: string, cell: string): unknown {
  // Null would mean `available`, and an empty cell only that the row is damaged.
  if (field === 'provision_state' && cell === '') return undefined;
  if (cell === 'None' || cell === '') return null;
  if (FLAGS.includes(field)) return FLAG.test(cell) ? cell === 'True' : undefined;
  if (field.endsWith('uuid')) return cell.replaceAll(' ', '');
  const keys = Object.hasOwn(MAPS, field) ? MAPS[field] : undefined;
  return keys ? Object.fromEntries(keys.map((key) => [key, valueIn(cell, key)])) : cell;
}
