// What the list of incidents and the list of alerts have in common.
import { count } from '@stallwatch/core';
import type { JSX } from 'preact';
import { useGateway } from '../gateway.ts';
import { useQuery } from '../query.ts';
import {
  currentUrl,
  FIRST_PAGE,
  linkHere,
  linkTo,
  param,
  withParams,
  type Params,
} from '../router.ts';
import { useAtParam, useClock } from '../time.ts';
import { thousands } from './badges.tsx';
import { isBehind } from './caveats.tsx';
import { filterParams, Filters, isFiltered, linkUnfiltered } from './filters.tsx';
import { pageParams } from './pager.tsx';
import { Empty, Tabs, useTitle } from './states.tsx';

type Noun = 'incident' | 'alert';

export const isOpenList = (): boolean => param('state') !== 'ended';

export function useListParams(): Params {
  const open = isOpenList();
  return {
    ...{
      state: open ? 'open' : 'ended',
      order: open ? 'worst' : 'newest',
      severity: param('severity'),
    },
    ...{ ...filterParams(), ...pageParams(), at: useAtParam() },
  };
}

export function ListHeading({ noun }: { noun: Noun }): JSX.Element {
  const title = `${isOpenList() ? 'Open' : 'Ended'} ${noun}s`;
  useTitle(title);
  const kept = { ...Object.fromEntries(currentUrl.value.searchParams), ...FIRST_PAGE, open: null };
  return (
    <>
      <div class="heading">
        <h1>{title}</h1>
        <div class="actions">
          <nav class="tabs" aria-label="List">
            <a href={withParams('/', kept)} aria-current={noun === 'incident'}>
              Incidents
            </a>
            <a href={withParams('/alerts', kept)} aria-current={noun === 'alert'}>
              Alerts
            </a>
          </nav>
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
            resets={['unclaimed']}
            choices={[
              [undefined, 'Open'],
              ['ended', 'Ended'],
            ]}
          />
        </div>
      </div>
      <Filters />
    </>
  );
}

/** How many match, and how many are open in all. */
export function Totals({
  noun,
  of: { total, critical },
}: {
  noun: Noun;
  of: { total: number; critical: number };
}): JSX.Element {
  const all = useQuery<'counts'>('/v1/counts', { at: useAtParam() }).data;
  const tally = (what: Noun, of: { total: number; critical: number }): JSX.Element => (
    <span>
      <b>{thousands(of.total)}</b> {what}
      {of.total === 1 ? '' : 's'},{' '}
      <b class={of.critical > 0 && isOpenList() ? 'alarming' : ''}>{thousands(of.critical)}</b>{' '}
      critical
    </span>
  );
  const isAll = isOpenList() && !isFiltered() && !param('severity');
  return (
    <p class="totals" aria-label="Totals">
      {tally(noun, { total, critical })}
      {all &&
        isAll &&
        (noun === 'incident' ? tally('alert', all.alerts) : tally('incident', all.incidents))}
      {all && !isAll && (
        <span class="muted">
          Open in all: {thousands(all.incidents.total)} incident
          {all.incidents.total === 1 ? '' : 's'} of {thousands(all.alerts.total)} alert
          {all.alerts.total === 1 ? '' : 's'}
        </span>
      )}
    </p>
  );
}

export const NoSources = (): JSX.Element => (
  <Empty icon="idle" title="No source is being watched">
    Add one under <code>sources</code> in the configuration, and check it with{' '}
    <code>stallwatch doctor</code>. To review older history, type a time above.
  </Empty>
);

/** An empty list is good news only if every source was being read. */
export function NoneListed({ noun }: { noun: Noun }): JSX.Element {
  const { sources } = useGateway();
  const { at } = useClock();
  if (!isOpenList() || isFiltered() || param('severity')) {
    return (
      <Empty icon="search" title={`No ${noun} matches`}>
        Go back to <a href={linkUnfiltered('state', 'severity')}>all open {noun}s</a>.
      </Empty>
    );
  }
  const isTooEarly = at !== undefined && at < Date.parse(sources?.history.from ?? '');
  if (sources?.items.length === 0 && !isTooEarly) return <NoSources />;
  if (!sources || isTooEarly || sources.blindSpots.length > 0 || isBehind(sources)) {
    return (
      <Empty icon="unreadable" title={`No open ${noun} is known`}>
        That is not an all-clear, since{' '}
        {sources
          ? 'not every source was being read'
          : 'it is not known whether the sources were being read'}
        . See the <a href={linkTo('/sources')}>sources</a>.
      </Empty>
    );
  }
  return (
    <Empty icon="good" title={`No open ${noun}s`}>
      Watching {count(sources.items.length, 'source')}. See the <a href={linkTo('/fleet')}>fleet</a>
      , or the <a href={linkHere({ state: 'ended' })}>{noun}s that have ended</a>.
    </Empty>
  );
}
