import { formatDuration, plain, SECOND, type Alert } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { Actions, BackToAct, HushDetails } from '../actions/buttons.tsx';
import { Scope } from '../components/alertRow.tsx';
import { SeverityBadge, StateBadges, Time } from '../components/badges.tsx';
import { Commands } from '../components/commands.tsx';
import { Reach } from '../components/reach.tsx';
import { ReportButton } from '../components/report.tsx';
import { RunbookLink } from '../components/runbookLink.tsx';
import { Loaded, Notice, useTitle } from '../components/states.tsx';
import { Successor } from '../components/successor.tsx';
import { AlertWitnesses, Witnesses } from '../components/witnesses.tsx';
import { Events } from '../lanes/events.tsx';
import { visibleRange } from '../lanes/range.ts';
import { statusesAt } from '../lanes/rows.ts';
import type { TimeRange } from '../lanes/scale.ts';
import { Swimlanes } from '../lanes/swimlanes.tsx';
import { useQuery } from '../query.ts';
import { incidentLink, linkAt, timelineLink } from '../router.ts';
import { age, useAtParam, useClock } from '../time.ts';

const ENDINGS = {
  recovered: 'That is over.',
  superseded: 'Another alert has taken over.',
  retired: 'It was stopped, deleted or given up, and did not recover.',
};

export function AlertView({ id }: { id: string }): JSX.Element {
  const latest = useQuery<'alert'>(`/v1/alerts/${id}`);
  const { rule = 'Alert', subject } = latest.data?.alert ?? {};
  useTitle(subject ? `${rule} ${plain(subject.name)}` : rule);
  return <Loaded query={latest}>{(data) => <AlertDetails latest={data} />}</Loaded>;
}

function AlertDetails({ latest }: { latest: Output<'alert'> }): JSX.Element {
  const { at, now } = useClock();
  const { id, site, subject, openedAt } = latest.alert;
  const beforeOpening = at !== undefined && at < Date.parse(openedAt);
  const rewound = useAtParam();
  const past = useQuery<'alert'>(rewound && !beforeOpening ? `/v1/alerts/${id}` : undefined, {
    at: rewound,
  });
  const timelineQuery = useQuery<'timeline'>('/v1/timeline', { name: `${site}:${subject.id}` });
  const { alert, hush } = past.data ?? latest;
  const incident = useQuery<'incident'>(beforeOpening ? undefined : `/v1/incidents/${id}`, {
    at: rewound,
  }).data?.incident;
  const place = { site, scope: subject.scope };
  if (past.loading && !past.data) return <Loaded query={past}>{() => null}</Loaded>;

  return (
    <>
      <div class="heading">
        <SeverityBadge of={alert} />
        <h1>
          <a href={timelineLink(site, subject.id)}>{plain(subject.name)}</a> <Scope {...subject} />{' '}
          <span>{alert.rule}</span>
        </h1>
        {!beforeOpening && <StateBadges of={alert} hush={hush} />}
        <div class="actions">
          {!latest.alert.resolvedAt && (
            <>
              <Actions id={id} name={subject.name} hush={hush} />
              <BackToAct />
            </>
          )}
          <RunbookLink class="button" of={alert}>
            Runbook
          </RunbookLink>
          {!beforeOpening && <ReportButton id={id} />}
        </div>
      </div>
      {alert.supersededBy && !beforeOpening && <Successor id={alert.supersededBy} of="alert" />}
      {!beforeOpening && <HushDetails id={id} name={subject.name} hush={hush} />}
      {past.failure && <Notice>This is the alert as it is now. {past.failure.message}</Notice>}
      {beforeOpening ? (
        <>
          <Notice>
            This alert had not opened yet.{' '}
            <a href={linkAt(Date.parse(openedAt))}>
              Go to <Time at={openedAt} />
            </a>
            , when it did.
          </Notice>
          {timelineQuery.data && (
            <Witnesses all={statusesAt(timelineQuery.data, now)} until={now} place={place} />
          )}
        </>
      ) : (
        <>
          <p class="lead">
            {plain(alert.summary)}
            {alert.retrying && (
              <span class="muted">
                {' '}
                It is being tried again. This is what the witnesses said before.
              </span>
            )}
            {alert.endReason && (
              <span class="muted">
                {' '}
                {!alert.rolledBack && ENDINGS[alert.endReason]} This is what the witnesses last said
                of it.
              </span>
            )}
          </p>
          {incident && incident.alerts > 1 && (
            <p>
              It is part of the incident{' '}
              <a href={incidentLink(incident.id)}>{plain(`${incident.title}: ${incident.size}`)}</a>
              .
            </p>
          )}
          <AlertWitnesses alert={alert} />
        </>
      )}
      <Loaded query={timelineQuery}>
        {(timeline) => (
          <Swimlanes
            timeline={timeline}
            range={visibleRange(timeline, now, rangeOfAlert(latest.alert))}
          />
        )}
      </Loaded>
      {!beforeOpening && <Diagnosis alert={alert} />}
      {timelineQuery.data && (
        <Events
          timeline={timelineQuery.data}
          range={visibleRange(timelineQuery.data, now, rangeOfAlert(latest.alert))}
        />
      )}
    </>
  );
}

/** The alert's lifetime, with some time before and after it for context. */
function rangeOfAlert({ evidence, since, openedAt, resolvedAt }: Alert): TimeRange {
  const starts = [since, ...evidence.map((one) => one.since)];
  const from = Math.min(...starts.map((time) => Date.parse(time ?? openedAt)));
  const duration = Date.parse(resolvedAt ?? openedAt) - Date.parse(since ?? openedAt);
  return {
    from: from - duration,
    to: resolvedAt ? Date.parse(resolvedAt) + duration / 4 : Infinity,
  };
}

function Diagnosis({ alert }: { alert: Alert }): JSX.Element {
  const { now } = useClock();
  const { cause, usual, since, openedAt, resolvedAt, subject } = alert;
  const until = resolvedAt ? Date.parse(resolvedAt) : now;
  return (
    <div class="pair">
      <section class="panel padded" aria-label="Why">
        <h2>Why</h2>
        <p>
          {cause ? plain(cause) : 'No witness gives a reason. The runbook lists the usual ones.'}
        </p>
        <dl class="facts">
          <dt>Opened</dt>
          <dd>
            <Time at={openedAt} />
            {since && (
              <span class="muted">
                {' '}
                · {age(since, Date.parse(openedAt))} after the trouble began
              </span>
            )}
          </dd>
          {resolvedAt && (
            <>
              <dt>Ended</dt>
              <dd>
                <Time at={resolvedAt} />
                <span class="muted"> · open for {age(openedAt, until)} </span>
              </dd>
            </>
          )}
          {usual && (
            <>
              <dt>Usually</dt>
              <dd>
                “{plain(usual.stage)}” takes {formatDuration(usual.p50Seconds * SECOND)} (p95{' '}
                {formatDuration(usual.p95Seconds * SECOND)}). This time:{' '}
                {age(since ?? openedAt, until)}.
              </dd>
            </>
          )}
          <Reach alert={alert} />
          <dt>Where</dt>
          <dd>
            {plain(
              [subject.scope, subject.source, `site ${alert.site}`].filter(Boolean).join(' · '),
            )}
          </dd>
        </dl>
      </section>
      <section class="panel padded" aria-label="What to run">
        <h2>What to run</h2>
        {alert.suggestion ? (
          <Commands text={alert.suggestion} />
        ) : (
          <p>There is no command to suggest. See the runbook.</p>
        )}
      </section>
    </div>
  );
}
