import { chunks, localTime, plain, truncate } from '@stallwatch/core';
import { paint, print, printJson, printNote, type Style } from './terminal.ts';

export interface FormatFlags {
  json?: boolean;
  csv?: boolean;
}

export interface Column<Row> {
  name: string;
  value(row: Row): unknown;
  /** How people see the value. CSV has it as it is. */
  show?(row: Row): string;
  style?(row: Row): Style | undefined;
}

export const timeColumn = <Row>(name: string, value: (row: Row) => string | null): Column<Row> => ({
  name,
  value,
  show: (row) => {
    const time = value(row);
    return time ? localTime(time) : '';
  },
});

const textOf = (value: unknown): string =>
  typeof value === 'string'
    ? value
    : value === null || value === undefined
      ? ''
      : JSON.stringify(value);

const WIDEST = 60;

interface Printing {
  flags: FormatFlags;
  json?: unknown;
  /** What to say in place of a table with no rows. */
  empty: string;
  /** Where a table cuts a cell, unless it is in the last column. */
  widest?: number;
}

/** Prints rows as an aligned table, as CSV, or as `json`. */
export function printRows<Row>(
  rows: Row[],
  columns: Column<Row>[],
  { flags, json = rows, empty, widest = WIDEST }: Printing,
): void {
  if (flags.json) return printJson(json);
  if (flags.csv) {
    print(columns.map(({ name }) => csvCell(name)).join(','));
    return printLines(
      rows.map((row) => columns.map((column) => csvCell(column.value(row))).join(',')),
    );
  }
  if (rows.length === 0) return printNote(empty);

  const last = columns.length - 1;
  const cells = rows.map((row) =>
    columns.map((column, index) => {
      const given = column.show?.(row) ?? textOf(column.value(row));
      const text = given.length < 1000 && PLAIN.test(given) ? given : plain(given);
      return index === last ? text : truncate(text, widest);
    }),
  );
  const widths = columns.map(({ name }, index) =>
    cells.reduce((width, line) => Math.max(width, line[index]?.length ?? 0), name.length),
  );
  const align = (text: string, index: number): string =>
    index === last ? text : text.padEnd(widths[index] ?? 0);
  print(
    paint(
      'bold',
      columns.map(({ name }, index) => align(plain(name).toUpperCase(), index)).join('  '),
    ),
  );
  printLines(
    rows.map((row, number) =>
      columns
        .map((column, index) =>
          paint(column.style?.(row), align(cells[number]?.[index] ?? '', index)),
        )
        .join('  ')
        .trimEnd(),
    ),
  );
}

/** A write for each line of a fleet would take longer than all the rest. */
function printLines(lines: string[]): void {
  for (const some of chunks(lines, 1000)) print(some.join('\n'));
}

/** Most cells are this, which `plain` would take three passes to leave as it is. */
const PLAIN = /^(?:[!-~]+(?: [!-~]+)*)?$/;

function csvCell(value: unknown): string {
  const text = textOf(value).replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
  // A spreadsheet would run this as a formula.
  const inert = typeof value === 'string' && /^(\s*[=+\-@]|[\t\n])/.test(text) ? `'${text}` : text;
  return /[",;\n\t]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}
