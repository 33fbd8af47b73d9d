// A checkpoint is a replaced snapshot of the rules' state, kept so that no answer on the past has to fold more than five
// minutes. Snapshots that follow each other share nearly all their lines. So each line is stored once in a pool, and a
// checkpoint is only the places of its lines there.
import {
  addPiece,
  chunks,
  DamagedStore,
  type Position,
  type SavedState,
  type SnapshotInfo,
} from '@stallwatch/core';
import { z } from 'zod';
import { select, timeParam, type Database } from './database.ts';
import { versionOf } from './rows.ts';

export interface Checkpoint {
  site: string;
  position: Position;
  /** Wall time. */
  at: number;
  pool: string;
  /** How many lines each piece has. */
  pieces: number[];
}

/** Some five megabytes. */
const LINES_PER_CALL = 8000;
/** Asked one by one, each would wait behind the other queries of the screen that wants it. */
const CALLS_AT_ONCE = 8;
const NEWLINE = 10;

const OF_SITE = 'site = {site:String}';
const POOL = `FROM stored_checkpoint_lines WHERE ${OF_SITE} AND pool = {pool:UInt64}`;

/** When each agent was last heard changes all the time, and a fold of the archive has no use for it. */
const IS_NEEDED = `match(body, '^\\\\{"part":"(site|engine)"') AND NOT match(body, '^[^[]*"section":"(heard|rolls)"')`;

/** A place says in which snapshot, piece and line a text first came, so two replicas that pack at once agree. */
const LINES = `(SELECT piece, n, line,
    bitShiftLeft(cityHash64({id:String}), 28) + bitShiftLeft(toUInt64(piece), 12) + n AS own_place
  FROM (SELECT piece, splitByChar('\\n', body) AS lines FROM stored_snapshot_pieces WHERE id = {id:String} AND ${IS_NEEDED} LIMIT 1 BY piece)
  ARRAY JOIN lines AS line, arrayEnumerate(lines) AS n)`;

/** The engine's defaults would hold a whole snapshot in memory several times. */
const SPARINGLY = `SETTINGS preferred_block_size_bytes = 1000000, min_insert_block_size_bytes = 16000000, max_threads = 1`;

export async function packCheckpoint(db: Database, snapshot: SnapshotInfo): Promise<void> {
  const { id, site, position, at, pieces } = snapshot;
  const version = versionOf(position, 1);
  const [found] = await select(
    db,
    z.object({ stored: z.number(), pool: z.string() }),
    // A pool that has grown to twice a snapshot is left, since reading any checkpoint goes through all of its pool.
    `WITH (SELECT (any(pool), any(length(arrayFlatten(places)))) FROM stored_checkpoints
      WHERE ${OF_SITE} AND version = (SELECT max(version) FROM stored_checkpoints WHERE ${OF_SITE})) AS last
    SELECT (SELECT uniqExact(piece) FROM stored_snapshot_pieces WHERE id = {id:String}) AS stored,
      toString(if(count() < 2 * ifNull(last.2, 0), ifNull(last.1, 0), {version:UInt64})) AS pool
    FROM stored_checkpoint_lines AS one WHERE ${OF_SITE} AND one.pool = last.1`,
    { id, site, version },
  );
  if (found?.stored !== pieces) return;
  const params = {
    id,
    site,
    at,
    version,
    pool: found.pool,
    epoch: position.epoch,
    offset: position.offset,
  };
  await db.command(
    `INSERT INTO stored_checkpoint_lines (site, pool, place, line) SELECT {site:String}, {pool:UInt64}, own_place, line
    FROM ${LINES} WHERE cityHash64(line) NOT IN (SELECT cityHash64(line) ${POOL}) ${SPARINGLY}`,
    params,
  );
  await db.command(
    `INSERT INTO stored_checkpoints (site, version, epoch, offset, at, pool, places)
    SELECT {site:String}, {version:UInt64}, {epoch:UInt32}, {offset:Int64}, ${timeParam('at')}, {pool:UInt64},
      arraySort((some, its) -> its, groupArray(places), groupArray(piece))
    FROM (SELECT piece, arraySort((one, its) -> its, groupArray(place), groupArray(n)) AS places
      FROM (SELECT piece, n, cityHash64(line) AS hash FROM ${LINES}) AS wanted
      LEFT ANY JOIN (SELECT cityHash64(line) AS hash, place ${POOL}) AS pooled USING hash GROUP BY piece)
    HAVING count() > 0 ${SPARINGLY}`,
    params,
  );
}

/** The last one of a site up to a time. */
export async function checkpointAt(
  db: Database,
  query: { site: string; at: number },
): Promise<Checkpoint | undefined> {
  const [found] = await select(
    db,
    z
      .object({
        ...{ epoch: z.number(), offset: z.number(), pieces: z.array(z.number()) },
        ...{ at: z.string().transform(Date.parse), pool: z.string() },
      })
      .transform(({ epoch, offset, ...rest }) => ({ ...rest, position: { epoch, offset } })),
    `SELECT epoch, offset, at, toString(pool) AS pool, arrayMap(one -> length(one), places) AS pieces FROM stored_checkpoints
    WHERE ${OF_SITE} AND at <= ${timeParam('at')} ORDER BY at DESC, version DESC LIMIT 1`,
    query,
  );
  return found && { ...found, site: query.site };
}

const WANTED = `(SELECT n, place FROM (
    SELECT arrayFlatten(arraySlice(places, {from:UInt32} + 1, {count:UInt32})) AS some FROM stored_checkpoints
    WHERE ${OF_SITE} AND version = {version:UInt64} AND pool = {pool:UInt64} LIMIT 1)
  ARRAY JOIN some AS place, arrayEnumerate(some) AS n)`;

export async function loadCheckpoint(db: Database, checkpoint: Checkpoint): Promise<SavedState> {
  const { site, pool, position, pieces } = checkpoint;
  const read = (from: number, count: number): Promise<Uint8Array> =>
    db.queryText(
      `SELECT line FROM ${WANTED} AS wanted
      LEFT ANY JOIN (SELECT place, line ${POOL} AND place IN (SELECT place FROM ${WANTED})) AS pooled USING place
      ORDER BY n SETTINGS optimize_move_to_prewhere = 0`,
      { site, pool, version: versionOf(position, 1), from, count },
    );
  const saved: SavedState = {};
  let from = 0;
  const calls = chunks(pieces, LINES_PER_CALL, (lines) => lines);
  // We parse each reply while the database puts the next together.
  for (const some of chunks(calls, CALLS_AT_ONCE)) {
    const replies = some.map((lengths) => {
      const text = read(from, lengths.length);
      from += lengths.length;
      // Nobody awaits it if an earlier one is damaged.
      text.catch(() => undefined);
      return { text, lengths };
    });
    for (const { text, lengths } of replies)
      for (const piece of piecesIn(await text, lengths)) addPiece(saved, piece);
  }
  // It has passed the database's checksums, and nothing that is stored or sent is ever folded from it.
  for (const part of Object.values(saved)) part.isTrusted = true;
  return saved;
}

/** A line that the pool has lost comes as an empty one. */
function* piecesIn(bytes: Uint8Array, lengths: number[]): Iterable<string> {
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  let end = 0;
  for (const lines of lengths) {
    const start = end;
    for (let n = 0; n < lines; n++) {
      const newline = text.indexOf(NEWLINE, end);
      if (newline <= end) throw new DamagedStore('some of it is missing');
      end = newline + 1;
    }
    yield text.toString('utf8', start, end);
  }
}
