import * as common from '@grafana/grafana-foundation-sdk/common';
import * as grafana from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder as Query } from '@grafana/grafana-foundation-sdk/prometheus';
import { PanelBuilder as Stat } from '@grafana/grafana-foundation-sdk/stat';
import { PanelBuilder as TimeSeries } from '@grafana/grafana-foundation-sdk/timeseries';
import { HEALTH_BY_PHASE, PHASES, type Health } from '@stallwatch/core';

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

/** The one dashboard that needs no ClickHouse server. */
export const prometheus = new grafana.DashboardBuilder('stallwatch')
  .uid('stallwatch-metrics')
  .description('Alerts, the fleet and the health of stallwatch, from its metrics.')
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
