import type { DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { durations } from './durations.ts';
import { fleet } from './fleet.ts';
import { machine } from './machine.ts';
import { pipeline } from './pipeline.ts';
import { prometheus } from './prometheus.ts';
import { stalls } from './stalls.ts';

/**
 * The SDK gives every link and annotation this placement, which hides it in a menu. The key must go
 * altogether, since an empty one hides an annotation too.
 */
const withoutMenuPlacement = (key: string, value: unknown): unknown =>
  key === 'placement' && value === 'inControlsMenu' ? undefined : value;

function render(builder: DashboardBuilder): string {
  const built = builder.build();
  // Links to a panel go by its id.
  const panels = built.panels?.map((panel, index) => ({ ...panel, id: index + 1 }));
  return `${JSON.stringify({ ...built, panels }, withoutMenuPlacement, 2)}\n`;
}

/** The contents of each file in ../dashboards. */
export const FILES = Object.fromEntries(
  Object.entries({ fleet, stalls, machine, durations, pipeline }).map(([name, builder]) => [
    `${name}.json`,
    render(builder),
  ]),
);

/** The contents of ../../prometheus/dashboard.json. */
export const METRICS_DASHBOARD = render(prometheus);
