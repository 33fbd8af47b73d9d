// Reads tables that are drawn with + - and |.
import { isCut } from './paste.ts';

export const BORDER = /\+-{2,}(?:\+-+)*\+?(?=\s*$)/;

export interface Box {
  /** The index of its first line. */
  at: number;
  /** Each line's cells, the heading's too. A long cell can go on in the next line. */
  lines: string[][];
  /** How many characters fit in each column, if a border tells. */
  widths: number[];
}

export function readBoxes(lines: string[]): Box[] {
  const boxes: Box[] = [];
  let open: Box | undefined;
  let previous = '';
  for (const [at, line] of lines.entries()) {
    const text = line.trim();
    const isBorder = /^[+|][-+|: ]*-{2}[-+|: ]*$/.test(text.slice(0, 2000));
    if (isBorder && text.startsWith('+')) {
      // The third border closes a table, so one that follows it begins the next.
      if (!open || previous.startsWith('+')) boxes.push((open = { at, lines: [], widths: [] }));
      open.widths = text
        .split('+')
        .slice(1, -1)
        .map(({ length }) => length - 2);
    } else if (/^\|.*\|/.test(text) && !isBorder) {
      if (!open) boxes.push((open = { at, lines: [], widths: [] }));
      const cells = text.replace(/^\||\|$/g, '').split('|');
      // Only the last cell may hold a bar of its own.
      const last = (open.lines[0]?.length ?? cells.length) - 1;
      open.lines.push(
        [...cells.slice(0, last), cells.slice(last).join('|')].map((cell) => cell.trim()),
      );
    } else if (!isBorder && text !== '' && !isCut(text)) open = undefined;
    previous = text || previous;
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
