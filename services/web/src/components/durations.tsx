import { formatDuration, MINUTE, plain, SECOND } from '@stallwatch/core';
import type { JSX } from 'preact';
import { useQuery } from '../query.ts';
import { param } from '../router.ts';
import { Loaded, Tabs } from './states.tsx';

export function Durations(period: { from: string; to?: string }): JSX.Element {
  const query = useQuery<'durations'>(
    '/v1/durations',
    { by: param('stagesBy'), ...period },
    { everyMs: MINUTE },
  );
  return (
    <>
      <div class="heading">
        <h2>How long each stage usually takes</h2>
        <div class="actions">
          <Tabs
            label="Group stages by"
            name="stagesBy"
            choices={[
              [undefined, 'Source'],
              ['pool', 'Pool'],
              ['zone', 'Zone'],
              ['image', 'Image'],
            ]}
          />
        </div>
      </div>
      <Loaded query={query}>
        {({ items }) =>
          items.length === 0 ? (
            <p class="muted">No machine was seen coming up in this period.</p>
          ) : (
            <table class="panel" aria-label="Durations">
              <thead>
                <tr>
                  <th>Stage</th>
                  <th>Source</th>
                  <th class="number">Samples</th>
                  <th class="number">p50</th>
                  <th class="number">p95</th>
                </tr>
              </thead>
              <tbody>
                {items.map(({ source, group, stage, samples, p50Seconds, p95Seconds }) => (
                  <tr>
                    <th scope="row">{plain(stage)}</th>
                    <td>
                      {source} <small>{plain(group)}</small>
                    </td>
                    <td data-label="Samples" class="number">
                      {samples}
                    </td>
                    <td data-label="p50" class="number">
                      {formatDuration(p50Seconds * SECOND)}
                    </td>
                    <td data-label="p95" class="number">
                      {formatDuration(p95Seconds * SECOND)}
                    </td>
                  </tr>
                ))}
              </tbody>
            </table>
          )
        }
      </Loaded>
    </>
  );
}
