const COLUMNS = `kind, name, source, system, witness, scope, subject, phase, status, message, since,
  instance_id, hostname, unlisted, at`;
const LATEST = COLUMNS.split(/,\s+/).map((name) => `argMax(past.${name}, version) AS ${name}`);

const TIME = `{time:DateTime64(3, 'UTC')}`;
/** Where the clock was set back, a stretch of time occurs twice, and the later pass is the one to show. */
const CHOSEN = `(SELECT site, max((toDate(at), version, at)) AS chosen FROM stored_baselines
  WHERE at <= ${TIME} GROUP BY site)`;

export const clocks = [
  'ALTER TABLE stored_baselines ADD COLUMN IF NOT EXISTS version UInt64',

  // Each site's baseline is named twice: as the index can use it, and as is quick to test on a row.
  `CREATE OR REPLACE VIEW status_at AS
  SELECT site, id, ${LATEST.join(', ')} FROM stored_history AS past
  WHERE past.at <= ${TIME} AND baseline = (SELECT maxMap(map(site, chosen.3)) FROM ${CHOSEN})[site]
    AND indexHint((site, day, baseline) IN (SELECT site, chosen.1, chosen.3 FROM ${CHOSEN}))
  GROUP BY site, id HAVING NOT argMax(change = 'removed', version)
    AND max(version) >= (SELECT maxMap(map(site, chosen.2)) FROM ${CHOSEN})[site]
  SETTINGS optimize_move_to_prewhere = 0`,

  `CREATE TABLE IF NOT EXISTS stored_receivers (
    site String, receiver String, version UInt64, at DateTime64(3, 'UTC'), failing Bool,
    since DateTime64(3, 'UTC'), error String, waiting UInt32, alert String
  ) ENGINE = ReplacingMergeTree(version) ORDER BY (site, receiver)
  SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1`,
];
