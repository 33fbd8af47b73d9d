const PLACE = 'machine String, node String, zone String, image String';
const STAMP = `site String, version UInt64, at DateTime64(3, 'UTC')`;
const DURABLE =
  'SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 30';

export const stats = [
  // `seconds` is -1 if the start was not seen.
  `CREATE TABLE IF NOT EXISTS stored_attempts (
    ${STAMP}, id String, kind String, name String, source String, scope String, outcome String, seconds Float64, ${PLACE}
  ) ENGINE = ReplacingMergeTree ORDER BY (site, version, id) ${DURABLE}`,

  `CREATE TABLE IF NOT EXISTS stored_alert_places (${STAMP}, alert String, ${PLACE})
  ENGINE = ReplacingMergeTree ORDER BY (site, alert) ${DURABLE}`,

  // False for the days that an earlier release stored, until a rebuild.
  'ALTER TABLE stored_baselines ADD COLUMN IF NOT EXISTS has_attempts Bool',

  `CREATE OR REPLACE VIEW attempts AS
  SELECT site, id, at, kind, name, source, scope, outcome, nullIf(one.seconds, -1) AS seconds, machine, node, zone, image
  FROM stored_attempts AS one FINAL`,

  `CREATE OR REPLACE VIEW alert_places AS
  SELECT site, alert, machine, node, zone, image FROM stored_alert_places FINAL`,
];
