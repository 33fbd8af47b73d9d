import { HEALTH_BY_PHASE, plain, sumBy, unique, type Witness } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { Scope } from '../components/alertRow.tsx';
import { Age, AlertBadge, Status, thousands, toneOf } from '../components/badges.tsx';
import {
  filterParams,
  Filters,
  isFiltered,
  linkUnfiltered,
  useFacets,
} from '../components/filters.tsx';
import { Labels, OnHost, ReplicaId } from '../components/names.tsx';
import { pageParams, Pager } from '../components/pager.tsx';
import { Empty, Loaded, Tabs, useTitle } from '../components/states.tsx';
import { blindSpotOf, useGateway } from '../gateway.ts';
import { useQuery } from '../query.ts';
import { FIRST_PAGE, linkHere, linkTo, param, timelineLink } from '../router.ts';
import { useAtParam, useClock } from '../time.ts';

type Fleet = Output<'fleet'>;
type Item = Fleet['items'][number];

const COLUMNS: Record<Witness, string> = {
  orchestrator: 'Orchestrator',
  provider: 'Provider',
  agent: 'Heartbeat',
};

export function FleetView(): JSX.Element {
  useTitle('Fleet');
  const [kind, phase, health] = ['kind', 'phase', 'health'].map(param);
  const query = useQuery<'fleet'>('/v1/fleet', {
    kind,
    phase,
    health,
    ...filterParams(),
    ...pageParams(),
    at: useAtParam(),
  });
  const kinds = useFacets()?.kind ?? [];
  // A job has only an orchestrator's word, and a rack controller only a provider's.
  const witnesses: Witness[] = kind
    ? unique(
        (query.data?.items ?? []).flatMap(({ records }) => records.map(({ witness }) => witness)),
      ).sort()
    : ['orchestrator', 'provider', 'agent'];

  return (
    <>
      <div class="heading">
        <h1>Fleet</h1>
        <div class="actions">
          <Tabs
            label="Kind"
            name="kind"
            resets={['phase', 'health']}
            choices={[
              [undefined, 'Machines'],
              ...unique([...kinds, ...(kind ? [kind] : [])]).map((one): [string, string] => [
                one,
                `${one.charAt(0).toUpperCase()}${one.slice(1).replace(/s$/, '')}s`,
              ]),
            ]}
          />
        </div>
      </div>
      <Filters />
      <Loaded query={query}>
        {(page) => (
          <>
            {page.states.length > 0 && <Phases states={page.states} />}
            {page.listed > 0 ? (
              <Table items={page.items} witnesses={witnesses} />
            ) : isFiltered() || phase || health ? (
              <Empty icon="search" title="Nothing matches">
                Try a shorter part of the name, or{' '}
                <a href={linkUnfiltered('phase', 'health')}>clear the filters</a>.
              </Empty>
            ) : (
              <Empty icon="idle" title={`No ${kind ?? 'machine'}s`}>
                None of the <a href={linkTo('/sources')}>sources</a> lists any at this time.
              </Empty>
            )}
            <Pager of={page} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Phases({ states }: { states: Fleet['states'] }): JSX.Element {
  const total = sumBy(states, ({ count }) => count);
  const [chosen, chosenHealth] = ['phase', 'health'].map(param);
  const isPartlyOld = Boolean(useGateway().sources?.blindSpots.length);
  return (
    <nav class={`panel phases ${isPartlyOld ? 'stale' : ''}`} aria-label="Phases">
      <div>
        <a href={linkHere({ phase: null, health: null, ...FIRST_PAGE })} aria-current={!chosen}>
          <b>{thousands(total)}</b>{' '}
          <span class="muted">in all{isPartlyOld && ', as last read'}</span>
        </a>
        {states.map(({ phase, health, count }) => (
          <a
            href={linkHere({ phase, health, ...FIRST_PAGE })}
            aria-current={phase === chosen && health === (chosenHealth ?? health)}
          >
            <b>{thousands(count)}</b>{' '}
            <Status
              phase={phase}
              health={health}
              text={health === HEALTH_BY_PHASE[phase] ? phase : `${phase}, ${health}`}
            />
          </a>
        ))}
      </div>
      <div class="shares" aria-hidden="true">
        {states.map((one) => (
          <i class={toneOf(one)} style={{ flexGrow: String(one.count) }} />
        ))}
      </div>
    </nav>
  );
}

const Table = ({ items, witnesses }: { items: Item[]; witnesses: Witness[] }): JSX.Element => (
  <table class="panel fleet">
    <thead>
      <tr>
        <th>Name</th>
        <th>Phase</th>
        {witnesses.map((witness) => (
          <th>{COLUMNS[witness]}</th>
        ))}
        <th>Labels</th>
      </tr>
    </thead>
    <tbody>
      {items.map((item) => (
        <Row key={`${item.site} ${item.id}`} item={item} witnesses={witnesses} />
      ))}
    </tbody>
  </table>
);

function Row({ item, witnesses }: { item: Item; witnesses: Witness[] }): JSX.Element {
  const { site, id, name, phase, records, alerts } = item;
  const { sources } = useGateway();
  const host = records.find((one) => one.witness === 'provider' && one.name !== name);
  const isOld = records.some((record) => blindSpotOf(sources, record));
  // Bad news stays bad when it is old.
  const tone = isOld && item.health === 'well' ? 'idle' : toneOf(item);
  return (
    <tr data-row>
      <th scope="row">
        <a href={timelineLink(site, id)}>{plain(name)}</a> <Scope {...item} />
        {host && (
          <p>
            <a href={timelineLink(site, host.id)}>{plain(host.name)}</a>
          </p>
        )}
      </th>
      <td class="badges">
        <span class={`badge ${tone}`}>
          {phase}
          {isOld && '?'}
        </span>
        {alerts.map((alert) => (
          <AlertBadge {...alert} />
        ))}
      </td>
      {witnesses.map((witness) => (
        <td data-label={COLUMNS[witness]}>
          {records
            .filter((record) => record.witness === witness)
            .map((record) => (
              <Said record={record} item={item} />
            ))}
        </td>
      ))}
      <td data-label="Labels">
        <Labels
          labels={Object.fromEntries(records.flatMap(({ labels }) => Object.entries(labels)))}
          linkOf={(label) => linkHere({ label, ...FIRST_PAGE })}
          shown={2}
        />
      </td>
    </tr>
  );
}

function Said({
  record,
  item: { replicas, failing, alerts },
}: {
  record: Item['records'][number];
  item: Item;
}): JSX.Element {
  const { now } = useClock();
  const { phase, health, status, message, source, since } = record;
  const text = replicas ? `${status}, ${replicas.working} of ${replicas.wanted} working` : status;
  const detail = failing ? `${failing.name}: ${failing.status}. ${failing.message}` : message;
  return (
    <div>
      <Status
        phase={phase}
        health={health}
        text={text}
        origin={record}
        alerted={alerts.length > 0}
      />{' '}
      <small>
        {source} <Age since={since} until={now} origin={record} />
      </small>
      {detail && detail !== status && <p title={detail}>{plain(detail)}</p>}
      {failing?.host && (
        <p>
          <ReplicaId {...failing} /> <OnHost {...failing} />
        </p>
      )}
    </div>
  );
}
