import { TextBoxVariableBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { annotation, choice, dashboard } from './dashboard.ts';
import { lanes, table } from './panels.ts';
import { ALERTS, history, IS_MACHINE, TO, variable } from './sql.ts';

const SEARCH = variable('search');

// A list of a whole fleet would be too long to load, so the search box narrows it.
const MATCHES = `
  SELECT concat(site, ':', id) AS value, concat(argMax(name, version), ' (', any(source), ')') AS label
  FROM ${history(`${IS_MACHINE} AND positionCaseInsensitiveUTF8(concat(name, ' ', hostname, ' ', instance_id), ${SEARCH}) > 0`)}
  GROUP BY site, id
  ORDER BY max(name = ${SEARCH}) DESC, max(health = 'unwell') DESC, label, value LIMIT 200`;

/** The chosen record, and those that were witnesses to the same machine at any time in the range. */
const WITNESSES = `(SELECT site, id FROM ${history(IS_MACHINE)} WHERE (site, subject) IN (
  SELECT site, subject FROM ${history(`concat(site, ':', id) = ${variable('machine')}`)}))`;

const STORY = history(`(site, id) IN ${WITNESSES}`);

const ITS_ALERTS = `(SELECT * FROM ${ALERTS} WHERE id IN (
  SELECT id FROM ${ALERTS} ARRAY JOIN records AS record WHERE (site, record) IN ${WITNESSES}))`;

/** Grafana reads an annotation's text as HTML. */
const asText = (value: string): string => `encodeXMLComponent(${value})`;

export const machine = dashboard('machine', {
  title: 'One machine',
  description: "Each witness's account of one machine, with its alerts.",
  last: '6h',
})
  .withVariable(
    new TextBoxVariableBuilder('search')
      .label('Search')
      .description('Part of a host name, a system or server id, or model/3')
      .defaultValue(''),
  )
  .withVariable(choice('machine', 'Machine', MATCHES))
  .annotation(
    annotation(
      'Alerts',
      'red',
      `
    SELECT opened_at AS time, ifNull(resolved_at, ${TO}) AS timeEnd, rule AS title,
      ${asText('summary')} AS text, severity AS tags
    FROM ${ITS_ALERTS} ORDER BY time`,
    ),
  )
  .annotation(
    annotation(
      'Acknowledgements',
      'blue',
      `
    SELECT at AS time, ${asText(`concat('Acknowledged by ', actor, if(detail = '', '', ': '), detail)`)} AS text
    FROM activity
    WHERE type = 'acknowledged' AND $__timeFilter_ms(at) AND alert IN (SELECT id FROM ${ITS_ALERTS})
    ORDER BY time`,
    ),
  )
  .withPanel(
    lanes({
      title: 'What each witness said',
      description: 'A lane for each record. Alerts are the shaded regions.',
      sql: `
      SELECT moment AS time, concat(source, ': ', name) AS lane, argMax(if(removed, 'gone', state), version) AS phase
      FROM ${STORY} GROUP BY time, lane ORDER BY time, lane`,
    }),
  )
  .withPanel(
    table({
      title: 'Alerts',
      description: '`stallwatch report ID` writes one up.',
      sql: `
      SELECT opened_at AS Opened, resolved_at AS Ended, severity AS Severity, rule AS Rule,
        summary AS Summary, cause AS Cause, substring(id, 1, 8) AS ID
      FROM ${ITS_ALERTS} ORDER BY opened_at DESC`,
      empty: 'None',
    }).height(6),
  )
  .withPanel(
    table({
      title: 'Changes',
      description:
        "In the vendors' own words, newest first, down to how things stood when the range began.",
      sql: `
      SELECT moment AS Time, source AS Source, name AS Name, said.1 AS Phase, said.2 AS Status, said.3 AS Message
      FROM (
        SELECT *, if(removed, ('gone', 'no longer listed', ''), (state, toString(status), message)) AS said,
          lagInFrame(said) OVER (PARTITION BY site, id ORDER BY version) AS previous
        FROM ${STORY})
      WHERE said != previous ORDER BY version DESC, source LIMIT 1000`,
      empty: 'Choose a machine',
    }).height(12),
  );
