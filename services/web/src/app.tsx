import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { useEffect, useErrorBoundary, useMemo, useRef } from 'preact/hooks';
import { Caveats } from './components/caveats.tsx';
import { Dialogs } from './components/dialog.tsx';
import { Header } from './components/header.tsx';
import { Empty, Notice, useTitle } from './components/states.tsx';
import { TimeBar } from './components/timeBar.tsx';
import { GatewayContext } from './gateway.ts';
import { useQuery, type Query } from './query.ts';
import { currentUrl, instantParam, linkTo, param, screenOf } from './router.ts';
import { proxyUser, session } from './session.ts';
import { ClockContext, readTime } from './time.ts';
import { AlertView } from './views/alert.tsx';
import { AlertsView } from './views/alerts.tsx';
import { CheckView } from './views/check.tsx';
import { FindView } from './views/find.tsx';
import { FleetView } from './views/fleet.tsx';
import { IncidentView } from './views/incident.tsx';
import { IncidentsView } from './views/incidents.tsx';
import { RunbookView } from './views/runbook.tsx';
import { SignIn } from './views/signIn.tsx';
import { SilencesView } from './views/silences.tsx';
import { SourcesView } from './views/sources.tsx';
import { StatsView } from './views/stats.tsx';
import { TimelineView } from './views/timeline.tsx';

export function App(): JSX.Element {
  return session.value.needsSignIn ? <SignIn /> : <Shell />;
}

function Shell(): JSX.Element {
  const latest = useQuery<'sources'>('/v1/sources');
  const { history, live = true, readOnly = true, now } = latest.data ?? {};
  const clock = now ? Date.parse(now) : Date.now();
  const present = !live && history?.to ? Date.parse(history.to) : clock;

  const atParam = param('at');
  const asked = useMemo(
    () => atParam && readTime(atParam, { shown: present, now: clock, first: 0, last: present }),
    [atParam, now === undefined],
  );
  const at = typeof asked === 'number' ? asked : undefined;
  const rewound = useQuery<'sources'>(at === undefined ? undefined : '/v1/sources', {
    at: at === undefined ? undefined : instantParam(at),
  });
  const sources = at === undefined ? latest : rewound;
  const deliveries = useQuery<'deliveries'>(
    at === undefined && !readOnly ? '/v1/deliveries' : undefined,
  );

  // Reset the focus as a page load would, so that screen readers start at the new view.
  const screen = screenOf(currentUrl.value);
  const main = useRef<HTMLElement>(null);
  const first = useRef(screen);
  useEffect(() => {
    if (screen === first.current) return;
    first.current = '';
    main.current?.focus({ preventScroll: true });
  }, [screen]);

  const canAct = !readOnly && (proxyUser.value?.isAdmin ?? true);
  return (
    <ClockContext.Provider value={{ at, now: at ?? present }}>
      <GatewayContext.Provider value={{ sources: sources.data, canAct }}>
        <button class="skip" onClick={() => main.current?.focus()}>
          Skip to content
        </button>
        <div class="top">
          <Header deliveries={deliveries.data} />
          <TimeBar latest={latest} present={present} />
        </div>
        <main ref={main} tabIndex={-1}>
          {typeof asked === 'string' && (
            <Notice>The time in the address cannot be used, so this is live. {asked}</Notice>
          )}
          <Caveats sources={sources} deliveries={deliveries.data} />
          <View key={screen} sources={sources} deliveries={deliveries} />
        </main>
        <Dialogs />
      </GatewayContext.Provider>
    </ClockContext.Provider>
  );
}

function View(props: {
  sources: Query<Output<'sources'>>;
  deliveries: Query<Output<'deliveries'>>;
}): JSX.Element {
  const crash: unknown = useErrorBoundary()[0];
  if (crash) {
    return (
      <Empty icon="bad" title="This view could not be drawn">
        Reload the page. If stallwatch was just upgraded, that fetches the new one.
      </Empty>
    );
  }
  const [, view, rest = ''] = currentUrl.value.pathname.split('/');
  switch (view) {
    case 'alerts':
      return rest ? <AlertView id={rest} /> : <AlertsView />;
    case 'fleet':
      return <FleetView />;
    case 'timeline':
      return <TimelineView />;
    case 'find':
      return <FindView />;
    case 'check':
      return <CheckView />;
    case 'stats':
      return <StatsView />;
    case 'sources':
      return <SourcesView {...props} />;
    case 'silences':
      return <SilencesView />;
    case 'runbook':
      return <RunbookView rule={rest} />;
    case '':
    case 'incidents':
      return rest ? <IncidentView id={rest} /> : <IncidentsView />;
    default:
      return <NoSuchView />;
  }
}

function NoSuchView(): JSX.Element {
  useTitle('No such page');
  return (
    <Empty icon="search" title="There is no such page">
      Check the address, or go to the <a href={linkTo('/')}>open incidents</a>.
    </Empty>
  );
}
