import { count, plain, unique } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { Status, Time } from '../components/badges.tsx';
import { Loaded, TextWithCode, useTitle } from '../components/states.tsx';
import { NoSources } from '../components/triage.tsx';
import type { Query } from '../query.ts';
import { alertLink, timelineLink } from '../router.ts';
import { age, useClock } from '../time.ts';

type Deliveries = Output<'deliveries'>;

export function SourcesView({
  sources,
  deliveries,
}: {
  sources: Query<Output<'sources'>>;
  deliveries: Query<Deliveries>;
}): JSX.Element {
  useTitle('Sources');
  return (
    <>
      <h1>Sources</h1>
      <Loaded query={sources}>
        {(data) => (data.items.length > 0 ? <Health {...data} /> : <NoSources />)}
      </Loaded>
      {(deliveries.data ?? deliveries.failure) && (
        <>
          <h2>Receivers</h2>
          <Loaded query={deliveries}>{(data) => <Receivers {...data} />}</Loaded>
        </>
      )}
    </>
  );
}

function Health({ items, blindSpots }: Output<'sources'>): JSX.Element {
  const { now } = useClock();
  const isUnpolled = (site: string, source: string): boolean =>
    blindSpots.some(
      (spot) => spot.site === site && spot.source === source && spot.reason === 'not polled',
    );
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
        {items.map(
          ({ site, id, name, system, witness, phase, health, status, message, since, polls }) => (
            <tr key={`${site} ${id}`} data-row>
              <th scope="row">
                <a href={timelineLink(site, id)}>{name}</a>
                <p>
                  {system} · {witness} · site {site}
                </p>
              </th>
              <td class="wraps">
                {phase === 'running' && isUnpolled(site, name) ? (
                  <Status phase="lost" text="not polled" />
                ) : (
                  <>
                    <Status phase={phase} health={health} text={status} />{' '}
                    <small>for {age(since, now)}</small>
                  </>
                )}
                {message && <p>{plain(message)}</p>}
              </td>
              <td data-label="Last good poll">
                {polls &&
                  (polls.lastGoodPollAt ? `${age(polls.lastGoodPollAt, now)} ago` : 'never')}
              </td>
              <td data-label="Last poll took" class="number">
                {polls && `${polls.tookMs.toLocaleString('en')} ms`}
              </td>
            </tr>
          ),
        )}
      </tbody>
    </table>
  );
}

function Receivers({ items, receivers, loadedAt }: Deliveries): JSX.Element {
  const failing = items.filter(({ type }) => type === 'failing');
  const names = unique([
    ...failing.map(({ actor }) => actor),
    ...(receivers ?? items.map(({ actor }) => actor)),
  ]);
  if (names.length === 0) {
    return (
      <p class="muted">
        None is known, so nobody may be hearing of alerts. Add one under <code>receivers</code> in
        the configuration.
      </p>
    );
  }
  return (
    <table class="panel" aria-label="Receivers">
      <thead>
        <tr>
          <th>Receiver</th>
          <th>Last notification</th>
          <th>When</th>
        </tr>
      </thead>
      <tbody>
        {names.map((name) => {
          const last = items.find(({ actor }) => actor === name);
          return (
            <tr key={name}>
              <th scope="row">{name}</th>
              <td class="wraps">
                <Outcome last={last} loadedAt={loadedAt} />
              </td>
              <td>
                {last && (
                  <a href={last.alert ? alertLink(last.alert) : undefined}>
                    <Time at={last.failingSince ?? last.at} />
                  </a>
                )}
              </td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

function Outcome({
  last,
  loadedAt,
}: {
  last: Deliveries['items'][number] | undefined;
  loadedAt: string | null;
}): JSX.Element {
  if (last?.type === 'delivered')
    return (
      <>
        <Status phase="running" text="delivered" /> <small>{plain(last.detail)}</small>
      </>
    );
  // A refusal from before the last reload was of the old settings, which may have been mended since.
  const isUntried = !last || (last.type === 'refused' && last.at < (loadedAt ?? ''));
  const text = !last
    ? ''
    : last.type === 'failing'
      ? `${count(last.waiting, 'alert')} waiting: ${last.detail}`
      : `${isUntried ? 'Before its settings were last loaded, it refused this. ' : ''}${last.detail}`;
  return (
    <>
      {isUntried ? (
        <Status phase="unknown" text="not tried yet" />
      ) : (
        <Status phase="failed" text={last.type} />
      )}
      <p>
        <TextWithCode text={plain(text)} />
      </p>
      <p>
        <code>stallwatch doctor --notify</code> sends a test.
      </p>
    </>
  );
}
