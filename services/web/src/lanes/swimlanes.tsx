import type { Timeline } from '@stallwatch/review';
import type { JSX } from 'preact';
import { Icon } from '../components/icon.tsx';
import { Tabs } from '../components/states.tsx';
import { linkAt, linkHere, navigate, param } from '../router.ts';
import { useClock } from '../time.ts';
import { Chart } from './chart.tsx';
import { changesOf } from './range.ts';
import type { TimeRange } from './scale.ts';

export function Swimlanes({
  timeline,
  range,
}: {
  timeline: Timeline;
  range: TimeRange;
}): JSX.Element {
  const { at, now } = useClock();
  const changes = changesOf(timeline);
  const previous = changes.findLast((time) => time < now);
  const next = changes.find((time) => time > now);
  return (
    <section class="panel" aria-label="Timeline">
      <div class="heading">
        <h2>Timeline</h2>
        <span class="muted hint">Click to rewind, drag to zoom</span>
        <div class="actions">
          {param('from') ? (
            <a class="button" href={linkHere({ from: null, to: null })}>
              Zoom out
            </a>
          ) : (
            <Tabs
              label="Period"
              name="last"
              choices={[
                [undefined, 'Fit'],
                ['1h', '1h'],
                ['1d', '1d'],
                ['7d', '7d'],
                ['all', 'All'],
              ]}
            />
          )}
          <div class="stepper">
            <button
              title="Previous change"
              data-key=","
              disabled={previous === undefined}
              onClick={() => navigate(linkAt(previous))}
            >
              <Icon name="back" />
            </button>
            <button
              title="Next change"
              data-key="."
              disabled={at === undefined}
              onClick={() => navigate(linkAt(next))}
            >
              <Icon name="forward" />
            </button>
          </div>
        </div>
      </div>
      <Chart timeline={timeline} range={range} changes={changes} />
    </section>
  );
}
