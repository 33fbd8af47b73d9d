import { randomUUID } from 'node:crypto';
import {
  addPiece,
  DamagedStore,
  ITEMS_PER_PIECE,
  sitePart,
  type SavedState,
  type Snapshot,
  type SnapshotInfo,
} from '@stallwatch/core';
import { z } from 'zod';
import { select, timeValue, type Database } from './database.ts';

const PIECES_PER_READ = 4000 / ITEMS_PER_PIECE;
/** An insert takes several times its size in memory. */
const CHARACTERS_PER_WRITE = 1_000_000;

const infoSchema = z
  .object({
    id: z.string(),
    site: z.string(),
    version: z.number(),
    topic: z.string(),
    partitions: z.number(),
    epoch: z.number(),
    offset: z.number(),
    mark: z.string(),
    at: z.string().transform(Date.parse),
    daily: z.boolean(),
    pieces: z.number(),
  })
  .transform(({ epoch, offset, mark, ...rest }): SnapshotInfo => ({
    ...rest,
    position: { epoch, offset, mark },
  }));

/** A snapshot's pieces are written first. It exists once the row that lists it does. */
export class SnapshotStore {
  constructor(private readonly db: Database) {}

  /** Each site's newest first. */
  list(follower: string): Promise<SnapshotInfo[]> {
    const sql = `SELECT * FROM stored_snapshots WHERE follower = {follower:String}
      ORDER BY site, epoch DESC, offset DESC, id DESC`;
    return select(this.db, infoSchema, sql, { follower });
  }

  async latest(follower: string): Promise<SnapshotInfo[]> {
    const all = await this.list(follower);
    return all.filter(({ site }, index) => all[index - 1]?.site !== site);
  }

  /** Oldest first. A day that was folded again has two snapshots, and counts once. */
  daily(follower: string): Promise<SnapshotInfo[]> {
    const sql = `SELECT * FROM stored_snapshots WHERE follower = {follower:String} AND daily
      ORDER BY site, epoch, offset, id DESC LIMIT 1 BY site, epoch, offset`;
    return select(this.db, infoSchema, sql, { follower });
  }

  /** Whether a rebuild could start from it. It is checked a piece at a time, to hold little in memory. */
  async isIntact(info: SnapshotInfo): Promise<boolean> {
    try {
      for await (const piece of this.#pieces(info)) {
        const saved: SavedState = {};
        addPiece(saved, piece);
        sitePart.load(saved);
      }
      return true;
    } catch (error) {
      if (error instanceof DamagedStore) return false;
      throw error;
    }
  }

  async load(info: SnapshotInfo): Promise<SavedState> {
    const saved: SavedState = {};
    for await (const piece of this.#pieces(info)) addPiece(saved, piece);
    return saved;
  }

  async *#pieces({ id, pieces }: SnapshotInfo): AsyncIterable<string> {
    for (let from = 0; from < pieces; from += PIECES_PER_READ) {
      const to = Math.min(pieces, from + PIECES_PER_READ);
      const rows = await select(
        this.db,
        z.object({ body: z.string() }),
        `SELECT body FROM stored_snapshot_pieces
        WHERE id = {id:String} AND piece >= {from:UInt32} AND piece < {to:UInt32} ORDER BY piece LIMIT 1 BY piece`,
        { id, from, to },
      );
      if (rows.length !== to - from) throw new DamagedStore('some of it is missing');
      yield* rows.map(({ body }) => body);
    }
  }

  async save(followers: string[], snapshots: Snapshot[]): Promise<void> {
    const listing = [];
    for (const { pieces, position, at, ...rest } of snapshots) {
      // The time in the id tells housekeeping which unlisted pieces are still being written.
      const id = `${Date.now()}-${randomUUID()}`;
      const rows: object[] = [];
      let [piece, characters] = [0, 0];
      for (const body of pieces) {
        if (characters >= CHARACTERS_PER_WRITE) {
          await this.db.insert('stored_snapshot_pieces', rows.splice(0));
          characters = 0;
        }
        rows.push({ id, piece: piece++, body });
        characters += body.length;
      }
      await this.db.insert('stored_snapshot_pieces', rows);
      const row = { ...rest, ...position, id, at: timeValue(at), pieces: piece };
      listing.push(...followers.map((follower) => ({ ...row, follower })));
    }
    await this.db.insert('stored_snapshots', listing);
  }
}
