import { plain } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { IncidentHush } from '@stallwatch/review';
import type { JSX } from 'preact';
import { Actions } from '../actions/buttons.tsx';
import { AlertRow, Lifetime } from '../components/alertRow.tsx';
import { SeverityBadge, StateBadges, thousands } from '../components/badges.tsx';
import { filterParams, isFiltered } from '../components/filters.tsx';
import { Icon } from '../components/icon.tsx';
import { Pager } from '../components/pager.tsx';
import { PendingList } from '../components/pending.tsx';
import { Loaded } from '../components/states.tsx';
import {
  isOpenList,
  ListHeading,
  NoneListed,
  Totals,
  useListParams,
} from '../components/triage.tsx';
import { AlertWitnesses } from '../components/witnesses.tsx';
import { useQuery } from '../query.ts';
import { incidentLink, linkHere, navigate, param } from '../router.ts';
import { useAtParam } from '../time.ts';

type Incident = Output<'incident'>['incident'];

const ALERTS_SHOWN = 10;

export function IncidentsView(): JSX.Element {
  const query = useQuery<'incidents'>('/v1/incidents', useListParams());
  return (
    <>
      <ListHeading noun="incident" />
      <Loaded query={query}>
        {(page) =>
          page.listed === 0 ? (
            <NoneListed noun="incident" />
          ) : (
            <>
              <Totals noun="incident" of={page} />
              <div class="panel rows">
                {page.items.map((incident) => (
                  <Row key={incident.id} incident={incident} hush={page.hushes[incident.id]} />
                ))}
              </div>
              <Pager of={page} />
            </>
          )
        }
      </Loaded>
      {isOpenList() && <PendingList />}
    </>
  );
}

function Row({
  incident,
  hush,
}: {
  incident: Incident;
  hush: IncidentHush | undefined;
}): JSX.Element {
  const { id, title, size, names, alerts, openAlerts, resolvedAt, supersededBy } = incident;
  const opened = param('open')?.split(',') ?? [];
  const isOpen = opened.includes(id);
  const toggle = (): void =>
    navigate(
      linkHere({ open: (isOpen ? opened.filter((one) => one !== id) : [...opened, id]).join() }),
      { replace: true },
    );
  const examples = names.every((name) => title.includes(name))
    ? ''
    : `: ${names.join(', ')}${(openAlerts || alerts) > names.length ? '…' : ''}`;
  return (
    <article aria-label={plain(title)}>
      <div class="row" data-row>
        <button
          class="bare toggle"
          data-key="o"
          title="Its alerts"
          aria-expanded={isOpen}
          onClick={toggle}
        >
          <Icon name="forward" />
        </button>
        <SeverityBadge of={incident} />
        <div class="what" title={plain(title)}>
          <a href={incidentLink(id)}>{plain(title)}</a>{' '}
          <span class="muted size">
            {plain(size + examples)}
            {incident.affected > 0 && `, and ${thousands(incident.affected)} more affected`}
          </span>
        </div>
        {supersededBy ? (
          <a
            class="badge held"
            href={incidentLink(supersededBy)}
            title="Go to the incident that took over"
          >
            superseded
          </a>
        ) : (
          resolvedAt && isOpenList() && <span class="badge idle">ended</span>
        )}
        <StateBadges of={incident} hush={hush} />
        <Lifetime of={incident} />
        <div class="actions">
          {!resolvedAt && <Actions id={id} name={title} hush={hush} isIncident />}
        </div>
      </div>
      {isOpen && <Members incident={incident} />}
    </article>
  );
}

function Members({ incident: { id, resolvedAt } }: { incident: Incident }): JSX.Element {
  const state = resolvedAt ? 'all' : 'open';
  const query = useQuery<'alerts'>('/v1/alerts', {
    incident: id,
    state,
    order: 'worst',
    ...filterParams(),
    limit: ALERTS_SHOWN,
    at: useAtParam(),
  });
  return (
    <div class="members">
      <Loaded query={query}>
        {({ items, hushes, total }) => {
          const [only] = total === 1 ? items : [];
          return (
            <>
              <ul aria-label="Alerts">
                {items.map((alert) => (
                  <AlertRow key={alert.id} alert={alert} hush={hushes[alert.id]} />
                ))}
              </ul>
              {only && <AlertWitnesses alert={only} />}
              {(total > items.length || isFiltered()) && (
                <a href={incidentLink(id)}>
                  {thousands(items.length)} of {thousands(total)}
                  {isFiltered() && ' that match'}. See the whole incident
                </a>
              )}
            </>
          );
        }}
      </Loaded>
    </div>
  );
}
