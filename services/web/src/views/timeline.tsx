import { plain } from '@stallwatch/core';
import type { Timeline } from '@stallwatch/review';
import type { JSX } from 'preact';
import { Scope } from '../components/alertRow.tsx';
import { AlertBadge, Time } from '../components/badges.tsx';
import { Icon } from '../components/icon.tsx';
import { Labels } from '../components/names.tsx';
import { Empty, Loaded, Notice, useTitle } from '../components/states.tsx';
import { useWhy, WhyPanel } from '../components/why.tsx';
import { Witnesses } from '../components/witnesses.tsx';
import { Events } from '../lanes/events.tsx';
import { Members } from '../lanes/members.tsx';
import { visibleRange } from '../lanes/range.ts';
import { contains, statusesAt } from '../lanes/rows.ts';
import { Swimlanes } from '../lanes/swimlanes.tsx';
import { useQuery } from '../query.ts';
import { linkTo, param, timelineLink } from '../router.ts';
import { age, fullTime, useClock } from '../time.ts';
import { Candidates } from './find.tsx';

export function TimelineView(): JSX.Element {
  const name = param('name');
  // No `at` here: a rewound page needs the later changes too, to step forward to them.
  const query = useQuery<'timeline'>(name && '/v1/timeline', { name });
  // Asked here, so that it does not wait for the timeline.
  const why = <WhyPanel query={useWhy(name)} />;
  useTitle(plain(query.data?.subject?.name ?? name ?? 'Timeline'));

  if (!name || query.failure?.status === 404) {
    return (
      <Empty icon="search" title={name ? `Nothing is called “${plain(name)}”` : 'Whose timeline?'}>
        Give a whole host name, system id, <code>model/3</code>, unit or job name, or{' '}
        <a href={linkTo('/find', { text: name })}>search</a> by a part of one.
      </Empty>
    );
  }
  const { candidates } = query.failure?.details ?? {};
  if (candidates) {
    return (
      <>
        <h1>Which “{plain(name)}”?</h1>
        <Candidates label="Exact matches" all={candidates} />
      </>
    );
  }
  return (
    <Loaded query={query}>
      {(timeline) =>
        timeline.subject && (
          <TimelineDetails timeline={timeline} subject={timeline.subject} why={why} />
        )
      }
    </Loaded>
  );
}

function TimelineDetails({
  timeline,
  subject,
  why,
}: {
  timeline: Timeline;
  subject: NonNullable<Timeline['subject']>;
  why: JSX.Element;
}): JSX.Element {
  const { at = Infinity, now } = useClock();
  const time = Math.min(at, Date.parse(timeline.to));
  const isOver = timeline.handedOver && at >= Date.parse(timeline.to);
  const host = timeline.lanes.find(({ witness }) => witness === 'provider');
  const workloadKind = subject.system === 'kubernetes' ? 'deployment' : 'job';
  const range = visibleRange(timeline, time);
  const statuses = statusesAt(timeline, time);
  const labels = Object.fromEntries(
    timeline.lanes
      .filter(
        ({ id, role }) =>
          id === subject.id || (role === 'machine' && statuses.some((one) => one.id === id)),
      )
      .flatMap((lane) => Object.entries(lane.labels)),
  );
  const disagreement = timeline.disagreements.find((interval) => contains(interval, time));
  const open = timeline.alerts.filter(({ openedAt, resolvedAt }) =>
    contains({ from: openedAt, to: resolvedAt }, time),
  );

  return (
    <>
      <div class="heading">
        <h1>
          {plain(subject.name)} <Scope {...subject} /> <span>{subject.kind}</span>
        </h1>
        {!isOver && open.map((alert) => <AlertBadge {...alert} />)}
        {disagreement && !isOver && (
          <span class="badge disagree">
            <Icon name="disagree" />
            witnesses disagree, for {age(disagreement.from, now)}
          </span>
        )}
        {(subject.kind === 'model' || subject.kind === 'namespace') && (
          <div class="actions">
            <a class="button" href={linkTo('/', { scope: subject.name })}>
              Its incidents
            </a>
            <a
              class="button"
              href={linkTo('/fleet', {
                scope: subject.name,
                kind: subject.kind === 'model' ? undefined : workloadKind,
              })}
            >
              Its {subject.kind === 'model' ? 'machines' : `${workloadKind}s`}
            </a>
          </div>
        )}
      </div>
      <Labels
        labels={labels}
        linkOf={(label) =>
          linkTo('/fleet', { label, kind: subject.role === 'machine' ? undefined : subject.kind })
        }
      />
      {timeline.truncated && (
        <Notice>
          Its history is too long to show whole, so the oldest records or changes are left out. Each
          still has a timeline under its own name.
        </Notice>
      )}
      {isOver ? (
        <Notice>
          {plain(subject.name)} was removed, and this ends at <Time at={timeline.to} />, when its
          host went to another machine.{' '}
          {host && (
            <>
              See <a href={timelineLink(host.site, host.id)}>{plain(host.name)}</a> for what came
              after.
            </>
          )}
        </Notice>
      ) : statuses.length > 0 ? (
        <Witnesses all={statuses} until={now} place={subject} alerted={open.length > 0} />
      ) : (
        <Notice>
          It was first seen at {fullTime(Date.parse(timeline.from))}. Choose a later time.
        </Notice>
      )}
      <Swimlanes timeline={timeline} range={range} />
      {!isOver && why}
      <Members
        title="Replicas"
        lanes={timeline.lanes.filter(({ role, id }) => role === 'replica' && id !== subject.id)}
        time={time}
      />
      <Members
        title={
          subject.role === 'machine' || subject.role === 'domain' ? 'What ran on it' : 'What it hit'
        }
        lanes={timeline.members}
        time={time}
      />
      <Events timeline={timeline} range={range} />
    </>
  );
}
