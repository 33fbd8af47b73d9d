// Joins the lines of tables that a terminal broke at its right edge.
import { cellsOf, headedBy, type Layout, type Open } from './columns.ts';
import { endsOutput } from './commands.ts';
import { hasColumns, isError, showsTrouble } from './looks.ts';
import { isCut } from './paste.ts';

const MIN_WIDTH = 40;
const USUAL_WIDTH = 80;
const MAX_PARTS = 20;
/** A line that was broken within a gap has lost the spaces at its end. */
const MAX_GAP = 40;
const LOOK_AHEAD = 40;

/** A table's lines once they are joined, and the index of the first line after it. */
interface Joined {
  lines: string[];
  end: number;
}

export function unwrapped(lines: string[], layouts: Layout[]): string[] {
  const result: string[] = [];
  for (let at = 0; at < lines.length;) {
    const line = lines[at] ?? '';
    const table =
      line.length >= MIN_WIDTH && lines[at + 1]
        ? (boxAt(lines, at) ?? tableAt(lines, at, layouts))
        : undefined;
    for (const one of table?.lines ?? [line]) result.push(one);
    at = table?.end ?? at + 1;
    // Messages name a document by the number of its line, so the lines after the table keep theirs.
    while (result.length < at) result.push('');
  }
  return result;
}

/** Its first border tells how wide the terminal was, and into how many parts each line was broken. */
function boxAt(lines: string[], first: number): Joined | undefined {
  const top = lines[first] ?? '';
  if (!/^\s*\+-[-+]*$/.test(top)) return undefined;
  const indent = top.indexOf('+');
  const width = top.length - indent;
  const partAt = (at: number): string => (lines[at] ?? '').slice(indent);
  let parts = 1;
  for (; parts < MAX_PARTS; parts++) {
    const [last, next] = [partAt(first + parts - 1), partAt(first + parts)];
    const goesOn = last.length === width && (last.endsWith('-') || next.startsWith('-'));
    if (!goesOn || !/^[-+]+$/.test(next)) break;
  }
  if (parts === 1) return undefined;
  const joined: string[] = [];
  let end = first;
  for (; /^[+|]/.test(partAt(end)); end += parts) {
    const line = Array.from({ length: parts }, (_, n) => partAt(end + n).padEnd(width))
      .join('')
      .trimEnd();
    if (line.length > parts * width || !/[+|]$/.test(line)) break;
    joined.push(line);
  }
  return joined.length > 0 ? { lines: joined, end } : undefined;
}

function tableAt(lines: string[], first: number, layouts: Layout[]): Joined | undefined {
  const top = lines[first] ?? '';
  const alone = headedBy(top, layouts, first);
  if (!alone?.isAligned) return undefined;
  const ahead = lines.slice(first, first + LOOK_AHEAD);
  const stop = ahead.findIndex((line) => !line || endsOutput(line));
  const near = stop < 0 ? ahead : ahead.slice(0, stop);
  const width = Math.max(top.length, ...near.map(({ length }) => length));
  const indent = Math.min(...near.map((line) => line.search(/\S/)));
  const join = (line: string, next: string, gap = ''): string =>
    line.padEnd(indent + Math.ceil((line.length - indent) / (width - indent)) * (width - indent)) +
    gap +
    next.slice(indent);

  let [heading, table, end] = [top, alone, first + 1];
  for (; end < first + MAX_PARTS; end++) {
    const longer = ['', '  ']
      .map((gap) => join(heading, lines[end] ?? '', gap))
      .map((text) => ({ text, open: headedBy(text, layouts, first) }))
      .find(({ open }) => open && isFuller(open, table));
    if (!longer?.open) break;
    [heading, table] = [longer.text, longer.open];
  }
  const { columns } = table;
  if (!columns) return undefined;
  const isRead = (line: string): boolean => cellsOf(line, columns, true) !== undefined;
  const isHeadingBroken = heading !== top;
  // The rest of a row can read as a row too, but its cells do not stand under the headings.
  const isRow = (line: string): boolean => {
    const inPlace = columns
      .slice(1, 4)
      .filter(({ start }) => /^\s\S/.test(line.slice(start - 1, start + 1)));
    return (
      (isHeadingBroken
        ? inPlace.length > 0 && line.search(/\S/) <= (columns[0]?.start ?? 0) + 2
        : hasColumns(line)) && isRead(line)
    );
  };
  const isRest = (line = ''): boolean =>
    line !== '' &&
    !(
      endsOutput(line) ||
      isCut(line) ||
      isError(line) ||
      isRow(line) ||
      headedBy(line, layouts, 0)
    );

  // If the heading fits, the longest row followed by a remark looks just like one that was broken.
  const breaks = near.filter((line, n) => n > 0 && line.length === width && isRest(near[n + 1]));
  if (!isHeadingBroken && breaks.length < (width - indent === USUAL_WIDTH ? 1 : 2))
    return undefined;

  const joined = [heading];
  const shortest = width - (isHeadingBroken ? MAX_GAP : 1);
  // What is left of a row may be only spaces, so a blank line ends the table only if no row follows.
  for (; end < lines.length; end++) {
    let row = lines[end] ?? '';
    if (row ? endsOutput(row) || headedBy(row, layouts, 0) : !isRow(lines[end + 1] ?? '')) break;
    for (let parts = 1; parts < MAX_PARTS; parts++, end++) {
      const { length } = lines[end] ?? '';
      const rest = lines[end + 1] ?? '';
      // A damaged row must not pass for the end of a message.
      if (length < shortest || length > width || !isRest(rest)) break;
      if (isRead(row) && (showsTrouble(rest) || !isRead(join(row, rest)))) break;
      row = join(row, rest);
    }
    if (row) joined.push(row);
  }
  return { lines: joined, end };
}

/** Whether the longer heading has more columns that we know, and no more that we do not. */
function isFuller({ columns: longer = [] }: Open, { columns: shorter }: Open): boolean {
  const known = (columns: { key: string }[] = []): number =>
    columns.filter(({ key }) => key).length;
  const strange = shorter ? shorter.length - known(shorter) : 1;
  return known(longer) > known(shorter) && longer.length - known(longer) <= strange;
}
