import { dashboard } from './dashboard.ts';
import { graph, stat, table } from './panels.ts';
import {
  ALERTS,
  history,
  IS_MACHINE,
  runningCount,
  secondsSince,
  STATUS,
  STILL_OPEN,
} from './sql.ts';

const machines = (condition: string): string =>
  `SELECT uniqExact(site, subject) AS machines FROM ${STATUS} WHERE ${IS_MACHINE} AND ${condition}`;

const phasesOverTime = (witness: Witness): string =>
  runningCount(`
    SELECT moment, series, delta FROM (
      SELECT moment, if(removed, '', state) AS entered,
        lagInFrame(entered) OVER (PARTITION BY site, id ORDER BY version) AS previous
      FROM ${history(`${IS_MACHINE} AND witness = '${witness}'`)})
    ARRAY JOIN [entered, previous] AS series, [1, -1] AS delta`);

export const fleet = dashboard('fleet', {
  title: 'Fleet overview',
  description: 'What there is, and what state it is in when the time range ends.',
  last: '6h',
})
  .withPanel(
    stat({
      title: 'Machines',
      description: 'Machines and containers. One that several witnesses know counts once.',
      sql: machines(`phase != 'gone'`),
    }),
  )
  .withPanel(
    stat({
      title: 'On their way up',
      description: 'Machines that any witness calls allocated or provisioning.',
      sql: machines(`phase IN ('allocated', 'provisioning')`),
    }),
  )
  .withPanel(
    stat({
      title: 'Failed or lost',
      description: 'Machines that any witness calls failed or lost.',
      sql: machines(`phase IN ('failed', 'lost')`),
      redFrom: 1,
    }),
  )
  .withPanel(
    stat({
      title: 'Open alerts',
      description: 'Including those that are acknowledged or silenced.',
      sql: `SELECT count() AS alerts FROM ${ALERTS} WHERE ${STILL_OPEN}`,
      redFrom: 1,
    }),
  )
  .withPanel(
    graph({
      title: 'Machines as the orchestrators see them',
      description: 'Juju machines and containers, and Kubernetes and Nomad nodes, by phase.',
      sql: phasesOverTime('orchestrator'),
      draw: 'steps',
    }),
  )
  .withPanel(
    graph({
      title: 'Machines as the providers see them',
      description: 'MAAS machines, Ironic nodes and OpenStack servers, by phase.',
      sql: phasesOverTime('provider'),
      draw: 'steps',
    }),
  )
  .withPanel(
    table({
      title: 'By source',
      description: 'How many records of each kind each source has.',
      sql: `
      SELECT site AS Site, source AS Source, kind AS Kind, count() AS Total,
        countIf(phase = 'running' AND health = 'well') AS Running, countIf(phase = 'spare' AND health = 'well') AS Spare,
        countIf(health = 'changing') AS "Under way", countIf(health = 'unwell') AS "In trouble", countIf(health = 'unknown') AS Unknown
      FROM ${STATUS} WHERE ${IS_MACHINE} OR (role IN ('workload', 'replica') AND id = subject)
      GROUP BY site, source, kind ORDER BY site, source, kind`,
      empty: 'No poll has been stored yet',
    }),
  )
  .withPanel(
    table({
      title: 'Machines in trouble',
      description: 'The newest 500, whether or not their deadline has passed.',
      sql: `
      SELECT name AS Machine, source AS Source, phase AS Phase, status AS Status,
        ${secondsSince('since')} AS "For", message AS Message
      FROM ${STATUS} WHERE ${IS_MACHINE} AND health = 'unwell' ORDER BY since DESC, name LIMIT 500`,
      seconds: ['For'],
      empty: 'None',
    }),
  )
  .withPanel(
    table({
      title: 'Workloads that are not well',
      description:
        'Applications, jobs, Deployments and the like, at most 500. Those on their way come last.',
      sql: `
      SELECT name AS Workload, kind AS Kind, source AS Source, scope AS Scope, health AS Health,
        if(wanted = 0, '', concat(toString(working), ' of ', toString(wanted))) AS Working, message AS Message
      FROM ${STATUS} WHERE role = 'workload' AND id = subject AND health != 'well'
      ORDER BY health = 'changing', at DESC, name LIMIT 500`,
      empty: 'None',
    }),
  );
