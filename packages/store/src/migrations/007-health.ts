const RESOURCE = `site, id, kind, name, source, system, witness, scope, subject, phase, status, message,
  since, instance_id, hostname, unlisted, at`;
const ADDED = 'host, zone, working, wanted, role, worst, worst_phase';
const LATEST = `${RESOURCE}, ${ADDED}, health, labels_json`
  .split(/,\s+/)
  .slice(2)
  .map((name) => `argMax(past.${name}, version) AS ${name}`);

const TIME = `{time:DateTime64(3, 'UTC')}`;
const CHOSEN = `(SELECT site, max((toDate(at), version, at)) AS chosen FROM stored_baselines
  WHERE at <= ${TIME} GROUP BY site)`;
const LABELS = `JSONExtract(labels_json, 'Map(String, String)')`;

// For the rows of earlier releases.
const ROLE = `multiIf(kind IN ('zone', 'hypervisor'), 'domain', kind IN ('cluster', 'model', 'namespace'), 'scope',
  kind = 'container', 'machine', kind IN ('application', 'job'), 'workload', kind = 'deployment', 'rollout',
  kind IN ('unit', 'allocation'), 'replica', kind)`;
const HEALTH = `multiIf(phase IN ('failed', 'lost', 'blocked', 'suspended', 'gone'), 'unwell', phase = 'unknown', 'unknown',
  phase IN ('removing', 'allocated', 'provisioning', 'waiting', 'operating'), 'changing', 'well')`;

/** Old news is not good news. To mark each record of a source that fails would cost as much as a full poll. */
function healthUnlessUnread(when: string): string {
  const unread = `(SELECT site, source, arrayJoin(argMax(parts, version)) FROM stored_unread WHERE ${when} GROUP BY site, source)`;
  const isUnread = ["''", 'scope', 'id'].map((part) => `(site, source, ${part}) IN ${unread}`);
  return `if(one.health != 'unwell' AND role != 'source' AND (${isUnread.join(' OR ')}), 'unknown', one.health) AS health`;
}

export const health = [
  ...['status', 'history', 'names'].map(
    (table) => `ALTER TABLE stored_${table} ADD COLUMN IF NOT EXISTS role String DEFAULT ${ROLE},
      ADD COLUMN IF NOT EXISTS health String DEFAULT ${HEALTH}, ADD COLUMN IF NOT EXISTS worst String,
      ADD COLUMN IF NOT EXISTS worst_phase String, ADD COLUMN IF NOT EXISTS labels_json String,
      ADD COLUMN IF NOT EXISTS labels Map(String, String) ALIAS ${LABELS}`,
  ),

  // A part is the name of a scope, the id of a record, or '' for all of the source.
  `CREATE TABLE IF NOT EXISTS stored_unread (
    site String, source String, version UInt64, at DateTime64(3, 'UTC'), parts Array(String)
  ) ENGINE = ReplacingMergeTree ORDER BY (site, source, version)
  SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1`,

  `ALTER TABLE stored_history_to_status MODIFY QUERY
  SELECT ${RESOURCE}, version, ${ADDED}, health, labels_json, change = 'removed' AS removed
  FROM stored_history WHERE change != 'baseline'`,

  `CREATE OR REPLACE VIEW status AS
  SELECT ${RESOURCE}, ${ADDED}, ${healthUnlessUnread('1')}, labels FROM stored_status AS one FINAL`,

  `CREATE OR REPLACE VIEW status_history AS
  SELECT ${RESOURCE}, day, version, change, ${ADDED}, health, labels FROM stored_history FINAL`,

  `CREATE OR REPLACE VIEW status_at AS
  SELECT ${RESOURCE}, ${ADDED}, ${healthUnlessUnread(`at <= ${TIME}`)}, ${LABELS} AS labels FROM (
    SELECT site, id, ${LATEST.join(', ')} FROM stored_history AS past
    WHERE past.at <= ${TIME} AND baseline = (SELECT maxMap(map(site, chosen.3)) FROM ${CHOSEN})[site]
      AND indexHint((site, day, baseline) IN (SELECT site, chosen.1, chosen.3 FROM ${CHOSEN}))
    GROUP BY site, id HAVING NOT argMax(change = 'removed', version)
      AND max(version) >= (SELECT maxMap(map(site, chosen.2)) FROM ${CHOSEN})[site]
    SETTINGS optimize_move_to_prewhere = 0) AS one`,

  `ALTER TABLE stored_attempts ADD COLUMN IF NOT EXISTS role String DEFAULT ${ROLE}`,

  `CREATE OR REPLACE VIEW attempts AS
  SELECT site, id, at, kind, name, source, scope, outcome, nullIf(one.seconds, -1) AS seconds, machine, node, zone, image, role
  FROM stored_attempts AS one FINAL`,

  `ALTER TABLE stored_alerts
    ADD COLUMN IF NOT EXISTS scopes Array(String) DEFAULT if(scope != '', [scope],
      arrayMap(one -> splitByChar('/', one)[1], arrayFilter(one -> position(one, '/') > 0, affected))),
    ADD COLUMN IF NOT EXISTS sources Array(String) DEFAULT arrayMap(one -> splitByChar('/', one)[1], records),
    ADD COLUMN IF NOT EXISTS words String DEFAULT
      arrayStringConcat(arrayConcat([id, incident, name, rule, title, summary, cause], hosts, affected), ' ') CODEC(ZSTD(1))`,
];
