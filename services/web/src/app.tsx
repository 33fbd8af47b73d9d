import { MINUTE } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { useEffect, useErrorBoundary, useMemo, useRef } from 'preact/hooks';
import { useQuery, type Query } from './api.ts';
import { Dialogs } from './components/dialog.tsx';
import { Header } from './components/header.tsx';
import { Empty, Notice } from './components/states.tsx';
import { TimeBar } from './components/timeBar.tsx';
import { currentUrl, instantParam, linkAt, linkTo, param } from './router.ts';
import { session } from './session.ts';
import { ClockContext, fullTime, parseLocalTime, TIME_HINT } from './time.ts';
import { AlertView } from './views/alert.tsx';
import { AlertsView } from './views/alerts.tsx';
import { FleetView } from './views/fleet.tsx';
import { RunbookView } from './views/runbook.tsx';
import { SignIn } from './views/signIn.tsx';
import { SilencesView } from './views/silences.tsx';
import { SourcesView } from './views/sources.tsx';
import { TimelineView } from './views/timeline.tsx';

/** A running stallwatch logs an event every few seconds, so a gap this long means trouble. */
const STALE_AFTER_MS = 3 * MINUTE;

export function App(): JSX.Element {
  return session.value.needsSignIn ? <SignIn /> : <Shell />;
}

function Shell(): JSX.Element {
  const { pathname } = currentUrl.value;
  const atParam = param('at');
  const at = useMemo(
    () => (atParam ? parseLocalTime(atParam, Date.now(), Date.now()) : undefined),
    [atParam],
  );
  const sources = useQuery<'sources'>('/v1/sources', { at: at && instantParam(at) });
  const present = sources.data ? Date.parse(sources.data.now) : Date.now();
  const page = `${pathname} ${param('name') ?? ''}`;

  // Reset focus and scroll as a page load would, so that screen readers start at the new view.
  const main = useRef<HTMLElement>(null);
  const first = useRef(page);
  useEffect(() => {
    if (page === first.current) return;
    first.current = '';
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);

  return (
    <ClockContext.Provider value={{ at, now: at ?? present }}>
      <button class="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <div class="top">
        <Header sources={sources.data?.items ?? []} />
        <TimeBar history={sources.data?.history} present={present} offline={!!sources.failure} />
      </div>
      <main ref={main} tabIndex={-1}>
        {atParam && at === undefined && (
          <Notice>The time in the address cannot be read, so this is live. {TIME_HINT}</Notice>
        )}
        {sources.data && <HistoryNotice sources={sources.data} at={at} />}
        <View key={page} path={pathname} sources={sources} />
      </main>
      <Dialogs />
    </ClockContext.Provider>
  );
}

function View({ path, sources }: { path: string; sources: Query<Output<'sources'>> }): JSX.Element {
  const crash: unknown = useErrorBoundary()[0];
  if (crash) {
    return (
      <Empty icon="bad" title="This view could not be drawn">
        Reload the page. If stallwatch was just upgraded, that fetches the new one.
      </Empty>
    );
  }
  const [, view, rest = ''] = path.split('/');
  switch (view) {
    case 'fleet':
      return <FleetView />;
    case 'timeline':
      return <TimelineView />;
    case 'sources':
      return <SourcesView sources={sources} />;
    case 'silences':
      return <SilencesView />;
    case 'runbook':
      return <RunbookView rule={rest} />;
    default:
      return rest ? <AlertView id={rest} /> : <AlertsView sources={sources.data?.items} />;
  }
}

/** Warns when nothing was recorded at the time shown, where "no alerts" would mislead. */
function HistoryNotice({ sources, at }: { sources: Output<'sources'>; at: number | undefined }) {
  const { from, to } = sources.history;
  if (!from || !to) return null;
  const [first, last] = [Date.parse(from), Date.parse(to)];
  if (at !== undefined && at < first) {
    return (
      <Notice>
        The history begins only at <a href={linkAt(first)}>{fullTime(first)}</a>. Choose a later
        time.
      </Notice>
    );
  }
  if ((at ?? Date.parse(sources.now)) - last < STALE_AFTER_MS) return null;
  return (
    <Notice>
      Nothing has been recorded since <a href={linkAt(last)}>{fullTime(last)}</a>, so this is how
      things stood then. Unless this is a replay, check the <a href={linkTo('/sources')}>sources</a>{' '}
      and run <code>stallwatch doctor</code>.
    </Notice>
  );
}
