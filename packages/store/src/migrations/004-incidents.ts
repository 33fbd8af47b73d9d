const RESOURCE = `site, id, kind, name, source, system, witness, scope, subject, phase, status, message,
  since, instance_id, hostname, unlisted, at`;
const LATEST = [...RESOURCE.split(/,\s+/).slice(2), 'host'].map(
  (name) => `argMax(past.${name}, version) AS ${name}`,
);

const TIME = `{time:DateTime64(3, 'UTC')}`;
const CHOSEN = `(SELECT site, max((toDate(at), version, at)) AS chosen FROM stored_baselines
  WHERE at <= ${TIME} GROUP BY site)`;

// New columns come last in each view, so that a query which goes by position still works.
export const incidents = [
  ...['status', 'history', 'names'].map(
    (table) => `ALTER TABLE stored_${table} ADD COLUMN IF NOT EXISTS host String`,
  ),

  // In place, so that no row is missed by a process that is still writing.
  `ALTER TABLE stored_history_to_status MODIFY QUERY
  SELECT ${RESOURCE}, version, host, change = 'removed' AS removed FROM stored_history WHERE change != 'baseline'`,

  `CREATE OR REPLACE VIEW status AS SELECT ${RESOURCE}, host FROM stored_status FINAL`,

  `CREATE OR REPLACE VIEW status_history AS
  SELECT ${RESOURCE}, day, version, change, host FROM stored_history FINAL`,

  `CREATE OR REPLACE VIEW status_at AS
  SELECT site, id, ${LATEST.join(', ')} FROM stored_history AS past
  WHERE past.at <= ${TIME} AND baseline = (SELECT maxMap(map(site, chosen.3)) FROM ${CHOSEN})[site]
    AND indexHint((site, day, baseline) IN (SELECT site, chosen.1, chosen.3 FROM ${CHOSEN}))
  GROUP BY site, id HAVING NOT argMax(change = 'removed', version)
    AND max(version) >= (SELECT maxMap(map(site, chosen.2)) FROM ${CHOSEN})[site]
  SETTINGS optimize_move_to_prewhere = 0`,

  // An alert from before this migration is an incident of its own.
  `ALTER TABLE stored_alerts ADD COLUMN IF NOT EXISTS incident String DEFAULT id,
    ADD COLUMN IF NOT EXISTS title String DEFAULT concat(rule, ' on ', name),
    ADD COLUMN IF NOT EXISTS hosts Array(String), ADD COLUMN IF NOT EXISTS zones Array(String)`,

  `CREATE OR REPLACE VIEW alerts AS
  SELECT site, id, rule, severity, name, kind, source, scope, summary, cause, records, affected, since,
    opened_at, resolved_at, end_reason, preexisting, body, incident, title, hosts, zones
  FROM stored_alerts ORDER BY site, id, revision DESC LIMIT 1 BY site, id`,

  `CREATE OR REPLACE VIEW incidents AS
  SELECT site, one.incident AS id, argMin(one.title, (one.id != one.incident, one.opened_at, one.id)) AS title,
    if(countIf(one.severity = 'critical' AND one.resolved_at IS NULL) > 0
      OR (open_alerts = 0 AND countIf(one.severity = 'critical') > 0), 'critical', 'warning') AS severity,
    count() AS alerts, countIf(one.resolved_at IS NULL) AS open_alerts,
    arraySort(groupUniqArray(one.rule)) AS rules,
    arraySort(groupUniqArrayIf(one.scope, one.scope != '')) AS scopes,
    min(one.since) AS since, min(one.opened_at) AS opened_at,
    if(open_alerts = 0, max(one.resolved_at), NULL) AS resolved_at, CAST(min(one.preexisting), 'Bool') AS preexisting
  FROM alerts AS one GROUP BY site, one.incident`,

  // An ack of an incident holds for each of its alerts that is no worse than `severity`.
  `ALTER TABLE stored_activity ADD COLUMN IF NOT EXISTS incident String, ADD COLUMN IF NOT EXISTS severity String`,

  `CREATE OR REPLACE VIEW activity AS
  SELECT site, alert, at, type, actor, detail, version, incident, severity FROM stored_activity FINAL`,
];
