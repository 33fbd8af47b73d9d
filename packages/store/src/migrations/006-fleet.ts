const RESOURCE = `site, id, kind, name, source, system, witness, scope, subject, phase, status, message,
  since, instance_id, hostname, unlisted, at`;
const ADDED = 'host, zone, working, wanted';
const LATEST = `${RESOURCE}, ${ADDED}`
  .split(/,\s+/)
  .slice(2)
  .map((name) => `argMax(past.${name}, version) AS ${name}`);

const TIME = `{time:DateTime64(3, 'UTC')}`;
const CHOSEN = `(SELECT site, max((toDate(at), version, at)) AS chosen FROM stored_baselines
  WHERE at <= ${TIME} GROUP BY site)`;

export const fleet = [
  ...['status', 'history'].map(
    (table) => `ALTER TABLE stored_${table} ADD COLUMN IF NOT EXISTS zone String,
      ADD COLUMN IF NOT EXISTS working UInt32, ADD COLUMN IF NOT EXISTS wanted UInt32`,
  ),

  `ALTER TABLE stored_history_to_status MODIFY QUERY
  SELECT ${RESOURCE}, version, ${ADDED}, change = 'removed' AS removed FROM stored_history WHERE change != 'baseline'`,

  `CREATE OR REPLACE VIEW status AS SELECT ${RESOURCE}, ${ADDED} FROM stored_status FINAL`,

  `CREATE OR REPLACE VIEW status_history AS
  SELECT ${RESOURCE}, day, version, change, ${ADDED} FROM stored_history FINAL`,

  `CREATE OR REPLACE VIEW status_at AS
  SELECT site, id, ${LATEST.join(', ')} FROM stored_history AS past
  WHERE past.at <= ${TIME} AND baseline = (SELECT maxMap(map(site, chosen.3)) FROM ${CHOSEN})[site]
    AND indexHint((site, day, baseline) IN (SELECT site, chosen.1, chosen.3 FROM ${CHOSEN}))
  GROUP BY site, id HAVING NOT argMax(change = 'removed', version)
    AND max(version) >= (SELECT maxMap(map(site, chosen.2)) FROM ${CHOSEN})[site]
  SETTINGS optimize_move_to_prewhere = 0`,

  // `next_in_ms` is 0 in the rows of an earlier release.
  `ALTER TABLE stored_polls ADD COLUMN IF NOT EXISTS next_in_ms UInt32, ADD COLUMN IF NOT EXISTS unread String`,
];
