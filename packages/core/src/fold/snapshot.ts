import { chunks } from '../util/collections.ts';

/** A place in the log. Offsets start again on a new topic, which begins a new epoch. */
export interface Position {
  epoch: number;
  offset: number;
}

export const comparePositions = (a: Position, b: Position): number =>
  a.epoch - b.epoch || a.offset - b.offset;

/** A position, with a mark of the record there by which a replaced topic can be told from the old. */
export interface Bookmark extends Position {
  mark: string;
}

/** Rises whenever the saved form of any state changes. */
export const SNAPSHOT_VERSION = 2;

/** Saved state: named lists of JSON values. */
export type Sections = Record<string, unknown[]>;

/** A site's whole state as of one position. */
export interface Snapshot {
  site: string;
  version: number;
  topic: string;
  partitions: number;
  position: Bookmark;
  /** Wall time. */
  at: number;
  /** The last state of a recorded day. It is kept for as long as the history that follows it. */
  daily: boolean;
  /** JSON texts, each a section's name and some of its items. */
  pieces: Iterable<string>;
}

export type SnapshotInfo = Omit<Snapshot, 'pieces'> & { id: string; pieces: number };

const ITEMS_PER_PIECE = 2000;

/** The pieces of a state as it is now. Its records never change, so they are written out only when asked for. */
export function piecesOf({ resources = [], ...changing }: Sections): Iterable<string> {
  function* write(name: string, items: unknown[]): Iterable<string> {
    for (const some of chunks(items, ITEMS_PER_PIECE)) yield JSON.stringify([name, some]);
  }
  const written = Object.entries(changing).flatMap(([name, items]) => [...write(name, items)]);
  return (function* () {
    yield* written;
    yield* write('resources', resources);
  })();
}

/** Puts back the entries that `[...map]` saved. */
export function refill<K, V>(map: Map<K, V>, saved: unknown[] = []): void {
  for (const [key, value] of saved as [K, V][]) map.set(key, value);
}
