import { count, formatDuration, MINUTE, plain, SECOND } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { useQuery, type Query } from '../api.ts';
import { Status, Time } from '../components/badges.tsx';
import { Empty, Loaded, Tabs, useTitle } from '../components/states.tsx';
import { alertLink, param, timelineLink } from '../router.ts';
import { age, useAtParam, useClock } from '../time.ts';

export const NoSources = (): JSX.Element => (
  <Empty icon="idle" title="No source is being watched">
    Add one under <code>sources</code> in the configuration, and check it with{' '}
    <code>stallwatch doctor</code>. To review older history, type a time above.
  </Empty>
);

export function SourcesView({ sources }: { sources: Query<Output<'sources'>> }): JSX.Element {
  useTitle('Sources');
  return (
    <>
      <h1>Sources</h1>
      <Loaded query={sources}>
        {({ items }) => (items.length > 0 ? <Health items={items} /> : <NoSources />)}
      </Loaded>
      {useClock().at === undefined && <Receivers />}
      <Durations />
    </>
  );
}

function Health({ items }: { items: Output<'sources'>['items'] }): JSX.Element {
  const { now } = useClock();
  return (
    <table class="panel" aria-label="Sources">
      <thead>
        <tr>
          <th>Source</th>
          <th>Health</th>
          <th>Last good poll</th>
          <th class="number">Last poll took</th>
        </tr>
      </thead>
      <tbody>
        {items.map(({ site, id, name, system, witness, phase, status, message, since, polls }) => (
          <tr key={`${site} ${id}`} data-row>
            <th scope="row">
              <a href={timelineLink(site, id)}>{name}</a>
              <p>
                {system} · {witness} · site {site}
              </p>
            </th>
            <td class="wraps">
              <Status phase={phase} text={status} /> <small>for {age(since, now)}</small>
              {message && <p>{plain(message)}</p>}
            </td>
            <td data-label="Last good poll">
              {polls && (polls.lastGoodPollAt ? `${age(polls.lastGoodPollAt, now)} ago` : 'never')}
            </td>
            <td data-label="Last poll took" class="number">
              {polls && `${polls.tookMs.toLocaleString('en')} ms`}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Receivers(): JSX.Element | null {
  const items = useQuery<'deliveries'>('/v1/deliveries').data?.items ?? [];
  if (items.length === 0) return null;
  return (
    <>
      <h2>Receivers</h2>
      <table class="panel" aria-label="Receivers">
        <thead>
          <tr>
            <th>Receiver</th>
            <th>Last notification</th>
            <th>When</th>
          </tr>
        </thead>
        <tbody>
          {items.map(({ actor, type, detail, at, alert, failingSince, waiting }) => (
            <tr key={actor}>
              <th scope="row">{actor}</th>
              <td class="wraps">
                <Status phase={type === 'delivered' ? 'finished' : 'failed'} text={type} />{' '}
                <small>
                  {failingSince && `${count(waiting, 'alert')} waiting: `}
                  {plain(detail)}
                </small>
              </td>
              <td>
                <a href={alertLink(alert)}>
                  <Time at={failingSince ?? at} />
                </a>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

function Durations(): JSX.Element {
  const query = useQuery<'durations'>(
    '/v1/durations',
    { by: param('by'), to: useAtParam() },
    MINUTE,
  );
  return (
    <>
      <div class="heading">
        <h2>How long provisioning usually takes</h2>
        <div class="actions">
          <Tabs
            label="Group by"
            name="by"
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
            <p class="muted">These appear once a machine has been seen coming up.</p>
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
