import { truncate, type Observation } from '@stallwatch/core';
import { isObject } from '@stallwatch/sources/wire';
import { isClosed, type Box } from './text/boxes.ts';
import type { Layout, Table } from './text/columns.ts';

export type Lists = Record<string, unknown[]>;

/** What was read from one table or document in a paste. A paste can hold several, of several vendors. */
export interface Piece {
  /** Such as `a table of servers`. */
  what: string;
  /** Its records, in the form that the vendor's `complete` takes. */
  lists: Lists;
  /** It is a table or other text for people, which tells less than JSON or YAML. */
  isText?: boolean;
  /**
   * The names of the things that it describes. If a later piece has the same `what` and shares a
   * name, the command was run twice, and only the later one is judged.
   */
  names?: string[];
  /** Sentences on what in it could be trouble and cannot be judged. Any of these rules out an all-clear. */
  doubts?: string[];
  /** For text, the indexes of the lines that it was read from. Output on any other line rules out an all-clear. */
  lines?: number[];
  /**
   * Whether it has all that its command lists, where that can be told. One with only `some` does
   * not take the place of an earlier printing.
   */
  extent?: 'some' | 'all' | 'of every project';
}

/** How `check` reads output that somebody has saved from the vendor's own tools. */
export interface SavedOutput {
  /** The type of the source that translates what `complete` gives. */
  system: string;
  /** The command whose output tells the most. */
  command: string;
  /** Matches a line that only this vendor's JSON or YAML has, by which even a damaged document is known. */
  mark: RegExp;
  /** Its tables of aligned columns. */
  layouts?: Layout[];
  /** What they show to be not well is a finding, though no rule knows the case. */
  tablesShowHealth?: true;
  /** Match the start of its other output, so that a prefix such as a CI log's time stamp can be cut off. */
  openings?: RegExp[];
  /** What a JSON or YAML document holds, if it is this vendor's. `isWhole` is false if lines are missing. */
  recognise(document: unknown, isWhole: boolean): Piece | undefined;
  /** What its tables and other text hold. Ages count back from `at`. */
  readText(lines: string[], at: number): Piece[];
  /** How many records a document holds within it, if it is this vendor's and is not a list. */
  nestedIn?(document: unknown): number;
  /** Makes one poll of the pieces, oldest first, and fills in what they leave out. */
  complete(pieces: Piece[], now: number): object & { notes?: Notes };
}

/** What shows only once all of a vendor's pieces are put together. */
export interface Notes {
  /** When the output was saved, for a vendor whose states are judged by their age. */
  savedAt?: number;
  doubts?: string[];
  remarks?: string[];
  /** Takes placeholders out of the records, and links them to those of the vendors before it in `READERS`. */
  amend?(observed: Observation[], others: Observation[]): Observation[];
}

/** Starts a made-up id, for a table that shows none. Suggested commands then have `ID` in its place. */
export const NO_ID = '?';

/** Whether `document` is a list whose records have all of these keys. */
export const isListOf = (
  document: unknown,
  ...keys: string[]
): document is Record<string, unknown>[] =>
  Array.isArray(document) &&
  document.some((item) => isObject(item) && keys.every((key) => key in item));

/**
 * The records of the list named `list`, from all the pieces. Records with the same key are merged:
 * a field from JSON or YAML wins over one from a table, and otherwise the later wins.
 */
export function merged(
  pieces: Piece[],
  list: string,
  keyOf: (item: Record<string, unknown>) => unknown,
): unknown[] {
  const items = pieces
    .toSorted((a, b) => Number(b.isText ?? false) - Number(a.isText ?? false))
    .flatMap(({ lists }) => lists[list] ?? []);
  const byKey = new Map<unknown, unknown>();
  for (const item of items) {
    const key = isObject(item) ? keyOf(item) : undefined;
    const before = key === undefined ? undefined : byKey.get(key);
    byKey.set(
      key ?? byKey.size,
      isObject(before) && isObject(item) ? { ...before, ...defined(item) } : item,
    );
  }
  return [...byKey.values()];
}

const defined = (record: object): object =>
  Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined));

export const unreadRows = (tables: { skipped: string[] }[]): string[] =>
  tables.flatMap(({ skipped }) =>
    skipped.map((line) => `This row could not be read: ${truncate(line, 120)}`),
  );

/** The piece, as one that is known to lack something if `lack` says what. */
export const lacking = <T extends Piece>(piece: T, lack: string | false | undefined): T =>
  lack
    ? {
        ...piece,
        extent: 'some',
        doubts: [...(piece.doubts ?? []), lackIn(piece.what, lack)],
      }
    : piece;

export const lackIn = (what: string, lack: string): string =>
  `Missing from ${what}: ${lack}. That could hide trouble, so give all of the output.`;

/** The piece, with the lines of the tables that it was read from and with what they lack. */
export const fromTables = <T extends Piece>(piece: T, tables: Table[]): T =>
  lacking(
    {
      ...piece,
      lines: [...(piece.lines ?? []), ...tables.flatMap(({ lines }) => lines)],
      doubts: [...(piece.doubts ?? []), ...unreadRows(tables)],
    },
    tables.some(({ isHeadless }) => isHeadless)
      ? 'the heading, and perhaps other rows'
      : tables.some(({ rows, skipped }) => rows.length + skipped.length === 0) &&
          'the rows under a heading',
  );

/** The same for a boxed table. A row that was cut short would pass for the rest of the row above it. */
export function fromBox(piece: Piece, box: Box, hasHeading: boolean): Piece {
  const skipped = box.lines
    .filter(({ length }) => length < (box.lines[0]?.length ?? 0))
    .map((cells) => cells.join(' | '));
  return lacking(
    {
      ...piece,
      lines: box.indexes,
      doubts: [...(piece.doubts ?? []), ...unreadRows([{ skipped }])],
    },
    hasHeading
      ? !isClosed(box) && 'the last border, and perhaps rows'
      : 'the heading, and perhaps other rows',
  );
}
