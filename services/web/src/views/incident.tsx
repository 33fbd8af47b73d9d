import { listOf, plain, type Alert } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { Actions, BackToAct, HushDetails } from '../actions/buttons.tsx';
import { AlertRow } from '../components/alertRow.tsx';
import { SeverityBadge, StateBadges, thousands, Time } from '../components/badges.tsx';
import { Commands } from '../components/commands.tsx';
import { pageParams, Pager } from '../components/pager.tsx';
import { Reach } from '../components/reach.tsx';
import { ReportButton } from '../components/report.tsx';
import { RunbookLink } from '../components/runbookLink.tsx';
import { Stack, useStack } from '../components/stack.tsx';
import { Loaded, useTitle } from '../components/states.tsx';
import { Successor } from '../components/successor.tsx';
import { useWhy, WhyPanel } from '../components/why.tsx';
import { AlertWitnesses } from '../components/witnesses.tsx';
import { useQuery, type Query } from '../query.ts';
import { alertLink } from '../router.ts';
import { age, useAtParam, useClock } from '../time.ts';

type Incident = Output<'incident'>['incident'];

export function IncidentView({ id }: { id: string }): JSX.Element {
  const query = useQuery<'incident'>(`/v1/incidents/${id}`, { at: useAtParam() });
  // Asked here, so that it does not wait for the incident.
  const stack = useStack(id);
  useTitle(plain(query.data?.incident.title ?? 'Incident'));
  return <Loaded query={query}>{(data) => <Details {...data} stack={stack} />}</Loaded>;
}

function Details({
  incident,
  hush,
  stack,
}: Output<'incident'> & { stack: Query<Output<'stack'>> }): JSX.Element {
  const { id, site, title, size, alerts, openAlerts, resolvedAt, supersededBy } = incident;
  const members = { incident: id, order: 'worst', at: useAtParam() };
  const worst = useQuery<'alerts'>('/v1/alerts', { ...members, limit: 1 }).data?.items[0];
  const query = useQuery<'alerts'>('/v1/alerts', { ...members, ...pageParams() });
  const why = useWhy(worst?.id);
  return (
    <>
      <div class="heading">
        <SeverityBadge of={incident} />
        <h1>
          {plain(title)} <span>{plain(size)}</span>
        </h1>
        {resolvedAt && <span class="badge idle">{supersededBy ? 'superseded' : 'ended'}</span>}
        <StateBadges of={incident} hush={hush} />
        <div class="actions">
          {!resolvedAt && (
            <>
              <Actions id={id} name={title} hush={hush} isIncident />
              <BackToAct />
            </>
          )}
          <ReportButton id={id} />
        </div>
      </div>
      {supersededBy && <Successor id={supersededBy} of="incident" />}
      <HushDetails id={id} name={title} hush={hush} />
      {worst && (
        <>
          <Cause
            incident={incident}
            worst={worst}
            members={[worst, ...(query.data?.items ?? [])]}
          />
          <AlertWitnesses alert={worst} />
          <WhyPanel query={why} told={worst.id} />
        </>
      )}
      <Stack query={stack} site={site} hasEnded={resolvedAt !== null} />
      <h2>
        Alerts{' '}
        <span>
          {thousands(openAlerts)} open
          {alerts > openAlerts && `, ${thousands(alerts - openAlerts)} ended`}
        </span>
      </h2>
      <Loaded query={query}>
        {(page) => (
          <>
            <ul class="panel rows" aria-label="Alerts">
              {page.items.map((alert) => (
                <AlertRow key={alert.id} alert={alert} hush={page.hushes[alert.id]} />
              ))}
            </ul>
            <Pager of={page} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Cause({
  incident,
  worst,
  members,
}: {
  incident: Incident;
  worst: Alert;
  members: Alert[];
}): JSX.Element {
  const { now } = useClock();
  const { alerts, rules, scopes, since, openedAt, resolvedAt } = incident;
  const remedy = alerts > 1 ? worst.commonCause?.remedy : undefined;
  const example = <a href={alertLink(worst.id)}>{plain(worst.subject.name)}</a>;
  return (
    <div class="pair">
      <section class="panel padded" aria-label="Cause">
        <h2>Cause {alerts > 1 && <span>as on {example}</span>}</h2>
        <p>{plain(worst.summary)}</p>
        <p>
          {worst.cause
            ? plain(worst.cause)
            : 'No witness gives a reason. The runbook lists the usual ones.'}
        </p>
        <dl class="facts">
          <dt>Opened</dt>
          <dd>
            <Time at={openedAt} />{' '}
            <span class="muted">· {age(since, Date.parse(openedAt))} after the trouble began</span>
          </dd>
          <dt>{resolvedAt ? 'Ended' : 'Open for'}</dt>
          <dd>{resolvedAt ? <Time at={resolvedAt} /> : age(openedAt, now)}</dd>
          {scopes.length > 0 && (
            <>
              <dt>Where</dt>
              <dd>{plain(listOf(scopes, 8))}</dd>
            </>
          )}
          <Reach alert={worst} list="/" />
          <dt>Runbook</dt>
          <dd class="names">
            {rules.map((rule) => (
              <RunbookLink of={members.find((one) => one.rule === rule) ?? { rule }}>
                {rule}
              </RunbookLink>
            ))}
          </dd>
        </dl>
      </section>
      <section class="panel padded" aria-label="What to run">
        <h2>What to run {alerts > 1 && !remedy && <span>for {example}</span>}</h2>
        {(remedy ?? worst.suggestion) ? (
          <Commands text={remedy ?? worst.suggestion ?? ''} />
        ) : (
          <p>There is no command to suggest. See the runbook.</p>
        )}
      </section>
    </div>
  );
}
