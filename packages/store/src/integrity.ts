import { count, DamagedStore, groupBy, listOf, SECOND, UserError } from '@stallwatch/core';
import { monotonic } from '@stallwatch/runtime';
import { z } from 'zod';
import { select, type Database } from './database.ts';
import { queryErrorCode } from './queryError.ts';

/** A table that exists only while a rebuild is under way. */
const REBUILDING = 'stored_rebuild_under_way';
/** And one that exists only while a backup or a restore is being written. */
const COPYING = 'stored_copy_under_way';
/** The source of truth: these cannot be rebuilt from any other table. */
const EVENT_TABLES = ['stored_events', 'stored_log'];
/**
 * Damage here is not reported: a fold falls back to an older snapshot, and housekeeping drops the
 * part.
 */
export const SNAPSHOT_TABLES = [
  'stored_snapshots',
  'stored_snapshot_pieces',
  'stored_checkpoints',
  'stored_checkpoint_lines',
];
/** Routine checksum tests skip tables larger than this. */
export const MAX_CHECKED_BYTES = 2 ** 30;

/** The subject of the problem that is raised when a query meets a wrong checksum. */
export const CHECKSUM_SUBJECT = 'checksums';

export interface Part {
  table: string;
  name: string;
}

export interface Damage {
  /** What is damaged, and how to repair it. */
  text: string;
  /** Queries would give wrong answers. */
  affectsQueries: boolean;
}

const partSchema = z.object({ table: z.string().regex(/^\w+$/), name: z.string() });

/**
 * Parts that were detached by hand, or by ClickHouse, which silently detaches broken ones at start.
 * Parts detached for other reasons, such as an interrupted merge, lose no rows.
 */
export const detachedParts = (db: Database): Promise<(Part & { byHand: boolean })[]> =>
  select(
    db,
    partSchema.extend({ byHand: z.coerce.boolean() }),
    `SELECT table, name, reason = '' AS byHand FROM (
      SELECT table, name, ifNull(reason, '') AS reason FROM system.detached_parts WHERE database = currentDatabase())
    WHERE startsWith(table, 'stored_') AND table != 'stored_migrations' AND (reason = '' OR startsWith(reason, 'broken'))`,
  ).catch((error: unknown) => {
    // The account may not be allowed to read system tables.
    if (queryErrorCode(error, ['ACCESS_DENIED'])) return [];
    throw error;
  });

/** The parts whose checksums are wrong. It reads each table that has at most `bytes`. */
export async function corruptParts(db: Database, bytes = Number.MAX_SAFE_INTEGER): Promise<Part[]> {
  const tables = await select(
    db,
    z.object({ name: partSchema.shape.table }),
    `SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, 'stored_')
      AND engine LIKE '%MergeTree' AND total_bytes <= {bytes:UInt64}`,
    { bytes },
  );
  const parts = [];
  for (const { name: table } of tables) {
    const checked = await select(
      db,
      z.object({ part_path: z.string(), is_passed: z.number() }),
      `CHECK TABLE ${table} SETTINGS check_query_single_value_result = 0`,
    );
    parts.push(...checked.flatMap((row) => (row.is_passed ? [] : { table, name: row.part_path })));
  }
  return parts;
}

/** What is missing from the store. `corrupt` adds the parts that a fuller check has found. */
export async function findDamage(db: Database, corrupt: Part[] = []): Promise<Damage[]> {
  const parts = [...(await detachedParts(db)), ...corrupt].filter(
    ({ table }) => !SNAPSHOT_TABLES.includes(table),
  );
  const damage = [...groupBy(parts, ({ table }) => table)].map(([table, some]) => ({
    text: `The table ${table} has ${count(some.length, 'damaged or detached part')} (${listOf(some.map(({ name }) => name))}). ${EVENT_TABLES.includes(table) ? RESTORE_ADVICE : REBUILD_ADVICE}`,
    affectsQueries: table !== 'stored_log',
  }));
  const markers = await markersIn(db);
  return [
    ...markers.map((marker) => ({ text: UNFINISHED[marker], affectsQueries: true })),
    ...damage,
  ];
}

const markersIn = (db: Database): Promise<(typeof REBUILDING | typeof COPYING)[]> =>
  select(
    db,
    z.object({ name: z.enum([COPYING, REBUILDING]) }).transform(({ name }) => name),
    `SELECT name FROM system.tables WHERE database = currentDatabase() AND name IN ('${COPYING}', '${REBUILDING}') ORDER BY name`,
  );

const mark = (db: Database, marker: string): Promise<void> =>
  db.command(`CREATE TABLE IF NOT EXISTS ${marker} (unused UInt8) ENGINE = Null`);

export const markAsCopying = (db: Database): Promise<void> => mark(db, COPYING);

/**
 * Creates an empty table named `marker` for as long as `work` runs. If that fails or is killed the
 * table stays, and so shows that the data is incomplete.
 */
async function withMarker(db: Database, marker: string, work: () => Promise<void>): Promise<void> {
  await mark(db, marker);
  await work();
  await db.command(`DROP TABLE IF EXISTS ${marker} SYNC`);
}

export const whileCopying = (db: Database, copy: () => Promise<void>): Promise<void> =>
  withMarker(db, COPYING, copy);

/**
 * Rejects an interrupted backup or restore. Running on it would announce open alerts again, and
 * overwrite its history.
 */
export async function requireCompleteCopy(db: Database): Promise<void> {
  if ((await markersIn(db)).includes(COPYING)) throw new UserError(UNFINISHED[COPYING]);
}

const REBUILD_ADVICE =
  'Stop stallwatch (in a cluster, the projectors), and run: stallwatch rebuild';
const RESTORE_ADVICE =
  'Its events are kept nowhere else, so restore a backup. To go on without them, stop stallwatch and run: stallwatch rebuild --accept-loss';

const UNFINISHED = {
  [REBUILDING]: `A rebuild has not finished, so the tables are incomplete. Unless one is still running: ${REBUILD_ADVICE}`,
  [COPYING]:
    'This is a backup or a restore that was cut short. Delete it, and use another or make it again.',
};

/** ClickHouse's codes for data that is not as it was written. */
const CORRUPTION = [
  'CHECKSUM_DOESNT_MATCH',
  'CORRUPTED_DATA',
  'CANNOT_READ_ALL_DATA',
  'CANNOT_DECOMPRESS',
  'UNKNOWN_CODEC',
  'TOO_LARGE_SIZE_COMPRESSED',
  'ATTEMPT_TO_READ_AFTER_EOF',
  'FILE_DOESNT_EXIST',
  'NO_FILE_IN_DATA_PART',
  'BAD_SIZE_OF_FILE_IN_DATA_PART',
  'TOO_MANY_UNEXPECTED_DATA_PARTS',
];

/** Rethrows an error about corrupt data as `DamagedStore`, with what to do. */
export function explainCorruption(error: unknown): never {
  const code = queryErrorCode(error, CORRUPTION);
  if (!code) throw error;
  throw new DamagedStore(
    `Stored data is damaged (${code}). \`stallwatch doctor\` says where. ${REBUILD_ADVICE}`,
    { cause: error },
  );
}

/**
 * Detaches damaged parts, then runs `rebuild`, with the tables marked as incomplete until it ends.
 */
export async function whileRebuilding(
  db: Database,
  { acceptLoss }: { acceptLoss: boolean },
  rebuild: () => Promise<void>,
): Promise<void> {
  const alter = ({ table, name }: Part, action: string): Promise<void> =>
    db.command(`ALTER TABLE ${table} ${action} PART ${partName(name)}`);
  await requireCompleteCopy(db);
  const holdsEvents = ({ table }: Part): boolean => EVENT_TABLES.includes(table);
  for (const part of await detachedParts(db))
    if (part.byHand && holdsEvents(part)) await alter(part, 'ATTACH').catch(() => undefined);

  const corrupt = await corruptParts(db);
  const lost = [...(await detachedParts(db)), ...corrupt].filter(holdsEvents);
  if (lost.length > 0 && !acceptLoss) {
    throw new UserError(
      `Nothing was changed, because a rebuild would lack the events in ${listOf(lost.map(({ table, name }) => `${table} ${name}`))}. ${RESTORE_ADVICE}`,
    );
  }

  await withMarker(db, REBUILDING, async () => {
    for (const part of corrupt) await alter(part, 'DETACH');
    await rebuild();
    for (const part of await detachedParts(db)) await dropDetached(db, part);
  });
}

/** ALTER … PART does not accept a query parameter, so the name is sanitized and quoted. */
const partName = (name: string): string => `'${name.replace(/[^\w-]/g, '')}'`;

export const dropDetached = (db: Database, { table, name }: Part): Promise<void> =>
  db.command(
    `ALTER TABLE ${table} DROP DETACHED PART ${partName(name)} SETTINGS allow_drop_detached = 1`,
  );

/** The web page makes many requests at once, and one check is enough for them all. */
const RECHECK_AFTER = 5 * SECOND;
const lastCheckedAt = new WeakMap<Database, number>();

/** Throws `DamagedStore` if damage would make queries give wrong answers. */
export async function requireUndamaged(db: Database): Promise<void> {
  if (monotonic() - (lastCheckedAt.get(db) ?? -Infinity) < RECHECK_AFTER) return;
  const damage = (await findDamage(db)).find(({ affectsQueries }) => affectsQueries);
  if (damage) throw new DamagedStore(damage.text);
  lastCheckedAt.set(db, monotonic());
}
