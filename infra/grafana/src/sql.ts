/**
 * A variable's value as SQL text. Values can come from a link, and Grafana's own quoting leaves
 * backslashes alone, by which one could end the literal.
 */
export const variable = (name: string): string => `decodeURLComponent('\${${name}:percentencode}')`;

export const oneOf = (words: readonly string[]): string => `('${words.join("', '")}')`;

// ClickHouse 25.8 takes no column in the list of an IN.
export const IN_SITE = `has(['*', site], ${variable('site')})`;
export const IS_MACHINE = `role = 'machine'`;

// The plugin's times are in the server's zone, which a view's parameter would lose.
export const FROM = `toDateTime64($__fromTime_ms, 3, 'UTC')`;
export const TO = `toDateTime64($__toTime_ms, 3, 'UTC')`;

/** Every record when the range ends, so that the time picker rewinds a whole dashboard. */
export const STATUS = `(SELECT * FROM status_at(time = ${TO}) WHERE ${IN_SITE})`;

const RECORD =
  'site, id, role, health, kind, name, source, witness, subject, hostname, instance_id, status, message';

/** The records that fit `condition` when the range begins, and their changes within it. */
export const history = (condition: string): string => `(
  SELECT ${RECORD}, toString(phase) AS state, ${FROM} AS moment, toUInt64(0) AS version, false AS removed
  FROM status_at(time = ${FROM}) WHERE ${IN_SITE} AND ${condition}
  UNION ALL
  SELECT ${RECORD}, toString(phase), at, version, change = 'removed'
  FROM status_history
  WHERE day BETWEEN toDate(${FROM}) AND toDate(${TO}) AND at > ${FROM} AND at <= ${TO}
    AND change != 'baseline' AND ${IN_SITE} AND ${condition})`;

/** Alerts that were open at any time in the range. */
export const ALERTS = `(SELECT * FROM alerts
  WHERE ${IN_SITE} AND opened_at <= ${TO} AND (resolved_at IS NULL OR resolved_at >= ${FROM}))`;

export const STILL_OPEN = `(resolved_at IS NULL OR resolved_at > ${TO})`;

export const secondsSince = (time: string): string => `dateDiff('second', ${time}, ${TO})`;

/** By nearest rank, as `stallwatch durations` has it. */
export const percentile = (fraction: number, value: string): string =>
  `arraySort(groupArray(${value}))[toUInt32(ceil(${fraction} * count(${value})))]`;

/**
 * How many there are of each `series` over time, from rows of `moment`, `series` and `delta` (1 or -1).
 * The range's end is a column, because before 4.20 the plugin cannot expand one macro inside another.
 */
export const runningCount = (steps: string): string => `
  SELECT time, series, sum(sum(step)) OVER (PARTITION BY series ORDER BY time) AS total
  FROM (SELECT *, $__toTime AS range_end FROM (${steps}))
  ARRAY JOIN [$__timeInterval(moment), $__timeInterval(range_end)] AS time, [delta, 0] AS step
  WHERE series != ''
  GROUP BY time, series ORDER BY time, series`;
