import { CONTRADICTIONS } from '@stallwatch/review';
import { dashboard } from './dashboard.ts';
import { graph, table } from './panels.ts';
import {
  ALERTS,
  FROM,
  IS_MACHINE,
  oneOf,
  percentile,
  runningCount,
  secondsSince,
  STATUS,
  STILL_OPEN,
} from './sql.ts';

const AT_ODDS = CONTRADICTIONS.map((claims) =>
  claims
    .map(([witness, phases]) => `max(witness = '${witness}' AND phase IN ${oneOf(phases)})`)
    .join(' AND '),
).join('\n  OR ');

const saidBy = (witness: string): string =>
  `arrayStringConcat(arraySort(groupArrayIf(concat(name, ': ', status), witness = '${witness}')), '; ')`;

export const stalls = dashboard('stalls', {
  title: 'Stalls and disagreements',
  description: 'What has stopped moving, and where the witnesses contradict each other.',
  last: '24h',
})
  .withPanel(
    table({
      title: 'Open incidents',
      description:
        'The alerts that were open when the range ends, by their cause. `stallwatch incidents ID` lists them.',
      sql: `
      SELECT min(severity) AS Severity, argMin(title, (opened_at, id)) AS Cause, count() AS Alerts,
        arrayStringConcat(arraySort(groupUniqArrayIf(scope, scope != '')), ', ') AS Scopes,
        ${secondsSince('min(since)')} AS "For", substring(incident, 1, 8) AS ID
      FROM ${ALERTS} WHERE ${STILL_OPEN} GROUP BY site, incident ORDER BY Severity, Alerts DESC, Cause LIMIT 1000`,
      seconds: ['For'],
      empty: 'None',
    }),
  )
  .withPanel(
    table({
      title: 'Open alerts',
      description:
        'Those open when the range ends, in their latest words. `stallwatch alerts ID` says what to run.',
      sql: `
      SELECT severity AS Severity, rule AS Rule, name AS Subject, ${secondsSince('since')} AS "For",
        summary AS Summary, cause AS Cause, substring(id, 1, 8) AS ID, substring(incident, 1, 8) AS Incident
      FROM ${ALERTS} WHERE ${STILL_OPEN} ORDER BY severity, opened_at DESC, name LIMIT 1000`,
      seconds: ['For'],
      empty: 'None',
    }),
  )
  .withPanel(
    table({
      title: 'Witnesses that disagree',
      description: 'A minute or two is normal, since the sources are polled at different times.',
      sql: `
      SELECT argMin(name, (witness != 'orchestrator', id)) AS Machine, ${saidBy('orchestrator')} AS Orchestrator,
        ${saidBy('provider')} AS Provider, ${saidBy('agent')} AS Agent, ${secondsSince('max(since)')} AS "Unchanged for"
      FROM ${STATUS} WHERE ${IS_MACHINE} GROUP BY site, subject
      HAVING ${AT_ODDS}
      ORDER BY max(since), Machine LIMIT 1000`,
      seconds: ['Unchanged for'],
      empty: 'None',
    }),
  )
  .withPanel(
    table({
      title: 'Longest without progress',
      description: 'The 100 that have been longest in a state that should end, alert or no alert.',
      sql: `
      SELECT name AS Name, kind AS Kind, source AS Source, scope AS Scope, phase AS Phase, status AS Status,
        ${secondsSince('since')} AS "For", message AS Message
      FROM ${STATUS} WHERE (health = 'changing' AND worst = '') OR phase = 'blocked' OR (phase = 'waiting' AND role = 'replica')
      ORDER BY since, name LIMIT 100`,
      seconds: ['For'],
      empty: 'None',
    }),
  )
  .withPanel(
    graph({
      title: 'Open alerts over time',
      description: 'By severity.',
      sql: runningCount(`
      SELECT moment, toString(severity) AS series, delta FROM ${ALERTS}
      ARRAY JOIN [greatest(opened_at, ${FROM}), ifNull(resolved_at, opened_at)] AS moment, [1, -1] AS delta
      WHERE delta = 1 OR NOT ${STILL_OPEN}`),
      draw: 'steps',
    }).height(9),
  )
  .withPanel(
    table({
      title: 'By rule',
      description:
        'Alerts that were open in the range. Times are medians of the whole trouble, through every alert that superseded another.',
      sql: `
      SELECT rule AS Rule, count() AS Alerts, countIf(is_open) AS Open,
        ${percentile(0.5, `dateDiff('second', since, opened_at)`)} AS "To detect",
        quantileExactLow(if(end_reason = 'recovered' AND NOT ${STILL_OPEN}, dateDiff('second', since, ended_at), NULL)) AS "To recover",
        quantileExactLow(if(end_reason = 'retired' AND NOT ${STILL_OPEN}, dateDiff('second', since, ended_at), NULL)) AS "To retire"
      FROM troubles JOIN (SELECT site, id AS alert, rule, ${STILL_OPEN} AS is_open FROM ${ALERTS}) AS chosen USING (site, alert)
      GROUP BY rule ORDER BY Alerts DESC, rule`,
      seconds: ['To detect', 'To recover', 'To retire'],
      width: 12,
      empty: 'None',
    }),
  );
