import { dashboard } from './dashboard.ts';
import { graph, lanes, stat, table } from './panels.ts';
import { history, IN_SITE, secondsSince, STATUS } from './sql.ts';

const inRange = (view: string): string =>
  `(SELECT * FROM ${view} WHERE ${IN_SITE} AND $__timeFilter_ms(at))`;

const POLLS = inRange('polls');
const SOURCE = `if(site = 'default', source, concat(site, '/', source))`;

export const pipeline = dashboard('pipeline', {
  title: 'Pipeline health',
  description: 'Whether stallwatch itself is reading, storing and delivering.',
  last: '6h',
})
  .withPanel(
    stat({
      title: 'Age of the newest event',
      description: 'Beyond a polling interval, the projector is behind or nothing is being logged.',
      // With no event in the range, it is at least as old as the range is long.
      sql: `SELECT ${secondsSince('ifNull(maxOrNull(at), $__fromTime_ms)')} AS age FROM ${inRange('events')}`,
      unit: 's',
      redFrom: 180,
    }),
  )
  .withPanel(
    stat({
      title: 'Sources not fully read',
      description: 'Trouble there goes unseen.',
      sql: `SELECT count() AS sources FROM ${STATUS} WHERE kind = 'source' AND phase != 'running'`,
      redFrom: 1,
    }),
  )
  .withPanel(
    stat({
      title: 'Notifications refused',
      description: 'Once for each alert in a notification that a receiver refused for good.',
      sql: `SELECT count() AS refused FROM ${inRange('activity')} WHERE type = 'refused'`,
      redFrom: 1,
    }),
  )
  .withPanel(
    stat({
      title: 'Log entries set aside',
      description: 'Entries that could not be understood, and gaps in the log, of any site.',
      sql: 'SELECT count() AS entries FROM rejected WHERE $__timeFilter_ms(at)',
      redFrom: 1,
    }),
  )
  .withPanel(
    lanes({
      title: 'Source health',
      description:
        'Failed: it, or a part of it, could not be read. Lost: its collector sent nothing.',
      sql: `
      SELECT moment AS time, ${SOURCE} AS lane, argMax(if(removed, 'gone', state), version) AS phase
      FROM ${history(`kind = 'source'`)} GROUP BY time, lane ORDER BY time, lane`,
    }),
  )
  .withPanel(
    table({
      title: 'Polls',
      description: 'Within the range.',
      sql: `
      SELECT ${SOURCE} AS Source, count() AS Polls, countIf(NOT ok) AS Failed, maxOrNullIf(at, ok) AS "Last good poll",
        argMaxIf(malformed, at, ok) AS "Malformed records", argMaxIf(error, at, NOT ok) AS "Last error"
      FROM ${POLLS} GROUP BY Source ORDER BY Source`,
      empty: 'None',
    }).height(7),
  )
  .withPanel(
    graph({
      title: 'Time to poll',
      description: 'The slowest poll of each source.',
      sql: `
      SELECT $__timeInterval(at) AS time, ${SOURCE} AS series, max(took_ms) AS took
      FROM ${POLLS} GROUP BY time, series ORDER BY time, series`,
      draw: 'lines',
      unit: 'ms',
    }),
  )
  .withPanel(
    graph({
      title: 'Events stored',
      description: 'By type.',
      sql: `
      SELECT $__timeInterval(at) AS time, type AS series, count() AS total
      FROM ${inRange('events')} GROUP BY time, series ORDER BY time, series`,
      draw: 'bars',
    }),
  )
  .withPanel(
    table({
      title: 'Deliveries',
      description: 'Once for each alert in a notification.',
      sql: `
      SELECT actor AS Receiver, countIf(type = 'delivered') AS Delivered, countIf(type = 'refused') AS Refused,
        max(at) AS Latest, argMaxIf(detail, at, type = 'refused') AS "Last refusal"
      FROM ${inRange('activity')} WHERE type IN ('delivered', 'refused') GROUP BY actor ORDER BY actor`,
      width: 12,
      empty: 'None',
    }),
  )
  .withPanel(
    table({
      title: 'Set aside',
      description: 'The newest 100. The view `rejected` has their contents.',
      sql: `
      SELECT at AS Time, site AS Site, offset AS "Offset", reason AS Reason
      FROM rejected WHERE $__timeFilter_ms(at) ORDER BY at DESC LIMIT 100`,
      width: 12,
      empty: 'None',
    }),
  );
