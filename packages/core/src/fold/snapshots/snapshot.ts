import { z } from 'zod';
import type { Bookmark } from '../../model/position.ts';
import { chunks } from '../../util/collections.ts';
import { DamagedStore } from '../../util/errors.ts';
import { UNSPLIT, type SavedState } from './snapshotPart.ts';

/** The version of the format of pieces. The contents of each `SnapshotPart` have a version of their own. */
export const SNAPSHOT_VERSION = 3;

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
  /** JSON texts, each with some items of one section of one part. */
  pieces: Iterable<string>;
}

export type SnapshotInfo = Omit<Snapshot, 'pieces'> & { id: string; pieces: number };

/** So few keep the text of a piece of records under 128 KB, above which V8 gives each string fresh memory of its own. */
export const ITEMS_PER_PIECE = 125;

const itemsSchema = z.array(z.unknown());
const pieceSchema = z.union([
  z.object({ part: z.string(), version: z.int().min(1), section: z.string(), items: itemsSchema }),
  z
    .tuple([z.string(), itemsSchema])
    .transform(([section, items]) => ({ part: UNSPLIT, version: 1, section, items })),
]);

/**
 * The pieces of a state as it is now. Resources are never changed in place, so theirs are written
 * only as they are asked for, which keeps a large fleet from being in memory twice.
 */
export function piecesOf(saved: SavedState): Iterable<string> {
  const all = Object.entries(saved).flatMap(([part, { version, sections }]) =>
    Object.entries(sections).flatMap(([section, items]) =>
      chunks(items, ITEMS_PER_PIECE).map((some) => ({ part, version, section, items: some })),
    ),
  );
  const pieces = all.map((one) => (one.section === 'resources' ? one : textOf(one)));
  return (function* () {
    for (const piece of pieces) yield typeof piece === 'string' ? piece : textOf(piece);
  })();
}

/** JSON with a line for each item, by which the store finds what two snapshots have in common. */
const textOf = ({ items, ...head }: { items: unknown[] }): string =>
  `${JSON.stringify(head).slice(0, -1)},"items":[\n${items.map((item) => JSON.stringify(item)).join(',\n')}\n]}`;

/** Adds one of a snapshot's pieces to those read so far. */
export function addPiece(saved: SavedState, text: string): void {
  const { part, version, section, items } = parsePiece(text);
  const { sections } = (saved[part] ??= { version, sections: {} });
  (sections[section] ??= []).push(...items);
}

function parsePiece(text: string): z.infer<typeof pieceSchema> {
  try {
    return pieceSchema.parse(JSON.parse(text));
  } catch (cause) {
    throw new DamagedStore('a piece of it is malformed', { cause });
  }
}
