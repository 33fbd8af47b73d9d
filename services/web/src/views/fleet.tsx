import { plain, type Witness } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { useQuery } from '../api.ts';
import { Status, TONES } from '../components/badges.tsx';
import { Icon } from '../components/icon.tsx';
import { Empty, Loaded, Pager, Tabs, useTitle } from '../components/states.tsx';
import { linkHere, linkTo, navigate, param, timelineLink } from '../router.ts';
import { age, useAtParam, useClock } from '../time.ts';

type Fleet = Output<'fleet'>;

const DEBOUNCE_MS = 200;
const COLUMNS: Record<Witness, string> = {
  orchestrator: 'Orchestrator',
  provider: 'Provider',
  agent: 'Heartbeat',
};

export function FleetView(): JSX.Element {
  useTitle('Fleet');
  const [kind, phase, search, cursor] = ['kind', 'phase', 'search', 'cursor'].map(param);
  const query = useQuery<'fleet'>('/v1/fleet', {
    kind,
    phase,
    search,
    cursor,
    limit: 50,
    at: useAtParam(),
  });
  const witnesses: Witness[] = kind ? ['orchestrator'] : ['orchestrator', 'provider', 'agent'];

  return (
    <>
      <div class="heading">
        <h1>Fleet</h1>
        <div class="actions">
          <Search search={search ?? ''} />
          <Tabs
            label="Kind"
            name="kind"
            resets={['phase']}
            choices={[
              [undefined, 'Machines'],
              ['unit', 'Units'],
              ['job', 'Jobs'],
            ]}
          />
        </div>
      </div>
      <Loaded query={query}>
        {({ phases, items, next }) => (
          <>
            {phases.length > 0 && <Phases phases={phases} />}
            {items.length > 0 ? (
              <Table items={items} witnesses={witnesses} />
            ) : (search ?? phase ?? cursor) ? (
              <Empty icon="search" title="Nothing matches">
                Try a shorter part of the name, or{' '}
                <a href={linkTo('/fleet', { kind })}>clear the filters</a>.
              </Empty>
            ) : (
              <Empty icon="idle" title={`No ${kind ?? 'machine'}s`}>
                None of the <a href={linkTo('/sources')}>sources</a> lists any at this time.
              </Empty>
            )}
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Search({ search }: { search: string }): JSX.Element {
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      navigate(linkHere({ search: typed, cursor: null }), { replace: true });
      setTyped((latest) => (latest === typed ? undefined : latest));
    }, DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <label class="search">
      <Icon name="search" />
      <input
        aria-label="Filter"
        placeholder="Filter by name or id"
        data-key="/"
        value={typed ?? search}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
    </label>
  );
}

function Phases({ phases }: { phases: Fleet['phases'] }): JSX.Element {
  const total = phases.reduce((sum, { count }) => sum + count, 0);
  const chosen = param('phase');
  return (
    <nav class="panel phases" aria-label="Phases">
      <div>
        <a href={linkHere({ phase: null, cursor: null })} aria-current={!chosen}>
          <b>{total.toLocaleString('en')}</b> <span class="muted">in all</span>
        </a>
        {phases.map(({ phase, count }) => (
          <a key={phase} href={linkHere({ phase, cursor: null })} aria-current={phase === chosen}>
            <b>{count.toLocaleString('en')}</b> <Status phase={phase} />
          </a>
        ))}
      </div>
      <div class="shares" aria-hidden="true">
        {phases.map(({ phase, count }) => (
          <i class={TONES[phase]} style={{ flexGrow: String(count) }} />
        ))}
      </div>
    </nav>
  );
}

function Table({ items, witnesses }: { items: Fleet['items']; witnesses: Witness[] }): JSX.Element {
  const { now } = useClock();
  return (
    <table class="panel fleet">
      <thead>
        <tr>
          <th>Name</th>
          <th>Phase</th>
          {witnesses.map((witness) => (
            <th>{COLUMNS[witness]}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map(({ site, subject, name, phase, records }) => {
          const host = records.find((one) => one.witness === 'provider' && one.name !== name);
          return (
            <tr key={`${site} ${subject}`} data-row>
              <th scope="row">
                <a
                  href={timelineLink(site, records.find((one) => one.name === name)?.id ?? subject)}
                >
                  {plain(name)}
                </a>
                {host && (
                  <p>
                    <a href={timelineLink(site, host.id)}>{plain(host.name)}</a>
                  </p>
                )}
              </th>
              <td>
                <span class={`badge ${TONES[phase]}`}>{phase}</span>
              </td>
              {witnesses.map((witness) => (
                <td data-label={COLUMNS[witness]}>
                  {records
                    .filter((record) => record.witness === witness)
                    .map(({ phase, status, message, source, since }) => (
                      <div>
                        <Status phase={phase} text={status} />{' '}
                        <small>
                          {source} · {age(since, now)}
                        </small>
                        {message && message !== status && <p title={message}>{plain(message)}</p>}
                      </div>
                    ))}
                </td>
              ))}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
