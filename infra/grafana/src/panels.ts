import * as common from '@grafana/grafana-foundation-sdk/common';
import * as grafana from '@grafana/grafana-foundation-sdk/dashboard';
import { PanelBuilder as Stat } from '@grafana/grafana-foundation-sdk/stat';
import { PanelBuilder as StateTimeline } from '@grafana/grafana-foundation-sdk/statetimeline';
import { PanelBuilder as Table } from '@grafana/grafana-foundation-sdk/table';
import { PanelBuilder as TimeSeries } from '@grafana/grafana-foundation-sdk/timeseries';
import { HEALTH_BY_PHASE, PHASES, type Phase } from '@stallwatch/core';
import { DATASOURCE, target } from './plugin.ts';

interface Panel {
  title: string;
  description: string;
  sql: string;
  /** Of 24 columns. */
  width?: number;
}

function colourOf(phase: Phase): string {
  if (HEALTH_BY_PHASE[phase] === 'unwell') return phase === 'failed' ? 'red' : 'purple';
  if (HEALTH_BY_PHASE[phase] === 'changing') return phase === 'provisioning' ? 'yellow' : 'orange';
  return phase === 'running' ? 'green' : phase === 'spare' ? 'blue' : '#8e8e8e';
}

const COLOURS = [
  ...PHASES.map((phase) => [phase, colourOf(phase)] as const),
  ['critical', 'red'],
  ['warning', 'orange'],
] as const;

const MAPPINGS: grafana.ValueMapping[] = [
  {
    type: grafana.MappingType.ValueToText,
    options: Object.fromEntries(COLOURS.map(([word, color], index) => [word, { color, index }])),
  },
];

function fill<Builder extends Stat | Table | TimeSeries | StateTimeline>(
  builder: Builder,
  { title, description, sql, width = 24 }: Panel,
): Builder {
  builder.title(title).description(description).span(width).datasource(DATASOURCE);
  builder.withTarget(target(builder instanceof TimeSeries ? 'timeseries' : 'table', sql));
  return builder;
}

/** One number, which turns red at `redFrom`. */
export function stat(panel: Panel & { redFrom?: number; unit?: string }): Stat {
  const steps =
    panel.redFrom === undefined
      ? [{ value: null, color: 'text' }]
      : [
          { value: null, color: 'green' },
          { value: panel.redFrom, color: 'red' },
        ];
  return fill(new Stat(), { width: 6, ...panel })
    .height(4)
    .unit(panel.unit ?? 'locale')
    .graphMode(common.BigValueGraphMode.None)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']))
    .thresholds(
      new grafana.ThresholdsConfigBuilder().mode(grafana.ThresholdsMode.Absolute).steps(steps),
    );
}

const MACHINE_LINK = {
  title: "This machine's history",
  url: '/d/stallwatch-machine?var-search=${__value.text:percentencode}&${site:queryparam}&${__url_time_range}',
};

interface TableStyle {
  seconds?: string[];
  empty: string;
}

export const table = (panel: Panel & TableStyle): Table => styled(fill(new Table(), panel), panel);

/** The columns named in `seconds` are durations, and one called Machine links to its dashboard. */
export function styled(builder: Table, panel: TableStyle): Table {
  builder
    .height(9)
    .filterable(true)
    .noValue(panel.empty)
    // Grafana shows `noValue` in each empty cell too, unless its column has its own. It takes '' for unset.
    .overrideByRegexp('/.*/', [{ id: 'noValue', value: '-' }])
    .overrideByName('Machine', [{ id: 'links', value: [MACHINE_LINK] }])
    .overrideByRegexp('/^(Phase|Severity)$/', [
      { id: 'mappings', value: MAPPINGS },
      { id: 'custom.cellOptions', value: { type: 'color-text' } },
    ]);
  for (const column of panel.seconds ?? [])
    builder.overrideByName(column, [{ id: 'unit', value: 's' }]);
  return builder;
}

const DRAWINGS = {
  /** A level that holds until the next point. */
  steps: (builder: TimeSeries) =>
    builder.lineInterpolation(common.LineInterpolation.StepAfter).spanNulls(true).decimals(0),
  lines: (builder: TimeSeries) => builder.spanNulls(true),
  bars: (builder: TimeSeries) =>
    builder
      .drawStyle(common.GraphDrawStyle.Bars)
      .fillOpacity(80)
      .decimals(0)
      .stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal)),
};

/** Takes the columns `time`, `series` and a number. */
export function graph(panel: Panel & { draw: keyof typeof DRAWINGS; unit?: string }): TimeSeries {
  const builder = fill(new TimeSeries(), { width: 12, ...panel })
    .height(8)
    .min(0)
    .maxDataPoints(200)
    .interval('1s')
    .unit(panel.unit ?? 'short')
    .displayName('${__field.labels.series}')
    .legend(
      new common.VizLegendOptionsBuilder()
        .showLegend(true)
        .displayMode(common.LegendDisplayMode.List)
        .placement(common.LegendPlacement.Bottom),
    );
  if (panel.draw === 'steps') {
    for (const [word, fixedColor] of COLOURS)
      builder.overrideByName(word, [{ id: 'color', value: { mode: 'fixed', fixedColor } }]);
  }
  return DRAWINGS[panel.draw](builder);
}

/** Takes the columns `time`, `lane` and `phase`. */
export const lanes = (panel: Panel): StateTimeline =>
  fill(new StateTimeline(), panel)
    .height(8)
    .withTransformation({
      id: 'partitionByValues',
      options: { fields: ['lane'], keepFields: false, naming: { asLabels: true } },
    })
    .displayName('${__field.labels.lane}')
    .colorScheme(new grafana.FieldColorBuilder().mode(grafana.FieldColorModeId.PaletteClassic))
    .mappings(MAPPINGS)
    .mergeValues(true)
    .fillOpacity(80);
