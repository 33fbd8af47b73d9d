// Reads tables that are drawn with + - and |.
import { isCut } from './paste.ts';

export const BORDER = /\+-{2,}(?:\+-+)*\+?(?=\s*$)/;

export interface Box {
  /** The indexes of its lines, borders too. */
  indexes: number[];
  /** Each line's cells, the heading's too. A long cell can go on in the next line. */
  lines: string[][];
  /** How many characters fit in each column, if a border tells. */
  widths: number[];
  /** For each border, how many lines of cells stand above it. */
  borders: number[];
}

/** A border stands under the heading, and another under the last row. Some people paste no borders at all. */
export const isClosed = ({ borders, lines }: Box): boolean =>
  borders.length === 0 ||
  (borders.at(-1) === lines.length && borders.filter((above) => above > 0).length > 1);

export function readBoxes(lines: string[]): Box[] {
  const boxes: Box[] = [];
  const begin = (): Box => {
    const box = { indexes: [], lines: [], widths: [], borders: [] };
    boxes.push(box);
    return box;
  };
  let open: Box | undefined;
  for (const [at, line] of lines.entries()) {
    const text = line.trim();
    if (text === '' || isCut(text)) continue;
    const isBorder = /^[+|][-+|: ]*-{2}[-+|: ]*$/.test(text.slice(0, 2000));
    if (isBorder && text.startsWith('+')) {
      // A border under a border begins the next table, unless it closes a list with no rows.
      const isSecond = open?.borders.at(-1) === open?.lines.length;
      if (!open || (isSecond && open.borders.join() !== '0,1')) open = begin();
      open.borders.push(open.lines.length);
      open.widths = text
        .split('+')
        .slice(1, -1)
        .map(({ length }) => length - 2);
    } else if (/^\|.*\|/.test(text) && !isBorder) {
      open ??= begin();
      const cells = text.replace(/^\||\|$/g, '').split('|');
      // Only the last cell may hold a bar of its own.
      const last = Math.min(open.lines[0]?.length ?? Infinity, cells.length) - 1;
      open.lines.push(
        [...cells.slice(0, last), cells.slice(last).join('|')].map((cell) => cell.trim()),
      );
    } else if (!isBorder) open = undefined;
    open?.indexes.push(at);
  }
  return boxes.filter((box) => box.lines.length > 0);
}

/** Joins each row's lines. A row begins where its cell in the column `key`, which is never wrapped, is filled. */
export function rowsIn({ lines, widths }: Box, key: number): string[][] {
  const rows: string[][][] = [];
  for (const cells of lines) {
    if (cells[key] || rows.length === 0) rows.push([]);
    rows.at(-1)?.push(cells);
  }
  return rows.map((row) =>
    (row[0] ?? []).map((_, column) =>
      unwrap(
        row.map((cells) => cells[column] ?? ''),
        widths[column],
      ),
    ),
  );
}

/** Text is wrapped at a space, after a hyphen, or within a word that is longer than the column is wide. */
function unwrap(parts: string[], width = Infinity): string {
  const filled = parts.filter(Boolean);
  return filled
    .map((part, index) => {
      const before = filled[index - 1];
      if (before === undefined || /\S-$/.test(before)) return part;
      const word = `${before.slice(before.lastIndexOf(' ') + 1)}${part.split(' ', 1).join()}`;
      return before.length >= width && word.length > width ? part : ` ${part}`;
    })
    .join('');
}
