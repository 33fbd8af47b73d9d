import { CustomVariableBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { dashboard } from './dashboard.ts';
import { graph, table } from './panels.ts';
import { IN_SITE, percentile, variable } from './sql.ts';

const STAGES = `(SELECT * FROM stages WHERE ${IN_SITE} AND $__timeFilter_ms(at))`;

const ATTEMPTS = `(SELECT * FROM attempts WHERE ${IN_SITE} AND $__timeFilter_ms(at) AND role != 'replica')`;

const TOOK = `if(outcome = 'succeeded', seconds, NULL)`;
/** Empty, and not 0, where none succeeded. */
const usual = (fraction: number): string =>
  `if(count(${TOOK}) = 0, NULL, ${percentile(fraction, TOOK)})`;

const BY = variable('by');
const GROUP = `multiIf(${BY} = 'pool', pool, ${BY} = 'zone', zone, ${BY} = 'image', image, source)`;

const overTime = (fraction: number): string => `
  SELECT $__timeInterval(at) AS time, concat(source, ': ', stage) AS series, ${percentile(fraction, 'seconds')} AS took
  FROM ${STAGES} GROUP BY time, series ORDER BY time, series`;

export const durations = dashboard('durations', {
  title: 'Provisioning durations',
  description: 'How often machines come up, and how long they take over each stage.',
  last: '7d',
})
  .withVariable(
    new CustomVariableBuilder('by')
      .label('Compare by')
      .values('source,pool,zone,image')
      .current({ text: 'source', value: 'source' })
      .allowCustomValue(false),
  )
  .withPanel(
    table({
      title: 'Attempts',
      description:
        'Machines and deployments that ended their way up in the range, as `stallwatch stats` counts them.',
      sql: `
      SELECT multiIf(${BY} = 'zone', zone, ${BY} = 'image', image, source) AS "Group", count() AS Attempts,
        countIf(outcome = 'failed') AS Failed, floor(100 * countIf(outcome = 'succeeded') / count(), 1) AS "Success in percent",
        ${usual(0.5)} AS p50, ${usual(0.95)} AS p95
      FROM ${ATTEMPTS} GROUP BY "Group" ORDER BY Failed DESC, "Group" LIMIT 1000`,
      seconds: ['p50', 'p95'],
      width: 12,
      empty: 'No attempt has ended',
    }),
  )
  .withPanel(
    table({
      title: 'Worst offenders',
      description: 'The machines and jobs with the most failed attempts.',
      sql: `
      SELECT if(machine = '', name, machine) AS Machine, countIf(outcome = 'failed') AS Failed, count() AS Attempts,
        maxIf(at, outcome = 'failed') AS "Last failure"
      FROM ${ATTEMPTS} GROUP BY Machine HAVING Failed > 0 ORDER BY Failed DESC, Machine LIMIT 50`,
      width: 12,
      empty: 'None',
    }),
  )
  .withPanel(
    table({
      title: 'Usual times',
      description:
        'Only stages that were seen to begin, and that led on. Times are as exact as the polling interval.',
      sql: `
      SELECT source AS Source, ${GROUP} AS "Group", stage AS Stage, count() AS Samples,
        ${percentile(0.5, 'seconds')} AS p50, ${percentile(0.95, 'seconds')} AS p95, max(seconds) AS Longest
      FROM ${STAGES} GROUP BY Source, "Group", Stage ORDER BY Source, "Group", min(at), Stage LIMIT 1000`,
      seconds: ['p50', 'p95', 'Longest'],
      empty: 'No machine has been seen through a whole stage',
    }),
  )
  .withPanel(
    graph({
      title: 'p50 over time',
      description: 'By source and stage, at the time when the stage ended.',
      sql: overTime(0.5),
      draw: 'lines',
      unit: 's',
    }),
  )
  .withPanel(
    graph({
      title: 'p95 over time',
      description: 'By source and stage, at the time when the stage ended.',
      sql: overTime(0.95),
      draw: 'lines',
      unit: 's',
    }),
  )
  .withPanel(
    table({
      title: 'Furthest over the usual time',
      description: 'The 50 stages that most exceeded the median for their source.',
      sql: `
      SELECT name AS Machine, source AS Source, stage AS Stage, at AS Ended, seconds AS Took,
        quantileExactLow(seconds) OVER (PARTITION BY site, source, stage) AS Usual,
        pool AS Pool, zone AS Zone, image AS Image
      FROM ${STAGES} QUALIFY Took > Usual ORDER BY Took - Usual DESC, at DESC LIMIT 50`,
      seconds: ['Took', 'Usual'],
      empty: 'None',
    }),
  );
