import { truncate } from '@stallwatch/core';
import { isObject } from '@stallwatch/sources/wire';
import type { Layout } from './text/columns.ts';

export type Lists = Record<string, unknown[]>;

/** One command's output, or a part of that. */
export interface Piece {
  /** Such as `a table of servers`. */
  what: string;
  /** Its records, in the form that the vendor's `complete` takes. */
  lists: Lists;
  /** It is a table or other text for people, which tells less than JSON or YAML. */
  isText?: boolean;
  /** What it tells of in full. A later piece like it, with any of the same names, is a newer printing. */
  names?: string[];
  /** What it shows, or holds, that could be trouble and that we cannot judge. */
  doubts?: string[];
}

/** How `check` reads output that somebody has saved from the vendor's own tools. */
export interface SavedOutput {
  /** The type of the source that translates what `complete` gives. */
  system: string;
  /** The command whose output tells the most. */
  command: string;
  /** Matches a line that only its JSON or YAML has. */
  mark: RegExp;
  /** Its tables of aligned columns. */
  layouts?: Layout[];
  /** Match where any other output of its own begins. */
  openings?: RegExp[];
  /** What a JSON or YAML document holds, if it is this vendor's. `isWhole` is false if lines are missing. */
  recognise(document: unknown, isWhole: boolean): Piece | undefined;
  /** What its tables and other text hold. Ages count back from `at`. */
  readText(lines: string[], at: number): Piece[];
  /** How many records a document holds within it, if it is this vendor's and is not a list. */
  nestedIn?(document: unknown): number;
  /** Makes one poll of the pieces, oldest first, and fills in what they leave out. */
  complete(pieces: Piece[]): object;
}

/** Begins an id that a table did not give. Commands then have a placeholder for it. */
export const NO_ID = '?';

/** Whether `document` is a list whose records have all of these keys. */
export const isListOf = (
  document: unknown,
  ...keys: string[]
): document is Record<string, unknown>[] =>
  Array.isArray(document) &&
  document.some((item) => isObject(item) && keys.every((key) => key in item));

/** The items of one list of all the pieces. Where two have the same key, the richer wins, and then the later. */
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
