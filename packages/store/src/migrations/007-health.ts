const RESOURCE = `site, id, kind, name, source, system, witness, scope, subject, phase, status, message,
  since, instance_id, hostname, unlisted, at`;
const ADDED = 'host, zone, working, wanted, role, worst, worst_phase';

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

/** When a revision of an alert took effect. */
const DECIDED_AT = 'ifNull(resolved_at, if(revision = 1, opened_at, at))';

/**
 * Nothing is well while an alert about it is open, and old news is not good news. To mark each record of a source
 * that fails would cost as much as a full poll.
 */
function shownHealth(time?: string): string {
  const upTo = (column: string): string => (time ? `WHERE ${column} <= ${time}` : '');
  const alerted = `(SELECT site, arrayJoin(argMax(about, revision)) FROM stored_alerts ${upTo(DECIDED_AT)}
    GROUP BY site, id HAVING argMax(resolved_at IS NULL, revision))`;
  const unread = `(SELECT site, source, arrayJoin(argMax(parts, version)) FROM stored_unread ${upTo('at')} GROUP BY site, source)`;
  const isUnread = ["''", 'scope', 'id'].map((part) => `(site, source, ${part}) IN ${unread}`);
  return `multiIf(one.health = 'unwell' OR (one.health = 'well' AND (site, id) IN ${alerted}), 'unwell',
    role != 'source' AND (${isUnread.join(' OR ')}), 'unknown', one.health) AS health`;
}

const HANDOVERS = `(SELECT DISTINCT site, id, superseded_by AS successor FROM stored_alerts
  WHERE end_reason = 'superseded' AND successor != '')`;

/** In a tuple, since `argMax` would pass over the null of an alert that is still open. */
const ofLast = (value: string): string =>
  `(argMax(tuple(${value}), (one.id = one.last_alert, one.opened_at)) OVER whole).1`;

const IN_SMALL_BLOCKS = `SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
  old_parts_lifetime = 30, index_granularity_bytes = 1048576, merge_max_block_size_bytes = 1048576, min_bytes_for_wide_part = 1048576`;

export const health = [
  ...['status', 'history', 'names'].map(
    (table) => `ALTER TABLE stored_${table} ADD COLUMN IF NOT EXISTS role String DEFAULT ${ROLE},
      ADD COLUMN IF NOT EXISTS health String DEFAULT ${HEALTH}, ADD COLUMN IF NOT EXISTS worst String,
      ADD COLUMN IF NOT EXISTS worst_phase String, ADD COLUMN IF NOT EXISTS labels_json String,
      ADD COLUMN IF NOT EXISTS labels Map(String, String) ALIAS ${LABELS}`,
  ),

  // A timeline reads a few rows after each baseline. In blocks of 64 KB, most of what it unpacks is other granules'.
  'ALTER TABLE stored_history MODIFY SETTING min_compress_block_size = 8192',

  `ALTER TABLE stored_alerts ADD COLUMN IF NOT EXISTS about Array(String) DEFAULT arraySlice(records, 1, 1)`,

  // A part is the name of a scope, the id of a record, or '' for all of the source.
  `CREATE TABLE IF NOT EXISTS stored_unread (
    site String, source String, version UInt64, at DateTime64(3, 'UTC'), parts Array(String)
  ) ENGINE = ReplacingMergeTree ORDER BY (site, source, version)
  SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1`,

  `CREATE TABLE IF NOT EXISTS stored_checkpoint_lines (site String, pool UInt64, place UInt64 CODEC(Delta, ZSTD(1)), line String CODEC(ZSTD(1)))
  ENGINE = ReplacingMergeTree ORDER BY (site, pool, place) ${IN_SMALL_BLOCKS}`,

  `CREATE TABLE IF NOT EXISTS stored_checkpoints (
    site String, version UInt64, epoch UInt32, offset Int64, at DateTime64(3, 'UTC'), pool UInt64,
    places Array(Array(UInt64)) CODEC(Delta(8), ZSTD(1))
  ) ENGINE = ReplacingMergeTree ORDER BY (site, version) ${IN_SMALL_BLOCKS}`,

  `ALTER TABLE stored_history_to_status MODIFY QUERY
  SELECT ${RESOURCE}, version, ${ADDED}, health, labels_json, change = 'removed' AS removed
  FROM stored_history WHERE change != 'baseline'`,

  `CREATE OR REPLACE VIEW status AS
  SELECT ${RESOURCE}, ${ADDED}, ${shownHealth()}, labels FROM stored_status AS one FINAL`,

  `CREATE OR REPLACE VIEW status_history AS
  SELECT ${RESOURCE}, day, version, change, ${ADDED}, health, labels FROM stored_history FINAL`,

  // Reading backwards in the table's own order gives each record's last row at half the cost of grouping them.
  // A site has one day and one baseline here. With those in LIMIT BY, it compares neighbours and needs no hash table.
  `CREATE OR REPLACE VIEW status_at AS
  SELECT ${RESOURCE}, ${ADDED}, ${shownHealth(TIME)}, ${LABELS} AS labels FROM (
    SELECT ${RESOURCE}, ${ADDED}, health, labels_json, version, change FROM stored_history AS past
    WHERE past.at <= ${TIME} AND baseline = (SELECT maxMap(map(site, chosen.3)) FROM ${CHOSEN})[site]
      AND indexHint((site, day, baseline) IN (SELECT site, chosen.1, chosen.3 FROM ${CHOSEN}))
    ORDER BY site DESC, day DESC, baseline DESC, id DESC, version DESC LIMIT 1 BY site, day, baseline, id
    SETTINGS optimize_move_to_prewhere = 0) AS one
  WHERE change != 'removed' AND version >= (SELECT maxMap(map(site, chosen.2)) FROM ${CHOSEN})[site]`,

  `ALTER TABLE stored_attempts ADD COLUMN IF NOT EXISTS role String DEFAULT ${ROLE}`,

  `CREATE OR REPLACE VIEW attempts AS
  SELECT site, id, at, kind, name, source, scope, outcome, nullIf(one.seconds, -1) AS seconds, machine, node, zone, image, role
  FROM stored_attempts AS one FINAL`,

  `ALTER TABLE stored_alerts
    ADD COLUMN IF NOT EXISTS scopes Array(String) DEFAULT if(scope != '', [scope],
      arrayMap(one -> splitByChar('/', one)[1], arrayFilter(one -> position(one, '/') > 0, affected))),
    ADD COLUMN IF NOT EXISTS sources Array(String) DEFAULT arrayMap(one -> splitByChar('/', one)[1], records),
    ADD COLUMN IF NOT EXISTS superseded_by String MATERIALIZED JSONExtractString(body, 'supersededBy'),
    ADD COLUMN IF NOT EXISTS rolled_back Bool MATERIALIZED JSONExtractBool(body, 'rolledBack'),
    ADD COLUMN IF NOT EXISTS well_since Nullable(DateTime64(3, 'UTC'))
      MATERIALIZED parseDateTime64BestEffortOrNull(JSONExtractString(body, 'wellSince'), 3, 'UTC'),
    ADD COLUMN IF NOT EXISTS words String DEFAULT
      arrayStringConcat(arrayConcat([id, incident, name, rule, title, summary, cause], hosts, affected), ' ') CODEC(ZSTD(1))`,

  `CREATE OR REPLACE VIEW alerts AS
  SELECT site, id, rule, severity, name, kind, source, scope, summary, cause, records, affected, since,
    opened_at, resolved_at, end_reason, preexisting, body, incident, title, hosts, zones,
    JSONExtract(body, 'labels', 'Map(String, String)') AS labels, superseded_by, well_since
  FROM stored_alerts ORDER BY site, id, revision DESC LIMIT 1 BY site, id`,

  // Walks back from each alert that had the last word. ClickHouse gives up on a recursion that is 1,000 deep.
  `CREATE OR REPLACE VIEW troubles AS
  WITH RECURSIVE handed AS (
    SELECT site, id, successor, successor AS latest, toUInt32(1) AS depth FROM ${HANDOVERS} AS one
    WHERE (site, successor) NOT IN (SELECT site, id FROM ${HANDOVERS})
    UNION ALL
    SELECT earlier.site, earlier.id, earlier.successor, handed.latest, toUInt32(handed.depth + 1)
    FROM ${HANDOVERS} AS earlier JOIN handed ON earlier.site = handed.site AND earlier.successor = handed.id
    WHERE handed.depth < 500)
  SELECT site, one.id AS alert, one.last_alert AS last_alert, ${ofLast('one.incident')} AS incident,
    min(one.since) OVER whole AS since, min(one.opened_at) OVER whole AS opened_at,
    ${ofLast('one.resolved_at')} AS resolved_at, ${ofLast('ifNull(one.well_since, one.resolved_at)')} AS ended_at,
    ${ofLast('toString(one.end_reason)')} AS end_reason, CAST(max(one.preexisting) OVER whole, 'Bool') AS preexisting
  FROM (
    SELECT site, id, if(latest = '', id, latest) AS last_alert, incident, since, opened_at, resolved_at, well_since, end_reason, preexisting
    FROM alerts LEFT JOIN (SELECT site, id, latest FROM handed) AS chain USING (site, id)) AS one
  WINDOW whole AS (PARTITION BY site, one.last_alert)`,
];
