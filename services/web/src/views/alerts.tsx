import { count, listOf, plain, type Alert } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { Suppression } from '@stallwatch/review';
import type { JSX } from 'preact';
import { useQuery } from '../api.ts';
import { AlertActions } from '../components/actions.tsx';
import { SeverityBadge, StateBadges, Time } from '../components/badges.tsx';
import { Empty, Loaded, Pager, Tabs, useTitle } from '../components/states.tsx';
import { Witnesses } from '../components/witnesses.tsx';
import { alertLink, linkHere, linkTo, param } from '../router.ts';
import { age, useAtParam, useClock } from '../time.ts';
import { NoSources } from './sources.tsx';

type Sources = Output<'sources'>['items'];

export function AlertsView({ sources }: { sources: Sources | undefined }): JSX.Element {
  const [state, severity, cursor] = [param('state') ?? 'open', param('severity'), param('cursor')];
  const query = useQuery<'alerts'>('/v1/alerts', {
    state,
    severity,
    cursor,
    limit: 100,
    at: useAtParam(),
  });
  const title = state === 'open' ? 'Open alerts' : 'Ended alerts';
  useTitle(title);
  // Among open alerts, critical ones come first. Otherwise they stay newest first.
  const rank = (alert: Alert): number => Number(state === 'open' && alert.severity !== 'critical');

  return (
    <>
      <div class="heading">
        <h1>{title}</h1>
        <div class="actions">
          <Tabs
            label="Severity"
            name="severity"
            choices={[
              [undefined, 'All'],
              ['critical', 'Critical'],
              ['warning', 'Warning'],
            ]}
          />
          <Tabs
            label="State"
            name="state"
            choices={[
              [undefined, 'Open'],
              ['ended', 'Ended'],
            ]}
          />
        </div>
      </div>
      <Loaded query={query}>
        {({ items, hushes: suppressions, next }) => (
          <>
            {items.length === 0 && (
              <NoAlerts sources={sources} filtered={state !== 'open' || !!severity || !!cursor} />
            )}
            {items
              .toSorted((a, b) => rank(a) - rank(b))
              .map((alert) => (
                <AlertCard key={alert.id} alert={alert} suppression={suppressions[alert.id]} />
              ))}
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </>
  );
}

function NoAlerts({ sources, filtered }: { sources: Sources | undefined; filtered: boolean }) {
  if (filtered) {
    return (
      <Empty icon="search" title="No alert matches">
        Go back to <a href={linkTo('/')}>all open alerts</a>.
      </Empty>
    );
  }
  if (sources?.length === 0) return <NoSources />;
  const unreadable =
    sources?.filter(({ phase }) => phase !== 'running').map(({ name }) => name) ?? [];
  return (
    <Empty icon={unreadable.length > 0 ? 'unreadable' : 'good'} title="No open alerts">
      {unreadable.length > 0 ? (
        <>
          But {listOf(unreadable)} cannot be fully read. See the{' '}
          <a href={linkTo('/sources')}>sources</a>.
        </>
      ) : (
        <>
          {sources && `Watching ${count(sources.length, 'source')}. `}See the{' '}
          <a href={linkTo('/fleet')}>fleet</a>, or the{' '}
          <a href={linkHere({ state: 'ended' })}>alerts that have ended</a>.
        </>
      )}
    </Empty>
  );
}

function AlertCard({
  alert,
  suppression,
}: {
  alert: Alert;
  suppression: Suppression | undefined;
}): JSX.Element {
  const { now } = useClock();
  const until = alert.resolvedAt ? Date.parse(alert.resolvedAt) : now;
  const name = plain(alert.subject.name);
  return (
    <article
      data-row
      aria-label={`${alert.rule} ${name}`}
      class={`panel card ${suppression ? 'idle' : ''}`}
    >
      <div class="heading">
        <SeverityBadge alert={alert} />
        <h2>
          <a href={alertLink(alert.id)}>
            {name} <span>{alert.rule}</span>
          </a>
        </h2>
        <StateBadges alert={alert} suppression={suppression} />
        <div class="actions">
          <span class="muted">
            {alert.resolvedAt ? (
              <>
                <Time at={alert.openedAt} />, for {age(alert.openedAt, until)}
              </>
            ) : (
              `open for ${age(alert.openedAt, until)}`
            )}
          </span>
          <AlertActions alert={alert} suppression={suppression} />
        </div>
      </div>
      <p>
        {plain(alert.summary)}
        {alert.affected.length > 0 && (
          <span class="muted"> Affects {plain(listOf(alert.affected, 3))}.</span>
        )}
      </p>
      <Witnesses all={alert.evidence} until={until} />
    </article>
  );
}
