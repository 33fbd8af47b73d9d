// Reads tables whose columns were once aligned. Since spacing seldom survives a paste, a cell is known first by
// what it looks like, and only then by where it stands.
import { maxBy } from '@stallwatch/core';
import { endsOutput } from './commands.ts';
import { isCut } from './paste.ts';

export interface Column {
  /** As in the heading, in any release. The default is its key. */
  label?: RegExp;
  /** What its cells look like. The default is one word. */
  cell?: RegExp;
  /** No row leaves it empty. */
  required?: true;
}

export interface Layout<Key extends string = string> {
  /** Matches from the start of the heading. */
  heading: RegExp;
  columns: Record<Key, Column>;
  /** Tells a row from prose where spacing does not. */
  row?: RegExp;
  /** For rows that come without their heading: how to know one, and the heading to assume. */
  headless?: { row: RegExp; heading: string };
  /** It shows no health, so it may be passed over. */
  isBeside?: true;
}

export interface Table<Key extends string = string> {
  layout: Layout;
  /** The index of its first line. */
  at: number;
  keys: string[];
  rows: Partial<Record<Key, string>>[];
  /** The lines that seem to be rows, and could not be read. */
  skipped: string[];
  /** The indexes of its heading, its rows and the lines that were skipped. */
  lines: number[];
  isHeadless?: boolean;
}

export const REST = /\S.*/;
export const oneOf = (words: string): RegExp => new RegExp(words.replaceAll(' ', '|'));

const MAX_COLUMNS = 30;
/** A cell that is further than this from its heading counts as no worse placed than at this distance. */
const MAX_OFF = 4;
const MAX_LINE = 5000;
/** A terminal wraps a long message over about so many lines. */
const MAX_WRAPPED = 4;

interface Placed {
  key: string;
  cell: RegExp;
  required: boolean;
  start: number;
  end: number;
}

const sticky = ({ source }: RegExp, flags = ''): RegExp =>
  new RegExp(`(?:${source})(?=\\s|$)`, `y${flags}`);
const nextWord = (line: string, from: number): number => {
  let at = from;
  while (/\s/.test(line[at] ?? '')) at++;
  return at;
};

/** A heading's columns. One that the layout does not know has no key. */
function columnsOf(heading: string, { columns }: Layout): Placed[] | undefined {
  const known = Object.entries(columns).map(([key, column]) => ({
    ...column,
    key,
    label: sticky(column.label ?? new RegExp(key), 'i'),
  }));
  const placed: Placed[] = [];
  for (let start = nextWord(heading, 0); start < heading.length && placed.length < MAX_COLUMNS;) {
    const lengthOf = (label: RegExp): number => (
      (label.lastIndex = start),
      label.exec(heading)?.[0].length ?? 0
    );
    const column = maxBy(
      known.filter(({ key, label }) => lengthOf(label) && !placed.some((one) => one.key === key)),
      ({ label }) => lengthOf(label),
    );
    const end = start + lengthOf(column?.label ?? /\S+/y);
    // Prose or a command, and no heading.
    if (/[^\w\s/()-]/.test(heading.slice(start, end))) return undefined;
    placed.push({
      key: column?.key ?? '',
      cell: sticky(column?.cell ?? /\S+/),
      required: column?.required ?? false,
      start,
      end,
    });
    start = nextWord(heading, end);
  }
  return known.every(({ key, required }) => !required || placed.some((one) => one.key === key))
    ? placed
    : undefined;
}

/**
 * Splits a line into cells. Of the splits in which each cell fits its column's pattern, it takes
 * the one whose cells lie nearest to their headings. Undefined if there is none.
 */
export function cellsOf(
  line: string,
  columns: Placed[],
  isAligned: boolean,
): Record<string, string> | undefined {
  type Fit = { cost: number; cells: string[] } | undefined;
  const known = new Map<number, Fit>();
  // `shift` is how far the last cell stood from its column: after an edited address, all that follow are off by as much.
  const fit = (index: number, from: number, shift: number): Fit => {
    const [column, start] = [columns[index], nextWord(line, from)];
    if (!column) return start < line.length ? undefined : { cost: 0, cells: [] };
    const key = start * MAX_COLUMNS + index;
    if (known.has(key)) return known.get(key);
    column.cell.lastIndex = start;
    const text = start < line.length ? column.cell.exec(line)?.[0] : undefined;
    const [left, right] = [start - column.start, start + (text?.length ?? 0) - column.end];
    // Numbers are aligned to the right.
    const distance = isAligned
      ? Math.min(Math.abs(left), Math.abs(right) + 1, Math.abs(left - shift) + 1, MAX_OFF)
      : 0;
    // A cell that is out of place and has a gap in it is more likely two.
    const off = distance > 0 && text?.includes('  ') ? distance + MAX_OFF : distance;
    const taken =
      text === undefined ? undefined : fit(index + 1, start + text.length, right === 0 ? 0 : left);
    const empty = column.required ? undefined : fit(index + 1, start, shift);
    const best =
      taken && (!empty || taken.cost + off <= empty.cost + 1)
        ? { cost: taken.cost + off, cells: [text ?? '', ...taken.cells] }
        : empty && { cost: empty.cost + 1, cells: ['', ...empty.cells] };
    known.set(key, best);
    return best;
  };
  const cells = fit(0, 0, 0)?.cells;
  return (
    cells &&
    Object.fromEntries(
      columns.flatMap(({ key }, index) => (key && cells[index] ? [[key, cells[index]]] : [])),
    )
  );
}

export interface Open {
  table: Table;
  /** Unset if its heading is damaged, and then no row can be read. */
  columns: Placed[] | undefined;
  firstCell: RegExp;
  isAligned: boolean;
  strays: number;
}

function begin(layout: Layout, heading: string, at: number): Open {
  const columns = columnsOf(heading, layout);
  const [first] = Object.values(layout.columns);
  return {
    table: {
      layout,
      at,
      keys: columns?.map(({ key }) => key) ?? [],
      rows: [],
      skipped: [],
      lines: [at],
    },
    columns,
    firstCell: columns?.[0]?.cell ?? sticky(first?.cell ?? /\S+/),
    isAligned: /\S {2}/.test(heading),
    strays: 0,
  };
}

/** The table that this line is the heading of. Prose can look like a damaged one. */
export function headedBy(line: string, layouts: Layout[], at: number): Open | undefined {
  const found = layouts.flatMap((layout) => {
    const start = layout.heading.exec(line.slice(0, 400))?.index;
    if (start === undefined) return [];
    return begin(layout, line.slice(0, start).trim() ? line.slice(start) : line, at);
  });
  return found.find(({ columns }) => columns) ?? found[0];
}

/** Every table in `lines` that has one of these layouts. */
export function readTables(lines: string[], layouts: Layout[]): Table[] {
  const begun: Open[] = [];
  let open: Open | undefined;
  /** A damaged heading does not end the table before it, since it may be prose or a wrapped message. */
  let damaged: Open | undefined;
  for (const [at, whole] of lines.entries()) {
    const line = whole.slice(0, MAX_LINE);
    const headed = line ? headedBy(line, layouts, at) : undefined;
    if (headed?.columns) {
      begun.push((open = headed));
      damaged = undefined;
      continue;
    }
    if (isCut(line) || /^[\s-]+$/.test(line)) continue;
    const headless = layouts.find((layout) => layout.headless?.row.test(line));
    if (headless?.headless && open?.table.layout !== headless) {
      begun.push((open = begin(headless, headless.headless.heading, at)));
      open.table.isHeadless = true;
    }

    // "3 machines, all up" under a table would otherwise be its machine 3.
    const isRemark = open?.isAligned && !headless && !lines[at - 1] && !/\S(?: {2}|\t)/.test(line);
    const row = line && !isRemark && open?.columns && cellsOf(line, open.columns, open.isAligned);
    if (open && row) {
      open.table.rows.push(row);
      open.table.lines.push(at);
      open.strays = 0;
      continue;
    }
    if (open && !addStray(open, line, at)) open = undefined;
    if (headed) begun.push((damaged = headed));
    // A paste can have a blank line after every line.
    else if (damaged && line && !addStray(damaged, line, at)) damaged = undefined;
  }
  return begun.flatMap(({ table, columns }) => (columns || table.skipped.length > 0 ? table : []));
}

/** Notes a line that could not be read as a row. False if it ends the table. */
function addStray(open: Open, line: string, at: number): boolean {
  if (!line) open.strays = MAX_WRAPPED;
  else if (endsOutput(line)) return false;
  else if (open.strays < MAX_WRAPPED && looksLikeRow(line, open)) {
    open.table.skipped.push(line.trim());
    open.table.lines.push(at);
  } else return ++open.strays <= MAX_WRAPPED;
  return true;
}

/**
 * Whether a line that could not be read was meant as a row, and is not prose. Its first cell must
 * fit, and it must have wide gaps, begin with an id, or match the layout's `row`.
 */
function looksLikeRow(line: string, { firstCell, table }: Open): boolean {
  const text = line.trim();
  firstCell.lastIndex = 0;
  if (!firstCell.test(text)) return false;
  return (
    /\S\s{2,}\S.*\s{2}|\t|^[^\s$]*\d\*? +[a-z]/.test(text) || Boolean(table.layout.row?.test(text))
  );
}

/** The rows of every table with this layout. */
export const rowsOf = <Key extends string>(
  tables: Table[],
  layout: Layout<Key>,
): Table<Key>['rows'] =>
  tables.flatMap((table) => (table.layout === layout ? (table.rows as Table<Key>['rows']) : []));

/** Gives a layout the type of its keys. */
export const layout = <Key extends string>(definition: Layout<Key>): Layout<Key> => definition;
