export { Alerted } from './alerted.ts';
export { Archive } from './archive.ts';
export { checkpointAt, loadCheckpoint } from './checkpoints.ts';
export { copyStore, rowsIn, storedTables, type RowSource } from './copy.ts';
export { EXPLORE_LIMITS, type Database, type Table } from './database.ts';
export {
  checkWritable,
  loadEngine,
  DirectoryInUse,
  enginePath,
  requireFinishedBackup,
  unfinishedBackupPath,
} from './embedded.ts';
export { RowBuffer } from './encode.ts';
export { clearDerived, expire, lastExpired, pruneSnapshotsAndLog } from './housekeeping.ts';
export {
  MAX_CHECKED_BYTES,
  CHECKSUM_SUBJECT,
  corruptParts,
  findDamage,
  requireCompleteCopy,
  requireUndamaged,
  whileRebuilding,
  type Damage,
} from './integrity.ts';
export { logTable } from './logTable.ts';
export { LogOwner } from './logOwner.ts';
export { openForCopy, openStore } from './open.ts';
export * from './queries/activity.ts';
export * from './queries/alerts.ts';
export * from './queries/deliveries.ts';
export * from './queries/facets.ts';
export * from './queries/fleet.ts';
export * from './queries/incidents.ts';
export * from './queries/history.ts';
export {
  lastWrite,
  pageSchema,
  pagingSchema,
  placeSchema,
  wordsOf,
  type Page,
  type Paging,
} from './queries/paging.ts';
export * from './queries/polls.ts';
export * from './queries/stats.ts';
export * from './queries/status.ts';
export * from './queries/troubles.ts';
export { changesPerBaseline, historyPart, HistoryRows } from './historyRows.ts';
export { queryErrorCode } from './queryError.ts';
export { redate } from './redate.ts';
export { restate } from './restate.ts';
export { eventRow, rejectedRow, reportRows, versionOf, type LazyRows, type Row } from './rows.ts';
export { clickhouseConfigSchema } from './serverConfig.ts';
export { SnapshotStore } from './snapshots.ts';
