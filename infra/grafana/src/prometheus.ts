import * as common from '@grafana/grafana-foundation-sdk/common';
import * as grafana from '@grafana/grafana-foundation-sdk/dashboard';
import {
  DataqueryBuilder as Query,
  PromQueryFormat,
} from '@grafana/grafana-foundation-sdk/prometheus';
import { PanelBuilder as Stat } from '@grafana/grafana-foundation-sdk/stat';
import { PanelBuilder as Table } from '@grafana/grafana-foundation-sdk/table';
import { PanelBuilder as TimeSeries } from '@grafana/grafana-foundation-sdk/timeseries';
import { HEALTH_BY_PHASE, PHASES, type Health } from '@stallwatch/core';
import { styled } from './panels.ts';

const DATASOURCE = { type: 'prometheus', uid: '${datasource}' };
const SITE = 'site=~"$site"';
/** Zero while an alerter is scraped, and no data while none is. */
const ZERO = `0 * sum(stallwatch_open_incidents{${SITE}})`;

const alerts = (labels: string): string => `sum(stallwatch_alerts{${SITE},${labels}}) or ${ZERO}`;

function stat(title: string, expr: string, colour = 'text'): Stat {
  const steps = [
    { value: null, color: 'text' },
    { value: 1, color: colour },
  ];
  return new Stat()
    .title(title)
    .datasource(DATASOURCE)
    .withTarget(new Query().expr(expr).instant())
    .span(4)
    .height(4)
    .noValue('Not scraped')
    .graphMode(common.BigValueGraphMode.None)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['last']))
    .thresholds(
      new grafana.ThresholdsConfigBuilder().mode(grafana.ThresholdsMode.Absolute).steps(steps),
    );
}

const graph = (title: string, expr: string, legend: string, unit = 'short'): TimeSeries =>
  new TimeSeries()
    .title(title)
    .datasource(DATASOURCE)
    .withTarget(new Query().expr(expr).legendFormat(legend).range())
    .span(12)
    .height(8)
    .min(0)
    .unit(unit)
    .legend(
      new common.VizLegendOptionsBuilder()
        .showLegend(true)
        .displayMode(common.LegendDisplayMode.List)
        .placement(common.LegendPlacement.Bottom),
    );

const inPhases = (health: Health): string =>
  `sum by (scope, kind) (stallwatch_scope_resources{${SITE},phase=~"${PHASES.filter((phase) => HEALTH_BY_PHASE[phase] === health).join('|')}"})`;

const COLUMNS = {
  severity: 'Severity',
  title: 'What',
  subject: 'Subject',
  scope: 'Model or namespace',
  Value: 'For',
  state: 'State',
  site: 'Site',
  incident: 'Incident',
};
const LABELS = Object.keys(COLUMNS).filter((name) => name !== 'Value');

const stuck = styled(new Table(), {
  seconds: [COLUMNS.Value],
  empty: 'No incident is open, if the figures above are there',
})
  .title('What is stuck')
  .description(
    'The open incidents, up to 100 for each site. `stallwatch incidents ID` has the cause and the remedy.',
  )
  .datasource(DATASOURCE)
  .withTarget(
    new Query()
      .expr(`sort_desc(max by (${LABELS.join(', ')}) (stallwatch_incident_age_seconds{${SITE}}))`)
      .format(PromQueryFormat.Table)
      .instant(),
  )
  .span(24)
  .withTransformation({
    id: 'organize',
    options: {
      excludeByName: { Time: true },
      indexByName: Object.fromEntries(Object.keys(COLUMNS).map((name, index) => [name, index])),
      renameByName: COLUMNS,
    },
  });

const WHAT = '{{source}}: {{role}}';

const durations = (part: string, over: string, by = ''): string =>
  `sum by (source, role${by}) (increase(stallwatch_provisioning_duration_seconds_${part}{${SITE}}[${over}]))`;

/** `> 0` leaves out a source in which nothing came up, whose figure would be NaN. */
const quantile = (share: number): string =>
  `histogram_quantile(${share}, ${durations('bucket', '6h', ', le')}) > 0`;

const mean = (over: string): string =>
  `(${durations('sum', over)} / (${durations('count', over)} > 0))`;

/** The one dashboard that needs no ClickHouse server. */
export const prometheus = new grafana.DashboardBuilder('stallwatch')
  .uid('stallwatch-metrics')
  .description(
    'What is stuck, whether provisioning is getting slower, and the health of stallwatch.',
  )
  .refresh('1m')
  .time({ from: 'now-6h', to: 'now' })
  .tooltip(grafana.DashboardCursorSync.Crosshair)
  .withVariable(
    new grafana.DatasourceVariableBuilder('datasource').label('Prometheus').type('prometheus'),
  )
  .withVariable(
    new grafana.QueryVariableBuilder('site')
      .label('Site')
      .datasource(DATASOURCE)
      .query('label_values(stallwatch_open_incidents, site)')
      .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
      .includeAll(true)
      .allValue('.*'),
  )
  .withPanel(
    stat('Critical, and nobody has it', alerts('state="active",severity="critical"'), 'red'),
  )
  .withPanel(
    stat('Warnings that nobody has', alerts('state="active",severity="warning"'), 'orange'),
  )
  .withPanel(stat('Acknowledged', alerts('state="acknowledged"')))
  .withPanel(stat('Silenced', alerts('state="silenced"')))
  .withPanel(stat('Preexisting', alerts('state="preexisting"')))
  .withPanel(
    stat(
      'Sources that cannot be read',
      `sum(stallwatch_resources{${SITE},kind="source",phase!="running"}) or 0 * sum(stallwatch_resources{${SITE}})`,
      'red',
    ),
  )
  .withPanel(stuck)
  .withPanel(
    graph(
      'Is provisioning getting slower?',
      `${mean('6h')} / (${mean('7d')} > 0)`,
      WHAT,
      'percentunit',
    ).description(
      'The mean time to come up over the last six hours, against that of the last week. Above 100% it is slower.',
    ),
  )
  .withPanel(
    graph(
      'Attempts in the last hour',
      `round(sum by (source, role, outcome) (increase(stallwatch_provisioning_attempts_total{${SITE}}[1h]))) > 0`,
      `${WHAT} {{outcome}}`,
    ),
  )
  .withPanel(graph('Time to come up: the median of six hours', quantile(0.5), WHAT, 's'))
  .withPanel(graph('Time to come up: the 95th percentile of six hours', quantile(0.95), WHAT, 's'))
  .withPanel(
    graph(
      'Open incidents',
      `sum by (severity) (stallwatch_open_incidents{${SITE}})`,
      '{{severity}}',
    ),
  )
  .withPanel(
    graph(
      'Alerts by model or namespace',
      `sum by (scope) (stallwatch_scope_alerts{${SITE},state!="silenced"})`,
      '{{scope}}',
    ),
  )
  .withPanel(
    graph(
      'Alerts by rule',
      `sum by (rule, state) (stallwatch_alerts{${SITE}})`,
      '{{rule}}, {{state}}',
    ),
  )
  .withPanel(
    graph('Pending trouble', `sum by (rule) (stallwatch_pending_troubles{${SITE}})`, '{{rule}}'),
  )
  .withPanel(graph('Failed, lost or blocked', inPhases('unwell'), '{{scope}}: {{kind}}'))
  .withPanel(graph('On their way', inPhases('changing'), '{{scope}}: {{kind}}'))
  .withPanel(
    graph(
      'Since the last good poll',
      'time() - max by (source) (stallwatch_last_good_poll_timestamp_seconds)',
      '{{source}}',
      's',
    ),
  )
  .withPanel(
    graph('Lag', `max by (service) (stallwatch_lag_seconds{${SITE}})`, '{{service}}', 's'),
  );
